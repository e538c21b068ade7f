from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Organization
from channels_app.canonical import AuthorType, ContentType, Direction
from conversations import signals
from conversations.thread import cases
from conversations.thread.edit import add_items, save_change
from conversations.thread.locks import lock_conversation, lock_item
from core.db.transactions import restartable
from core.errors import Conflict
from timeline.models import PUBLIC_MESSAGE, THREAD_ORDER, Item


@restartable
def record_feedback(
    organization: Organization,
    conversation_id: str,
    *,
    rating: int,
    comment: str = "",
    visitor: str | None = None,
) -> Item:
    """A message of the contact's that wakes nobody. Rating again, with nothing said between, corrects it."""
    conversation = lock_conversation(organization, conversation_id)
    messages = conversation.items.filter(PUBLIC_MESSAGE).order_by(*THREAD_ORDER)
    last = (messages.filter(identifier_value=visitor) if visitor else messages).last()
    if last is None:
        raise Conflict(_("There is no conversation to rate yet."), code="nothing_to_rate")
    part = {"type": "feedback", "rating": rating, "comment": comment}
    if [each["type"] for each in last.parts] == ["feedback"] and not (last.text or last.deleted_at):
        item = lock_item(last.pk)
        item.parts = [part]
        save_change(item)
        cases.note_rating(conversation, item)
        return item
    # On the last message's channel and address, so that replies keep going where they went.
    same = ("provider", "channel_id", "identifier_type", "identifier_value", "address", "address_withdrawn")
    item = Item(
        organization=organization,
        direction=Direction.INBOUND,
        author_type=AuthorType.CONTACT,
        content_type=ContentType.TEXT,
        parts=[part],
        read_at=timezone.now(),
        **{name: getattr(last, name) for name in same},
    )
    item.place()
    item.index_words()
    add_items(conversation, item)
    signals.message_created.send(None, item=item)
    return item
