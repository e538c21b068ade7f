"""Recognising a message by its provider's id, so that it is stored only once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.utils import timezone

from channels_app.canonical import MessageUpdate
from channels_app.models import Channel, Delivery
from conversations.models import HeldUpdate
from core.db.locks import take_locks
from core.db.statements import Statement, any_of
from core.encryption import keyed_hashes
from core.hashing import digest, lock_number
from timeline.models import Item, Origin
from timeline.updates import apply_update

# Each row is a fact about one key: which fact, the key or its hash, the channel, and for a stored message its ids.
_LOOK_UP_KEYS = Statement(f"""
    SELECT fact.*, (SELECT agent_id FROM channels_app_channel WHERE id = fact.channel_id)
    FROM (
        SELECT 'stored', key, channel_id, item_id,
               (SELECT ARRAY[id, lead_id] FROM conversations_conversation
                WHERE id = (SELECT conversation_id FROM timeline_item WHERE id = item_id))
        FROM timeline_origin WHERE key = {any_of("keys", "uuid")} AND organization_id = %(organization)s
        UNION ALL
        SELECT 'held', key, channel_id, NULL, NULL
        FROM conversations_heldupdate WHERE key = {any_of("keys", "uuid")} AND organization_id = %(organization)s
        UNION ALL
        SELECT 'erased', hash, channel_id, NULL, NULL
        FROM conversations_tombstone WHERE hash = {any_of("hashes", "uuid")} AND organization_id = %(organization)s
    ) fact
    ORDER BY item_id
""")


@dataclass(frozen=True)
class MessageKey:
    """What makes a message the same as one that came before."""

    channel: Channel
    external_id: str
    # The ingest API may name no channel. Then the same id on any of the agent's channels is the same message.
    any_channel_of_agent: bool = False

    @cached_property
    def digest(self) -> UUID:
        return digest(self.channel.provider, self.external_id)

    @cached_property
    def lock_number(self) -> int:
        return lock_number(self.channel.organization_id, self.digest.hex)

    @cached_property
    def tombstone_hashes(self) -> list[UUID]:
        return keyed_hashes(self.channel.organization_id, self.digest.hex)


@dataclass
class KeyState:
    """What is stored under a `MessageKey`."""

    key: UUID
    # The message with this key, if there is one. An orphan has no conversation and no lead.
    item_id: str | None = None
    conversation_id: str | None = None
    lead_id: str | None = None
    has_held_updates: bool = False
    # Its message was erased or redacted, and must not come back.
    is_erased: bool = False


def lock_key(channel: Channel, external_id: str) -> KeyState:
    """Until the transaction ends, no other copy of this message and no update to it can be stored."""
    key = MessageKey(channel, external_id)
    take_locks([key.lock_number])
    return look_up_keys([key])[0]


def look_up_keys(keys: Sequence[MessageKey]) -> list[KeyState]:
    """For keys of one organization, whose locks the caller holds."""
    rows = _LOOK_UP_KEYS.run(
        keys[0].channel.organization_id,
        keys=[key.digest for key in keys],
        hashes=[each for key in keys for each in key.tombstone_hashes],
    )
    rows_by_key = defaultdict(list)
    for row in rows:
        rows_by_key[row[1]].append(row)
    states = []
    for key in keys:
        state = KeyState(key.digest)
        facts = [row for name in (key.digest, *key.tombstone_hashes) for row in rows_by_key.get(name, ())]
        for fact, _key, channel_id, item_id, place, agent_id in facts:
            is_own_channel = channel_id == key.channel.pk
            if not is_own_channel and not (key.any_channel_of_agent and agent_id == key.channel.agent_id):
                continue
            if fact == "erased":
                state.is_erased = True
            elif fact == "held" and is_own_channel:
                state.has_held_updates = True
            elif fact == "stored" and state.item_id is None:
                state.item_id = item_id
                state.conversation_id, state.lead_id = place or (None, None)
        states.append(state)
    return states


def new_origin(item: Item, state: KeyState, *, payload: Any = None, delivery_id: str | None = None) -> Origin:
    """The row, not yet stored, by which the message will be recognised."""
    return Origin(
        organization_id=item.organization_id,
        item_id=item.pk,
        channel_id=item.channel_id or "",
        key=state.key,
        payload=payload,
        delivery_id=delivery_id,
    )


def hold_update(delivery: Delivery, update: MessageUpdate, state: KeyState) -> None:
    """Keeps an update until its message comes. The contact's address stays only in the delivery, where erasure finds it."""
    fields = asdict(update)
    at = fields.pop("at")
    del fields["chat"]
    place = {
        "organization_id": delivery.organization_id,
        "channel": delivery.channel,
        "key": state.key,
        "at": at,
    }
    if len(update.chat) == 1:
        fields["addressType"] = update.chat[0].type
    if not HeldUpdate.objects.filter(**place, fields__contains=fields).exists():
        HeldUpdate.objects.create(**place, fields=fields | {"deliveryId": delivery.pk})


def apply_held_updates(item: Item, state: KeyState) -> None:
    """Applies, in memory, the statuses, edits and reactions that came before the message itself."""
    if state.has_held_updates:
        held = HeldUpdate.objects.filter(channel=item.channel_id, key=state.key)
        for update in held.order_by("at", "id"):
            delivery_id, address_type = (
                update.fields.pop(name, None) for name in ("deliveryId", "addressType")
            )
            apply_update(item, MessageUpdate(**update.fields, at=update.at))
            if address_type and address_type != item.identifier_type:
                # It knew the contact by another address. Linking the two takes locks that come before those held here,
                # so the worker processes its delivery once more.
                Delivery.objects.filter(pk=delivery_id, retry_at=None).update(retry_at=timezone.now())
        held.delete()
