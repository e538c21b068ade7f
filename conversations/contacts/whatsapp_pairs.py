"""Learning that a phone and a WhatsApp id are one account, from events that are not a new message.

WhatsApp names a chat sometimes by its phone and sometimes by its id. Some providers never give both at once. The
pair then shows only when an event under one name is about a message that was stored under the other.
"""

from collections.abc import Sequence

from channels_app.canonical import Aliases, CanonicalMessage, Direction, MessageUpdate, UpdateKind
from channels_app.models import Channel
from conversations.contacts.erased_deliveries import is_erased_address
from conversations.contacts.identify import link_aliases
from conversations.thread.provider_ids import MessageKey
from core.db.statements import Statement
from crm.identifiers import WHATSAPP_IDS, Identifier, IdentifierType, normalise_all

# A phone, and the WhatsApp id of its account.
_Pair = tuple[Identifier, Identifier]

# The copies of a broadcast in the history of different chats all have one id, so that id names no chat.
_FIND_ADDRESS = Statement(f"""
    SELECT identifier_type, identifier_value, address FROM timeline_item
    WHERE id = (SELECT item_id FROM timeline_origin WHERE key = %(key)s AND channel_id = %(channel)s)
      AND organization_id = %(organization)s AND NOT address_withdrawn
      AND NOT (imported AND direction = '{Direction.OUTBOUND}')
""")
_FIND_PHONE_OF_ID = Statement("""
    SELECT seen_with FROM crm_contactidentifier
    WHERE key = %(key)s AND organization_id = %(organization)s AND NOT claimed
""")
_FIND_IDS_OF_PHONE = Statement("""
    SELECT key FROM crm_contactidentifier
    WHERE seen_with IN (%(phone)s, '') AND type = %(type)s AND lead_id = (
        SELECT lead_id FROM crm_contactidentifier
        WHERE key = %(phone)s AND organization_id = %(organization)s AND NOT claimed
    )
""")


def learn_from_update(channel: Channel, update: MessageUpdate) -> None:
    if len(update.chat) > 1:
        _learn_stated(channel, update.chat)
    else:
        _learn_implied(channel, update.chat, update.external_id, is_receipt=update.kind == UpdateKind.STATUS)


def learn_from_aliases(channel: Channel, aliases: Aliases) -> None:
    if aliases.of_message:
        _learn_implied(channel, aliases.identifiers, aliases.of_message)
    else:
        _learn_stated(channel, aliases.identifiers)


def may_quote_other_address(message: CanonicalMessage) -> bool:
    return bool(message.quoted_in_chat) and len(message.identifiers) == 1


def learn_from_quote(channel: Channel, message: CanonicalMessage) -> None:
    if may_quote_other_address(message):
        _learn_implied(channel, message.identifiers, message.quoted_in_chat)


def learn_from_repeat(channel: Channel, message: CanonicalMessage) -> None:
    """A message may come again under the contact's other address, or with both. A broadcast goes out under one id."""
    if message.direction == Direction.INBOUND or len(message.identifiers) > 1:
        _learn_implied(channel, message.identifiers, message.key)


def _learn_stated(channel: Channel, identifiers: Sequence[Identifier]) -> None:
    """The provider says that these are one person's. A pair that is known already costs one query and no lock."""
    named = normalise_all(identifiers, channel.organization.region)
    pair = _as_pair(named)
    if pair is None or _phone_seen_with(channel, pair[1]) != pair[0].key:
        _link(channel, pair or named)


def _learn_implied(
    channel: Channel, chat: Sequence[Identifier], external_id: str, *, is_receipt: bool = False
) -> None:
    """Something happened in `chat` that is about the message `external_id`, so both have the same contact.

    This is weaker than the provider's word, because the sender's app chooses which message it refers to. So it never
    takes an id from the phone that it is known with. And only a receipt can give a phone a second id, which is how
    a number's new owner shows.
    """
    chat = normalise_all(chat, channel.organization.region)
    if not any(each.type in (IdentifierType.PHONE, *WHATSAPP_IDS) for each in chat):
        return
    pair = _as_pair(chat) or _as_pair([*chat, *_address_of_message(channel, external_id)])
    if pair is None or _phone_seen_with(channel, pair[1]):
        return
    phone, whatsapp_id = pair
    if is_receipt or not _FIND_IDS_OF_PHONE.run(
        channel.organization_id, phone=phone.key, type=whatsapp_id.type
    ):
        _link(channel, pair)


def _link(channel: Channel, identifiers: Sequence[Identifier]) -> None:
    """An old event that comes again must not give an erased person's address to the next owner of their other one."""
    link_aliases(
        channel, [each for each in identifiers if not is_erased_address(channel.organization_id, each)]
    )


def _as_pair(identifiers: Sequence[Identifier]) -> _Pair | None:
    phones = [each for each in identifiers if each.type == IdentifierType.PHONE]
    ids = [each for each in identifiers if each.type in WHATSAPP_IDS]
    return (phones[0], ids[0]) if len(identifiers) == 2 and phones and ids else None


def _address_of_message(channel: Channel, external_id: str) -> list[Identifier]:
    """Empty if the message is unknown, or its address may not be its contact's."""
    key = MessageKey(channel, external_id).digest
    rows = _FIND_ADDRESS.run(channel.organization_id, key=key, channel=channel.pk)
    return [Identifier(kind, value, address=address) for kind, value, address in rows]


def _phone_seen_with(channel: Channel, whatsapp_id: Identifier) -> str:
    rows = _FIND_PHONE_OF_ID.run(channel.organization_id, key=whatsapp_id.key)
    return rows[0][0] if rows else ""
