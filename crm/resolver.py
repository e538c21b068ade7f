"""From a message's identifiers to its lead. docs/identity.md gives the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F, QuerySet, Value

from accounts.models import Organization
from core.db.lookups import EqualsAny
from core.db.transactions import StartOver
from core.precompiled import precompiled
from crm import history
from crm.creation import add_identifiers, create_lead, storable
from crm.fields import Fields, tidy_name
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType, normalise_all
from crm.leads import lock_usable
from crm.merging.guards import Reason, reason_to_keep_apart
from crm.merging.merge import merge_leads
from crm.merging.suggestions import suggest_merges
from crm.models import ContactIdentifier, Lead, LeadHistory, LeadMerge

Action = LeadHistory.Action


@dataclass(frozen=True)
class Resolution:
    lead: Lead
    # The confirmed identifier that the message came through or went to.
    through: Identifier
    changes: list[LeadHistory] = field(default_factory=list)
    # Some of the identifiers are another person's, so nothing was linked or merged.
    conflicted: bool = False

    @property
    def created(self) -> bool:
        return any(change.action == Action.CREATED for change in self.changes)

    @property
    def linked(self) -> bool:
        return any(change.action == Action.LINKED for change in self.changes)

    @property
    def merges(self) -> list[LeadMerge]:
        return [change.merge for change in self.changes if change.merge]


def find_or_link_lead_by_contact(
    *,
    organization: Organization,
    identifiers: Sequence[Identifier],
    cause: Cause,
    name: str = "",
    pipeline_id: str | None = None,
    fields: Fields | None = None,
) -> Resolution | None:
    """Returns the lead locked, or None without a confirmed identifier. Call it from a `restartable`.

    `fields` are for a lead that has to be created.
    """
    usable = lock_usable(organization.pk, normalise_all(identifiers, organization.region))
    confirmed = [identifier for identifier in usable if not identifier.claimed]
    if not confirmed:
        return None
    cause = cause.citing(identifiers=[each.as_json() for each in usable])
    name = tidy_name(name)

    known = _lock_holders(organization, usable)
    owner_of = {row.key: row.lead for row in known if not row.claimed}
    owners = sorted(
        {owner_of[each.key] for each in confirmed if each.key in owner_of},
        key=lambda lead: (lead.created_at, lead.pk),
    )
    conflict = reason_to_keep_apart(owners, [each for each in confirmed if each.key not in owner_of])
    if conflict:
        anchor = next((each for each in confirmed if each.type == IdentifierType.EXTERNAL), confirmed[0])
        usable, joining = [anchor], [owner_of[anchor.key]] if anchor.key in owner_of else []
    else:
        joining = owners

    if joining:
        lead, *losers = joining
        lead.organization = organization
        changes = [merge_leads(winner=lead, loser=loser, cause=cause) for loser in losers]
        if losers:
            known = _lock_holders(organization, usable)
        changes += _link(lead, usable, known, name, cause)
    else:
        changes = [create_lead(organization, {"name": name, **(fields or {})}, usable, cause, pipeline_id)]
        lead = changes[0].lead

    if conflict:
        suggest_merges(lead, (owner.pk for owner in owners), conflict, cause)
    suggest_merges(lead, _matched_by_claims(usable, known, owner_of), Reason.CLAIM, cause)
    return Resolution(lead, confirmed[0], changes, bool(conflict))


def _lock_holders(organization: Organization, identifiers: list[Identifier]) -> list[ContactIdentifier]:
    """The stored rows for these identifiers, claims included, each with its lead locked."""
    rows = _locked_holders(organization.pk, [each.key for each in identifiers])
    # A merge that we waited for has moved the identifiers on to the surviving lead.
    if any(row.lead.merged_into_id for row in rows):
        raise StartOver
    return rows


@precompiled
def _locked_holders(organization_id: str, keys: Any) -> QuerySet[ContactIdentifier]:
    rows = ContactIdentifier.objects.filter(EqualsAny(F("key"), Value(keys)), organization=organization_id)
    return rows.select_related("lead").select_for_update(of=["lead"], no_key=True).order_by("lead_id")


def _link(
    lead: Lead, identifiers: list[Identifier], known: list[ContactIdentifier], name: str, cause: Cause
) -> list[LeadHistory]:
    held = {row.key: row for row in known if row.lead_id == lead.pk}
    new = storable([each for each in identifiers if each.key not in held])
    better = [each for each in identifiers if each.key in held and _improves(each, held[each.key])]
    fills_name = bool(name) and not lead.name
    if not (new or better or fills_name):
        return []
    before = history.snapshot(lead)
    add_identifiers(lead, new)
    for each in better:
        row = ContactIdentifier.objects.filter(pk=held[each.key].pk)
        row.update(claimed=False, value=each.value, address=each.address)
    lead.name = lead.name or name
    action = Action.LINKED if new or better else Action.NAMED
    return [history.record(lead, action, cause, before=before, after=history.save_lead(lead))]


def _improves(identifier: Identifier, row: ContactIdentifier) -> bool:
    """It confirms a claim, or supplies the 9 that an Argentine number was first written without."""
    return not identifier.claimed and (row.claimed or len(identifier.value) > len(row.value))


def _matched_by_claims(
    identifiers: list[Identifier], known: list[ContactIdentifier], owner_of: dict[str, Lead]
) -> list[str]:
    """Owners of what this message claims, and claimants of what it is the first to confirm."""
    claimed = {each.key for each in identifiers if each.claimed}
    first_confirmed = {each.key for each in identifiers if not each.claimed and each.key not in owner_of}
    return [row.lead_id for row in known if row.key in (first_confirmed if row.claimed else claimed)]
