"""Recognising the old messages and imported rows of an erased person, so that they are not stored again."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import Max

from conversations.models import Tombstone
from core.encryption import keyed_hashes
from crm.identifiers import Identifier
from crm.leads import lock_identifiers


class ErasureTimes:
    """When the owners of some identifiers were erased.

    The caller holds the identifiers' locks, which means that no erasure of them is under way.
    """

    def __init__(self, organization_id: str, identifiers: Iterable[Identifier]) -> None:
        self._organization_id = organization_id
        self._latest: dict[UUID, datetime] = {}
        if hashes := self._hashes_of(set(identifiers)):
            tombstones = Tombstone.objects.filter(organization=organization_id, hash__in=hashes)
            self._latest = dict(tombstones.values_list("hash").annotate(Max("created_at")))

    def erased_since(self, identifiers: Iterable[Identifier], moment: datetime | None) -> bool:
        """Without a `moment`, any erasure counts."""
        if not self._latest:
            return False
        times = [self._latest[each] for each in self._hashes_of(identifiers) if each in self._latest]
        return any(moment is None or time > moment for time in times)

    def _hashes_of(self, identifiers: Iterable[Identifier]) -> list[UUID]:
        confirmed = [identifier for identifier in identifiers if not identifier.claimed]
        return [
            each for identifier in confirmed for each in keyed_hashes(self._organization_id, identifier.key)
        ]


def erased_since(organization_id: str, identifiers: list[Identifier], moment: datetime | None) -> bool:
    """Locks the identifiers first, and so waits for an erasure that is under way."""
    lock_identifiers(organization_id, identifiers)
    return ErasureTimes(organization_id, identifiers).erased_since(identifiers, moment)
