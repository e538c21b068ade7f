"""Two leads that a person has said are two people."""

from crm.models import KeptApart, Lead, MergeSuggestion

Reason = MergeSuggestion.Reason


def keep_apart(one: Lead, other: Lead) -> None:
    first_id, second_id = sorted([one.pk, other.pk])
    KeptApart.objects.get_or_create(
        organization_id=one.organization_id, first_id=first_id, second_id=second_id
    )
