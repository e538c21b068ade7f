"""Telling a shared or recycled address from one person's."""

from crm.identifiers import Identifier, IdentifierType
from crm.leads import family_of
from crm.models import ContactIdentifier, KeptApart, Lead, MergeSuggestion

Reason = MergeSuggestion.Reason

_ONE_PER_PERSON = {
    IdentifierType.EXTERNAL: Reason.DIFFERENT_EXTERNAL,
    IdentifierType.TELEGRAM: Reason.DIFFERENT_TELEGRAM,
}


def reason_to_keep_apart(owners: list[Lead], unowned: list[Identifier]) -> Reason | None:
    """Why these leads and new identifiers must not become one lead by themselves, if there is a reason."""
    if len(owners) + len(unowned) < 2:
        return None
    held = list(ContactIdentifier.objects.filter(lead__in=owners, type__in=_ONE_PER_PERSON, claimed=False))
    for kind, reason in _ONE_PER_PERSON.items():
        # Ids that a person already put on one lead are no conflict, so count holders, not ids.
        holders = {row.lead_id for row in held if row.type == kind}
        if len(holders) + sum(identifier.type == kind for identifier in unowned) > 1:
            return reason
    return Reason.KEPT_APART if len(owners) > 1 and _any_kept_apart(owners) else None


def keep_apart(one: Lead, other: Lead) -> None:
    first_id, second_id = sorted([one.pk, other.pk])
    KeptApart.objects.get_or_create(
        organization_id=one.organization_id, first_id=first_id, second_id=second_id
    )


def _any_kept_apart(leads: list[Lead]) -> bool:
    survivor: dict[str, str] = {}
    for lead in leads:
        survivor.update(dict.fromkeys(family_of(lead.pk), lead.pk))
    pairs = KeptApart.objects.filter(first__in=survivor, second__in=survivor).values_list("first", "second")
    return any(survivor[first] != survivor[second] for first, second in pairs)
