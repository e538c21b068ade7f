"""Storing a new lead and new identifiers, whose locks the caller holds."""

from collections.abc import Sequence

from accounts.models import Organization
from crm import history
from crm.fields import Fields, check_attribute_count, set_fields
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType
from crm.identity.sender import Sender
from crm.models import ContactIdentifier, Lead, LeadHistory
from crm.pipelines import first_stage

_NOBODY = Sender([])


def create_lead(
    organization: Organization,
    fields: Fields,
    rows: Sequence[ContactIdentifier],
    cause: Cause,
    pipeline_id: str | None = None,
) -> LeadHistory:
    """`rows` come from `new_rows`."""
    lead = new_lead(organization, fields, fields.get("stageId") or first_stage(organization, pipeline_id).pk)
    [entry] = history.insert_leads([(lead, give_rows(lead, rows), cause)])
    return entry


def new_lead(organization: Organization, fields: Fields, usual_stage_id: str) -> Lead:
    """Unsaved."""
    lead = Lead(organization=organization)
    set_fields(lead, {**fields, "stageId": fields.get("stageId") or usual_stage_id})
    check_attribute_count(lead)
    return lead


def add_identifiers(lead: Lead, identifiers: Sequence[Identifier], sender: Sender = _NOBODY) -> None:
    ContactIdentifier.objects.bulk_create(give_rows(lead, new_rows(identifiers, sender)))


def new_rows(
    identifiers: Sequence[Identifier], sender: Sender = _NOBODY, *, as_copies: bool = False
) -> list[ContactIdentifier]:
    """Unsaved, and with no lead yet. A lead has room for one EXTERNAL id, which a mere claim must not take."""
    return [
        ContactIdentifier(
            type=each.type,
            value=each.value,
            key=each.key,
            address=each.address,
            claimed=each.claimed or as_copies,
            is_copy=as_copies,
            seen_with=sender.phone_of.get(each.key, ""),
            stated_name=sender.stated_name,
            nickname=sender.name if sender.is_nickname else "",
        )
        for each in identifiers
        if not (each.claimed and each.type == IdentifierType.EXTERNAL)
    ]


def give_rows(lead: Lead, rows: Sequence[ContactIdentifier]) -> list[ContactIdentifier]:
    for row in rows:
        row.organization_id, row.lead = lead.organization_id, lead
    return list(rows)
