"""Messages that came with no usable identifier, and binding them to a thread later."""

from conversations import signals
from conversations.contacts.identify import identification_items
from conversations.models import Conversation
from conversations.thread.edit import enter
from conversations.thread.state import on_message
from core.db.transactions import StartOver
from crm.identifiers import Identifier
from crm.models import LeadHistory
from timeline.models import Item


def adopt_orphan(
    item_id: str, conversation: Conversation, through: Identifier | None, changes: list[LeadHistory]
) -> Item:
    item = Item.objects.defer("search").select_for_update(no_key=True).get(pk=item_id)
    if item.conversation_id:
        raise StartOver
    if through:
        item.through = through
    log = on_message(conversation, item, by_provider=False)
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
