"""Saying whom a message is from, when it came with no usable identifier."""

from django.utils.translation import gettext as _

from accounts.callers import Caller
from conversations.access import access_message, check_agent
from conversations.contacts.editing import create_contact, create_new_contact
from conversations.inbound.orphans import adopt_orphan, make_orphan_again
from conversations.models import State
from conversations.thread.edit import edit_locked
from conversations.thread.locks import lock_item, lock_or_create_conversation
from conversations.thread.parties import party_of
from conversations.thread.state import set_state
from core.db.transactions import restartable
from core.errors import Conflict
from crm.fields import Fields
from crm.identifiers import Identifier, IdentifierType
from crm.leads import access_lead, lock_leads, owner_of
from crm.models import Lead
from timeline.events import EventType
from timeline.models import Item


@restartable
def bind_orphan(caller: Caller, message_id: str, lead_id: str, *, may_move: bool = False) -> Item:
    """`may_move` also takes a message that somebody has put in the wrong contact's conversation."""
    message = access_message(caller, message_id)
    [lead] = lock_leads(access_lead(caller.organization, lead_id, field="leadId").pk)
    if message.conversation and message.conversation.lead_id == lead.pk:
        return message
    if not message.channel or (message.conversation and not may_move):
        raise Conflict(_("This message is already in another contact's conversation."), code="already_bound")
    if message.conversation:
        _take_out(caller, lock_item(message.organization_id, message.pk))
    with edit_locked(lock_or_create_conversation(lead, message.channel.agent_id), party_of(caller)) as edit:
        bound = adopt_orphan(message.pk, edit.conversation, _reply_address(message, lead), [])
        edit.add_event(EventType.MESSAGE_BOUND, messageId=message.pk)
    return bound


@restartable
def bind_by_identifiers(
    caller: Caller, message_id: str, fields: Fields, identifiers: list[Identifier], *, may_move: bool = False
) -> Item:
    """For a program. The resolver finds the contact, or creates one."""
    lead, _is_new = create_contact(caller, fields, identifiers)
    return bind_orphan(caller, message_id, lead.pk, may_move=may_move)


@restartable
def bind_to_new_contact(
    caller: Caller,
    message_id: str,
    fields: Fields,
    identifiers: list[Identifier],
    *,
    may_share: bool,
    may_move: bool,
) -> Item:
    """For a form. It raises `IdentifierTaken` as `create_new_contact` does."""
    lead = create_new_contact(caller, fields, identifiers, may_share=may_share)
    return bind_orphan(caller, message_id, lead.pk, may_move=may_move)


def _take_out(caller: Caller, message: Item) -> None:
    if not (message.conversation and message.can_be_moved):
        raise Conflict(
            _(
                "This message came through one of the contact's own addresses. Split that address off instead."
            ),
            code="has_address",
        )
    check_agent(caller, message.conversation)
    with edit_locked(message.conversation, party_of(caller)) as edit:
        make_orphan_again(edit, message)
        edit.add_event(EventType.MESSAGE_MOVED)
        if edit.conversation.last_message_id is None and edit.conversation.state == State.OPEN:
            set_state(edit, State.RESOLVED)


def _reply_address(message: Item, lead: Lead) -> Identifier | None:
    """For a mail that is moved out of a relay's conversation. Its answers must not go to the relay."""
    written = message.fact("replyTo")
    address = Identifier(IdentifierType.EMAIL, written, address=written) if isinstance(written, str) else None
    return address if address and owner_of(lead.organization_id, address.key) == lead else None
