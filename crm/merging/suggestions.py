"""Pairs of leads that may be one person, for a person to decide.

A suggestion names the leads as they were when it was filed, and stands for whatever they are merged into.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from accounts.callers import Caller, access
from accounts.models import Organization
from core.db.paging import Page, page_newest_first
from crm import history
from crm.history import Cause
from crm.leads import family_of, lock_leads, survivor_of
from crm.merging.guards import Reason, keep_apart
from crm.models import Lead, LeadHistory, MergeSuggestion

State = MergeSuggestion.State

_SHOWN_BESIDE_A_LEAD = 5


@dataclass(frozen=True)
class SuggestionPair:
    suggestion: MergeSuggestion
    older: Lead
    newer: Lead


def suggest_merges(lead: Lead, other_ids: Iterable[str], reason: Reason, cause: Cause) -> None:
    """Two people are suggested once, however many messages point to them."""
    for other_id in sorted(set(other_ids) - {lead.pk}):
        if not between(lead.pk, other_id).exists():
            first_id, second_id = sorted([lead.pk, other_id])
            suggestion = MergeSuggestion(
                organization_id=lead.organization_id,
                first_id=first_id,
                second_id=second_id,
                reason=reason,
                evidence=cause.evidence,
            )
            MergeSuggestion.objects.bulk_create([suggestion], ignore_conflicts=True)


def between(one_id: str, other_id: str) -> QuerySet[MergeSuggestion]:
    ones, others = family_of(one_id), family_of(other_id)
    return MergeSuggestion.objects.filter(
        Q(first__in=ones, second__in=others) | Q(first__in=others, second__in=ones)
    )


def open_suggestions(organization_id: str) -> QuerySet[MergeSuggestion]:
    return MergeSuggestion.objects.filter(organization=organization_id, state=State.OPEN)


def review_queue(organization: Organization, *, cursor: str, limit: int) -> Page[SuggestionPair]:
    rows = _with_leads(open_suggestions(organization.pk))
    page = page_newest_first(rows, "created_at", cursor=cursor, limit=limit)
    return Page([_resolve(row) for row in page.items], page.next_cursor)


def suggestions_about(lead: Lead) -> list[SuggestionPair]:
    family = family_of(lead.pk)
    rows = open_suggestions(lead.organization_id).filter(Q(first__in=family) | Q(second__in=family))
    found = map(_resolve, _with_leads(rows).order_by("-id")[:_SHOWN_BESIDE_A_LEAD])
    return list({(each.older, each.newer): each for each in found}.values())


def dismiss_suggestion(caller: Caller, suggestion_id: str) -> list[LeadHistory]:
    """They are two people, for good."""
    suggested = _resolve(access(MergeSuggestion.objects.all(), caller.organization, suggestion_id))
    one, other = lock_leads(suggested.older.pk, suggested.newer.pk)
    if one == other or not between(one.pk, other.pk).filter(state=State.OPEN).update(state=State.DISMISSED):
        return []
    keep_apart(one, other)
    entries = []
    for lead, apart in ((one, other), (other, one)):
        state, cause = history.snapshot(lead), Cause(caller.actor, {"otherLeadId": apart.pk})
        entries.append(history.record(lead, LeadHistory.Action.KEPT_APART, cause, before=state, after=state))
    return entries


def _with_leads(rows: QuerySet[MergeSuggestion]) -> QuerySet[MergeSuggestion]:
    return rows.select_related("first", "second").prefetch_related(
        "first__identifiers", "second__identifiers"
    )


def _resolve(row: MergeSuggestion) -> SuggestionPair:
    older, newer = sorted(
        map(survivor_of, [row.first, row.second]), key=lambda lead: (lead.created_at, lead.pk)
    )
    return SuggestionPair(row, older, newer)
