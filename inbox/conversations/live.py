"""What an open page follows: the live stream, the counts, alerts, and who else is in a thread."""

from datetime import timedelta

from django.db.models import Q
from django.http import HttpResponse, JsonResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.callers import Caller
from accounts.pages import MemberRequest, member_page
from conversations.access import (
    access_conversation,
    live_topics,
    visible_conversations,
    visible_items,
    visible_mentions,
)
from conversations.models import WITH_AI, State
from core.api.fields import Choice
from core.db.lookups import among
from core.errors import Conflict
from core.live import hints
from inbox.navigation import view_counts
from timeline.models import UNREAD
from timeline.previews import preview

_NEWS_FOR = timedelta(minutes=5)
_WATCHED_CONVERSATIONS = 20
_MOST_ALERTS = 5


@require_safe
@member_page
def stream(request: MemberRequest) -> HttpResponse:
    _refuse_if_switched(request)
    return HttpResponse(hints.stream_url(live_topics(request.caller)), content_type="text/plain")


@require_safe
@member_page
def news(request: MemberRequest) -> HttpResponse:
    _refuse_if_switched(request)
    alerts = _alerts(request.caller) if "alerts" in request.GET else []
    return JsonResponse({"counts": view_counts(request.caller), "alerts": alerts})


@require_POST
@member_page
def presence(request: MemberRequest, conversation_id: str) -> HttpResponse:
    """Tells other pages who is viewing or typing. Nothing is stored: each page repeats this while it is open."""
    conversation = access_conversation(request.caller, conversation_id)
    doing = Choice(["arrived", "viewing", "typing", "sent", "left"]).run_validation(request.POST.get("doing"))
    hints.send(conversation.organization_id, f"@{request.caller.actor.id}.{conversation.pk}.{doing}")
    return HttpResponse(status=204)


def _refuse_if_switched(request: MemberRequest) -> None:
    """For a page that version 0.1 drew and that is still open. Its other requests do not name their organization."""
    if request.GET.get("organization", request.caller.organization.pk) != request.caller.organization.pk:
        raise Conflict(_("Another tab has switched to another organization. Reload this page."))


def _alerts(caller: Caller) -> list[dict[str, str]]:
    """Fresh mentions of the reader, and unread messages that neither a colleague nor the AI is handling."""
    theirs = Q(assignee=caller.user) | Q(assignee=None)
    conversations = visible_conversations(caller).filter(theirs, ~WITH_AI, state=State.OPEN)
    watched = conversations.order_by("-last_message_at").values("pk")[:_WATCHED_CONVERSATIONS]
    mentions = visible_mentions(caller).filter(user=caller.user).order_by("-id").values("item")[:_MOST_ALERTS]
    fresh = visible_items(caller).filter(created_at__gt=timezone.now() - _NEWS_FOR).order_by("-id")
    fresh = fresh.select_related("conversation__lead").prefetch_related("conversation__lead__identifiers")
    unread = fresh.filter(UNREAD & among("conversation", watched))[:_MOST_ALERTS]
    mentioning = fresh.filter(among("id", mentions))[:_MOST_ALERTS]
    return [
        {
            "id": item.pk,
            "title": item.conversation.lead.display_name,
            "body": preview(item, translated=True),
            "url": reverse("inbox:thread", args=[item.conversation_id]),
        }
        for item in [*unread, *mentioning]
        if item.conversation
    ]
