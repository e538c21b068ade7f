"""From the identifiers of a message or a record to its lead. docs/identity.md gives the rules."""

from collections.abc import Sequence
from dataclasses import replace

from accounts.models import Organization
from core.db.statements import Columns, Statement, any_of
from core.db.transactions import StartOver
from crm.creation import create_lead, new_rows
from crm.fields import Fields, tidy_name
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType, normalise_all
from crm.identity.decision import Decision, Reason, decide
from crm.identity.doubts import adds_a_rival_address
from crm.identity.linking import improves, link
from crm.identity.profiles import Profile, find_candidates, read_profiles
from crm.identity.sender import Sender, pair_whatsapp_ids
from crm.identity.sharing import count_copies
from crm.identity.unique_details import lock_values
from crm.identity.whatsapp import give_ids_to_phones, is_new_account
from crm.leads import lock_leads, lock_usable
from crm.merging.merge import merge_leads
from crm.merging.suggestions import suggest_merges
from crm.models import ContactIdentifier, DoubtfulJoin, Lead, LeadHistory
from crm.resolution import Resolution

_IDENTIFIER = Columns(ContactIdentifier, "identifier")
_LEAD = Columns(Lead, "lead", without=["search"])
_LOCK_HOLDERS = Statement(f"""
    SELECT {_IDENTIFIER}, {_LEAD},
           EXISTS (SELECT FROM crm_ignoredidentifier WHERE organization_id = %(organization)s AND key = identifier.key)
    FROM crm_contactidentifier identifier JOIN crm_lead lead ON lead.id = identifier.lead_id
    WHERE identifier.key = {any_of("keys", "text")} AND identifier.organization_id = %(organization)s
      AND identifier.is_copy = false
    ORDER BY identifier.lead_id FOR NO KEY UPDATE OF lead
""")


def find_or_link_lead_by_contact(
    *,
    organization: Organization,
    identifiers: Sequence[Identifier],
    cause: Cause,
    name: str = "",
    pipeline_id: str | None = None,
    fields: Fields | None = None,
    is_message: bool = True,
    is_nickname: bool = False,
) -> Resolution | None:
    """Returns the lead locked, or None without a confirmed identifier. Call it from a `restartable`.

    `fields` are for a lead that has to be created. `is_message` says that the first identifier is the address that a
    message came from or went to, and `is_nickname` that the name is one that the person chose in a chat app.
    """
    usable = lock_usable(organization.pk, normalise_all(identifiers, organization.region))
    fields = {"name": tidy_name(name), **(fields or {})}
    sender = replace(
        Sender.of_record(organization, usable, fields), is_message=is_message, is_nickname=is_nickname
    )
    if not sender.identifiers:
        return None
    cause = cause.citing(identifiers=[each.as_json() for each in usable])
    claims = [each for each in usable if each.claimed]

    lock_values(organization, sender.unique)
    holders = _lock_holders(organization, usable)
    decision = decide(organization, sender, _lock_candidates(organization, sender, holders))
    # The owner of the address, where the message goes to them although they are somebody else.
    addressee = _other_addressee(sender, decision)
    changes: list[LeadHistory]
    if addressee and not decision.same and not sender.stated_name:
        # There is nobody to make a contact for, so the other identifiers are left out.
        leads, changes, person = {addressee.pk: addressee}, [], addressee
    else:
        person, changes = _store(organization, sender, decision, claims, cause, fields, pipeline_id)
        leads = {each.lead.pk: each.lead for each in decision.others} | {person.pk: person}
        _suggest(person, decision, _matched_by_claims(usable, holders), cause)
    changes += give_ids_to_phones(sender, leads, cause)
    if changes:
        count_copies(organization.pk, sender.keys)

    lead, through = _destination(sender, person, leads)
    return Resolution(
        lead,
        through,
        changes=[each for each in changes if each.lead_id == lead.pk],
        conflicted=bool(decision.others),
        elsewhere=[each for each in changes if each.lead_id != lead.pk],
    )


def find_known_leads(
    organization: Organization, senders: Sequence[tuple[list[Identifier], str]]
) -> list[Resolution | None]:
    """The resolver's short way, for any number of messages. Each is given as normalised identifiers and a name.

    Where `find_or_link_lead_by_contact` would find one lead and change nothing, this gives the same resolution, with
    the lead locked. For every other sender it gives None. The caller holds the identifiers' locks.
    """
    holders, ignored = _read_holders(
        organization, {each.key for identifiers, _name in senders for each in identifiers}
    )
    owned = {row.key: row for row in holders if not row.claimed and row.key not in ignored}
    return [_resolve_unchanged(identifiers, name, owned) for identifiers, name in senders]


def _resolve_unchanged(
    identifiers: list[Identifier], name: str, owned: dict[str, ContactIdentifier]
) -> Resolution | None:
    for identifier in identifiers:
        if identifier.claimed or identifier.key not in owned or improves(identifier, owned[identifier.key]):
            return None
    leads = {owned[identifier.key].lead for identifier in identifiers}
    if len(leads) != 1 or any(
        owned[key].seen_with != phone for key, phone in pair_whatsapp_ids(identifiers).items()
    ):
        return None
    lead = leads.pop()
    if lead.merged_into_id or (not lead.name and tidy_name(name)):
        return None
    return Resolution(lead, identifiers[0])


