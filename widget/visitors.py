"""Who is chatting. A visitor is a signed token that their browser keeps. There is no cookie and no database row."""

import hmac
import secrets
from dataclasses import asdict, dataclass, replace

from django.core import signing
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from channels_app.models import Channel
from core.errors import Unauthorized
from crm.identifiers import Identifier, IdentifierType, identifier_key, is_placeholder, web_user
from crm.identity.site_users import signed_in_visitor_id
from crm.leads import owner_of

# The site signs its user in again on every page, so a signed-in token can expire soon.
_SIGNED_IN_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Visitor:
    id: str
    # The site's own id for its user, who had `earlier_id` before signing in.
    user_id: str = ""
    earlier_id: str = ""
    # These details are only claimed: Conversas has not checked them.
    name: str = ""
    email: str = ""
    phone: str = ""

    @property
    def ids(self) -> list[str]:
        return [each for each in (self.id, self.earlier_id) if each]

    def identifiers(self, channel: Channel) -> tuple[Identifier, ...]:
        found = [
            *(Identifier(IdentifierType.VISITOR, each) for each in self.ids),
            *([_identify_user(channel, self.user_id)] if self.user_id else []),
            Identifier(IdentifierType.EMAIL, self.email, claimed=True),
            Identifier(IdentifierType.PHONE, self.phone, claimed=True),
        ]
        return tuple(each for each in found if each.value)

    def token(self, channel: Channel) -> str:
        return signing.dumps(asdict(self), salt=_salt(channel))


def new_visitor() -> Visitor:
    return Visitor("v" + secrets.token_hex(8))


def read_token(channel: Channel, token: str) -> Visitor:
    try:
        visitor = Visitor(**signing.loads(token, salt=_salt(channel)))
        if visitor.user_id:
            signing.loads(token, salt=_salt(channel), max_age=_SIGNED_IN_SECONDS)
    except signing.BadSignature:
        raise Unauthorized(_("This chat has ended. Reload the page.")) from None
    return visitor


def sign_in(channel: Channel, anonymous: Visitor, user_id: str, signature: str) -> Visitor:
    """The same user is the same visitor in every browser. What they wrote here before signing in stays theirs."""
    secret = channel.config.get("identitySecret", "")
    expected = hmac.new(secret.encode(), user_id.encode(), "sha256").hexdigest()
    if not secret or not constant_time_compare(signature.lower(), expected) or is_placeholder(user_id):
        raise Unauthorized(_("The signature is not that of this user's id."), field="signature")
    owner = owner_of(channel.organization_id, identifier_key(IdentifierType.VISITOR, anonymous.id))
    held = {(row.type, row.value) for row in owner.identifiers.filter(claimed=False)} if owner else set()
    user = _identify_user(channel, user_id)
    own_id = signed_in_visitor_id(channel.pk, user_id)
    is_this_user = not held.isdisjoint({(user.type, user.value), (IdentifierType.VISITOR, own_id)})
    has_other_identifiers = any(each != (IdentifierType.VISITOR, anonymous.id) for each in held)
    # Another person used this browser before, or a merge has joined the visitor to another contact.
    if has_other_identifiers and not is_this_user:
        anonymous, owner = new_visitor(), None
    return replace(anonymous, id=own_id, user_id=user_id, earlier_id=anonymous.id if owner else "")


def _identify_user(channel: Channel, user_id: str) -> Identifier:
    if channel.public_config.get("userIdsAreCustomerIds"):
        return Identifier(IdentifierType.EXTERNAL, user_id)
    return web_user(channel.pk, user_id)


def _salt(channel: Channel) -> str:
    return f"conversas.visitor.{channel.pk}"
