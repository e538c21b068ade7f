"""Erasing a person from the leads' tables. `conversations.contacts.erasure` conducts the whole."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from crm import history
from crm.fields import fields_of
from crm.history import Snapshot, key_of
from crm.identifiers import Identifier
from crm.identity.sharing import count_copies
from crm.leads import family_of, survivor_of
from crm.models import ContactIdentifier, KeptApart, Lead, LeadHistory, LeadMerge, MergeSuggestion


@dataclass(frozen=True)
class Person:
    lead_ids: set[str]
    # Confirmed ones that they have or had, and that are nobody else's now.
    identifiers: list[Identifier]
    claimed_keys: set[str]
    # Their names and attribute values.
    values: list[Any]

    def scrub(self, stored: Any, spare: Snapshot) -> Any:
        """Another lead's JSON without this person's details, but for those that are that lead's own too."""
        own = {key_of(row) for row in spare["identifiers"]}
        keys = ({each.key for each in self.identifiers} | self.claimed_keys) - own
        values = [value for value in self.values if value not in fields_of(spare).values()]

        def clean(node: Any) -> Any:
            if isinstance(node, list):
                return [clean(each) for each in node if not (_is_identifier(each) and key_of(each) in keys)]
            if not isinstance(node, dict):
                return node
            node = {name: clean(value) for name, value in node.items()}
            if {"name", "contactPhone", "attributes", "identifiers"} <= node.keys() and isinstance(
                node["attributes"], dict
            ):
                node |= {name: "" for name in ("name", "contactPhone") if node[name] in values}
                node["attributes"] = {k: v for k, v in node["attributes"].items() if v not in values}
            return node

        return clean(stored)


def recall_person(lead: Lead) -> Person:
    family = family_of(lead.pk)
    states = [entry.after for entry in LeadHistory.objects.filter(lead__in=family)] + [history.snapshot(lead)]
    rows = [row for state in states for row in state["identifiers"]]
    others = ContactIdentifier.objects.filter(organization=lead.organization_id, claimed=False).exclude(
        lead=lead
    )
    taken = set(others.filter(key__in=set(map(key_of, rows))).values_list("key", flat=True))
    rows = [row for row in rows if key_of(row) not in taken]
    values = {
        value
        for state in states
        for name, value in fields_of(state).items()
        if name not in ("stageId", "blocked")
    }
    return Person(
        family,
        list(
            {
                Identifier(row["type"], row["value"], address=row["address"])
                for row in rows
                if not row["claimed"]
            }
        ),
        {key_of(row) for row in rows if row["claimed"]},
        list(values),
    )


def lock_related_leads(organization_id: str, person: Person) -> list[Lead]:
    """The live leads whose records may name the person: through a merge undone, a split or a claim."""
    found = set(_claims_on(organization_id, person).values_list("lead_id", flat=True))
    reached, frontier = set(person.lead_ids), set(person.lead_ids)
    for pair in _pairs(MergeSuggestion.objects.all(), reached):
        found |= pair
    while frontier:  # Snapshots travel on through further merges and splits.
        merges = LeadMerge.objects.filter(Q(winner__in=frontier) | Q(loser__in=frontier))
        linked = [*_pairs(KeptApart.objects.all(), frontier), *merges.values_list("winner_id", "loser_id")]
        frontier = {lead_id for pair in linked for lead_id in pair} - reached
        reached |= frontier
    live = {survivor_of(lead).pk for lead in Lead.objects.filter(pk__in=(found | reached) - person.lead_ids)}
    return list(Lead.objects.filter(pk__in=live).order_by("id").select_for_update(no_key=True))


def scrub_related_lead(lead: Lead, person: Person) -> Snapshot:
    """Returns the state that it is left in."""
    family = family_of(lead.pk)
    _claims_on(lead.organization_id, person).filter(lead=lead).delete()
    names = [value for value in person.values if isinstance(value, str) and value != lead.name]
    ContactIdentifier.objects.filter(lead=lead, stated_name__in=names).update(stated_name="")
    ContactIdentifier.objects.filter(lead=lead, nickname__in=names).update(nickname="")
    state = history.save_lead(lead)
    stored: list[tuple[QuerySet[Any], list[str]]] = [
        (LeadHistory.objects.filter(lead__in=family), ["evidence", "before", "after"]),
        (
            LeadMerge.objects.filter(Q(winner__in=family) | Q(loser__in=family)),
            ["evidence", "winner_before", "loser_before", "winner_after"],
        ),
        (MergeSuggestion.objects.filter(Q(first__in=family) | Q(second__in=family)), ["evidence"]),
    ]
    for rows, columns in stored:
        for row in rows:
            for column in columns:
                setattr(row, column, person.scrub(getattr(row, column), state))
            row.save(update_fields=columns)
    return state


def delete_leads(person: Person) -> None:
    """Their threads must be gone."""
    LeadMerge.objects.filter(Q(winner__in=person.lead_ids) | Q(loser__in=person.lead_ids)).delete()
    leads = Lead.objects.filter(pk__in=person.lead_ids)
    copies = list(ContactIdentifier.objects.filter(lead__in=person.lead_ids, is_copy=True))
    leads.update(merged_into=None)
    leads.delete()
    for copy in copies:
        count_copies(copy.organization_id, [copy.key])


def _claims_on(organization_id: str, person: Person) -> QuerySet[ContactIdentifier]:
    keys = [each.key for each in person.identifiers]
    return ContactIdentifier.objects.filter(
        organization=organization_id, key__in=keys, claimed=True, is_copy=False
    )


def _pairs(rows: QuerySet[Any], lead_ids: set[str]) -> list[set[str]]:
    touching = rows.filter(Q(first__in=lead_ids) | Q(second__in=lead_ids))
    return [set(pair) for pair in touching.values_list("first_id", "second_id")]


def _is_identifier(node: Any) -> bool:
    return isinstance(node, dict) and {"type", "value", "claimed"} <= node.keys()
