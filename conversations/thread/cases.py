"""What the timeline says about waiting and answering, kept up as items enter a locked thread.

A thread has one open case at most, unless a merge has brought two together.
"""

from django.db.models import OuterRef, QuerySet, Subquery

from channels_app.canonical import AuthorType, Direction
from conversations.models import Case, Conversation, State
from core.db.paging import walk
from timeline.events import EventType
from timeline.models import PUBLIC_MESSAGE, THREAD_ORDER, Item, ItemType


def follow(conversation: Conversation, item: Item) -> None:
    """The caller saves both."""
    if item.type == ItemType.EVENT:
        _follow_event(conversation, item)
    elif item.is_public_message and not item.imported:
        if item.calls_for_answer:
            _begin_waiting(conversation, item)
        elif item.direction == Direction.INBOUND:
            note_rating(conversation, item)
        elif item.author_type != AuthorType.SYSTEM and not item.fact("forwardTo"):
            _note_answer(conversation, item)


def note_rating(conversation: Conversation, item: Item) -> None:
    for part in item.parts:
        if part["type"] == "feedback":
            _latest(conversation).update(rating=part["rating"])


def join(thread: Conversation, survivor: Conversation) -> None:
    Case.objects.filter(conversation=thread).update(conversation=survivor)
    survivor.in_case |= thread.in_case
    survivor.ai_answered_last |= thread.ai_answered_last
    survivor.waiting_since = min(filter(None, [survivor.waiting_since, thread.waiting_since]), default=None)
    _stop_waiting(thread)


def divide(source: Conversation, target: Conversation) -> None:
    """After items have moved. A case goes where its first message went."""
    home = Subquery(Item.objects.filter(pk=OuterRef("first_message")).values("conversation"))
    Case.objects.filter(conversation=source).update(conversation=home)
    for thread in (source, target):
        _recall_waiting(thread)


def _begin_waiting(conversation: Conversation, message: Item) -> None:
    if conversation.state == State.SPAM or conversation.lead.blocked:
        return
    conversation.waiting_since = conversation.waiting_since or message.position
    if not conversation.in_case:
        conversation.in_case = True
        Case.objects.create(
            organization_id=conversation.organization_id,
            first_message_id=message.pk,
            conversation=conversation,
            agent_id=conversation.agent_id,
            provider=message.provider,
            tags=conversation.tags,
            opened_at=message.position,
        )


def _note_answer(conversation: Conversation, reply: Item) -> None:
    conversation.waiting_since, conversation.ai_answered_last = None, reply.author_type == AuthorType.AGENT
    if conversation.ai_answered_last:
        _open(conversation).filter(ai_answered_at=None).update(ai_answered_at=reply.position)
    else:
        unanswered = _open(conversation).filter(person_answered_at=None)
        unanswered.update(person_answered_at=reply.position, operator=reply.user_id)


def _follow_event(conversation: Conversation, event: Item) -> None:
    kind, after = event.parts[0]["eventType"], event.parts[0].get("after")
    if kind == EventType.RESOLVED:
        _open(conversation).update(resolved_at=event.position)
        _stop_waiting(conversation)
    elif kind == EventType.VISITOR_BLOCKED or (kind, after) == (EventType.STATUS_CHANGED, State.SPAM):
        _open(conversation).delete()
        _stop_waiting(conversation)
    elif kind == EventType.REOPENED and not conversation.in_case:
        _latest(conversation).update(resolved_at=None)  # No message came, so it was not over after all.
        _recall_waiting(conversation)
    elif kind == EventType.PARTICIPANT_REQUESTED:
        _open(conversation).update(handed_over=True)
    elif kind in (EventType.TAG_ADDED, EventType.TAG_REMOVED):
        _latest(conversation).update(tags=conversation.tags)


def _stop_waiting(conversation: Conversation) -> None:
    conversation.in_case, conversation.waiting_since, conversation.ai_answered_last = False, None, False


def _recall_waiting(conversation: Conversation) -> None:
    _stop_waiting(conversation)
    case = Case.objects.filter(conversation=conversation, resolved_at=None).order_by("opened_at").first()
    if case is None:
        return
    messages = conversation.items.filter(PUBLIC_MESSAGE, position__gte=case.opened_at).defer("search")
    reply = messages.filter(direction=Direction.OUTBOUND).order_by(*THREAD_ORDER).last()
    later = walk(messages, THREAD_ORDER, past=reply.sort_key if reply else None)
    conversation.in_case = True
    conversation.ai_answered_last = reply is not None and reply.author_type == AuthorType.AGENT
    conversation.waiting_since = next((each.position for each in later[:20] if each.calls_for_answer), None)


def _open(conversation: Conversation) -> QuerySet[Case]:
    cases = Case.objects.filter(conversation=conversation, resolved_at=None)
    return cases if conversation.in_case else cases.none()


def _latest(conversation: Conversation) -> QuerySet[Case]:
    cases = Case.objects.filter(conversation=conversation)
    return cases.filter(pk__in=cases.order_by("-opened_at", "-pk").values("pk")[:1])
