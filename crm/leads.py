"""Reaching the lead behind an id, which may have been merged away."""

from accounts.callers import access
from accounts.models import Organization
from core.transactions import StartOver
from crm.models import Lead


def access_lead(organization: Organization, lead_id: str, *, field: str = "") -> Lead:
    lead = access(Lead.objects.all(), organization, lead_id, field=field)
    while lead.merged_into is not None:
        lead = lead.merged_into
    return lead


def lock_leads(*lead_ids: str) -> list[Lead]:
    """In the order asked for. Starts over if one was merged away since its id was read."""
    locked = Lead.objects.filter(pk__in=lead_ids).order_by("id").select_for_update(no_key=True)
    live = {lead.pk: lead for lead in locked if lead.merged_into_id is None}
    if live.keys() != set(lead_ids):
        raise StartOver
    return [live[lead_id] for lead_id in lead_ids]


def family_of(lead_id: str) -> set[str]:
    """The lead and all that were merged into it, directly or not."""
    family, newest = {lead_id}, {lead_id}
    while newest := set(Lead.objects.filter(merged_into__in=newest).values_list("id", flat=True)):
        family |= newest
    return family
