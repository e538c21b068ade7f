"""Recording that a provider has accepted a reply."""

from channels_app.adapters.base import Receipt
from conversations.models import Outgoing
from conversations.thread.edit import save_change
from conversations.thread.provider_ids import KeyState, apply_held_updates, record_origin
from timeline.models import Item
from timeline.updates import advance_status


def record_sent(item: Item, state: KeyState, receipt: Receipt) -> None:
    """For a locked reply, once the provider's answer, its echo or a status gives its id."""
    item.external_id, item.sent_at = receipt.external_id, receipt.sent_at or item.sent_at
    advance_status(item, receipt.status, receipt.remark)
    if state.item_id is None:
        record_origin(item, state)
        apply_held_updates(item, state)
    save_change(item)
    Outgoing.objects.filter(item=item).delete()
