"""Recognising the old messages of an erased person, so that they are not stored again."""

from datetime import datetime

from channels_app.canonical import CanonicalMessage, Direction
from channels_app.models import Channel
from conversations.models import Tombstone
from core.encryption import keyed_hashes
from crm.identifiers import Identifier, normalise_all
from crm.leads import lock_usable


def is_erased_history(channel: Channel, message: CanonicalMessage, *, by_provider: bool) -> bool:
    """An erased person's old messages that have no tombstone: from a history sync, or the echo of a last reply."""
    is_echo = by_provider and message.direction == Direction.OUTBOUND and message.sent_at
    if not (message.imported or is_echo):
        return False
    identifiers = normalise_all(message.identifiers, channel.organization.region)
    return erased_since(channel.organization_id, identifiers, message.sent_at)


def erased_since(organization_id: str, identifiers: list[Identifier], moment: datetime | None) -> bool:
    lock_usable(organization_id, identifiers)  # Waits for an erasure that is under way.
    hashes = [x for each in identifiers if not each.claimed for x in keyed_hashes(organization_id, each.key)]
    tombstones = Tombstone.objects.filter(hash__in=hashes)
    return (tombstones.filter(created_at__gt=moment) if moment else tombstones).exists()
