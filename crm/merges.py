"""Making one lead of two. `conversations.identity` folds their threads in the same transaction."""

from crm import history
from crm.history import Cause
from crm.models import ContactIdentifier, Lead, LeadHistory, LeadMerge


def merge_leads(*, winner: Lead, loser: Lead, cause: Cause) -> LeadHistory:
    """Both must be locked. Returns the winner's history entry, which leads to the merge."""
    winner_before, loser_before = history.snapshot(winner), history.snapshot(loser)
    _move_identifiers(winner, loser)
    winner.name = winner.name or loser.name
    winner.contact_phone = winner.contact_phone or loser.contact_phone
    loser.merged_into = winner
    winner_after, loser_after = history.save_lead(winner), history.save_lead(loser)
    merge = LeadMerge.objects.create(
        organization_id=winner.organization_id,
        winner=winner,
        loser=loser,
        actor=cause.actor.as_json(),
        evidence=cause.evidence,
        winner_before=winner_before,
        loser_before=loser_before,
        winner_after=winner_after,
    )
    merged = LeadHistory.Action.MERGED
    history.record(loser, merged, cause, before=loser_before, after=loser_after, merge=merge)
    return history.record(winner, merged, cause, before=winner_before, after=winner_after, merge=merge)


def _move_identifiers(winner: Lead, loser: Lead) -> None:
    """Where both hold one identifier, at least one only claims it, and that claim goes."""
    winners, losers = (ContactIdentifier.objects.filter(lead=lead) for lead in (winner, loser))
    losers.filter(claimed=True, key__in=winners.values("key")).delete()
    winners.filter(claimed=True, key__in=losers.values("key")).delete()
    losers.update(lead=winner)
