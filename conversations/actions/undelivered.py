"""Replies that have not gone out: cancelling, retrying and dismissing them."""

from contextlib import suppress

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.callers import Caller
from channels_app.canonical import AuthorType, DeliveryStatus
from channels_app.models import Channel
from conversations.access import access_message, check_agent, visible_conversations, visible_items
from conversations.models import Outgoing
from conversations.outbound.outbox import queue_reply
from conversations.outbound.reply_targets import target_on
from conversations.thread.ai_pause import refuse_if_paused
from conversations.thread.edit import edit_item, edit_locked
from conversations.thread.message_updates import CANCELLED, dismiss_failure, edit_message
from conversations.thread.parties import party_of
from core.db.transactions import restartable
from core.errors import Conflict, NotFound
from timeline.models import Item

_RETRIED_AT_ONCE = 500


@restartable
def retry_reply(caller: Caller, message_id: str, *, translate: bool = True) -> Item:
    with edit_message(caller.organization.pk, access_message(caller, message_id).pk) as item:
        if item.delivery_status in (DeliveryStatus.PENDING, DeliveryStatus.SENDING):
            return item  # A second click.
        if not item.has_failed or item.deleted_at:
            raise Conflict(_("Only a failed or unconfirmed message can be sent again."), code="not_retryable")
        if not (item.conversation and item.channel and item.through) or item.address_withdrawn:
            raise Conflict(_("This message has no address to go to."), code="no_route")
        check_agent(caller, item.conversation)
        if not caller.user and item.author_type == AuthorType.AGENT:
            refuse_if_paused(item.conversation)
        if not translate:
            item.translate_to = ""
        target_on(item.conversation, item.channel, item.through)
        queue_reply(item, follows_unknown=item.delivery_status == DeliveryStatus.UNKNOWN)
        item.delivery_status, item.failure_reason, item.external_id = DeliveryStatus.PENDING, "", ""
        item.parts = [part for part in item.parts if part != CANCELLED]
    return item


@restartable
def cancel_reply(caller: Caller, message_id: str) -> Item:
    with edit_message(caller.organization.pk, access_message(caller, message_id).pk) as item:
        if item.conversation:
            check_agent(caller, item.conversation)
        if CANCELLED in item.parts:
            return item  # A second click.
        entry = Outgoing.objects.filter(item=item).first()
        if entry is None or item.delivery_status != DeliveryStatus.PENDING:
            raise Conflict(
                _("This message is no longer queued, so it cannot be cancelled."), code="not_cancellable"
            )
        entry.delete()
        # If this was a retry, the earlier attempt may still have gone out.
        item.delivery_status = DeliveryStatus.UNKNOWN if entry.follows_unknown else DeliveryStatus.FAILED
        item.failure_reason = _("Cancelled by %(name)s.") % {
            "name": party_of(caller).get("name") or _("The AI")
        }
        item.parts = [*item.parts, CANCELLED]
    return item


@restartable
def dismiss_undelivered(caller: Caller, message_id: str) -> Item:
    """It keeps its status, and a contact who waits goes on waiting."""
    with edit_item(caller.organization.pk, access_message(caller, message_id).pk) as item:
        if item.conversation:
            check_agent(caller, item.conversation)
            with edit_locked(item.conversation) as edit:
                if item.is_undelivered and item.author_type == AuthorType.AGENT:
                    # The AI did answer, and that answer will never go out. It is now up to a person.
                    edit.conversation.ai_is_silent = False
                dismiss_failure(edit, item)
    return item


def failures_on(caller: Caller, channel: Channel) -> QuerySet[Item]:
    """Those that certainly did not go out, and that nobody has dismissed."""
    conversations = visible_conversations(caller).filter(has_undelivered=True)
    undelivered = visible_items(caller).filter(conversation__in=conversations, is_undelivered=True)
    return undelivered.filter(channel=channel, delivery_status=DeliveryStatus.FAILED, deleted_at=None)


def retry_failures(caller: Caller, channel: Channel) -> int:
    """Queues them again in the order in which they were written. Returns how many could be."""
    caller.require_admin()
    count = 0
    for message_id in (
        failures_on(caller, channel).order_by("id").values_list("id", flat=True)[:_RETRIED_AT_ONCE]
    ):
        with suppress(Conflict, NotFound):
            count += _retry_if_failed(caller, message_id)
    return count


@restartable
def _retry_if_failed(caller: Caller, message_id: str) -> bool:
    """A colleague may have dismissed it meanwhile, or retried it with an unclear result."""
    with edit_item(caller.organization.pk, message_id) as item:
        if not item.is_undelivered or item.delivery_status != DeliveryStatus.FAILED:
            return False
        retry_reply(caller, message_id)
    return True
