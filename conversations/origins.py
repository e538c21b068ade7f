"""Recognising a message by its provider's id."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import connection

from channels_app.models import Channel
from core.transactions import digest, lock
from timeline.models import Item, Origin


@dataclass(frozen=True)
class KeyState:
    key: UUID
    # The message already stored under this key, if any.
    item_id: str | None
    has_held_updates: bool


def lock_key(channel: Channel, external_id: str, *, any_channel_of_agent: bool = False) -> KeyState:
    """Until the transaction ends, no other copy of this message and no update to it can get in."""
    key = digest(channel.provider, external_id)
    lock(channel.organization_id, key.hex)
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT (SELECT item_id FROM timeline_origin JOIN channels_app_channel c ON c.id = channel_id
                    WHERE key = %(key)s AND (channel_id = %(channel)s OR c.agent_id = %(agent)s)
                    ORDER BY item_id LIMIT 1),
                   EXISTS (SELECT FROM conversations_heldupdate
                           WHERE key = %(key)s AND channel_id = %(channel)s)
            """,
            {"key": key, "channel": channel.pk, "agent": channel.agent_id if any_channel_of_agent else None},
        )
        return KeyState(key, *cursor.fetchone())


def record_origin(
    item: Item, state: KeyState, *, payload: Any = None, delivery_id: str | None = None
) -> None:
    Origin.objects.create(
        organization_id=item.organization_id,
        item=item,
        channel_id=item.channel_id or "",
        key=state.key,
        payload=payload,
        delivery_id=delivery_id,
    )
