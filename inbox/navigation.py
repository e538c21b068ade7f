"""The sidebar that every page shares."""

from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.pages import MemberRequest
from conversations.listing import ConversationFilter, unread_threads
from conversations.orphans import orphans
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
    organization = request.caller.organization
    counted = {
        view.name: ConversationFilter(Filters(view.values).as_query_dict(), request.caller).qs
        for view in VIEWS
    }
    counts = _count_each(
        {name: counted[name].values("pk") for name in ("open", "needs-person", "mine", "mentions")}
        | {"unread": unread_threads(organization), "unmatched": orphans(organization).values("pk")}
    )
    links = [
        Link(
            view.label,
            reverse("inbox:list") + (filters or Filters({})).in_view(view).query,
            filters is not None and filters.view == view,
            capped(counts.get(view.name, 0)),
        )
        for view in VIEWS
    ]
    unmatched = reverse("inbox:unmatched")
    return [
        *links,
        Link(_("Unmatched"), unmatched, request.path == unmatched, capped(counts["unmatched"])),
    ]


def count_of(rows: QuerySet[Any]) -> str:
    return capped(rows.values("pk")[: _MOST_COUNTED + 1].count())


def _count_each(row_sets: dict[str, QuerySet[Any, Any]]) -> dict[str, int]:
    """In one query."""
    queries = [rows[: _MOST_COUNTED + 1].query.sql_with_params() for rows in row_sets.values()]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT " + ", ".join(f"(SELECT count(*) FROM ({sql}) counted)" for sql, _parameters in queries),
            [each for _sql, parameters in queries for each in parameters],
        )
        return dict(zip(row_sets, cursor.fetchone(), strict=True))


def render_page(
    request: MemberRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    return render(request, template, {"views": view_links(request, None), **context}, status=status)


def capped(count: int) -> str:
    return f"{_MOST_COUNTED}+" if count > _MOST_COUNTED else str(count or "")
