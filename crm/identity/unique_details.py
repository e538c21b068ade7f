"""Details, such as a tax id, of which an admin has said that no two people have the same value."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Organization
from core import limits
from core.db import fulltext
from core.db.locks import take_locks
from core.errors import Invalid
from core.hashing import lock_number
from crm.fields import as_typed
from crm.models import PEOPLE_TO_SHARE, Lead
from crm.search import detail_terms

# A detail's name and its value, both in the form in which they are compared.
UniqueValue = tuple[str, str]

_SHORTEST_JOINING = 6


def unique_values(organization: Organization, attributes: Mapping[str, Any]) -> dict[UniqueValue, str]:
    """Each with the value as it was written. Case, punctuation and leading zeros do not count."""
    unique = {_bare(name) for name in organization.unique_details}
    found = {}
    for name, value in attributes.items() if unique else ():
        written = as_typed(value)
        bare = _bare(written).lstrip("0")
        # A word such as "exempt" or "pending" is what people type when they have no value.
        is_word = not any(map(str.isdigit, bare))
        is_filler = is_word or (len(bare) > 3 and len(set(bare)) == 1)
        if _bare(name) in unique and bare and not is_filler:
            found[_bare(name), bare] = written
    return found


def can_join(written: str) -> bool:
    """A short or obvious value may be made up. It can tell two people apart, but does not make them one."""
    bare = _bare(written)
    return len(bare) >= _SHORTEST_JOINING and bare not in "0123456789" * 3


@transaction.atomic
def mark_unique(organization: Organization, name: str, *, unique: bool) -> None:
    rows = Organization.objects.filter(pk=organization.pk)
    names = [
        each
        for each in rows.select_for_update(no_key=True).get().unique_details
        if _bare(each) != _bare(name)
    ]
    if unique:
        names.append(name)
    if len(names) > limits.UNIQUE_DETAILS:
        raise Invalid(_("At most %(n)d details can be unique.") % {"n": limits.UNIQUE_DETAILS}, field="name")
    rows.update(unique_details=names)


def lock_values(organization: Organization, values: Collection[UniqueValue]) -> None:
    if values:
        take_locks(sorted(lock_number(organization.pk, f"detail:{name}:{value}") for name, value in values))


def leads_with(organization: Organization, values: Mapping[UniqueValue, str]) -> set[str]:
    """The ids of the leads that have any of these values, but for a value that so many have that it must be a filler."""
    holders = holders_of(organization, values).values()
    return {lead_id for ids in holders if len(ids) < PEOPLE_TO_SHARE for lead_id in ids}


def holders_of(organization: Organization, values: Mapping[UniqueValue, str]) -> dict[UniqueValue, list[str]]:
    if not values:
        return {}
    query = " | ".join(
        f"({fulltext.query(organization.pk, detail_terms(written), last_is_prefix=False)})"
        for written in values.values()
    )
    candidates = Lead.objects.filter(organization=organization, merged_into=None, search__finds=query)
    holders: dict[UniqueValue, list[str]] = defaultdict(list)
    for lead_id, attributes in candidates.values_list("id", "attributes"):
        for value in unique_values(organization, attributes).keys() & values.keys():
            holders[value].append(lead_id)
    return holders


def _bare(text: str) -> str:
    return "".join(fulltext.split_words(text))
