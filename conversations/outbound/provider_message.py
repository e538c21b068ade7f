"""A stored reply as its provider gets it."""

from channels_app.adapters.base import File, OutgoingMessage, Quote
from channels_app.adapters.registry import capabilities_of, is_mail
from channels_app.canonical import AuthorType
from channels_app.models import Channel
from crm.identifiers import Identifier
from timeline.models import Item, Message
from timeline.parts import FILE_TYPES, Part, own_file_id
from timeline.projection import OUTSIDE_RECIPIENT, project
from timeline.serving import signed_url


def text_to_send(channel: Channel, reply: Item) -> str:
    """Its translation if it has one, with the operator's name or the signature."""
    text = project(reply, OUTSIDE_RECIPIENT).delivered_text
    capabilities = capabilities_of(channel, reply.through)
    if text and capabilities and (name := _operator_name(channel, reply)):
        text = capabilities.name_prefix.format(name=name) + text
    if is_mail(channel.provider) and channel.signature:
        text += f"\n\n-- \n{channel.signature}"
    return text


def prepare_message(channel: Channel, reply: Item, to: Identifier) -> OutgoingMessage:
    return OutgoingMessage(
        id=reply.pk,
        channel_id=channel.pk,
        webhook_url=channel.webhook_url or "",
        to=to,
        text=text_to_send(channel, reply),
        files=_read_files(reply),
        quote=_find_quote(reply),
        template=next((part for part in reply.parts if part["type"] == "template"), None),
        mail=_mail_headers(reply) if is_mail(channel.provider) else {},
        sender_name=" · ".join(filter(None, [_operator_name(channel, reply), channel.organization.name])),
        by_program=reply.author_type in (AuthorType.AGENT, AuthorType.SYSTEM),
    )


def _mail_headers(reply: Item) -> Part:
    """The part that `mail_parts` wrote. It stands before any part like it that the reply's author gave."""
    for part in reply.parts:
        if part["type"] == "metadata" and part.get("source") == "email":
            return part
    return {}


def _operator_name(channel: Channel, reply: Item) -> str:
    return reply.user.display_name if channel.shows_operator_name and reply.user else ""


def _read_files(reply: Item) -> tuple[File, ...]:
    stored = reply.attachments.in_bulk()
    found = []
    for part in project(reply, OUTSIDE_RECIPIENT).parts_of(*FILE_TYPES):
        attachment = stored[own_file_id(part)]
        with attachment.file.open("rb") as stream:
            found.append(
                File(stream.read(), attachment.media_type, attachment.filename, signed_url(attachment.pk))
            )
    return tuple(found)


def _find_quote(reply: Item) -> Quote | None:
    ids = [
        part["messageId"]
        for part in project(reply, OUTSIDE_RECIPIENT).parts_of("reply-to")
        if "messageId" in part
    ]
    # Only from the same chat: a quote must not carry words over to another address.
    same_chat = Message.objects.filter(
        channel=reply.channel_id, conversation=reply.conversation_id, address=reply.address
    )
    quoted = same_chat.filter(pk__in=ids).exclude(external_id="").first()
    if quoted is None:
        return None
    return Quote(quoted.external_id, quoted.direction, project(quoted, OUTSIDE_RECIPIENT).delivered_text)
