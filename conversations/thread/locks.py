"""Locking a thread and putting items in it.

Every writer locks in one order: message key, identifiers, leads, conversations, items.
"""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.callers import access
from accounts.models import Organization
from conversations.models import Conversation
from core.db.transactions import StartOver
from core.errors import NotFound
from core.precompiled import precompiled
from crm.models import Lead
from timeline.models import Item


class Erased(NotFound):
    """The item was erased after its id was read."""

    def __init__(self) -> None:
        super().__init__(_("No such message."))


def lock_conversation(organization: Organization, conversation_id: str) -> Conversation:
    """Like `access_conversation`, for a `restartable` that is about to write."""
    conversation = access(Conversation.objects.select_for_update(no_key=True), organization, conversation_id)
    if conversation.merged_into_id:
        return lock_conversation(organization, conversation.merged_into_id)
    conversation.organization = organization
    return conversation


def lock_or_create_conversation(lead: Lead, agent_id: str) -> Conversation:
    """Makes it on first need. The caller holds the lead's lock, so nobody else can."""
    found = _locked_thread(lead.organization_id, lead.pk, agent_id)
    conversation = (
        found[0]
        if found
        else Conversation.objects.create(organization_id=lead.organization_id, lead=lead, agent_id=agent_id)
    )
    conversation.lead, conversation.organization = lead, lead.organization
    return conversation


@precompiled
def _locked_thread(organization_id: str, lead_id: str, agent_id: str) -> QuerySet[Conversation]:
    threads = Conversation.objects.select_for_update(no_key=True)
    return threads.filter(organization=organization_id, lead=lead_id, agent=agent_id, merged_into=None)


def lock_conversations_of(*lead_ids: str) -> list[Conversation]:
    hints = Conversation.objects.filter(lead__in=lead_ids, merged_into=None)
    return list(hints.order_by("id").select_for_update(no_key=True))


def lock_item(item_id: str) -> Item:
    """Its `conversation`, unless it is an orphan, is locked too."""
    seen_in = Item.objects.filter(pk=item_id).values_list("conversation_id", flat=True).first()
    conversation = (
        Conversation.objects.select_for_update(no_key=True).filter(pk=seen_in).first() if seen_in else None
    )
    item = Item.objects.defer("search").select_for_update(no_key=True).filter(pk=item_id).first()
    if item is None:
        raise Erased
    if item.conversation_id != seen_in:
        raise StartOver
    item.conversation = conversation
    return item
