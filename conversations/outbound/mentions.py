"""Whom a note names with an @."""

import re
from collections import Counter

from accounts.callers import access_member, members
from accounts.models import Organization, User
from core.db.fulltext import fold
from timeline.models import Item


def find_mentions(organization: Organization, note: Item) -> list[User]:
    """Finds members by full name, email, or a first name that only one has. Adds a part to the note for each."""
    found = [
        access_member(organization, part["userId"], field=f"parts.{index}.userId")
        for index, part in enumerate(note.parts)
        if part["type"] == "mention"
    ]
    if "@" in note.text:
        spellings = [(name, user) for user in members(organization.pk) for name in _names(user)]
        uses = Counter(name for name, _user in spellings)
        users = {name: user for name, user in spellings if uses[name] == 1}
        names = "|".join(map(re.escape, sorted(users, key=len, reverse=True)))
        found += [users[name] for name in re.findall(rf"(?<!\w)@({names})(?!\w)", fold(note.text)) if name]
    found = list(dict.fromkeys(found))
    note.parts = [part for part in note.parts if part["type"] != "mention"]
    note.parts += [{"type": "mention", "userId": user.pk, "name": user.display_name} for user in found]
    return found


def _names(user: User) -> set[str]:
    return set(map(fold, [user.display_name, *user.display_name.split()[:1], user.email]))
