"""The sidebar that every page shares."""

from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.callers import Caller
from accounts.pages import MemberRequest
from conversations.selectors.conversations import ConversationFilter, unread_conversations
from conversations.selectors.items import orphans
from inbox.conversations.filters import VIEWS, Filters

# Counting stops here, so that it costs the same in any size of inbox.
_MOST_COUNTED = 99


@dataclass(frozen=True)
class Link:
    name: str
    label: str
    url: str
    is_current: bool
    count: str


def view_links(request: MemberRequest, filters: Filters | None) -> list[Link]:
    """`filters` is None on a page without the list."""
    counts = view_counts(request.caller)
    inbox, unmatched = reverse("inbox:list"), reverse("inbox:unmatched")
    links = [
        Link(
            view.name,
            view.label,
            inbox + (filters or Filters({})).in_view(view).query,
            filters is not None and filters.view == view,
            counts[view.name],
        )
        for view in VIEWS
    ]
    return [
        *links,
        Link("unmatched", _("Unmatched"), unmatched, request.path == unmatched, counts["unmatched"]),
    ]


def view_counts(caller: Caller) -> dict[str, str]:
    """Counts every view with one query."""
    listing = ConversationFilter(QueryDict(), caller)
    row_sets: dict[str, QuerySet[Any, Any]] = {
        view.name: listing.matching(view.values).values("pk") for view in VIEWS
    }
    # Starting from the unread items is quicker than asking each conversation whether it has any.
    row_sets["unread"] = unread_conversations(caller)
    row_sets["unmatched"] = orphans(caller).values("pk")
    counts: list[str] = []
    parameters: list[Any] = []
    for rows in row_sets.values():
        sql, its_parameters = rows[: _MOST_COUNTED + 1].query.sql_with_params()
        counts.append(f"(SELECT count(*) FROM ({sql}) counted)")
        parameters += its_parameters
    with connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(counts), parameters)
        return dict(zip(row_sets, map(_capped, cursor.fetchone()), strict=True))


def count_of(*row_sets: QuerySet[Any]) -> str:
    return _capped(sum(rows.values("pk")[: _MOST_COUNTED + 1].count() for rows in row_sets))


def render_page(
    request: MemberRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    return render(request, template, {"views": view_links(request, None), **context}, status=status)


def _capped(count: int) -> str:
    return f"{_MOST_COUNTED}+" if count > _MOST_COUNTED else str(count or "")
