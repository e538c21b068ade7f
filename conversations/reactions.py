"""What a new message does to its thread."""

from django.utils import timezone

from channels_app.canonical import AuthorType, Direction
from conversations import ai_pause, handling, signals
from conversations.events import CONTACT, PHONE, EventLog
from conversations.models import Conversation, State
from timeline.models import Item


def react_to_message(conversation: Conversation, item: Item, *, by_provider: bool) -> EventLog:
    """For a message from outside that is about to enter. The caller commits the log."""
    inbound = item.direction == Direction.INBOUND
    log = EventLog(conversation, CONTACT if inbound else PHONE)
    if inbound and (conversation.lead.blocked or item.fact("autoReply")):
        item.read_at = item.read_at or timezone.now()
    elif item.calls_for_answer:
        if conversation.state in (State.RESOLVED, State.SNOOZED):
            handling.set_state(log, State.OPEN)
        signals.message_arriving.send(None, item=item, conversation=conversation)
    elif not inbound and not item.imported and (by_provider or item.author_type == AuthorType.OPERATOR):
        react_to_reply(log, item)
    return log


def react_to_reply(log: EventLog, reply: Item) -> None:
    if reply.author_type == AuthorType.OPERATOR:
        log.conversation.needs_person = False
        ai_pause.pause_for_person(log)
    elif reply.author_type == AuthorType.AGENT:
        ai_pause.count_agent_message(log)
