"""The steps that change a locked thread's standing. One that changes nothing notes nothing."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import User
from channels_app.canonical import AuthorType, Direction
from conversations import signals
from conversations.models import Conversation, Pause, State
from conversations.thread import ai_pause
from conversations.thread.edit import CONTACT, PHONE, EventLog, person
from core import limits
from core.errors import Invalid
from core.formats.times import format_time
from timeline.events import EventType
from timeline.models import Item


def set_state(log: EventLog, state: str, snoozed_until: datetime | None = None) -> None:
    conversation, before = log.conversation, log.conversation.state
    if (before, conversation.snoozed_until) == (state, snoozed_until):
        return
    conversation.state, conversation.snoozed_until = state, snoozed_until
    if state == State.RESOLVED:
        kind = EventType.RESOLVED
    else:
        kind = (
            EventType.REOPENED
            if (before, state) == (State.RESOLVED, State.OPEN)
            else EventType.STATUS_CHANGED
        )
    log.note(kind, before=before, after=state, until=snoozed_until and format_time(snoozed_until))
    if state in (State.RESOLVED, State.SPAM):
        conversation.needs_person = False
    if state == State.RESOLVED and conversation.ai_pause == Pause.RESOLVED:
        ai_pause.resume(log)


def set_priority(log: EventLog, priority: str) -> None:
    if priority != log.conversation.priority:
        log.note(EventType.PRIORITY_CHANGED, before=log.conversation.priority, after=priority)
        log.conversation.priority = priority


def set_assignee(log: EventLog, user: User | None) -> None:
    conversation, before = log.conversation, log.conversation.assignee
    if user == before:
        return
    conversation.assignee = user
    if user:
        log.note(EventType.ASSIGNED, target=person(user), before=before and before.pk, after=user.pk)
        conversation.needs_person = False
        ai_pause.pause_until_resolved(log)
    elif before:
        log.note(EventType.UNASSIGNED, target=person(before), before=before.pk)


def claim(log: EventLog, user: User) -> None:
    """For a reply to an unassigned thread. It pauses the AI no longer than the reply itself does."""
    if log.conversation.assignee_id is None:
        log.conversation.assignee = user
        log.note(EventType.ASSIGNED, target=person(user), after=user.pk)


def set_tags(log: EventLog, tags: list[str]) -> None:
    before = log.conversation.tags
    if len(tags) > max(len(before), limits.TAGS_PER_THREAD):
        raise Invalid(
            _("A thread may have at most %(n)d tags.") % {"n": limits.TAGS_PER_THREAD}, field="tags"
        )
    removed, added = [tag for tag in before if tag not in tags], [tag for tag in tags if tag not in before]
    for kind, changed in ((EventType.TAG_REMOVED, removed), (EventType.TAG_ADDED, added)):
        for tag in changed:
            log.note(kind, target={"type": "tag", "name": tag})
    log.conversation.tags = [tag for tag in before if tag in tags] + added


def request_person(log: EventLog, wanted: User | None, message: str) -> None:
    conversation = log.conversation
    if conversation.needs_person and conversation.ai_paused:
        return
    conversation.needs_person = True
    log.note(EventType.PARTICIPANT_REQUESTED, target=wanted and person(wanted), message=message)
    ai_pause.pause_until_resolved(log)
    if conversation.state in (State.RESOLVED, State.SNOOZED):
        set_state(log, State.OPEN)


def set_participation(log: EventLog, user: User, *, joins: bool) -> None:
    conversation = log.conversation
    if joins == (user.pk in conversation.participants):
        return
    conversation.participants = [each for each in conversation.participants if each != user.pk] + [
        user.pk
    ] * joins
    conversation.needs_person = conversation.needs_person and not joins
    log.note(EventType.PARTICIPANT_JOINED if joins else EventType.PARTICIPANT_LEFT, target=person(user))


def on_message(conversation: Conversation, item: Item, *, by_provider: bool) -> EventLog:
    """For a message from outside that is about to enter. The caller commits the log."""
    inbound = item.direction == Direction.INBOUND
    log = EventLog(conversation, CONTACT if inbound else PHONE)
    if inbound and (conversation.lead.blocked or item.fact("autoReply")):
        item.read_at = item.read_at or timezone.now()
    elif item.calls_for_answer:
        if conversation.state in (State.RESOLVED, State.SNOOZED):
            set_state(log, State.OPEN)
        signals.message_arriving.send(None, item=item, conversation=conversation)
    elif not inbound and not item.imported and (by_provider or item.author_type == AuthorType.OPERATOR):
        on_reply(log, item)
    return log


def on_reply(log: EventLog, reply: Item) -> None:
    if reply.author_type == AuthorType.OPERATOR:
        log.conversation.needs_person = False
        ai_pause.pause_for_person(log)
    elif reply.author_type == AuthorType.AGENT:
        ai_pause.count_agent_message(log)