def _lock_holders(organization: Organization, identifiers: list[Identifier]) -> list[ContactIdentifier]:
    rows, _ignored = _read_holders(organization, {each.key for each in identifiers})
    if any(row.lead.merged_into_id for row in rows):
        raise StartOver  # We waited for a merge, which has moved the identifiers to the surviving lead.
    return rows


def _read_holders(organization: Organization, keys: set[str]) -> tuple[list[ContactIdentifier], set[str]]:
    """The owners' rows and the claims for these keys, each with its lead locked. Also which keys are ignored."""
    holders, ignored = [], set()
    for row in _LOCK_HOLDERS.run(organization.pk, keys=list(keys)) if keys else []:
        holder = _IDENTIFIER.read(row)
        holder.lead = _LEAD.read(row, start=len(_IDENTIFIER))
        holder.lead.organization = organization
        holders.append(holder)
        if row[-1]:
            ignored.add(holder.key)
    return holders, ignored


def _lock_candidates(
    organization: Organization, sender: Sender, holders: list[ContactIdentifier]
) -> list[Profile]:
    candidates = find_candidates(organization, [sender])
    if not_locked := candidates - {row.lead_id for row in holders}:
        lock_leads(*not_locked)
    return read_profiles(organization, candidates)


def _other_addressee(sender: Sender, decision: Decision) -> Lead | None:
    if not sender.is_message or sender.first_of(IdentifierType.EXTERNAL):
        return None
    address = sender.phone_of.get(sender.keys[0], sender.keys[0])
    return next((each.lead for each in decision.others if each.owns(address)), None)


def _store(
    organization: Organization,
    sender: Sender,
    decision: Decision,
    claims: list[Identifier],
    cause: Cause,
    fields: Fields,
    pipeline_id: str | None,
) -> tuple[Lead, list[LeadHistory]]:
    """Creates the person's lead, or merges their leads and links what is new."""
    own_keys = {each.key for each in decision.own}
    # Each new WhatsApp id goes with its phone. One that replaces an earlier id is left to `give_ids_to_phones`.
    known = [row for profile in [*decision.same, *decision.others] for row in profile.rows.values()]
    taken = {row.key for row in known if not row.claimed}
    own = [
        each
        for each in sender.identifiers
        if each.key in own_keys
        or (
            sender.phone_of.get(each.key) in own_keys
            and each.key not in taken
            and not is_new_account(known, sender, each)
        )
    ]
    if not decision.same:
        rows = new_rows([*own, *claims], sender) + new_rows(decision.copies, sender, as_copies=True)
        created = create_lead(organization, fields, rows, cause, pipeline_id)
        return created.lead, [created]
    winner, *losers = decision.same
    lead, held = winner.lead, winner.rows
    changes = [merge_leads(winner=lead, loser=loser.lead, cause=cause) for loser in losers]
    if losers:
        held = {row.key: row for row in ContactIdentifier.objects.filter(lead=lead)}
    changes += link(lead, held, sender, cause, own=[*own, *claims], copies=decision.copies)
    if decision.is_doubtful:
        doubted = [each for each in changes if adds_a_rival_address(each)]
        DoubtfulJoin.objects.bulk_create(
            DoubtfulJoin(organization=organization, entry=each) for each in doubted
        )
    return lead, changes


def _suggest(person: Lead, decision: Decision, matched_by_claims: list[str], cause: Cause) -> None:
    for other, reason in decision.others.items():
        if reason:
            suggest_merges(person, [other.lead.pk], reason, cause)
    merged = {each.lead.pk for each in decision.same}
    suggest_merges(person, set(matched_by_claims) - merged, Reason.CLAIM, cause)


def _matched_by_claims(identifiers: list[Identifier], holders: list[ContactIdentifier]) -> list[str]:
    """Owners of what this message claims, and claimants of what it is the first to confirm."""
    owned = {row.key for row in holders if not row.claimed}
    claimed = {each.key for each in identifiers if each.claimed}
    first_confirmed = {each.key for each in identifiers if not each.claimed} - owned
    claimants = [row for row in holders if row.claimed and row.key in first_confirmed]
    owners = [row for row in holders if not row.claimed and row.key in claimed and not row.joins_nobody]
    return [row.lead_id for row in claimants + owners]


def _destination(sender: Sender, person: Lead, leads: dict[str, Lead]) -> tuple[Lead, Identifier]:
    """The lead that gets the message or the record, and the identifier that it counts as having come through."""
    address = sender.identifiers[0]
    if len(leads) == 1 or sender.first_of(IdentifierType.EXTERNAL):
        return person, address
    owned = ContactIdentifier.objects.filter(lead__in=leads, key__in=sender.keys, claimed=False)
    owner_of = {row.key: leads[row.lead_id] for row in owned}
    if not sender.is_message:
        return person, next(
            (each for each in sender.identifiers if owner_of.get(each.key) == person), address
        )
    for each in sender.identifiers:
        # The number has changed hands, and the message is from whoever has its WhatsApp id.
        if sender.phone_of.get(each.key) == address.key and owner_of.get(each.key) != owner_of[address.key]:
            address = each
            break
    return owner_of.get(address.key, person), address
