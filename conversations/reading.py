"""Reading a thread page by page, and marking it as read."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.utils import timezone

from accounts.callers import access
from accounts.models import Organization
from channels_app.canonical import Direction
from conversations.models import Conversation
from conversations.threads import lock_conversation
from core.db.paging import Page, walk
from core.db.transactions import restartable
from core.live import hints
from timeline.models import PUBLIC_MESSAGE, THREAD_ORDER, UNREAD, Item, Visibility
from timeline.projection import Audience


def all_items(conversation: Conversation) -> QuerySet[Item]:
    # Through the relation, so that each item knows its conversation without a query.
    return conversation.items.defer("search")


def public_messages(conversation: Conversation) -> QuerySet[Item]:
    return all_items(conversation).filter(PUBLIC_MESSAGE)


def items_for(conversation: Conversation, audience: Audience) -> QuerySet[Item]:
    """Leaves out most of what `project` would hide, so that pages come out nearly full."""
    items = all_items(conversation)
    return items if audience.name == "team" else items.filter(visibility=Visibility.PUBLIC)


def access_marker(conversation: Conversation, organization: Organization, item_id: str, field: str) -> Item:
    """The item that a cursor names, with just enough loaded to find its place."""
    places = Item.objects.filter(conversation=conversation).only(*THREAD_ORDER, "arrival")
    return access(places, organization, item_id, field=field)


def page_forward(items: QuerySet[Item], past: Item | None, limit: int) -> Page[Item]:
    return _page(walk(items, THREAD_ORDER, past=past.sort_key if past else None), limit)


def page_backward(items: QuerySet[Item], before: Item | None, limit: int) -> Page[Item]:
    """Still oldest first. Its cursor is its first item."""
    page = _page(walk(items, THREAD_ORDER, past=before.sort_key if before else None, descending=True), limit)
    return Page(page.items[::-1], page.next_cursor)


def page_arrivals(items: QuerySet[Item], after: Item, limit: int) -> Page[Item]:
    """In the order stored, so that the last one is always the right place to go on from."""
    return _page(items.filter(arrival__gt=after.arrival).order_by("arrival"), limit)


@restartable
def mark_read(
    organization: Organization,
    conversation_id: str,
    *,
    up_to: str | None = None,
    only: Collection[str] | None = None,
) -> tuple[Conversation, int]:
    conversation = lock_conversation(organization, conversation_id)
    unread = Item.objects.filter(UNREAD, organization=organization, conversation=conversation)
    if up_to:
        unread = unread.filter(arrival__lte=access_marker(conversation, organization, up_to, "upTo").arrival)
    if only is not None:
        unread = unread.filter(pk__in=only)
    if updated := unread.update(read_at=timezone.now()):
        hints.send(organization.pk, conversation.pk)
    return conversation, updated


@restartable
def mark_unread(organization: Organization, conversation_id: str) -> None:
    """The contact's last message, if they have written."""
    conversation = lock_conversation(organization, conversation_id)
    last = (
        conversation.items.filter(direction=Direction.INBOUND)
        .order_by(*THREAD_ORDER)
        .only("id", "conversation")
        .last()
    )
    if last:
        Item.objects.filter(pk=last.pk).update(read_at=None)
        hints.send(organization.pk, conversation.pk)


def _page(ordered: QuerySet[Item], limit: int) -> Page[Item]:
    fetched = list(ordered[: limit + 1])
    return Page(fetched[:limit], fetched[limit - 1].pk if len(fetched) > limit else None)
