"""The sidebar that every page shares."""

import functools
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.callers import Caller
from accounts.pages import MemberRequest
from conversations.selectors.conversations import ConversationFilter, unread_threads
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
    names, sql, parameters = _counting_query(caller)
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return dict(zip(names, map(_capped, cursor.fetchone()), strict=True))


def count_of(rows: QuerySet[Any]) -> str:
    return _capped(rows.values("pk")[: _MOST_COUNTED + 1].count())


def render_page(
    request: MemberRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    return render(request, template, {"views": view_links(request, None), **context}, status=status)


@functools.lru_cache(maxsize=256)
def _counting_query(caller: Caller) -> tuple[list[str], str, list[Any]]:
    """Kept, because writing this query takes several times longer than running it."""
    row_sets: dict[str, QuerySet[Any, Any]] = {
        view.name: ConversationFilter(Filters(view.values).as_query_dict(), caller).ordered().values("pk")
        for view in VIEWS
    }
    row_sets["unread"] = unread_threads(caller.organization)
    row_sets["unmatched"] = orphans(caller.organization).values("pk")
    queries = [rows[: _MOST_COUNTED + 1].query.sql_with_params() for rows in row_sets.values()]
    sql = "SELECT " + ", ".join(f"(SELECT count(*) FROM ({each}) counted)" for each, _parameters in queries)
    return list(row_sets), sql, [each for _sql, parameters in queries for each in parameters]


def _capped(count: int) -> str:
    return f"{_MOST_COUNTED}+" if count > _MOST_COUNTED else str(count or "")
