"""Writing down what happens to a thread, in the transaction that makes it happen."""

from typing import Any

from accounts.callers import Caller
from accounts.models import User
from conversations import signals
from conversations.models import Conversation
from conversations.routes import address_to_visitor
from conversations.threads import add_items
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
