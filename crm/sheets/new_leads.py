"""Telling which records are plainly new people, whose leads can be created together."""

from collections.abc import Sequence

from accounts.models import Organization
from core.db.statements import Statement
from crm.identity.sender import Sender
from crm.identity.unique_details import UniqueValue, holders_of

# A filler address can have thousands of copies, so each key is looked for only until it is found.
_FIND_HELD = Statement("""
    SELECT key FROM unnest(%(keys)s::text[]) wanted (key), LATERAL (
        SELECT FROM crm_contactidentifier held
        WHERE held.key = wanted.key COLLATE "C" AND organization_id = %(organization)s LIMIT 1
    ) found
""")


def find_plainly_new(organization: Organization, senders: Sequence[Sender]) -> list[bool]:
    """For each sender, whether no lead and no sender before it has any of its identifiers or unique values.

    The answer holds for as long as the caller has the locks of those.
    """
    keys = list({key for sender in senders for key in sender.keys})
    values = {value: written for sender in senders for value, written in sender.unique.items()}
    met: set[str | UniqueValue] = {key for (key,) in _FIND_HELD.run(organization.pk, keys=keys)}
    met.update(holders_of(organization, values))
    answers = []
    for sender in senders:
        marks: list[str | UniqueValue] = [*sender.keys, *sender.unique]
        answers.append(met.isdisjoint(marks))
        met.update(marks)
    return answers
