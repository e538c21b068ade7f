"""Comparing the contacts that a hub has made with the truth. It reads the tables, and uses none of the resolver's code."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from benchmarks.hub import Hub
from benchmarks.people.inventing import Route
from benchmarks.people.situations import FILLER_EMAILS, FILLER_PHONE, Group

_MESSAGES = """
    SELECT item.text, conversation.lead_id FROM timeline_item item
    JOIN conversations_conversation conversation ON conversation.id = item.conversation_id WHERE item.type = 'message'
"""
_OWNERS = "SELECT value, lead_id FROM crm_contactidentifier WHERE NOT claimed"
# The contacts about which a member is shown a suggestion, a doubt or a warning.
_FLAGGED = """
    SELECT unnest(ARRAY[first_id, second_id]) FROM crm_mergesuggestion
    UNION SELECT lead_id FROM crm_leadhistory
    WHERE id IN (SELECT entry_id FROM crm_doubtfuljoin) OR evidence ? 'newWhatsAppAccount'
"""
_MESSAGE_ROUTES = (Route.WHATSAPP, Route.MAIL, Route.INGEST, Route.VISITOR)


def judge(hub: Hub, groups: Sequence[Group]) -> dict[str, Counter[str]]:
    """For each situation's label, how many people there are, and how many of them are `mixed`, `split` or `lost`.

    A person is in each contact that holds one of their messages, or owns an address that only they have given.
    `flagged` counts the mixed or split people whom a member is told about.
    """
    leads_of: dict[int, set[str]] = defaultdict(set)
    missing = Counter(
        each.person.number for group in groups for each in group.sightings if each.route in _MESSAGE_ROUTES
    )
    for text, lead in hub.query(_MESSAGES):
        leads_of[int(text)].add(lead)
        missing[int(text)] -= 1
    owner_of = dict(hub.query(_OWNERS))
    for address, person in _private_addresses(groups).items():
        if address in owner_of:
            leads_of[person].add(owner_of[address])
        else:
            missing[person] += 1
    people_in = Counter(lead for leads in leads_of.values() for lead in leads)
    flagged = {lead for (lead,) in hub.query(_FLAGGED)}

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for group in groups:
        for person in {each.person.number for each in group.sightings}:
            leads = leads_of[person]
            is_mixed, is_split = any(people_in[lead] > 1 for lead in leads), len(leads) > 1
            counts[group.situation.label].update(
                people=1,
                mixed=int(is_mixed),
                split=int(is_split),
                lost=int(missing[person] != 0),
                flagged=int((is_mixed or is_split) and not flagged.isdisjoint(leads)),
            )
    return counts


def _private_addresses(groups: Sequence[Group]) -> dict[str, int]:
    givers: dict[str, set[int]] = defaultdict(set)
    for sighting in (each for group in groups for each in group.sightings if each.route != Route.VISITOR):
        for address in (sighting.phone, sighting.email, sighting.lid, sighting.customer_id):
            givers[address].add(sighting.person.number)
    nobodys = {"", FILLER_PHONE, *FILLER_EMAILS}
    return {
        address: min(people)
        for address, people in givers.items()
        if len(people) == 1 and address not in nobodys
    }
