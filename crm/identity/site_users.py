"""A site's user and the visitor ids that they chat under are one person, and move together."""

from collections.abc import Sequence

from core.hashing import digest
from crm.identifiers import IdentifierType, identifier_key
from crm.models import ContactIdentifier


def signed_in_visitor_id(channel_id: str, user_id: str) -> str:
    return "u" + digest(channel_id, user_id).hex[:24]


def with_their_visitors(
    chosen: Sequence[ContactIdentifier], held: Sequence[ContactIdentifier]
) -> list[ContactIdentifier]:
    """The chosen rows of a lead, and its other rows of the same signed-in users."""
    users = {_user_of(row) for row in chosen} - {""}
    return [*chosen, *(row for row in held if row not in chosen and _user_of(row) in users)]


def _user_of(row: ContactIdentifier) -> str:
    """The key of the id that the row's person has when signed in. A visitor who never signed in has their own."""
    if row.type == IdentifierType.WEB_USER:
        user_id, _at, channel_id = row.value.rpartition("@")
        return identifier_key(IdentifierType.VISITOR, signed_in_visitor_id(channel_id, user_id))
    return (row.seen_with or row.key) if row.type == IdentifierType.VISITOR else ""
