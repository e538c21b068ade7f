"""Writing a reply or a note. The outbox sends it."""

from dataclasses import replace

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from channels_app.adapters.registry import capabilities_of
from channels_app.canonical import AuthorType, DeliveryStatus, Direction
from channels_app.models import Channel
from conversations.access import access_message, check_agent, items_in, visible_files
from conversations.contacts.identify import identification_items, identify
from conversations.models import Conversation
from conversations.outbound.drafts import Draft, check_fits, choose_target, complete_quote, message_in
from conversations.outbound.mail_headers import mail_parts
from conversations.outbound.mentions import find_mentions
from conversations.outbound.outbox import queue_reply
from conversations.outbound.reply_targets import ReplyTarget, reply_targets, target_on
from conversations.thread.ai_pause import refuse_if_paused
from conversations.thread.edit import ConversationEdit, edit_as_caller, edit_item, edit_locked
from conversations.thread.language import plan_translation
from conversations.thread.locks import lock_or_create_conversation
from conversations.thread.state import claim, note_reply
from core.db.transactions import restartable
from core.errors import Conflict, Forbidden, Invalid
from core.hashing import digest
from crm.history import Cause
from crm.identifiers import Identifier, read_typed
from timeline import files
from timeline.models import Attachment, Item, Mention
from timeline.parts import Part


@restartable
def write_reply(
    caller: Caller, conversation_id: str, draft: Draft, *, request_key: str = ""
) -> tuple[Item, bool]:
    """Returns the message, and whether it is new. A `request_key` that was seen before gives the earlier message."""
    with edit_as_caller(caller, conversation_id) as edit:
        item = _new_item(caller, edit.conversation, draft, request_key)
        if earlier := _find_earlier(caller, edit.conversation, item):
            return earlier, False
        if item.is_public_message:
            _add_reply(caller, edit, item, draft)
        else:
            _add_note(caller, edit, item, draft)
    return item, True


@restartable
def start_conversation(
    caller: Caller, channel_id: str, to: str, draft: Draft, *, name: str = "", request_key: str = ""
) -> tuple[Item, bool]:
    """Writes to a number or address. If a contact already has it, the message goes in their conversation."""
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
    with edit_locked(lock_or_create_conversation(resolution.lead, channel.agent_id)) as edit:
        edit.add(*identification_items(resolution.changes, timezone.now()))
        # If the contact has used this address, the reply goes to the provider's own spelling of it.
        used = (each.to for each in reply_targets(edit.conversation, [channel]) if each.to.key == address.key)
        draft = replace(draft, channel_id=channel.pk, to=next(used, address))
        return write_reply(caller, edit.conversation.pk, draft, request_key=request_key)


@restartable
def retry_reply(caller: Caller, message_id: str, *, translate: bool = True) -> Item:
    with edit_item(caller.organization.pk, access_message(caller, message_id).pk) as item:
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
    return item


def _new_item(caller: Caller, conversation: Conversation, draft: Draft, request_key: str) -> Item:
    # Members write as operators and programs as the agent. A token with no agent may pass on an operator's words.
    own_type = AuthorType.OPERATOR if caller.user else AuthorType.AGENT
    author_type = draft.author_type or own_type
    if author_type != own_type and (caller.user or caller.agent_id):
        raise Forbidden(_("You can only write as %(own_type)s.") % {"own_type": own_type}, field="authorType")
    item = Item(
        organization=caller.organization,
        text=draft.text,
        visibility=draft.visibility,
        direction=Direction.OUTBOUND,
        author_type=author_type,
        user=caller.user,
        agent_id=conversation.agent_id if author_type == AuthorType.AGENT else None,
    )
    item.place()
    if request_key:
        item.request_key, item.request_digest = digest(caller.actor.id, request_key), draft.fingerprint()
    return item


def _find_earlier(caller: Caller, conversation: Conversation, item: Item) -> Item | None:
    """The message that was written with the same Idempotency-Key."""
    if item.request_key is None:
        return None
    earlier = items_in(caller, conversation).filter(request_key=item.request_key).first()
    if earlier and earlier.request_digest != item.request_digest:
        raise Conflict(_("This Idempotency-Key was used for another message."), code="idempotency_conflict")
    return earlier


def _add_reply(caller: Caller, edit: ConversationEdit, reply: Item, draft: Draft) -> None:
    conversation = edit.conversation
    if reply.author_type == AuthorType.AGENT:
        refuse_if_paused(conversation)
    target = choose_target(caller, conversation, draft)
    reply.channel, reply.provider, reply.through = target.channel, target.channel.provider, target.to
    reply.delivery_status = DeliveryStatus.PENDING
    attachments = _fill_parts(caller, reply, draft, leading=_mail_parts(caller, conversation, target, draft))
    check_fits(target, reply, attachments)
    plan_translation(conversation, reply, draft.translate)
    _complete_quotes(caller, conversation, reply)

    edit.add(reply)
    if caller.user:
        claim(edit, caller.user)
    note_reply(edit, reply)
    files.save_attachments(reply, attachments)
    queue_reply(reply)


def _add_note(caller: Caller, edit: ConversationEdit, note: Item, draft: Draft) -> None:
    conversation = edit.conversation
    attachments = _fill_parts(caller, note, draft, leading=[])
    _complete_quotes(caller, conversation, note)
    mentioned = find_mentions(caller.organization, note)

    edit.add(note)
    conversation.mentioned = sorted({*conversation.mentioned, *(user.pk for user in mentioned)})
    files.save_attachments(note, attachments)
    Mention.objects.bulk_create(
        Mention(organization=caller.organization, item=note, user=each) for each in mentioned
    )


def _mail_parts(caller: Caller, conversation: Conversation, target: ReplyTarget, draft: Draft) -> list[Part]:
    if not target.capabilities.is_mail:
        if draft.cc or draft.forward_to:
            raise Invalid(
                _("Only a mail can be copied or forwarded."), field="cc" if draft.cc else "forwardTo"
            )
        return []
    answered = message_in(caller, conversation, draft.in_reply_to, "inReplyTo") if draft.in_reply_to else None
    return mail_parts(caller, conversation, target, answered, draft.subject, draft.cc, draft.forward_to)


def _fill_parts(caller: Caller, item: Item, draft: Draft, *, leading: list[Part]) -> list[Attachment]:
    """Gives the item the `leading` parts and then the draft's. Returns its attachments, which are not stored yet."""
    item.parts, attachments = files.adopt_uploads(
        caller.organization, [*leading, *draft.parts], lambda: visible_files(caller), skipped=len(leading)
    )
    if not (draft.text.strip() or attachments or item.fact("forwardTo")):
        raise Invalid(_("Write a message or attach a file."), field="text")
    item.content_type = files.content_type_of(attachments)
    return attachments


def _complete_quotes(caller: Caller, conversation: Conversation, item: Item) -> None:
    item.parts = [
        complete_quote(caller, conversation, item, part, index) for index, part in enumerate(item.parts)
    ]
