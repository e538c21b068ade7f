"""One thread: a window of its items, which the page extends both ways and keeps up to date."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from rest_framework import serializers

from accounts.callers import Caller
from accounts.pages import MemberRequest, member_page
from conversations.access import access_conversation, items_in
from conversations.actions.read_state import mark_read
from conversations.models import Conversation
from conversations.selectors.items import access_marker, page_backward, page_forward
from conversations.thread.mentions import unseen_mention
from core import limits
from core.api.fields import Id
from core.api.validation import validated
from core.db.paging import walk
from core.ids import looks_like_id
from inbox.conversations.composer import composer_context
from inbox.conversations.filters import Filters
from inbox.conversations.item_view import entries_of
from inbox.conversations.listing import page_context
from inbox.conversations.panel import panel_context
from integrations.language.translation import translator
from timeline.models import THREAD_ORDER, UNREAD, Item

_PAGE = limits.DEFAULT_PAGE_ROWS
# Shown above the first unread message, to recall what it answers.
_LEAD_IN = 15


class WindowQuery(serializers.Serializer):
    before = Id(required=False)
    after = Id(required=False)


class ChangesQuery(serializers.Serializer):
    since = serializers.IntegerField(min_value=0, max_value=2**63 - 1)


@require_safe
@member_page
def thread_page(request: MemberRequest, conversation_id: str) -> HttpResponse:
    conversation = access_conversation(request.caller, conversation_id)
    filters = Filters.read(request.GET)
    if conversation.pk != conversation_id:
        return redirect(reverse("inbox:thread", args=[conversation.pk]) + filters.query)
    # The panel comes first, as it loads the lead that the others use.
    context = panel_context(request.caller, conversation) | composer_context(conversation)
    context |= _opening_window(request.caller, conversation, request.GET.get("at", ""))
    context["mention_id"] = unseen_mention(conversation, request.caller.user)
    context["search"] = filters.values.get("search")
    if request.htmx:
        return render(request, "inbox/_thread.html", context | {"filters": filters})
    return render(request, "inbox/page.html", page_context(request, filters) | context)


@require_safe
@member_page
def items(request: MemberRequest, conversation_id: str) -> HttpResponse:
    """The page `before` or `after` an item; with neither, the newest."""
    conversation = access_conversation(request.caller, conversation_id)
    query = validated(WindowQuery, request.GET)
    side = next((name for name in ("before", "after") if name in query), None)
    if side is None or conversation.pk != conversation_id:
        return _render_window(request, _newest_window(request.caller, conversation))
    marker = access_marker(request.caller, conversation, query[side], side)
    if side == "before":
        page = page_backward(_items(request.caller, conversation), marker, _PAGE)
        window = _window(conversation, page.items, older=page.next_cursor)
    else:
        page = page_forward(_items(request.caller, conversation), marker, _PAGE)
        window = _window(conversation, page.items, newer=page.next_cursor)
    return _render_window(request, window | {"mode": side})


@require_safe
@member_page
def changes(request: MemberRequest, conversation_id: str) -> HttpResponse:
    """The items that entered or changed `since` a version. If the page cannot be patched, it gets the newest items."""
    conversation = access_conversation(request.caller, conversation_id)
    since = validated(ChangesQuery, request.GET)["since"]
    if conversation.pk == conversation_id and since == conversation.version:
        return HttpResponse(status=204)
    context = (
        panel_context(request.caller, conversation)
        | composer_context(conversation)
        | {"with_surroundings": True}
    )
    is_newer = Q(arrival__gt=since) | Q(revision__gt=since)
    changed = list(_items(request.caller, conversation).filter(is_newer)[: limits.PAGE_ROWS])
    if (
        conversation.pk != conversation_id
        or len(changed) == limits.PAGE_ROWS
        or since < conversation.reset_version
    ):
        return _render_window(request, context | _newest_window(request.caller, conversation))
    changed.sort(key=lambda item: item.sort_key)
    return _render_window(request, context | _window(conversation, changed) | {"mode": "patch"})


@require_POST
@member_page
def read(request: MemberRequest, conversation_id: str) -> HttpResponse:
    """Marks the messages that the page has shown."""
    shown = [each for each in request.POST.getlist("message") if looks_like_id(each)]
    mark_read(request.caller, conversation_id, only=shown)
    return HttpResponse(status=204)


def _opening_window(caller: Caller, conversation: Conversation, hit_id: str) -> dict[str, Any]:
    """Opens at the message that a search found, or else at the first unread message or mention, or else at the end."""
    places = items_in(caller, conversation).values_list(*THREAD_ORDER)
    if looks_like_id(hit_id) and (hit := next(iter(places.filter(pk=hit_id)), None)):
        return _window_around(caller, conversation, hit) | {"hit_id": hit_id}
    # Sorted in Python. With ORDER BY, PostgreSQL may read the whole conversation only to find that nothing is unread.
    first_unread = min(places.filter(UNREAD), default=None)
    mention_id = unseen_mention(conversation, caller.user)
    mention = places.filter(pk=mention_id).first() if mention_id else None
    if mention and (first_unread is None or mention < first_unread):
        return _window_around(caller, conversation, mention) | {"hit_id": mention[-1]}
    if first_unread is None:
        return _newest_window(caller, conversation)
    return _window_around(caller, conversation, first_unread) | {"first_unread_id": first_unread[-1]}


def _window_around(caller: Caller, conversation: Conversation, place: Sequence[Any]) -> dict[str, Any]:
    earlier = list(
        walk(_items(caller, conversation), THREAD_ORDER, past=place, descending=True)[: _LEAD_IN + 1]
    )
    lead_in = earlier[:_LEAD_IN][::-1]
    page = page_forward(_items(caller, conversation), lead_in[-1] if lead_in else None, _PAGE - len(lead_in))
    older = lead_in[0].pk if len(earlier) > _LEAD_IN else None
    return _window(conversation, lead_in + page.items, older=older, newer=page.next_cursor)


def _newest_window(caller: Caller, conversation: Conversation) -> dict[str, Any]:
    page = page_backward(_items(caller, conversation), None, _PAGE)
    return _window(conversation, page.items, older=page.next_cursor)


def _window(
    conversation: Conversation, shown: list[Item], *, older: str | None = None, newer: str | None = None
) -> dict[str, Any]:
    window = {"conversation": conversation, "entries": entries_of(shown), "older": older, "newer": newer}
    return window | {"mode": "replace", "can_translate": translator(conversation.organization) is not None}


def _items(caller: Caller, conversation: Conversation) -> QuerySet[Item]:
    return items_in(caller, conversation).select_related("user")


def _render_window(request: MemberRequest, context: dict[str, Any]) -> HttpResponse:
    mention_id = unseen_mention(context["conversation"], request.caller.user)
    return render(request, "inbox/_thread.html#update", context | {"mention_id": mention_id})
