"""Storing what a sender has told about a lead that is known and locked."""

from collections.abc import Sequence

from crm import history
from crm.creation import give_rows, new_rows
from crm.history import Cause
from crm.identifiers import Identifier
from crm.identity.sender import Sender
from crm.models import ContactIdentifier, Lead, LeadHistory

Action = LeadHistory.Action


def link(
    lead: Lead,
    held: dict[str, ContactIdentifier],
    sender: Sender,
    cause: Cause,
    *,
    own: Sequence[Identifier],
    copies: Sequence[Identifier],
) -> list[LeadHistory]:
    """`held` are the lead's rows by key. `own` may include claims."""
    new = new_rows([each for each in own if each.key not in held], sender)
    new += new_rows([each for each in copies if each.key not in held], sender, as_copies=True)
    better = [each for each in own if each.key in held and improves(each, held[each.key])]
    were_claims = [held[each.key].pk for each in copies if each.key in held and not held[each.key].is_copy]
    is_linking = bool(new or better or were_claims)
    fills_name = bool(sender.name) and not lead.name
    if not (is_linking or fills_name):
        return []
    before, rows = history.snapshot(lead), ContactIdentifier.objects.filter(lead=lead)
    ContactIdentifier.objects.bulk_create(give_rows(lead, new))
    for each in better:
        rows.filter(key=each.key).update(claimed=False, is_copy=False, value=each.value, address=each.address)
    if were_claims:
        rows.filter(pk__in=were_claims).update(is_copy=True)
    if fills_name:
        lead.name = sender.name
        if sender.is_nickname:
            rows.filter(key__in=sender.keys).update(nickname=sender.name)
    action = Action.LINKED if is_linking else Action.NAMED
    return [history.record(lead, action, cause, before=before, after=history.save_lead(lead))]


def improves(identifier: Identifier, row: ContactIdentifier) -> bool:
    """It confirms a claim, or supplies the 9 that an Argentine number was first written without."""
    return not identifier.claimed and (row.claimed or len(identifier.value) > len(row.value))
