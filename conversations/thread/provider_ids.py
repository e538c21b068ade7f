"""Recognising a message by its provider's id."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import connection

from channels_app.canonical import MessageUpdate
from channels_app.models import Channel
from conversations.models import HeldUpdate
from core.db.locks import lock
from core.encryption import keyed_hashes
from core.hashing import digest
from core.precompiled import insert_row, planned_once
from timeline.models import Item, Origin
from timeline.updates import apply_update


@dataclass(frozen=True)
class KeyState:
    key: UUID
    # The message already stored under this key, if any.
    item_id: str | None
    has_held_updates: bool
    # Its message was erased or redacted, and must not come back.
    is_erased: bool


def lock_key(channel: Channel, external_id: str, *, any_channel_of_agent: bool = False) -> KeyState:
    """Until the transaction ends, no other copy of this message and no update to it can get in."""
    key = digest(channel.provider, external_id)
    lock(channel.organization_id, key.hex)
    with planned_once(), connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT (SELECT item_id FROM timeline_origin JOIN channels_app_channel c ON c.id = channel_id
                    WHERE key = %(key)s AND (channel_id = %(channel)s OR c.agent_id = %(agent)s)
                    ORDER BY item_id LIMIT 1),
                   EXISTS (SELECT FROM conversations_heldupdate
                           WHERE key = %(key)s AND channel_id = %(channel)s),
                   EXISTS (SELECT FROM conversations_tombstone
                           JOIN channels_app_channel c ON c.id = channel_id
                           WHERE hash = ANY(%(hashes)s) AND (channel_id = %(channel)s OR c.agent_id = %(agent)s))
            """,
            {
                "key": key,
                "hashes": keyed_hashes(channel.organization_id, key.hex),
                "channel": channel.pk,
                "agent": channel.agent_id if any_channel_of_agent else None,
            },
        )
        return KeyState(key, *cursor.fetchone())


def record_origin(
    item: Item, state: KeyState, *, payload: Any = None, delivery_id: str | None = None
) -> None:
    origin = Origin(
        organization_id=item.organization_id,
        item=item,
        channel_id=item.channel_id or "",
        key=state.key,
        payload=payload,
        delivery_id=delivery_id,
    )
    insert_row(origin)


def apply_held_updates(item: Item, state: KeyState) -> None:
    """In memory, for an item that is about to be saved under this key."""
    if state.has_held_updates:
        held = HeldUpdate.objects.filter(channel=item.channel_id, key=state.key)
        for update in held.order_by("at", "id"):
            apply_update(item, MessageUpdate(**update.fields, at=update.at))
        held.delete()
