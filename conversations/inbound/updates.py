"""Statuses, edits, deletions and reactions, which may come before their message does."""

from dataclasses import asdict, replace
from datetime import timedelta

from django.utils import timezone
from django_scopes import scopes_disabled

from channels_app.adapters.base import Receipt
from channels_app.canonical import DeliveryStatus, MessageUpdate, UpdateKind
from channels_app.models import Channel
from conversations import signals
from conversations.models import HeldUpdate
from conversations.outbound.receipts import record_sent
from conversations.thread.edit import save_change
from conversations.thread.locks import lock_item
from conversations.thread.provider_ids import lock_key
from core.db.transactions import restartable
from core.ids import looks_like_id
from timeline.models import Item
from timeline.updates import apply_update

# Most that wait this long concern messages from before the channel was connected.
_LONGEST_HOLD = timedelta(days=30)


@restartable
def receive_update(channel: Channel, update: MessageUpdate) -> bool:
    """Returns False, and keeps nothing, if its message was erased."""
    state = lock_key(channel, update.external_id)
    if state.is_erased:
        return False
    if state.item_id is None and (reply := _reply_in_doubt(channel, update.reference)):
        record_sent(reply, state, Receipt(update.external_id))
        state = replace(state, item_id=reply.pk)
    if state.item_id is None:
        fields = asdict(update)
        at = fields.pop("at")
        HeldUpdate.objects.get_or_create(
            organization_id=channel.organization_id, channel=channel, key=state.key, fields=fields, at=at
        )
        return True
    item = lock_item(state.item_id)
    if apply_update(item, update):
        save_change(item)
        if update.kind == UpdateKind.EDIT and item.conversation:
            signals.message_edited.send(None, item=item)
    return True


def _reply_in_doubt(channel: Channel, reference: str) -> Item | None:
    """The provider names a reply of ours whose send got no answer, so it went out after all."""
    if not looks_like_id(reference) or not Item.objects.filter(pk=reference, channel=channel).exists():
        return None
    reply = lock_item(reference)
    return reply if reply.delivery_status in (DeliveryStatus.SENDING, DeliveryStatus.UNKNOWN) else None


def drop_stale_updates() -> None:
    with scopes_disabled():  # The worker serves every tenant.
        HeldUpdate.objects.filter(created_at__lt=timezone.now() - _LONGEST_HOLD).delete()
