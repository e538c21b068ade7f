"""Writing down what happens to a thread, in the transaction that makes it happen."""

from collections.abc import Iterable
from typing import Any

from accounts.callers import Caller
from accounts.models import User
from conversations import signals
from conversations.models import Conversation
from conversations.thread import cases
from conversations.thread.summary import add_to_summary
from conversations.thread.used_addresses import address_to_visitor
from core.hashing import digest
from core.ids import new_id
from core.live import hints
from core.precompiled import insert_row, update_row
from crm.identifiers import IdentifierType
from timeline.events import PUBLIC_EVENTS, EventType
from timeline.models import Item, ItemType, Visibility

Party = dict[str, Any]

SYSTEM: Party = {"type": "system"}
CONTACT: Party = {"type": "contact"}
# Somebody typed on the business's own phone or in its mailbox.
PHONE: Party = {"type": "phone"}


def person(user: User) -> Party:
    return {"type": "user", "id": user.pk, "name": user.display_name}


def party_of(caller: Caller) -> Party:
    if caller.user:
        return person(caller.user)
    if caller.agent_id:
        return {"type": "agent", "id": caller.agent_id}
    return {"type": "token", "id": caller.actor.id, "name": caller.token_name}


class EventLog:
    """Actions change the locked `conversation` in memory and note their events. `commit` stores both."""

    def __init__(self, conversation: Conversation, actor: Party) -> None:
        self.conversation, self.actor = conversation, actor
        self.events: list[Item] = []

    def note(self, kind: EventType, *, actor: Party | None = None, **facts: Any) -> None:
        actor = actor or self.actor
        event = Item(
            organization_id=self.conversation.organization_id,
            type=ItemType.EVENT,
            visibility=Visibility.PUBLIC if kind in PUBLIC_EVENTS else Visibility.PRIVATE,
            user_id=actor["id"] if actor["type"] == "user" else None,
            agent_id=actor["id"] if actor["type"] == "agent" else None,
            parts=[
                {"type": "event", "eventType": kind, "actor": actor} | {k: v for k, v in facts.items() if v}
            ],
        )
        event.place()
        self.events.append(event)

    def commit(self, *causes: Item) -> None:
        """`causes` are new items that go before the events."""
        if not causes and not self.events:
            return
        for event in self.events:
            address_to_visitor(event, self.conversation, causes[-1] if causes else None)
        add_items(self.conversation, *causes, *self.events)
        for event in self.events:
            signals.conversation_updated.send(None, item=event)


_CHANGEABLE = [
    "text",
    "parts",
    "search",
    "deleted_at",
    "redacted",
    "external_id",
    "sent_at",
    "delivery_status",
    "failure_reason",
    "translate_to",
]


def add_items(conversation: Conversation, *items: Item) -> None:
    """Stores new items in a locked thread, and saves the thread."""
    for item in items:
        # WhatsApp stamps whole seconds, so ties are common and the id must break them by arrival.
        item.id = new_id("msg", after=conversation.top_item_id)
        enter(conversation, item)
        insert_row(item)
    _hint_visitors(items)
    update_row(conversation)
    hints.send(conversation.organization_id, conversation.pk)


def enter(conversation: Conversation, item: Item) -> None:
    """Accounts for an item's arrival. The caller saves both."""
    conversation.version += 1
    conversation.top_item_id = max(conversation.top_item_id, item.pk)
    item.conversation, item.arrival = conversation, conversation.version
    if item.is_public_message:
        add_to_summary(conversation, item)
    cases.follow(conversation, item)


def save_change(item: Item) -> None:
    """Saves an item from `lock_item`, so that open pages learn of the change."""
    if item.conversation:
        item.conversation.version += 1
        item.conversation.save(update_fields=["version"])
        item.revision = item.conversation.version
    item.index_words()
    item.save(update_fields=[*_CHANGEABLE, "revision"])
    _hint_visitors([item])


def visitor_topic(channel_id: str, visitor_id: str) -> str:
    return digest(channel_id, visitor_id).hex


def _hint_visitors(items: Iterable[Item]) -> None:
    for item in items:
        if item.identifier_type == IdentifierType.VISITOR and item.channel_id:
            hints.send(visitor_topic(item.channel_id, item.identifier_value))
