"""Storing a message once, in its contact's thread."""

from dataclasses import dataclass

from django.utils import timezone

from accounts.callers import Actor
from channels_app.adapters.base import Receipt
from channels_app.canonical import AuthorType, CanonicalMessage, Direction
from channels_app.models import Channel, Delivery
from conversations import signals
from conversations.contacts.identify import identification_items, identify
from conversations.contacts.tombstones import is_erased_history
from conversations.inbound.orphans import adopt_orphan
from conversations.models import Conversation
from conversations.outbound.echoes import find_echoed_reply
from conversations.outbound.receipts import record_sent
from conversations.thread.locks import lock_or_create_conversation
from conversations.thread.provider_ids import KeyState, apply_held_updates, lock_key, record_origin
from conversations.thread.state import on_message
from core import limits
from core.db.transactions import StartOver, restartable
from core.jobs.queueing import enqueue
from core.live import hints
from crm.fields import tidy_name
from crm.history import Cause
from crm.identifiers import IdentifierType, normalise_all
from timeline import files
from timeline.models import Attachment, Item

# Leaves room for the edits and reactions that may follow.
_PARTS_FROM_PROVIDER = limits.PARTS_PER_ITEM - 20


@dataclass(frozen=True)
class Ingested:
    message_id: str | None
    conversation_id: str | None
    lead_id: str | None
    created: bool
    erased: bool = False


@restartable
def ingest_message(
    channel: Channel,
    message: CanonicalMessage,
    *,
    pipeline_id: str | None = None,
    delivery: Delivery | None = None,
    any_channel_of_agent: bool = False,
) -> Ingested:
    """Raises `EchoMustWait`, but only for a `delivery`, which can be taken up again."""
    state = lock_key(channel, message.key, any_channel_of_agent=any_channel_of_agent)
    if state.item_id:
        places = Item.objects.filter(pk=state.item_id).values_list("conversation_id", "conversation__lead_id")
        stored = places.first()
        if stored is None:
            raise StartOver  # It has just been erased.
        if stored[0] or state.is_erased:
            return Ingested(state.item_id, *stored, created=False, erased=state.is_erased)
    elif state.is_erased or is_erased_history(channel, message, by_provider=delivery is not None):
        return Ingested(None, None, None, created=False, erased=True)

    evidence = {"provider": message.provider, "channelId": channel.pk, "externalId": message.external_id}
    resolution = identify(
        channel.organization,
        message.identifiers,
        Cause(Actor("channel", channel.pk), evidence),
        name=message.contact_name,
        pipeline_id=pipeline_id,
    )
    conversation = lock_or_create_conversation(resolution.lead, channel.agent_id) if resolution else None
    if state.item_id:
        if resolution and conversation:
            adopt_orphan(state.item_id, conversation, resolution.through, resolution.changes)
        return _result(state.item_id, conversation, created=False)

    if delivery and message.direction == Direction.OUTBOUND and not message.imported:
        reply = find_echoed_reply(channel, conversation, message, delivery.created_at)
        if reply:
            record_sent(reply, state, Receipt(message.external_id, message.sent_at, message.delivery_status))
            return _result(reply.pk, conversation, created=False)

    item, attachments = _build_item(channel, message, state, delivery)
    if resolution and conversation:
        item.through = resolution.through
        _note_visitor(item, message, channel)
        log = on_message(conversation, item, by_provider=delivery is not None)
        log.commit(*identification_items(resolution.changes, item.position), item)
    else:
        item.save()
        hints.send(channel.organization_id)
    record_origin(item, state, payload=message.raw_payload, delivery_id=delivery.pk if delivery else None)
    files.save_attachments(item, attachments)
    for attachment in attachments:
        if not attachment.file:
            ids = {"organization_id": channel.organization_id, "attachment_id": attachment.pk}
            enqueue(
                "fetch_media",
                waits_on=f"files of {channel.pk}",
                priority=-2 if message.imported else -1,
                **ids,
            )
    if message.acknowledgement:
        enqueue(
            "acknowledge",
            waits_on=channel.pk,
            organization_id=channel.organization_id,
            channel_id=channel.pk,
            token=message.acknowledgement,
        )
    if conversation:
        signals.message_created.send(None, item=item)
    return _result(item.pk, conversation, created=True)


def _result(item_id: str, conversation: Conversation | None, *, created: bool) -> Ingested:
    if conversation is None:
        return Ingested(item_id, None, None, created)
    return Ingested(item_id, conversation.pk, conversation.lead_id, created)


def _note_visitor(item: Item, message: CanonicalMessage, channel: Channel) -> None:
    """Keeps what a visitor said of themselves apart from the lead, which a merge may fill with another's details."""
    if item.identifier_type == IdentifierType.VISITOR and item.direction == Direction.INBOUND:
        identifiers = normalise_all(message.identifiers, channel.organization.region)
        visitor = {
            "name": tidy_name(message.contact_name),
            "identifiers": [each.as_json() for each in identifiers if each.claimed],
            "signed": any(not each.claimed and each.type != IdentifierType.VISITOR for each in identifiers),
        }
        item.parts = [{"type": "metadata", "source": "widget", "visitor": visitor}, *item.parts]


def _build_item(
    channel: Channel, message: CanonicalMessage, state: KeyState, delivery: Delivery | None
) -> tuple[Item, list[Attachment]]:
    # The API refuses what is over a limit. A provider's message is cut instead, and whole in its delivery.
    given = message.parts[:_PARTS_FROM_PROVIDER] if delivery else message.parts
    parts, attachments = files.adopt_uploads(channel.organization, given)
    for media in message.media:
        part, attachment = files.expect_media(channel.organization, media)
        parts.append(part)
        attachments.append(attachment)
    if len(message.text) > limits.TEXT_CHARACTERS or len(given) < len(message.parts):
        parts.append({"type": "metadata", "source": message.provider.lower(), "truncated": True})
    if message.automatic:
        parts.append({"type": "metadata", "source": message.provider.lower(), "autoReply": True})
    now = timezone.now()
    inbound = message.direction == Direction.INBOUND
    item = Item(
        organization_id=channel.organization_id,
        created_at=now,
        provider=message.provider,
        channel=channel,
        external_id=message.external_id,
        direction=message.direction,
        author_type=message.author_type,
        agent_id=channel.agent_id if message.author_type == AuthorType.AGENT else None,
        content_type=message.content_type,
        text=message.text[: limits.TEXT_CHARACTERS],
        parts=parts,
        sent_at=message.sent_at,
        read_at=now if inbound and message.imported else None,
        imported=message.imported,
        delivery_status="" if inbound else message.delivery_status,
    )
    item.place()
    apply_held_updates(item, state)
    item.index_words()
    return item, attachments
