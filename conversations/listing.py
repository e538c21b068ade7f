"""The list of conversations, for the API and the inbox alike."""

from typing import Any

import django_filters
from django import forms
from django.core.validators import RegexValidator
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import QueryDict

from accounts.models import Agent, Organization
from channels_app.canonical import Provider
from conversations.models import Conversation, State
from conversations.search import search_ids
from core import limits
from core.errors import Invalid, NotFound
from core.ids import ID_PATTERN
from core.paging import Page, cut_page, newest_first
from timeline.models import UNREAD, Item


class ChoicesFilter(django_filters.BaseCSVFilter, django_filters.ChoiceFilter):
    pass


class IdsFilter(django_filters.BaseCSVFilter, django_filters.CharFilter):
    pass


class WholeNumberFilter(django_filters.Filter):
    field_class = forms.IntegerField


class ConversationFilter(django_filters.FilterSet):
    channel = ChoicesFilter(
        "providers",
        "overlap",
        choices=Provider.choices,
        help_text="Providers that it has used, separated by commas.",
    )
    agent = IdsFilter(
        method="filter_agent",
        validators=[RegexValidator(f"^{ID_PATTERN}$", "Not a valid id.")],
        help_text="Agent ids, separated by commas.",
    )
    state = ChoicesFilter("state", "in", choices=State.choices, help_text="Separated by commas.")
    status = django_filters.ChoiceFilter(
        method="filter_status", choices=[("all", "All"), ("unread", "Unread")]
    )
    search = django_filters.CharFilter(
        method="leave_to_page",
        max_length=limits.SEARCH_CHARACTERS,
        help_text="A name, phone, email or words.",
    )
    cursor = django_filters.CharFilter(method="leave_to_page", help_text="An earlier page's `nextCursor`.")
    limit = WholeNumberFilter(method="leave_to_page", min_value=1, max_value=limits.PAGE_ROWS)

    def __init__(self, data: QueryDict, organization: Organization) -> None:
        super().__init__(data, live_conversations(organization))
        self.organization = organization

    def filter_agent(self, rows: QuerySet[Conversation], name: str, ids: list[str]) -> QuerySet[Conversation]:
        wanted = set(filter(None, ids))
        if Agent.objects.filter(organization=self.organization, pk__in=wanted).count() < len(wanted):
            raise NotFound("No such agent.", field="agent")
        return rows.filter(agent__in=wanted)

    def filter_status(self, rows: QuerySet[Conversation], name: str, status: str) -> QuerySet[Conversation]:
        return rows.filter(Exists(_unread_items())) if status == "unread" else rows

    def leave_to_page(self, rows: QuerySet[Conversation], name: str, value: Any) -> QuerySet[Conversation]:
        return rows

    def page(self) -> Page[Conversation]:
        for name, problems in self.errors.items():
            raise Invalid(f"{name}: {' '.join(problems)}", field=name)
        wanted = self.form.cleaned_data
        limit = wanted["limit"] or limits.DEFAULT_PAGE_ROWS
        rows = newest_first(self.qs, "last_message_at", wanted["cursor"])
        if wanted["search"]:
            rows = rows.filter(pk__in=search_ids(self.organization, rows, wanted["search"], limit + 1))
        return cut_page(list(with_summary(rows)[: limit + 1]), "last_message_at", limit)


def live_conversations(organization: Organization) -> QuerySet[Conversation]:
    return Conversation.objects.filter(organization=organization, merged_into=None)


def with_summary(rows: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """Adds what a row of the list shows, in two queries however many rows there are."""
    unread = _unread_items().values("conversation").annotate(count=Count("*")).values("count")
    return (
        rows.annotate(unread_count=Coalesce(Subquery(unread), 0))
        .select_related("lead", "last_message")
        .defer("lead__search", "last_message__search")
        .prefetch_related("lead__identifiers")
    )


def count_unread_threads(organization: Organization, *, most: int) -> int:
    unread = Item.objects.filter(UNREAD, organization=organization, conversation__isnull=False)
    return unread.values("conversation").distinct()[:most].count()


def _unread_items() -> QuerySet[Item]:
    return Item.objects.filter(UNREAD, conversation=OuterRef("pk"))
