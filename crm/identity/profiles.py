"""Reading all that is known about the leads that a sender may be."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from accounts.models import Organization
from core.db.statements import Columns, Statement, any_of
from crm.identity.sender import Sender
from crm.identity.unique_details import leads_with
from crm.models import PEOPLE_TO_SHARE, ContactIdentifier, KeptApart, Lead

_IDENTIFIER = Columns(ContactIdentifier, "identifier")
_LEAD = Columns(Lead, "lead", without=["search"])
_READ_LEADS = Statement(f"""
    SELECT {_LEAD} FROM crm_lead lead WHERE id = {any_of("leads", "text")} AND organization_id = %(organization)s
""")
_READ_IDENTIFIERS = Statement(f"""
    SELECT {_IDENTIFIER} FROM crm_contactidentifier identifier
    WHERE lead_id = {any_of("leads", "text")} AND organization_id = %(organization)s ORDER BY id
""")
# For each key: its owner, the first few holders of a copy, and one holder of a copy who gave the sender's very name.
_FIND_HOLDERS = Statement(f"""
    SELECT holder.lead_id FROM unnest(%(keys)s::text[], %(names)s::text[]) wanted (key, name), LATERAL (
        (SELECT lead_id FROM crm_contactidentifier
         WHERE organization_id = %(organization)s AND key = wanted.key COLLATE "C" AND NOT claimed)
        UNION ALL
        (SELECT lead_id FROM crm_contactidentifier
         WHERE organization_id = %(organization)s AND key = wanted.key COLLATE "C" AND is_copy
         ORDER BY stated_name LIMIT {PEOPLE_TO_SHARE - 1})
        UNION ALL
        (SELECT lead_id FROM crm_contactidentifier
         WHERE organization_id = %(organization)s AND key = wanted.key COLLATE "C" AND is_copy
           AND stated_name = wanted.name AND wanted.name <> '' LIMIT 1)
    ) holder
""")


@dataclass(eq=False)
class Profile:
    lead: Lead
    # By key, claims and copies included.
    rows: dict[str, ContactIdentifier] = field(default_factory=dict)
    # The ids of the other profiles' leads of which a member has said that they are somebody else.
    kept_apart_from: set[str] = field(default_factory=set)

    def owns(self, key: str) -> bool:
        return key in self.rows and not self.rows[key].claimed

    def has_copy_of(self, key: str) -> bool:
        return key in self.rows and self.rows[key].is_copy


def find_candidates(organization: Organization, senders: Sequence[Sender]) -> set[str]:
    """The ids of the leads that any of these senders may be, or may share an address with."""
    wanted = list({(key, sender.stated_name) for sender in senders for key in sender.keys})
    rows = _FIND_HOLDERS.run(
        organization.pk, keys=[key for key, _name in wanted], names=[name for _key, name in wanted]
    )
    unique = {value: written for sender in senders for value, written in sender.unique.items()}
    return {lead_id for (lead_id,) in rows} | leads_with(organization, unique)


def read_profiles(organization: Organization, lead_ids: Collection[str]) -> list[Profile]:
    """It takes no lock."""
    if not lead_ids:
        return []
    profiles = {}
    for lead in map(_LEAD.read, _READ_LEADS.run(organization.pk, leads=list(lead_ids))):
        lead.organization = organization
        profiles[lead.pk] = Profile(lead)
    for row in map(_IDENTIFIER.read, _READ_IDENTIFIERS.run(organization.pk, leads=list(profiles))):
        profiles[row.lead_id].rows[row.key] = row
    for one, other in _kept_apart(profiles.keys()) if len(profiles) > 1 else ():
        profiles[one].kept_apart_from.add(other)
        profiles[other].kept_apart_from.add(one)
    return list(profiles.values())


def _kept_apart(lead_ids: Collection[str]) -> list[tuple[str, str]]:
    """What was said of a lead also holds for the lead that it was merged into."""
    survivor = {lead_id: lead_id for lead_id in lead_ids}
    newest = dict(survivor)
    while newest := dict(Lead.objects.filter(merged_into__in=newest).values_list("id", "merged_into")):
        survivor |= {loser: survivor[winner] for loser, winner in newest.items()}
    pairs = KeptApart.objects.filter(first__in=survivor, second__in=survivor).values_list("first", "second")
    return [(survivor[first], survivor[second]) for first, second in pairs]
