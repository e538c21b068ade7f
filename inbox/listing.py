"""The list of conversations."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from accounts.models import Agent
from accounts.pages import MemberRequest, member_page
from channels_app.canonical import AuthorType, DeliveryStatus, Direction, Provider
from channels_app.health import failing_channels
from channels_app.models import Channel
from conversations.listing import ConversationFilter
from conversations.models import Conversation, Tag
from core import live
from core.errors import Conflict
from core.transactions import digest
from inbox.filters import Filters
from inbox.navigation import view_links
from timeline.wording import preview

_MOST_TAGS_OFFERED = 30


@dataclass(frozen=True)
class Row:
    conversation: Conversation
    preview: str
    has_trouble: bool = False

    @property
    def providers(self) -> list[str]:
        """The last used comes first, since a narrow list shows only one."""
        return sorted(self.conversation.providers, key=lambda each: each != self.conversation.last_provider)


@require_safe
@member_page
def list_page(request: MemberRequest) -> HttpResponse:
    filters = Filters.read(request.GET)
    if request.htmx:
        return render(request, "inbox/_list.html#refreshed", list_context(request, filters))
    if filters.as_query_dict() != request.GET:
        return redirect(request.path + filters.query)
    return render(request, "inbox/page.html", page_context(request, filters))


@require_safe
@member_page
def rows(request: MemberRequest) -> HttpResponse:
    """The page after `cursor` or, without one, the top of the list if it is no longer as `seen`."""
    filters = Filters.read(request.GET)
    if cursor := request.GET.get("cursor"):
        return render(request, "inbox/_list.html#chunk", _chunk_context(request, filters, cursor))
    context = list_context(request, filters)
    if request.GET.get("seen") == context["fingerprint"]:
        return HttpResponse(status=204)
    return render(request, "inbox/_list.html#refreshed", context)


@require_safe
@member_page
def stream(request: MemberRequest) -> HttpResponse:
    if request.GET.get("organization", request.caller.organization.pk) != request.caller.organization.pk:
        raise Conflict(_("Another tab has switched to another organization. Reload this page."))
    return HttpResponse(live.stream_url([request.caller.organization.pk]), content_type="text/plain")


def page_context(request: MemberRequest, filters: Filters) -> dict[str, Any]:
    organization = request.caller.organization
    used = set(Channel.objects.filter(organization=organization).values_list("provider", flat=True))
    providers, agents = filters.chosen("channel"), filters.chosen("agent")
    return {
        **list_context(request, filters),
        "channel_choices": [
            (value, label, value in providers)
            for value, label in Provider.choices
            if value in {*used, *providers}
        ],
        "tag_choices": [
            (tag.name, tag.name in filters.chosen("tag"))
            for tag in Tag.objects.filter(organization=organization).order_by("name")[:_MOST_TAGS_OFFERED]
        ],
        "agent_choices": [
            (agent.pk, agent.name, agent.pk in agents)
            for agent in Agent.objects.filter(organization=organization).order_by("name", "id")
        ],
    }


def list_context(request: MemberRequest, filters: Filters) -> dict[str, Any]:
    context = _chunk_context(request, filters, None)
    views = view_links(request, filters)
    shown = [
        (row, row.conversation.version, row.conversation.unread_count, row.conversation.lead.display_name)
        for row in context["rows"]
    ]
    failing = list(failing_channels(request.caller.organization.pk))
    fingerprint = digest(repr((shown, views, [channel.problem for channel in failing]))).hex
    return {**context, "views": views, "failing": failing, "fingerprint": fingerprint}


def row_of(conversation: Conversation) -> Row:
    last = conversation.last_message
    if last is None:
        return Row(conversation, _("No messages"))
    if last.delivery_status in (DeliveryStatus.FAILED, DeliveryStatus.UNKNOWN):
        status = DeliveryStatus(last.delivery_status).label
        return Row(conversation, f"{status}: {last.failure_reason or preview(last)}", has_trouble=True)
    if last.direction == Direction.INBOUND:
        return Row(conversation, preview(last, translated=True))
    wording = _("AI: %(text)s") if last.author_type == AuthorType.AGENT else _("You: %(text)s")
    return Row(conversation, wording % {"text": preview(last)})


def _chunk_context(request: MemberRequest, filters: Filters, cursor: str | None) -> dict[str, Any]:
    page = ConversationFilter(filters.from_cursor(cursor).as_query_dict(), request.caller).page()
    return {
        "filters": filters,
        "rows": [row_of(conversation) for conversation in page.items],
        "next_url": page.next_cursor and reverse("inbox:rows") + filters.from_cursor(page.next_cursor).query,
    }
