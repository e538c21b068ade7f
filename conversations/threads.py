"""Locking a thread and putting items in it.

Every writer locks in one order: message key, identifiers, leads, conversations, items.
"""

from datetime import datetime

from accounts.callers import access
from accounts.models import Organization
from conversations.models import Conversation
from conversations.routes import remember_route
from core.ids import new_id
from core.transactions import StartOver
from crm.models import Lead
from timeline.models import Item

SUMMARY_FIELDS = [
    "version",
    "top_item_id",
    "last_message",
    "last_message_at",
    "last_provider",
    "providers",
    "routes",
]
_CHANGEABLE = [
    "text",
    "parts",
    "search",
    "deleted_at",
    "external_id",
    "sent_at",
    "delivery_status",
    "failure_reason",
]


def access_conversation(organization: Organization, conversation_id: str) -> Conversation:
    """An id that was merged away gives the thread that survives it."""
    conversation = access(Conversation.objects.all(), organization, conversation_id)
    while conversation.merged_into is not None:
        conversation = conversation.merged_into
    return conversation


def lock_conversation(organization: Organization, conversation_id: str) -> Conversation:
    """Like `access_conversation`, for a `restartable` that is about to write."""
    conversation = access(Conversation.objects.select_for_update(no_key=True), organization, conversation_id)
    if conversation.merged_into_id:
        return lock_conversation(organization, conversation.merged_into_id)
    return conversation


def lock_thread(lead: Lead, agent_id: str) -> Conversation:
    """Makes it on first need. The caller holds the lead's lock, so nobody else can."""
    thread = {
        "organization_id": lead.organization_id,
        "lead": lead,
        "agent_id": agent_id,
        "merged_into": None,
    }
    found = list(Conversation.objects.select_for_update(no_key=True).filter(**thread))
    return found[0] if found else Conversation.objects.create(**thread)


def lock_item(item_id: str) -> Item:
    """Its `conversation`, unless it is an orphan, is locked too."""
    seen_in = Item.objects.values_list("conversation_id", flat=True).get(pk=item_id)
    conversation = Conversation.objects.select_for_update(no_key=True).get(pk=seen_in) if seen_in else None
    item = Item.objects.defer("search").select_for_update(no_key=True).get(pk=item_id)
    if item.conversation_id != seen_in:
        raise StartOver
    item.conversation = conversation
    return item


def add_items(conversation: Conversation, *items: Item) -> None:
    """Stores new items in a locked thread."""
    for item in items:
        # WhatsApp stamps whole seconds, so ties are common and the id must break them by arrival.
        item.id = new_id("msg", after=conversation.top_item_id)
        enter(conversation, item)
    Item.objects.bulk_create(items)
    conversation.save(update_fields=SUMMARY_FIELDS)


def enter(conversation: Conversation, item: Item) -> None:
    """Accounts for an item's arrival, in memory."""
    conversation.version += 1
    conversation.top_item_id = max(conversation.top_item_id, item.pk)
    item.conversation, item.arrival = conversation, conversation.version
    if item.is_public_message:
        advance_last_message(conversation, item.sort_key)
        conversation.providers = list(dict.fromkeys([*conversation.providers, item.provider]))
        remember_route(conversation, item)


def advance_last_message(conversation: Conversation, key: tuple[datetime, str, str]) -> None:
    """A late, older message never moves it backwards."""
    last = (conversation.last_message_at, conversation.last_provider, conversation.last_message_id or "")
    if conversation.last_message_id is None or key > last:
        conversation.last_message_at, conversation.last_provider, conversation.last_message_id = key


def save_change(item: Item) -> None:
    """Saves an item from `lock_item`, so that open pages learn of the change."""
    if item.conversation:
        item.conversation.version += 1
        item.conversation.save(update_fields=["version"])
        item.revision = item.conversation.version
    item.index_words()
    item.save(update_fields=[*_CHANGEABLE, "revision"])
