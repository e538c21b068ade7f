"""Cases and waiting, kept up to date as items enter a conversation.

A case runs from a contact's message until the conversation is resolved. A conversation has at most one open case,
unless a merge has brought two together. Every function here is for a conversation that is being edited.
"""

from django.db.models import OuterRef, QuerySet, Subquery

from channels_app.canonical import AuthorType, Direction
from conversations.models import Case, Conversation, State
from core.db.paging import walk
from core.db.rows import insert_rows
from timeline.events import EventType
from timeline.models import PUBLIC_MESSAGE, THREAD_ORDER, Item, ItemType

# How many messages after the last reply are searched for one that needs an answer.
_SEARCHED_MESSAGES = 20


def follow_items(items: list[Item]) -> None:
    """Opens, updates and closes cases for items that have just been stored, in their order."""
    new_cases: list[Case] = []
    for item in items:
        conversation = item.conversation
        assert conversation is not None
        if item.is_public_message and item.calls_for_answer:
            if case := _begin_waiting(conversation, item):
                new_cases.append(case)
        elif _may_change_a_case(conversation, item):
            # The case that it changes may be among those that are not stored yet.
            insert_rows(new_cases)
            new_cases = []
            _change_case(conversation, item)
    insert_rows(new_cases)


def note_rating(conversation: Conversation, item: Item) -> None:
    for part in item.parts:
        if part["type"] == "feedback":
            _latest_case(conversation).update(rating=part["rating"])


def join_cases(absorbed: Conversation, survivor: Conversation) -> None:
    Case.objects.filter(conversation=absorbed).update(conversation=survivor)
    survivor.in_case = survivor.in_case or absorbed.in_case
    survivor.ai_answered_last = survivor.ai_answered_last or absorbed.ai_answered_last
    survivor.waiting_since = min(filter(None, [survivor.waiting_since, absorbed.waiting_since]), default=None)
    _stop_waiting(absorbed)


def divide_cases(source: Conversation, target: Conversation) -> None:
    """Call this after items have moved from `source` to `target`. Each case goes where its first message went."""
    home = Subquery(Item.objects.filter(pk=OuterRef("first_message")).values("conversation"))
    Case.objects.filter(conversation=source).update(conversation=home)
    _recompute_waiting(source)
    _recompute_waiting(target)


def forget_message(conversation: Conversation, message: Item) -> None:
    """Call this after the message has left the conversation. A case that it opened begins with the next one instead."""
    for case in Case.objects.filter(conversation=conversation, first_message=message):
        later = walk(
            conversation.items.filter(PUBLIC_MESSAGE).defer("search"), THREAD_ORDER, past=message.sort_key
        )
        if case.resolved_at:
            later = later.filter(position__lte=case.resolved_at)
        first = next((each for each in later[:_SEARCHED_MESSAGES] if each.calls_for_answer), None)
        cases = Case.objects.filter(pk=case.pk)
        if first:
            cases.update(first_message=first, opened_at=first.position, provider=first.provider)
        else:
            cases.delete()
    _recompute_waiting(conversation)


def _begin_waiting(conversation: Conversation, message: Item) -> Case | None:
    """Returns the case that the message opens, if any. It is not stored yet."""
    if conversation.state == State.SPAM or conversation.lead.blocked:
        return None
    conversation.waiting_since = conversation.waiting_since or message.position
    if conversation.in_case:
        return None
    conversation.in_case = True
    return Case(
        organization_id=conversation.organization_id,
        first_message_id=message.pk,
        conversation_id=conversation.pk,
        agent_id=conversation.agent_id,
        provider=message.provider,
        tags=conversation.tags,
        opened_at=message.position,
    )


def _may_change_a_case(conversation: Conversation, item: Item) -> bool:
    if item.type == ItemType.EVENT:
        # When a message reopens a conversation, that message has already opened the case.
        return not (item.parts[0]["eventType"] == EventType.REOPENED and conversation.in_case)
    return item.is_public_message and not item.imported


def _change_case(conversation: Conversation, item: Item) -> None:
    if item.type == ItemType.EVENT:
        _follow_event(conversation, item)
    elif item.direction == Direction.INBOUND:
        note_rating(conversation, item)
    elif item.author_type != AuthorType.SYSTEM and not item.fact("forwardTo"):
        _note_answer(conversation, item)


def _note_answer(conversation: Conversation, reply: Item) -> None:
    conversation.waiting_since = None
    conversation.ai_answered_last = reply.author_type == AuthorType.AGENT
    if conversation.ai_answered_last:
        _open_cases(conversation).filter(ai_answered_at=None).update(ai_answered_at=reply.position)
    else:
        unanswered = _open_cases(conversation).filter(person_answered_at=None)
        unanswered.update(person_answered_at=reply.position, operator=reply.user_id)


def _follow_event(conversation: Conversation, event: Item) -> None:
    kind = event.parts[0]["eventType"]
    is_marked_as_spam = kind == EventType.STATUS_CHANGED and event.parts[0].get("after") == State.SPAM
    if kind == EventType.RESOLVED:
        _open_cases(conversation).update(resolved_at=event.position)
        _stop_waiting(conversation)
    elif kind == EventType.VISITOR_BLOCKED or is_marked_as_spam:
        _open_cases(conversation).delete()
        _stop_waiting(conversation)
    elif kind == EventType.REOPENED:
        # Somebody reopened it without a new message, so the last case was not over after all.
        _latest_case(conversation).update(resolved_at=None)
        _recompute_waiting(conversation)
    elif kind == EventType.PARTICIPANT_REQUESTED:
        _open_cases(conversation).update(handed_over=True)
    elif kind in (EventType.TAG_ADDED, EventType.TAG_REMOVED):
        _latest_case(conversation).update(tags=conversation.tags)


def _stop_waiting(conversation: Conversation) -> None:
    conversation.in_case = False
    conversation.waiting_since = None
    conversation.ai_answered_last = False


def _recompute_waiting(conversation: Conversation) -> None:
    _stop_waiting(conversation)
    case = Case.objects.filter(conversation=conversation, resolved_at=None).order_by("opened_at").first()
    if case is None:
        return
    messages = conversation.items.filter(PUBLIC_MESSAGE, position__gte=case.opened_at).defer("search")
    reply = messages.filter(direction=Direction.OUTBOUND).order_by(*THREAD_ORDER).last()
    later = walk(messages, THREAD_ORDER, past=reply.sort_key if reply else None)[:_SEARCHED_MESSAGES]
    conversation.in_case = True
    conversation.ai_answered_last = reply is not None and reply.author_type == AuthorType.AGENT
    conversation.waiting_since = next((each.position for each in later if each.calls_for_answer), None)


def _open_cases(conversation: Conversation) -> QuerySet[Case]:
    cases = Case.objects.filter(conversation=conversation, resolved_at=None)
    return cases if conversation.in_case else cases.none()


def _latest_case(conversation: Conversation) -> QuerySet[Case]:
    cases = Case.objects.filter(conversation=conversation)
    return cases.filter(pk__in=cases.order_by("-opened_at", "-pk").values("pk")[:1])
