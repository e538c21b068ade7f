"""Writing a reply or a note. The outbox sends it."""

import json
from dataclasses import asdict, replace

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from channels_app.adapters.registry import capabilities_of
from channels_app.canonical import AuthorType, DeliveryStatus, Direction, Provider
from channels_app.models import Channel
from conversations import signals
from conversations.access import check_agent
from conversations.contacts.identify import identification_items, identify
from conversations.models import Conversation
from conversations.outbound.drafts import Draft, check_fits, choose_target, complete_quote, message_in
from conversations.outbound.mail_headers import mail_parts
from conversations.outbound.mentions import find_mentions
from conversations.outbound.outbox import queue_reply
from conversations.outbound.reply_targets import reply_targets, target_on
from conversations.thread.ai_pause import refuse_if_paused
from conversations.thread.edit import EventLog, add_items, party_of, save_change
from conversations.thread.locks import lock_conversation, lock_item, lock_or_create_conversation
from conversations.thread.state import claim, on_reply
from core.db.transactions import restartable
from core.errors import Conflict, Forbidden, Invalid
from core.hashing import digest
from crm.history import Cause
from crm.identifiers import Identifier, read_typed
from timeline import files
from timeline.models import Item, Mention, Message


@restartable
def write_reply(
    caller: Caller, conversation_id: str, draft: Draft, *, request_key: str = ""
) -> tuple[Item, bool]:
    """Returns the message, and whether it is new: a `request_key` seen before gives the earlier one."""
    conversation = lock_conversation(caller.organization, conversation_id)
    item = Item(
        organization=caller.organization,
        text=draft.text,
        visibility=draft.visibility,
        direction=Direction.OUTBOUND,
    )
    _sign(item, caller, conversation, draft.author_type)
    if request_key:
        item.request_key = digest(caller.actor.id, request_key)
        item.request_digest = digest(
            json.dumps(asdict(replace(draft, to=None)), sort_keys=True), draft.to.key if draft.to else ""
        )
        if earlier := Message.objects.filter(conversation=conversation, request_key=item.request_key).first():
            if earlier.request_digest != item.request_digest:
                raise Conflict(
                    _("This Idempotency-Key was used for another message."), code="idempotency_conflict"
                )
            return earlier, False

    if item.is_public_message and item.author_type == AuthorType.AGENT:
        refuse_if_paused(conversation)
    parts = draft.parts
    if item.is_public_message:
        route = choose_target(caller, conversation, draft)
        item.channel, item.provider, item.through = route.channel, route.channel.provider, route.to
        item.delivery_status = DeliveryStatus.PENDING
        if item.provider == Provider.EMAIL:
            answered = (
                message_in(caller, conversation, draft.in_reply_to, "inReplyTo")
                if draft.in_reply_to
                else None
            )
            parts = [
                *mail_parts(conversation, route, answered, draft.subject, draft.cc, draft.forward_to),
                *parts,
            ]
        elif draft.cc or draft.forward_to:
            raise Invalid(
                _("Only a mail can be copied or forwarded."), field="cc" if draft.cc else "forwardTo"
            )
    item.parts, attachments = files.adopt_uploads(
        caller.organization, parts, skipped=len(parts) - len(draft.parts)
    )
    if not (draft.text.strip() or attachments or item.fact("forwardTo")):
        raise Invalid(_("Write a message or attach a file."), field="text")
    item.content_type = files.content_type_of(attachments)
    if item.is_public_message:
        check_fits(route, item, attachments)
        signals.reply_drafted.send(None, item=item, conversation=conversation, translate=draft.translate)
    item.parts = [
        complete_quote(caller, conversation, item, part, index) for index, part in enumerate(item.parts)
    ]
    mentioned = [] if item.is_public_message else find_mentions(caller.organization, item)
    conversation.mentioned = sorted({*conversation.mentioned, *(user.pk for user in mentioned)})
    item.place()
    item.index_words()
    log = EventLog(conversation, party_of(caller))
    if item.is_public_message:
        if caller.user:
            claim(log, caller.user)
        on_reply(log, item)
    log.commit(item)
    files.save_attachments(item, attachments)
    Mention.objects.bulk_create(
        Mention(organization=caller.organization, item=item, user=each) for each in mentioned
    )
    if item.is_public_message:
        queue_reply(item)
        signals.message_created.send(None, item=item)
    return item, True


@restartable
def start_conversation(
    caller: Caller, channel_id: str, to: str, draft: Draft, *, name: str = "", request_key: str = ""
) -> tuple[Item, bool]:
    """Writes to a number or address, in its owner's thread if it has one."""
    organization = caller.organization
    channel = access(Channel.objects.all(), organization, channel_id, field="channelId")
    capabilities = capabilities_of(channel)
    if capabilities is None or not capabilities.can_start:
        raise Conflict(
            _("“%(channel)s” cannot write first.") % {"channel": channel.name},
            field="channelId",
            code="no_route",
        )
    try:
        address = read_typed(Identifier(capabilities.address_types[0], to), organization.region)
    except Invalid as refusal:
        raise Invalid(refusal.message, field="to") from None
    resolution = identify(organization, [address], Cause(caller.actor), name=name)
    if resolution is None:
        raise Invalid(_("This address is the business's own, or on its block list."), field="to")
    conversation = lock_or_create_conversation(resolution.lead, channel.agent_id)
    add_items(conversation, *identification_items(resolution.changes, timezone.now()))
    used = (route.to for route in reply_targets(conversation, [channel]) if route.to.key == address.key)
    draft = replace(draft, channel_id=channel.pk, to=next(used, address))
    return write_reply(caller, conversation.pk, draft, request_key=request_key)


@restartable
def retry_reply(caller: Caller, message_id: str, *, translate: bool = True) -> Item:
    item = lock_item(access(Message.objects.all(), caller.organization, message_id).pk)
    if item.delivery_status in (DeliveryStatus.PENDING, DeliveryStatus.SENDING):
        return item  # A second click.
    if item.delivery_status not in (DeliveryStatus.FAILED, DeliveryStatus.UNKNOWN) or item.deleted_at:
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
    save_change(item)
    return item


def _sign(item: Item, caller: Caller, conversation: Conversation, wanted: str | None) -> None:
    """People write as operators and programs as the agent. A token with no agent may relay an operator."""
    check_agent(caller, conversation)
    own_type = AuthorType.OPERATOR if caller.user else AuthorType.AGENT
    if wanted not in (None, own_type) and (caller.user or caller.agent_id):
        raise Forbidden(_("You can only write as %(own_type)s.") % {"own_type": own_type}, field="authorType")
    item.author_type, item.user = wanted or own_type, caller.user
    item.agent_id = conversation.agent_id if item.author_type == AuthorType.AGENT else None
