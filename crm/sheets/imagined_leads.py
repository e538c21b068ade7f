"""The organization's leads as they would be part of the way through an import. Nothing here is stored."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from accounts.models import Organization
from crm.fields import Fields, set_fields
from crm.identity.profiles import Profile, find_candidates, read_profiles
from crm.identity.sender import Sender
from crm.identity.unique_details import UniqueValue, unique_values
from crm.models import PEOPLE_TO_SHARE

# What a later row could find a lead by: an identifier's key, a unique value or a name.
Mark = str | UniqueValue


class ImaginedLeads:
    """It holds only the leads that the rows at hand may be, and those that later rows will need."""

    def __init__(self, organization: Organization) -> None:
        self.organization = organization
        self._by_id: dict[str, Profile] = {}
        self._merged_away: set[str] = set()
        self._in_use: set[Profile] = set()
        self._owners: dict[str, Profile] = {}
        # These two follow `find_candidates`: the first few holders of a copy, and one for each name.
        self._first_copies: dict[str, list[Profile]] = defaultdict(list)
        self._copies_by_name: dict[tuple[str, str], Profile] = {}
        self._by_value: dict[UniqueValue, set[Profile]] = defaultdict(set)

    def load(self, senders: Sequence[Sender]) -> None:
        """Reads the stored leads that these senders may be."""
        for stored in read_profiles(
            self.organization, find_candidates(self.organization, senders) - self._merged_away
        ):
            if known := self._by_id.get(stored.lead.pk):
                known.kept_apart_from |= stored.kept_apart_from
            else:
                self.remember(stored)

    def candidates(self, sender: Sender) -> list[Profile]:
        found: list[Profile | None] = []
        for key in sender.keys:
            found += [
                self.owner_of(key),
                *self._first_copies.get(key, ()),
                self._copies_by_name.get((key, sender.stated_name)),
            ]
        for value in sender.unique:
            holders = self._by_value.get(value, ())
            found += holders if len(holders) < PEOPLE_TO_SHARE else ()
        profiles = list(dict.fromkeys(filter(None, found)))
        self._in_use.update(profiles)
        return profiles

    def owner_of(self, key: str) -> Profile | None:
        return self._owners.get(key)

    def remember(self, profile: Profile) -> None:
        """For a new lead, or one that has gained something."""
        self._by_id[profile.lead.pk] = profile
        self._in_use.add(profile)
        for key, row in profile.rows.items():
            if not row.claimed:
                self._owners[key] = profile
            elif row.is_copy:
                first = self._first_copies[key]
                if len(first) < PEOPLE_TO_SHARE - 1 and profile not in first:
                    first.append(profile)
                if row.stated_name:
                    self._copies_by_name.setdefault((key, row.stated_name), profile)
        for value in self._values_of(profile):
            self._by_value[value].add(profile)

    def set_fields(self, profile: Profile, fields: Fields) -> None:
        for value in self._values_of(profile):
            self._by_value[value].discard(profile)
        set_fields(profile.lead, fields)
        self.remember(profile)

    def merge_away(self, profile: Profile) -> None:
        self._merged_away.add(profile.lead.pk)
        self._in_use.discard(profile)
        self._forget(profile)

    def keep_only_needed(self, comes_later: Callable[[Mark], bool]) -> None:
        """Each lead that is kept is looked at again when a row finds it."""
        for profile in self._in_use:
            if not any(map(comes_later, self._marks_of(profile, comes_later))):
                self._forget(profile)
        self._in_use.clear()

    def _marks_of(self, profile: Profile, comes_later: Callable[[Mark], bool]) -> Iterable[Mark]:
        yield from self._values_of(profile)
        for key, row in profile.rows.items():
            if not row.claimed or profile in self._first_copies.get(key, ()):
                yield key
            elif row.is_copy and comes_later(key):
                yield row.stated_name

    def _forget(self, profile: Profile) -> None:
        del self._by_id[profile.lead.pk]
        for key, row in profile.rows.items():
            if self._owners.get(key) is profile:
                del self._owners[key]
            if self._copies_by_name.get((key, row.stated_name)) is profile:
                del self._copies_by_name[key, row.stated_name]
            if profile in self._first_copies.get(key, ()):
                self._first_copies[key].remove(profile)
        for value in self._values_of(profile):
            self._by_value[value].discard(profile)
            if not self._by_value[value]:
                del self._by_value[value]

    def _values_of(self, profile: Profile) -> Iterable[UniqueValue]:
        return unique_values(self.organization, profile.lead.attributes)
