"""From a message's identifiers to its lead. docs/identity.md gives the rules."""

from collections.abc import Sequence

from accounts.models import Organization
from core.db.statements import Columns, Statement, any_of
from core.db.transactions import StartOver
from crm import history
from crm.creation import add_identifiers, create_lead, storable
from crm.fields import Fields, tidy_name
from crm.history import Cause
from crm.identifiers import Identifier, IdentifierType, normalise_all
from crm.leads import lock_usable
from crm.merging.guards import Reason, reason_to_keep_apart
from crm.merging.merge import merge_leads
from crm.merging.suggestions import suggest_merges
from crm.models import ContactIdentifier, Lead, LeadHistory
from crm.resolution import Resolution

Action = LeadHistory.Action

_IDENTIFIER = Columns(ContactIdentifier, "identifier")
_LEAD = Columns(Lead, "lead", without=["search"])
_LOCK_HOLDERS = Statement(f"""
    SELECT {_IDENTIFIER}, {_LEAD},
           EXISTS (SELECT FROM crm_ignoredidentifier WHERE organization_id = %(organization)s AND key = identifier.key)
    FROM crm_contactidentifier identifier JOIN crm_lead lead ON lead.id = identifier.lead_id
    WHERE identifier.key = {any_of("keys", "text")} AND identifier.organization_id = %(organization)s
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
) -> Resolution | None:
    """Returns the lead locked, or None without a confirmed identifier. Call it from a `restartable`.

    `fields` are for a lead that has to be created.
    """
    usable = lock_usable(organization.pk, normalise_all(identifiers, organization.region))
    confirmed = [identifier for identifier in usable if not identifier.claimed]
    if not confirmed:
        return None
    cause = cause.citing(identifiers=[each.as_json() for each in usable])
    name = tidy_name(name)

    known = _lock_holders(organization, usable)
    owner_of = {row.key: row.lead for row in known if not row.claimed}
    owners = sorted(
        {owner_of[each.key] for each in confirmed if each.key in owner_of},
        key=lambda lead: (lead.created_at, lead.pk),
    )
    conflict = reason_to_keep_apart(owners, [each for each in confirmed if each.key not in owner_of])
    if conflict:
        anchor = next((each for each in confirmed if each.type == IdentifierType.EXTERNAL), confirmed[0])
        usable, joining = [anchor], [owner_of[anchor.key]] if anchor.key in owner_of else []
    else:
        joining = owners

    if joining:
        lead, *losers = joining
        changes = [merge_leads(winner=lead, loser=loser, cause=cause) for loser in losers]
        if losers:
            known = _lock_holders(organization, usable)
        changes += _link(lead, usable, known, name, cause)
    else:
        changes = [create_lead(organization, {"name": name, **(fields or {})}, usable, cause, pipeline_id)]
        lead = changes[0].lead

    if conflict:
        suggest_merges(lead, (owner.pk for owner in owners), conflict, cause)
    suggest_merges(lead, _matched_by_claims(usable, known, owner_of), Reason.CLAIM, cause)
    return Resolution(lead, confirmed[0], changes, bool(conflict))


def find_known_leads(
    organization: Organization, senders: Sequence[tuple[list[Identifier], str]]
) -> list[Resolution | None]:
    """The resolver's short way, for any number of senders. Each is given as normalised identifiers and a name.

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
        if identifier.claimed or identifier.key not in owned or _improves(identifier, owned[identifier.key]):
            return None
    leads = {owned[identifier.key].lead for identifier in identifiers}
    if len(leads) != 1:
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
    """The stored rows for these keys, claims included, each with its lead locked. Also which of them are ignored."""
    holders, ignored = [], set()
    for row in _LOCK_HOLDERS.run(organization.pk, keys=list(keys)) if keys else []:
        holder = _IDENTIFIER.read(row)
        holder.lead = _LEAD.read(row, start=len(_IDENTIFIER))
        holder.lead.organization = organization
        holders.append(holder)
        if row[-1]:
            ignored.add(holder.key)
    return holders, ignored


def _link(
    lead: Lead, identifiers: list[Identifier], known: list[ContactIdentifier], name: str, cause: Cause
) -> list[LeadHistory]:
    held = {row.key: row for row in known if row.lead_id == lead.pk}
    new = storable([each for each in identifiers if each.key not in held])
    better = [each for each in identifiers if each.key in held and _improves(each, held[each.key])]
    fills_name = bool(name) and not lead.name
    if not (new or better or fills_name):
        return []
    before = history.snapshot(lead)
    add_identifiers(lead, new)
    for each in better:
        row = ContactIdentifier.objects.filter(pk=held[each.key].pk)
        row.update(claimed=False, value=each.value, address=each.address)
    lead.name = lead.name or name
    action = Action.LINKED if new or better else Action.NAMED
    return [history.record(lead, action, cause, before=before, after=history.save_lead(lead))]


def _improves(identifier: Identifier, row: ContactIdentifier) -> bool:
    """It confirms a claim, or supplies the 9 that an Argentine number was first written without."""
    return not identifier.claimed and (row.claimed or len(identifier.value) > len(row.value))


def _matched_by_claims(
    identifiers: list[Identifier], known: list[ContactIdentifier], owner_of: dict[str, Lead]
) -> list[str]:
    """Owners of what this message claims, and claimants of what it is the first to confirm."""
    claimed = {each.key for each in identifiers if each.claimed}
    first_confirmed = {each.key for each in identifiers if not each.claimed and each.key not in owner_of}
    return [row.lead_id for row in known if row.key in (first_confirmed if row.claimed else claimed)]
