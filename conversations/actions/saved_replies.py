"""Answers that the team keeps for reuse."""

import re

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.callers import access
from accounts.models import Organization
from conversations.models import SavedReply
from core import limits
from core.db.locks import lock
from core.errors import Conflict

_BLANK = re.compile(r"(,? ?)\{(name|first_name|operator)\}")


@transaction.atomic
def save_reply(organization: Organization, reply_id: str | None, *, shortcut: str, text: str) -> None:
    lock(organization.pk, "saved replies")
    kept = SavedReply.objects.filter(organization=organization)
    if reply_id is None and kept.count() >= limits.SAVED_REPLIES:
        raise Conflict(
            _("An organization may have at most %(n)d saved replies.") % {"n": limits.SAVED_REPLIES}
        )
    reply = access(kept, organization, reply_id) if reply_id else SavedReply(organization=organization)
    reply.shortcut, reply.text = "-".join(shortcut.lower().split()), text
    if kept.filter(shortcut=reply.shortcut).exclude(pk=reply.pk).exists():
        raise Conflict(_("Another saved reply has this shortcut."), field="shortcut")
    reply.save()


def fill_in(text: str, *, contact: str, operator: str) -> str:
    """For a contact with no name, "Hello, {name}!" becomes "Hello!"."""
    names = {"name": contact, "first_name": contact.partition(" ")[0], "operator": operator}

    def fill(blank: re.Match[str]) -> str:
        separator, name = blank[1], names[blank[2]]
        return separator + name if name else ""

    return _BLANK.sub(fill, text)
