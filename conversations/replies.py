"""Writing a reply or a note. The outbox sends it."""

import json
from dataclasses import asdict, dataclass, field, replace

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from channels_app.adapters.registry import capabilities_of
from channels_app.canonical import AuthorType, DeliveryStatus, Direction, Provider
from channels_app.models import Channel
from conversations import handling, signals
from conversations.ai_pause import refuse_if_paused
from conversations.envelopes import text_to_send
from conversations.events import EventLog, party_of
from conversations.identity import identification_items, identify
from conversations.mail_replies import mail_parts
from conversations.mentions import find_mentions
from conversations.models import Conversation
from conversations.outbox import queue_reply
from conversations.reactions import react_to_reply
from conversations.routes import Route, open_routes, route_on
from conversations.threads import (
    add_items,
    check_agent,
    lock_conversation,
    lock_item,
    lock_thread,
    save_change,
)
from core.db.transactions import restartable
from core.errors import Conflict, Forbidden, Invalid
from core.hashing import digest
from crm.history import Cause
from crm.identifiers import Identifier, read_typed
from timeline import files
from timeline.models import Attachment, Item, Mention, Message, Visibility
from timeline.parts import FILE_TYPES, Part
from timeline.projection import STRANGER
from timeline.wording import preview


@dataclass(frozen=True, kw_only=True)
class Draft:
    text: str = ""
    parts: list[Part] = field(default_factory=list)
    visibility: str = Visibility.PUBLIC
    author_type: str | None = None
    in_reply_to: str | None = None
    channel_id: str | None = None
    # With `channel_id`: one of the thread's `open_routes`.
    to: Identifier | None = None
    # None leaves it to the organization's settings.
    translate: bool | None = None
    # For email. `forward_to` passes on the mail `in_reply_to`.
    subject: str = ""
    cc: list[str] = field(default_factory=list)
    forward_to: str = ""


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
        route = choose_route(caller, conversation, draft)
        item.channel, item.provider, item.through = route.channel, route.channel.provider, route.to
        item.delivery_status = DeliveryStatus.PENDING
        if item.provider == Provider.EMAIL:
            answered = (
                _message_in(caller, conversation, draft.in_reply_to, "inReplyTo")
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
        _check_fits(route, item, attachments)
        signals.reply_drafted.send(None, item=item, conversation=conversation, translate=draft.translate)
    item.parts = [
        _complete_quote(caller, conversation, item, part, index) for index, part in enumerate(item.parts)
    ]
    mentioned = [] if item.is_public_message else find_mentions(caller.organization, item)
    conversation.mentioned = sorted({*conversation.mentioned, *(user.pk for user in mentioned)})
    item.place()
    item.index_words()
    log = EventLog(conversation, party_of(caller))
    if item.is_public_message:
        if caller.user:
            handling.claim(log, caller.user)
        react_to_reply(log, item)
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
    conversation = lock_thread(resolution.lead, channel.agent_id)
    add_items(conversation, *identification_items(resolution.changes, timezone.now()))
    used = (route.to for route in open_routes(conversation, [channel]) if route.to.key == address.key)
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
    route_on(item.conversation, item.channel, item.through)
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


def _message_in(caller: Caller, conversation: Conversation, message_id: str, field: str) -> Message:
    message = access(
        Message.objects.filter(visibility=Visibility.PUBLIC), caller.organization, message_id, field=field
    )
    if message.conversation_id != conversation.pk:
        raise Conflict(_("That message is not in this conversation."), field=field, code="not_in_thread")
    return message


def _complete_quote(caller: Caller, conversation: Conversation, reply: Item, part: Part, index: int) -> Part:
    if part["type"] != "reply-to" or "messageId" not in part:
        return part
    quoted = _message_in(caller, conversation, part["messageId"], f"parts.{index}.messageId")
    if reply.is_public_message and (quoted.channel_id, quoted.address) != (reply.channel_id, reply.address):
        return {"type": "reply-to", "messageId": quoted.pk}  # Its words must not travel to another address.
    return {**part, "text": preview(quoted, STRANGER)}


def choose_route(caller: Caller, conversation: Conversation, draft: Draft) -> Route:
    channel, to = None, draft.to
    if draft.channel_id:
        channel = access(Channel.objects.all(), caller.organization, draft.channel_id, field="channelId")
    if draft.in_reply_to:
        answered = _message_in(caller, conversation, draft.in_reply_to, "inReplyTo")
        if channel and channel != answered.channel:
            raise Invalid(_("The message in `inReplyTo` is on another channel."), field="channelId")
        if answered.address_withdrawn:
            raise Conflict(
                _("That message's address is no longer this contact's."), field="inReplyTo", code="no_route"
            )
        if to and answered.through and to.key != answered.through.key:
            raise Invalid(_("The message being answered is from another address."), field="inReplyTo")
        channel, to = answered.channel, answered.through
    if channel is None and (last := conversation.last_message):
        channel, to = last.channel, None if last.address_withdrawn else last.through
    if channel is None:
        raise Conflict(_("This conversation has used no channel yet."), field="channelId", code="no_route")
    return route_on(conversation, channel, to)


def _check_fits(route: Route, item: Item, attachments: list[Attachment]) -> None:
    limits, is_template = route.capabilities, any(part["type"] == "template" for part in item.parts)
    if is_template and (attachments or not limits.has_window):
        raise Invalid(_("A template goes alone, and only by WhatsApp Cloud or Twilio."), field="template")
    if route.needs_template and not is_template:
        raise Conflict(
            _("The 24-hour window is closed. Send a template instead."),
            field="template",
            code="window_closed",
        )
    most = (limits.caption_characters if attachments else None) or limits.text_characters
    if len(text_to_send(route.channel, item)) > most:
        raise Invalid(_("This channel takes at most %(n)d characters.") % {"n": most}, field="text")
    if sum(part["type"] in FILE_TYPES for part in item.parts) > len(attachments):
        raise Invalid(_("To send a file, upload it with POST /api/files and use that part."), field="parts")
    if len(attachments) > limits.files_per_message:
        raise Invalid(
            _("Files in one message on this channel: at most %(n)d.") % {"n": limits.files_per_message},
            field="parts",
        )
    if sum(attachment.size or 0 for attachment in attachments) > limits.file_bytes:
        raise Invalid(
            _("This channel takes at most %(n)d MB of files.") % {"n": limits.file_bytes // 10**6},
            field="parts",
        )
