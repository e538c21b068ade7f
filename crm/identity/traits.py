"""The facts by which two records are told apart."""

from collections.abc import Iterable
from dataclasses import dataclass

from accounts.models import Organization
from crm.identifiers import SHAREABLE, IdentifierType
from crm.identity import names
from crm.identity.profiles import Profile
from crm.identity.sender import Sender
from crm.identity.unique_details import UniqueValue, unique_values

# A person has only one id of each of these types.
ONE_PER_PERSON = (IdentifierType.EXTERNAL, IdentifierType.TELEGRAM)


@dataclass(frozen=True)
class Traits:
    """Of a sender, of a lead, or of several that are taken for one person."""

    keys: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    unique: frozenset[UniqueValue] = frozenset()

    @classmethod
    def of_sender(cls, sender: Sender) -> "Traits":
        keys = [each.key for each in sender.identifiers if not is_second_id(sender, each.key)]
        return cls(frozenset(keys), frozenset(filter(None, [sender.stated_name])), frozenset(sender.unique))

    @classmethod
    def of_profile(cls, organization: Organization, profile: Profile) -> "Traits":
        lead, rows = profile.lead, profile.rows.values()
        stated = {row.stated_name for row in rows}
        if all(row.nickname != lead.name for row in rows):
            stated.add(lead.name)
        return cls(
            frozenset(row.key for row in rows if not row.claimed),
            frozenset(filter(names.is_comparable, stated)),
            frozenset(unique_values(organization, lead.attributes)),
        )

    def __or__(self, other: "Traits") -> "Traits":
        return Traits(self.keys | other.keys, self.names | other.names, self.unique | other.unique)

    def has_another_id(self, kind: str, other: "Traits") -> bool:
        ours, theirs = keys_of(kind, self.keys), keys_of(kind, other.keys)
        return bool(ours and theirs) and ours.isdisjoint(theirs)

    def has_another_unique_value(self, other: "Traits") -> bool:
        in_both = {name for name, _value in self.unique} & {name for name, _value in other.unique}
        return bool(in_both - {name for name, _value in self.unique & other.unique})

    def has_rival_addresses(self, other: "Traits") -> bool:
        """Each has a phone that the other lacks, or each an email."""
        return any(
            keys_of(kind, self.keys - other.keys) and keys_of(kind, other.keys - self.keys)
            for kind in SHAREABLE
        )

    def has_same_name(self, other: "Traits") -> bool:
        agreeing = any(names.agree(one, each) for one in self.names for each in other.names)
        return agreeing and not self.has_another_name(other)

    def has_another_name(self, other: "Traits") -> bool:
        """Without rival addresses it takes two full names, since a single word may be a pet name or a firm's."""
        any_name_counts = self.has_rival_addresses(other)
        return any(
            names.differ(one, each) and (any_name_counts or (names.is_full(one) and names.is_full(each)))
            for one in self.names - other.names
            for each in other.names - self.names or other.names
        )


def keys_of(kind: str, keys: Iterable[str]) -> set[str]:
    return {key for key in keys if key.startswith(f"{kind}:")}


def is_second_id(sender: Sender, key: str) -> bool:
    """The sender has given another customer id, or another Telegram id, before this one."""
    kind = key.partition(":")[0]
    first = sender.first_of(kind) if kind in ONE_PER_PERSON else None
    return first is not None and first.key != key
