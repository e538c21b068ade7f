"""Writing a reply or a note. The outbox sends it."""

import json
from dataclasses import asdict, dataclass, field

from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from channels_app.adapters.registry import sender_for
from channels_app.canonical import AuthorType, DeliveryStatus, Direction
from channels_app.models import Channel
from conversations import signals
from conversations.ai_pause import refuse_if_paused
from conversations.events import EventLog, party_of
from conversations.mentions import find_mentions
from conversations.models import Conversation
from conversations.outbox import queue_reply
from conversations.reactions import react_to_reply
from conversations.routes import Route, route_on
from conversations.threads import check_agent, lock_conversation, lock_item, save_change
from core.errors import Conflict, Forbidden, Invalid
from core.transactions import digest, restartable
from crm.identifiers import Identifier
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
        item.request_digest = digest(json.dumps(asdict(draft), sort_keys=True))
        if earlier := Message.objects.filter(conversation=conversation, request_key=item.request_key).first():
            if earlier.request_digest != item.request_digest:
                raise Conflict(
                    "This Idempotency-Key was used for another message.", code="idempotency_conflict"
                )
            return earlier, False

    if item.is_public_message and item.author_type == AuthorType.AGENT:
        refuse_if_paused(conversation)
    item.parts, attachments = files.adopt_uploads(caller.organization, draft.parts)
    if not draft.text.strip() and not attachments:
        raise Invalid(_("Write a message or attach a file."), field="text")
    item.content_type = files.content_type_of(attachments)
    if item.is_public_message:
        route = _choose_route(caller, conversation, draft)
        _check_fits(route.channel, item, attachments)
        item.channel, item.provider, item.through = route.channel, route.channel.provider, route.to
        item.delivery_status = DeliveryStatus.PENDING
        signals.reply_drafted.send(None, item=item, conversation=conversation, translate=draft.translate)
    item.parts = [
        _complete_quote(caller, conversation, item, part, index) for index, part in enumerate(item.parts)
    ]
    mentioned = [] if item.is_public_message else find_mentions(caller.organization, item)
    item.place()
    item.index_words()
    log = EventLog(conversation, party_of(caller))
    if item.is_public_message:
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
        raise Forbidden(f"You can only write as {own_type}.", field="authorType")
    item.author_type, item.user = wanted or own_type, caller.user
    item.agent_id = conversation.agent_id if item.author_type == AuthorType.AGENT else None


def _message_in(caller: Caller, conversation: Conversation, message_id: str, field: str) -> Message:
    message = access(
        Message.objects.filter(visibility=Visibility.PUBLIC), caller.organization, message_id, field=field
    )
    if message.conversation_id != conversation.pk:
        raise Conflict("That message is not in this conversation.", field=field, code="not_in_thread")
    return message


def _complete_quote(caller: Caller, conversation: Conversation, reply: Item, part: Part, index: int) -> Part:
    if part["type"] != "reply-to" or "messageId" not in part:
        return part
    quoted = _message_in(caller, conversation, part["messageId"], f"parts.{index}.messageId")
    if reply.is_public_message and (quoted.channel_id, quoted.address) != (reply.channel_id, reply.address):
        return {"type": "reply-to", "messageId": quoted.pk}  # Its words must not travel to another address.
    return {**part, "text": preview(quoted, STRANGER)}


def _choose_route(caller: Caller, conversation: Conversation, draft: Draft) -> Route:
    channel, to = None, draft.to
    if draft.channel_id:
        channel = access(Channel.objects.all(), caller.organization, draft.channel_id, field="channelId")
    if draft.in_reply_to:
        answered = _message_in(caller, conversation, draft.in_reply_to, "inReplyTo")
        if channel and channel != answered.channel:
            raise Invalid("The message in `inReplyTo` is on another channel.", field="channelId")
        if answered.address_withdrawn:
            raise Conflict(
                "That message's address is no longer this contact's.", field="inReplyTo", code="no_route"
            )
        channel, to = answered.channel, answered.through
    if channel is None and (last := conversation.last_message):
        channel, to = last.channel, None if last.address_withdrawn else last.through
    if channel is None:
        raise Conflict("This conversation has used no channel yet.", field="channelId", code="no_route")
    return route_on(conversation, channel, to)


def _check_fits(channel: Channel, item: Item, attachments: list[Attachment]) -> None:
    sender = sender_for(channel)
    assert sender is not None  # A route was found on it.
    most_characters, most_files = sender.capabilities.text_characters, sender.capabilities.files_per_message
    if len(item.text) > most_characters:
        raise Invalid(
            _("This channel takes at most %(n)d characters.") % {"n": most_characters}, field="text"
        )
    if sum(part["type"] in FILE_TYPES for part in item.parts) > len(attachments):
        raise Invalid("To send a file, upload it with POST /api/files and use that part.", field="parts")
    if len(attachments) > most_files:
        raise Invalid(
            _("This channel takes at most %(n)d file a message.") % {"n": most_files}, field="parts"
        )
