"""The list of conversations."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from rest_framework import serializers

from accounts.callers import members
from accounts.models import Agent
from accounts.pages import MemberRequest, member_page
from channels_app.canonical import AuthorType, DeliveryStatus, Direction, Provider
from channels_app.models import Channel
from conversations.access import visible_items
from conversations.models import Conversation, Tag
from conversations.selectors.conversations import ConversationFilter
from core import limits
from core.api.fields import Id
from core.api.validation import validated
from core.hashing import digest
from inbox.conversations.banners import find_banners
from inbox.conversations.filters import Filters
from inbox.navigation import view_links
from timeline.models import Item
from timeline.previews import excerpt, preview

_MOST_TAGS_OFFERED = 30


class RowsQuery(serializers.Serializer):
    only = serializers.ListField(child=Id(), default=list, max_length=limits.PAGE_ROWS)


@dataclass(frozen=True)
class Row:
    conversation: Conversation
    preview: str
    has_trouble: bool = False
    # The message that a search found.
    hit_id: str | None = None

    @property
    def providers(self) -> list[str]:
        """The last used comes first, since a narrow list shows only one."""
        return sorted(self.conversation.providers, key=lambda each: each != self.conversation.last_provider)


@require_safe
@member_page
def list_page(request: MemberRequest) -> HttpResponse:
    filters = Filters.read(request.GET)
    if request.htmx:
        context = list_context(request, filters) | {"views": view_links(request, filters)}
        return render(request, "inbox/_list.html#refreshed", context)
    if filters.as_query_dict() != request.GET:
        return redirect(request.path + filters.query)
    return render(request, "inbox/page.html", page_context(request, filters))


@require_safe
@member_page
def rows(request: MemberRequest) -> HttpResponse:
    """Gives the page after `cursor`, or the rows named in `only`.

    With neither, it gives the top of the list, or 204 if that still has the fingerprint in `seen`.
    """
    filters = Filters.read(request.GET)
    only = validated(RowsQuery, request.GET)["only"]
    if (cursor := request.GET.get("cursor")) or only:
        return render(request, "inbox/_list.html#chunk", _chunk_context(request, filters, cursor, only))
    context = list_context(request, filters)
    if request.GET.get("seen") == context["fingerprint"]:
        return HttpResponse(status=204)
    return render(request, "inbox/_list.html#refreshed", context)


def page_context(request: MemberRequest, filters: Filters) -> dict[str, Any]:
    organization = request.caller.organization
    used = set(Channel.objects.filter(organization=organization).values_list("provider", flat=True))
    providers, agents = filters.chosen("channel"), filters.chosen("agent")
    return {
        **list_context(request, filters),
        "views": view_links(request, filters),
        "members": members(organization.pk),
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
    shown = [
        (
            row,
            row.conversation.version,
            row.conversation.unread_count,
            row.conversation.lead.display_name,
            row.conversation.needs_person,
            row.conversation.has_undelivered,
        )
        for row in context["rows"]
    ]
    fingerprint = digest(repr((shown, context["banners"]))).hex
    is_new = (
        not context["rows"] and not Channel.objects.filter(organization=request.caller.organization).exists()
    )
    return {**context, "fingerprint": fingerprint, "needs_channel": is_new}


def row_of(conversation: Conversation, cannot_send: Collection[str] = ()) -> Row:
    """`cannot_send` has the ids of the channels that are down."""
    last = conversation.last_message
    if last is None:
        return Row(conversation, _("No messages"))
    is_queued = last.delivery_status in (DeliveryStatus.PENDING, DeliveryStatus.SENDING)
    if is_queued and (last.failure_reason or last.channel_id in cannot_send):
        return Row(conversation, _("Not sent yet: %(text)s") % {"text": preview(last)}, has_trouble=True)
    if last.has_failed:
        status = DeliveryStatus(last.delivery_status).label
        return Row(
            conversation, f"{status}: {last.failure_reason or preview(last)}", has_trouble=last.is_undelivered
        )
    if last.direction == Direction.INBOUND:
        return Row(conversation, preview(last, translated=True))
    wordings: dict[str, str] = {
        AuthorType.AGENT: _("AI: %(text)s"),
        AuthorType.SYSTEM: _("Automatic: %(text)s"),
    }
    wording = wordings.get(last.author_type) or _("You: %(text)s")
    return Row(conversation, wording % {"text": preview(last)})


def _row_of_hit(conversation: Conversation, hit: Item, search: str) -> Row:
    return Row(conversation, excerpt(hit, search), hit_id=hit.pk)


def _chunk_context(
    request: MemberRequest, filters: Filters, cursor: str | None, only: list[str] | None = None
) -> dict[str, Any]:
    listing = ConversationFilter(filters.from_cursor(cursor).as_query_dict(), request.caller)
    page = listing.page(only)
    found = visible_items(request.caller).filter(pk__in=list(filter(None, listing.hits.values())))
    hits = {item.conversation_id: item for item in found}
    search = filters.values.get("search", "")
    banners = find_banners(request.caller)
    cannot_send = {each.channel_id for each in banners.channels if each.cannot_send}
    return {
        "filters": filters,
        "banners": banners,
        "rows": [
            _row_of_hit(each, hits[each.pk], search) if each.pk in hits else row_of(each, cannot_send)
            for each in page.items
        ],
        "next_url": page.next_cursor and reverse("inbox:rows") + filters.from_cursor(page.next_cursor).query,
    }
