"""Marking a conversation as read or unread."""

from collections.abc import Collection

from django.utils import timezone

from accounts.models import Organization
from channels_app.canonical import Direction
from conversations.models import Conversation
from conversations.selectors.items import access_marker
from conversations.thread.locks import lock_conversation
from core.db.transactions import restartable
from core.live import hints
from timeline.models import THREAD_ORDER, UNREAD, Item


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
