"""The sidebar that every page shares."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from accounts.pages import MemberRequest
from conversations.listing import count_unread_threads
from inbox.filters import VIEWS, Filters

# Counting stops here, so that it costs the same in any size of inbox.
_MOST_COUNTED = 99


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    is_current: bool
    count: str = ""


def view_links(request: MemberRequest, filters: Filters | None) -> list[Link]:
    """`filters` is None on a page without the list."""
    counts = {"unread": count_unread_threads(request.caller.organization, most=_MOST_COUNTED + 1)}
    return [
        Link(
            view.label,
            reverse("inbox:list") + (filters or Filters({})).in_view(view).query,
            filters is not None and filters.view == view,
            _capped(counts.get(view.name, 0)),
        )
        for view in VIEWS
    ]


def render_page(
    request: MemberRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    return render(request, template, {"views": view_links(request, None), **context}, status=status)


def _capped(count: int) -> str:
    return f"{_MOST_COUNTED}+" if count > _MOST_COUNTED else str(count or "")
