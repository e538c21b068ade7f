"""What a member's browser rings for."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.callers import Caller
from conversations.access import visible_conversations, visible_items, visible_mentions
from conversations.models import WITH_AI, Conversation, State
from core.db.lookups import among
from timeline.events import CALLS_FOR_A_PERSON, EventType, describe_event
from timeline.models import UNREAD, is_event
from timeline.previews import preview

_NEWS_FOR = timedelta(minutes=5)
_WATCHED_CONVERSATIONS = 20
_MOST_ALERTS = 5


def find_alerts(caller: Caller) -> list[dict[str, str]]:
    """Fresh mentions of the reader and failures of their replies, and news that no colleague or AI is handling."""
    conversations, recently = visible_conversations(caller), timezone.now() - _NEWS_FOR
    theirs = conversations.filter(Q(assignee=caller.user) | Q(assignee=None))
    mentions = visible_mentions(caller).filter(user=caller.user).order_by("-id").values("item")[:_MOST_ALERTS]
    # An event's position is its time, and unlike `created_at` it has an index.
    call = is_event(*CALLS_FOR_A_PERSON) & Q(position__gt=recently) & ~Q(user=caller.user)
    failure = is_event(EventType.MESSAGE_FAILED) & Q(position__gt=recently)
    kinds = [
        UNREAD & _among_newest(theirs.filter(~WITH_AI, state=State.OPEN)),
        among("id", mentions),
        call & _among_newest(theirs.filter(needs_person=True)),
        failure
        & Q(parts__0__target__id=caller.actor.id)
        & _among_newest(conversations.filter(has_undelivered=True)),
        failure & ~Q(parts__0__has_key="target") & _among_newest(theirs.filter(has_undelivered=True)),
    ]
    fresh = visible_items(caller).filter(created_at__gt=recently).order_by("-id")
    fresh = fresh.select_related("conversation__lead").prefetch_related("conversation__lead__identifiers")
    return [
        {
            "id": item.pk,
            "title": item.conversation.lead.display_name,
            "body": describe_event(item.parts[0]) if item.event_type else preview(item, translated=True),
            "url": reverse("inbox:thread", args=[item.conversation_id]),
        }
        for kind in kinds
        for item in fresh.filter(kind)[:_MOST_ALERTS]
        if item.conversation
    ]


def _among_newest(conversations: QuerySet[Conversation]) -> Q:
    return among(
        "conversation", conversations.order_by("-last_message_at").values("pk")[:_WATCHED_CONVERSATIONS]
    )
