"""What a person changes about a locked lead. Each function returns the history that it wrote."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from accounts.models import Organization
from core.errors import Conflict, Invalid
from crm import history
from crm.creation import add_identifiers, create_lead
from crm.fields import Fields, check_attribute_count, fields_of, set_fields
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType, format_identifier
from crm.leads import lock_usable, owner_of
from crm.merging.guards import Reason, keep_apart
from crm.merging.suggestions import suggest_merges
from crm.models import ContactIdentifier, Lead, LeadHistory

Action = LeadHistory.Action


class IdentifierTaken(Conflict):
    code = "identifier_taken"

    def __init__(self, identifier: Identifier, owner: Lead) -> None:
        facts = {
            "identifier": format_identifier(identifier.type, identifier.value),
            "owner": owner.display_name,
        }
        super().__init__(_("%(identifier)s belongs to %(owner)s.") % facts, field="value")
        self.owner, self.details = owner, {"leadId": owner.pk}


def edit_fields(lead: Lead, fields: Fields, cause: Cause, *, only_empty: bool = False) -> list[LeadHistory]:
    if not fields:
        return []
    before = history.snapshot(lead)
    had = fields_of(before)
    set_fields(lead, {name: value for name, value in fields.items() if not (only_empty and name in had)})
    check_attribute_count(lead, len(before["attributes"]))
    now = (lead.name, lead.contact_phone, lead.stage_id, lead.blocked, lead.attributes)
    if now == tuple(before[name] for name in ("name", "contactPhone", "stageId", "blocked", "attributes")):
        return []
    return [history.record(lead, Action.EDITED, cause, before=before, after=history.save_lead(lead))]


def lock_for_linking(organization: Organization, identifiers: Sequence[Identifier]) -> None:
    if len(lock_usable(organization.pk, identifiers)) < len(identifiers):
        raise Invalid(_("This address is the business's own, or on its block list."), field="value")


def link_identifier(lead: Lead, identifier: Identifier, cause: Cause) -> list[LeadHistory]:
    """Adds it, or confirms the lead's claim to it. Call `lock_for_linking` before locking the lead."""
    rows = list(ContactIdentifier.objects.filter(organization=lead.organization_id, key=identifier.key))
    held = next((row for row in rows if row.lead_id == lead.pk), None)
    if held and (identifier.claimed or not held.claimed):
        return []
    if not identifier.claimed and (owner := owner_of(lead.organization_id, identifier.key)):
        raise IdentifierTaken(identifier, owner)
    if identifier.type == IdentifierType.EXTERNAL:
        if identifier.claimed:
            raise Invalid(_("A customer id cannot be merely claimed."), field="claimed")
        if ContactIdentifier.objects.filter(lead=lead, type=identifier.type).exists():
            raise Conflict(_("A contact has only one customer id. Remove the other first."), field="value")
    before = history.snapshot(lead)
    if held:
        ContactIdentifier.objects.filter(pk=held.pk).update(claimed=False)
    else:
        add_identifiers(lead, [identifier])
    cause = cause.citing(identifiers=[identifier.as_json()])
    suggest_merges(
        lead, [row.lead_id for row in rows if row.claimed != identifier.claimed], Reason.CLAIM, cause
    )
    return [history.record(lead, Action.LINKED, cause, before=before, after=history.save_lead(lead))]


def unlink_identifier(lead: Lead, row: ContactIdentifier, cause: Cause) -> LeadHistory:
    before = history.snapshot(lead)
    row.delete()
    return history.record(lead, Action.UNLINKED, cause, before=before, after=history.save_lead(lead))


def split_lead(
    lead: Lead, rows: list[ContactIdentifier], name: str, cause: Cause
) -> tuple[LeadHistory, LeadHistory]:
    """Gives these identifiers to a new lead. Returns the old lead's entry and the new one's."""
    before = history.snapshot(lead)
    ContactIdentifier.objects.filter(pk__in=[row.pk for row in rows]).delete()
    created = create_lead(
        lead.organization,
        {"name": name},
        [row.as_identifier() for row in rows],
        cause.citing(otherLeadId=lead.pk),
        lead.stage.pipeline_id,
    )
    keep_apart(lead, created.lead)
    cause = cause.citing(otherLeadId=created.lead_id)
    return history.record(lead, Action.SPLIT, cause, before=before, after=history.save_lead(lead)), created
