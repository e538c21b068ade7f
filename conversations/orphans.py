"""Messages that came with no usable identifier, and binding them to a thread later."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from accounts.models import Organization
from conversations import signals
from conversations.contacts import create_contact
from conversations.identity import identification_items
from conversations.models import Conversation
from conversations.reactions import react_to_message
from conversations.threads import enter, lock_thread
from core.db.transactions import StartOver, restartable
from core.errors import Conflict
from crm.fields import Fields
from crm.identifiers import Identifier
from crm.leads import access_lead, lock_leads
from crm.models import LeadHistory
from timeline.models import Item, Message


def orphans(organization: Organization) -> QuerySet[Message]:
    return Message.objects.filter(organization=organization, conversation=None, redacted=False)


@restartable
def bind_orphan(caller: Caller, message_id: str, lead_id: str) -> Item:
    message = access(
        Message.objects.select_related("channel", "conversation"), caller.organization, message_id
    )
    [lead] = lock_leads(access_lead(caller.organization, lead_id, field="leadId").pk)
    if message.conversation and message.conversation.lead_id == lead.pk:
        return message
    if message.conversation or not message.channel:
        raise Conflict(_("This message is already in another contact's thread."), code="already_bound")
    return adopt_orphan(message.pk, lock_thread(lead, message.channel.agent_id), None, [])


@restartable
def bind_to_new_lead(caller: Caller, message_id: str, fields: Fields, identifiers: list[Identifier]) -> Item:
    """If one of the identifiers is known, its owner is the lead."""
    lead, _is_new = create_contact(caller, fields, identifiers)
    return bind_orphan(caller, message_id, lead.pk)


def adopt_orphan(
    item_id: str, conversation: Conversation, through: Identifier | None, changes: list[LeadHistory]
) -> Item:
    item = Item.objects.defer("search").select_for_update(no_key=True).get(pk=item_id)
    if item.conversation_id:
        raise StartOver
    if through:
        item.through = through
    log = react_to_message(conversation, item, by_provider=False)
    enter(conversation, item)
    item.save(
        update_fields=[
            "conversation",
            "arrival",
            "identifier_type",
            "identifier_value",
            "address",
            "read_at",
            "parts",
        ]
    )
    conversation.save()
    log.commit(*identification_items(changes, item.position))
    signals.message_created.send(None, item=item)
    return item
