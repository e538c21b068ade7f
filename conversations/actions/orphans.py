"""Saying whom a message is from, when it came with no usable identifier."""

from django.utils.translation import gettext as _

from accounts.callers import Caller
from conversations.access import access_message
from conversations.contacts.editing import create_contact
from conversations.inbound.orphans import adopt_orphan
from conversations.thread.locks import lock_or_create_conversation
from core.db.transactions import restartable
from core.errors import Conflict
from crm.fields import Fields
from crm.identifiers import Identifier
from crm.leads import access_lead, lock_leads
from timeline.models import Item


@restartable
def bind_orphan(caller: Caller, message_id: str, lead_id: str) -> Item:
    message = access_message(caller, message_id)
    [lead] = lock_leads(access_lead(caller.organization, lead_id, field="leadId").pk)
    if message.conversation and message.conversation.lead_id == lead.pk:
        return message
    if message.conversation or not message.channel:
        raise Conflict(_("This message is already in another contact's conversation."), code="already_bound")
    return adopt_orphan(message.pk, lock_or_create_conversation(lead, message.channel.agent_id), None, [])


@restartable
def bind_to_new_lead(caller: Caller, message_id: str, fields: Fields, identifiers: list[Identifier]) -> Item:
    """If one of the identifiers is known, its owner is the lead."""
    lead, _is_new = create_contact(caller, fields, identifiers)
    return bind_orphan(caller, message_id, lead.pk)
