"""Figures about spells. A spell counts on the day it opened, in the organization's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Aggregate, Avg, Count, DateField, F, Field, Func, Q, QuerySet, TextField
from django.db.models.functions import Trunc

from accounts.models import Organization
from conversations.models import Spell

_AI_ALONE = Q(
    resolved_at__isnull=False, ai_answered_at__isnull=False, person_answered_at=None, handed_over=False
)
_MOST_DAYS_SHOWN = 93


class _Wait(Aggregate):
    """The median and the 90th percentile of the seconds from a spell's opening to that moment."""

    # A provider's clock can be ahead of ours, so an answer may seem to come first.
    template = (
        "percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP"
        " (ORDER BY date_part('epoch', greatest(%(expressions)s - opened_at, '0')))"
    )

    def __init__(self, moment: str) -> None:
        super().__init__(moment, filter=Q(**{f"{moment}__isnull": False}), output_field=Field())


_MEASURES = {
    "opened": Count("*"),
    "resolved": Count("resolved_at"),
    "by_ai": Count("resolved_at", filter=_AI_ALONE),
    "person_wait": _Wait("person_answered_at"),
    "ai_wait": _Wait("ai_answered_at"),
    "resolution": _Wait("resolved_at"),
    "ratings": Count("rating"),
    "mean_rating": Avg("rating"),
}


@dataclass(frozen=True)
class Figures:
    opened: int = 0
    resolved: int = 0
    by_ai: int = 0
    # Each is the median and the 90th percentile, in seconds.
    person_wait: list[float] | None = None
    ai_wait: list[float] | None = None
    resolution: list[float] | None = None
    ratings: int = 0
    mean_rating: float | None = None

    @property
    def ai_percent(self) -> float | None:
        return 100 * self.by_ai / self.resolved if self.resolved else None


class Report:
    def __init__(self, organization: Organization, first: date, last: date, **only: Any) -> None:
        self.first, self.last, self.zone = first, last, ZoneInfo(organization.time_zone)
        self.unit = "day" if (last - first).days < _MOST_DAYS_SHOWN else "month"
        start, end = (datetime.combine(day, time(), self.zone) for day in (first, last + timedelta(days=1)))
        self.spells: QuerySet[Spell] = Spell.objects.filter(
            organization=organization, opened_at__gte=start, opened_at__lt=end, **only
        )

    def total(self) -> Figures:
        return Figures(**self.spells.aggregate(**_MEASURES))

    def by_period(self) -> dict[date, Figures]:
        """Those with nothing in them too."""
        days = (self.first + timedelta(days=n) for n in range((self.last - self.first).days + 1))
        found = self._by(Trunc("opened_at", self.unit, DateField(), tzinfo=self.zone))
        starts = (day if self.unit == "day" else day.replace(day=1) for day in days)
        return {start: found.get(start, Figures()) for start in starts}

    def by_field(self, name: str) -> dict[Any, Figures]:
        """The busiest first. A spell counts under each of its tags."""
        found = self._by(_Each("tags") if name == "tags" else F(name))
        return dict(sorted(found.items(), key=lambda group: (-group[1].opened, str(group[0]))))

    def ratings(self) -> dict[int, int]:
        rated = self.spells.exclude(rating=None).values_list("rating").annotate(Count("rating"))
        return dict.fromkeys(range(1, 6), 0) | {int(stars or 0): count for stars, count in rated}

    def _by(self, key: Any) -> dict[Any, Figures]:
        groups: Any = self.spells.values(key=key).annotate(**_MEASURES)
        return {group["key"]: Figures(**{name: group[name] for name in _MEASURES}) for group in groups}


class _Each(Func):
    function = "unnest"
    output_field = TextField()
