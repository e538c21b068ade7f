"""Phones and emails that several leads have given. One lead owns such an address, and each other holds a copy."""

from collections.abc import Iterable

from django.db.models import QuerySet

from core.db.statements import Statement, any_of
from crm.models import PEOPLE_TO_SHARE, ContactIdentifier, Lead

_COUNT_COPIES = Statement(f"""
    UPDATE crm_contactidentifier SET copies = counted.copies
    FROM (
        SELECT id, (
            SELECT count(*) FROM (
                SELECT FROM crm_contactidentifier
                WHERE key = owner.key AND organization_id = %(organization)s AND is_copy LIMIT {PEOPLE_TO_SHARE - 1}
            ) copy
        ) AS copies
        FROM crm_contactidentifier owner
        WHERE organization_id = %(organization)s AND key = {any_of("keys", "text")} AND NOT claimed
    ) counted
    WHERE crm_contactidentifier.id = counted.id AND crm_contactidentifier.copies <> counted.copies
""")


def count_copies(organization_id: str, keys: Iterable[str]) -> None:
    """Call this after a copy of one of these keys, or its owner's row, has been added or deleted."""
    if keys := list(keys):
        _COUNT_COPIES.run(organization_id, keys=keys)


def keys_held_by(*leads: Lead) -> list[str]:
    return list(ContactIdentifier.objects.filter(lead__in=leads).values_list("key", flat=True))


def owners_row(row: ContactIdentifier) -> ContactIdentifier | None:
    """None if the owner has been erased, or has lost the address."""
    if not row.claimed:
        return row
    rows = ContactIdentifier.objects.filter(organization=row.organization_id, key=row.key, claimed=False)
    return rows.select_related("lead").first()


def other_copies(row: ContactIdentifier) -> QuerySet[ContactIdentifier]:
    copies = ContactIdentifier.objects.filter(organization=row.organization_id, key=row.key, is_copy=True)
    return copies.exclude(pk=row.pk).select_related("lead").order_by("stated_name")
