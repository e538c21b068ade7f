"""Creating and editing contacts, for pages and the API alike."""

from collections.abc import Sequence
from datetime import datetime

from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from conversations.contacts.identify import announce, identify
from conversations.contacts.move_threads import split_threads, withdraw_addresses
from core.db.transactions import restartable
from core.errors import Invalid
from crm import editing
from crm.creation import create_lead
from crm.fields import Fields
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType, normalise_all
from crm.leads import access_lead, lock_leads, lock_with_identifiers, owner_of
from crm.models import ContactIdentifier, Lead, LeadHistory


@restartable
def create_contact(
    caller: Caller, fields: Fields, identifiers: Sequence[Identifier], *, must_be_new: bool = False
) -> tuple[Lead, bool]:
    """Returns the lead and whether it is new. If a lead has one of the identifiers, its empty fields are filled in."""
    organization, cause = caller.organization, Cause(caller.actor)
    identifiers = normalise_all(identifiers, organization.region)
    if not (identifiers or fields.get("name")):
        raise Invalid(_("Give a name, a phone or an email."), field="name")
    if sum(each.type == IdentifierType.EXTERNAL for each in identifiers) > 1:
        raise Invalid(_("A contact has only one customer id."), field="identifiers")
    editing.lock_for_linking(organization, identifiers)
    if must_be_new:
        for identifier in identifiers:
            if owner := owner_of(organization.pk, identifier.key):
                raise editing.IdentifierTaken(identifier, owner)
    resolution = identify(organization, identifiers, cause, name=fields.get("name") or "", fields=fields)
    if resolution is None:
        lead = create_lead(organization, fields, [], cause).lead
        for claim in identifiers:
            editing.link_identifier(lead, claim, cause)
        return lead, True
    if not resolution.created:
        announce(resolution.changes + editing.edit_fields(resolution.lead, fields, cause, only_empty=True))
    return resolution.lead, resolution.created


@restartable
def edit_contact(
    caller: Caller, lead_id: str, fields: Fields, identifiers: Sequence[Identifier] = ()
) -> Lead:
    """The identifiers are added, or confirmed if the lead only claimed them."""
    return apply_edits(caller, lead_id, fields, identifiers)[0]


def apply_edits(
    caller: Caller, lead_id: str, fields: Fields, identifiers: Sequence[Identifier]
) -> tuple[Lead, list[LeadHistory]]:
    found, cause = access_lead(caller.organization, lead_id), Cause(caller.actor)
    editing.lock_for_linking(caller.organization, identifiers)
    [lead] = lock_leads(found.pk)
    changes = editing.edit_fields(lead, fields, cause)
    for identifier in identifiers:
        changes += editing.link_identifier(lead, identifier, cause)
    announce(changes)
    return lead, changes


def confirm_identifier(caller: Caller, lead_id: str, identifier_id: str) -> Lead:
    row = _held(caller, access_lead(caller.organization, lead_id), identifier_id)
    return edit_contact(caller, lead_id, {}, [Identifier(row.type, row.value, address=row.address)])


@restartable
def remove_identifier(caller: Caller, lead_id: str, identifier_id: str) -> Lead:
    """Its messages stay, but no reply goes to it any more."""
    [lead] = lock_with_identifiers(access_lead(caller.organization, lead_id))
    row = _held(caller, lead, identifier_id)
    change = editing.unlink_identifier(lead, row, Cause(caller.actor))
    withdraw_addresses(lead, [row.as_identifier()])
    announce([change])
    return lead


@restartable
def split_contact(
    caller: Caller,
    lead_id: str,
    identifier_ids: Sequence[str],
    *,
    name: str = "",
    since: datetime | None = None,
) -> Lead:
    """Returns the new lead, which takes the identifiers and their messages, or those `since` a time."""
    [lead] = lock_with_identifiers(access_lead(caller.organization, lead_id))
    rows = [_held(caller, lead, each, field="identifierIds") for each in dict.fromkeys(identifier_ids)]
    if any(row.claimed for row in rows):
        raise Invalid(_("A claimed identifier has no messages. Remove it instead."), field="identifierIds")
    split, created = editing.split_lead(lead, rows, name, Cause(caller.actor))
    split_threads(lead, created.lead, [row.as_identifier() for row in rows], since)
    announce([split, created])
    return created.lead


def _held(caller: Caller, lead: Lead, identifier_id: str, field: str = "") -> ContactIdentifier:
    return access(
        ContactIdentifier.objects.filter(lead=lead), caller.organization, identifier_id, field=field
    )
