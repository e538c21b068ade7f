"""Storing a new lead and new identifiers, whose locks the caller holds."""

from collections.abc import Sequence

from accounts.models import Organization
from crm import history
from crm.fields import Fields, check_attribute_count, set_fields
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType
from crm.models import ContactIdentifier, Lead, LeadHistory
from crm.pipelines import first_stage


def create_lead(
    organization: Organization,
    fields: Fields,
    identifiers: Sequence[Identifier],
    cause: Cause,
    pipeline_id: str | None = None,
) -> LeadHistory:
    lead = Lead(organization=organization)
    set_fields(
        lead, {**fields, "stageId": fields.get("stageId") or first_stage(organization, pipeline_id).pk}
    )
    check_attribute_count(lead)
    after = history.insert_lead(lead, [_row(lead, each) for each in storable(identifiers)])
    return history.record(lead, LeadHistory.Action.CREATED, cause, before=None, after=after)


def storable(identifiers: Sequence[Identifier]) -> list[Identifier]:
    """A lead has room for one EXTERNAL id, which a mere claim must not take."""
    return [each for each in identifiers if not (each.claimed and each.type == IdentifierType.EXTERNAL)]


def add_identifiers(lead: Lead, identifiers: Sequence[Identifier]) -> None:
    ContactIdentifier.objects.bulk_create(_row(lead, each) for each in identifiers)


def _row(lead: Lead, identifier: Identifier) -> ContactIdentifier:
    return ContactIdentifier(
        organization_id=lead.organization_id,
        lead=lead,
        type=identifier.type,
        value=identifier.value,
        key=identifier.key,
        address=identifier.address,
        claimed=identifier.claimed,
    )
