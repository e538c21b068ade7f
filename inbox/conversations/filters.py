"""The list's filters, as they stand in the address bar."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

# What the checkboxes and the search box set. A view keeps these and replaces the rest.
_REFINEMENTS = ("channel", "agent", "tag", "search")
_LISTS = ("channel", "agent", "state", "tag", "priority")
_NAMES = (
    "status",
    "state",
    "priority",
    "assignee",
    "mentioned",
    "unseenMention",
    "undelivered",
    "needsPerson",
    "awaitingReply",
    "withAi",
    *_REFINEMENTS,
)


@dataclass(frozen=True)
class View:
    name: str
    label: Any
    values: dict[str, str] = field(default_factory=dict)


VIEWS = [
    View("open", _("Open"), {"state": "open"}),
    View("awaiting", _("Awaiting reply"), {"state": "open", "awaitingReply": "true"}),
    View("needs-person", _("Needs a person"), {"needsPerson": "true"}),
    View("undelivered", _("Not delivered"), {"undelivered": "true"}),
    View("with-ai", _("With AI"), {"withAi": "true"}),
    View("unread", _("Unread"), {"status": "unread"}),
    View("mine", _("Mine"), {"state": "open", "assignee": "me"}),
    View("unassigned", _("Unassigned"), {"state": "open", "assignee": "none"}),
    View("mentions", _("Mentions"), {"unseenMention": "me"}),
    View("snoozed", pgettext_lazy("view", "Snoozed"), {"state": "snoozed"}),
    View("resolved", pgettext_lazy("view", "Resolved"), {"state": "resolved"}),
    View("spam", _("Spam"), {"state": "spam"}),
    View("all", pgettext_lazy("view", "All")),
]


@dataclass(frozen=True)
class Filters:
    values: dict[str, str]

    @classmethod
    def read(cls, given: QueryDict) -> "Filters":
        """A form sends a name once for each ticked box. The URL has the name once, with commas between the values."""
        values = {}
        for name in _NAMES:
            if name in _LISTS:
                entries = (entry.strip() for text in given.getlist(name) for entry in text.split(","))
                values[name] = ",".join(dict.fromkeys(filter(None, entries)))
            else:
                values[name] = given.get(name, "").strip()
        if values["status"] == "all":
            del values["status"]
        return cls({name: value for name, value in values.items() if value})

    @property
    def query(self) -> str:
        return "?" + urlencode(self.values, safe=",") if self.values else ""

    @property
    def view_values(self) -> dict[str, str]:
        return {name: value for name, value in self.values.items() if name not in _REFINEMENTS}

    @property
    def view(self) -> View | None:
        return next((view for view in VIEWS if view.values == self.view_values), None)

    def chosen(self, name: str) -> list[str]:
        return self.values[name].split(",") if name in self.values else []

    def in_view(self, view: View) -> "Filters":
        return Filters(
            view.values | {name: self.values[name] for name in _REFINEMENTS if name in self.values}
        )

    @property
    def search_everywhere(self) -> "Filters":
        return Filters({"search": self.values.get("search", "")})

    def from_cursor(self, cursor: str | None) -> "Filters":
        return Filters(self.values | {"cursor": cursor}) if cursor else self

    def as_query_dict(self) -> QueryDict:
        return QueryDict(self.query[1:])
