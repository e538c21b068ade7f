"""Locking a thread and putting items in it.

Every writer locks in one order: message key, identifiers, leads, conversations, items.
"""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from accounts.models import Organization
from conversations import spells
from conversations.models import Conversation
from conversations.routes import remember_route
from core.db.transactions import StartOver
from core.errors import Forbidden, NotFound
from core.hashing import digest
from core.ids import new_id
from core.live import hints
from core.precompiled import insert_row, precompiled, update_row
from crm.identifiers import IdentifierType
from crm.models import Lead
from timeline.models import PUBLIC_MESSAGE, THREAD_ORDER, Item

_CHANGEABLE = [
    "text",
    "parts",
    "search",
    "deleted_at",
    "redacted",
    "external_id",
    "sent_at",
    "delivery_status",
    "failure_reason",
    "translate_to",
]


class Erased(NotFound):
    """The item was erased after its id was read."""

    def __init__(self) -> None:
        super().__init__(_("No such message."))


def access_conversation(organization: Organization, conversation_id: str) -> Conversation:
    """An id that was merged away gives the thread that survives it."""
    conversation = access(Conversation.objects.all(), organization, conversation_id)
    while conversation.merged_into is not None:
        conversation = conversation.merged_into
    conversation.organization = organization
    return conversation


def lock_conversation(organization: Organization, conversation_id: str) -> Conversation:
    """Like `access_conversation`, for a `restartable` that is about to write."""
    conversation = access(Conversation.objects.select_for_update(no_key=True), organization, conversation_id)
    if conversation.merged_into_id:
        return lock_conversation(organization, conversation.merged_into_id)
    conversation.organization = organization
    return conversation


def check_agent(caller: Caller, conversation: Conversation) -> None:
    if caller.agent_id and caller.agent_id != conversation.agent_id:
        raise Forbidden(_("This token acts as another agent."))


def lock_thread(lead: Lead, agent_id: str) -> Conversation:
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


def lock_threads(*lead_ids: str) -> list[Conversation]:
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


def add_items(conversation: Conversation, *items: Item) -> None:
    """Stores new items in a locked thread, and saves the thread."""
    for item in items:
        # WhatsApp stamps whole seconds, so ties are common and the id must break them by arrival.
        item.id = new_id("msg", after=conversation.top_item_id)
        enter(conversation, item)
        insert_row(item)
    _hint_visitors(items)
    update_row(conversation)
    hints.send(conversation.organization_id, conversation.pk)


def enter(conversation: Conversation, item: Item) -> None:
    """Accounts for an item's arrival. The caller saves both."""
    conversation.version += 1
    conversation.top_item_id = max(conversation.top_item_id, item.pk)
    item.conversation, item.arrival = conversation, conversation.version
    if item.is_public_message:
        _sum_up(conversation, item)
    spells.follow(conversation, item)


def recompute_summary(conversation: Conversation) -> None:
    """In memory, after messages left or lost their address: from the newest on each channel and address."""
    route = ("channel_id", "identifier_type", "identifier_value", "address", "address_withdrawn", "direction")
    newest = conversation.items.filter(PUBLIC_MESSAGE).only(
        *route, *THREAD_ORDER, "external_id", "conversation"
    )
    newest = newest.order_by(*route, *(f"-{name}" for name in THREAD_ORDER)).distinct(*route)
    used_before = conversation.providers
    conversation.last_message, conversation.last_provider = None, ""
    conversation.providers, conversation.routes = [], []
    for item in newest:
        _sum_up(conversation, item)
    conversation.providers.sort(key=[*used_before, *conversation.providers].index)


def _sum_up(conversation: Conversation, item: Item) -> None:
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
    _hint_visitors([item])


def visitor_topic(channel_id: str, visitor_id: str) -> str:
    return digest(channel_id, visitor_id).hex


def _hint_visitors(items: Iterable[Item]) -> None:
    for item in items:
        if item.identifier_type == IdentifierType.VISITOR and item.channel_id:
            hints.send(visitor_topic(item.channel_id, item.identifier_value))
