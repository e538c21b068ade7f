"""Deciding which leads a sender is. Nothing here touches the database, so a preview can ask too."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from accounts.models import Organization
from core import limits
from crm.identifiers import SHAREABLE, WHATSAPP_IDS, Identifier, IdentifierType
from crm.identity.profiles import Profile
from crm.identity.sender import Sender
from crm.identity.traits import Traits, is_second_id, keys_of
from crm.identity.unique_details import can_join
from crm.models import MergeSuggestion

Reason = MergeSuggestion.Reason


@dataclass
class Decision:
    # The leads that are this person, the oldest first. They become one. With none, the person is a new lead.
    same: list[Profile] = field(default_factory=list)
    # Other people who own some of the identifiers. Those with a reason are suggested for a merge.
    others: dict[Profile, Reason | None] = field(default_factory=dict)
    # The identifiers that are the person's own, or become so.
    own: list[Identifier] = field(default_factory=list)
    # The phones and emails that stay another person's, of which this person gets a copy.
    copies: list[Identifier] = field(default_factory=list)
    # No name said that the sender is the lead that they were joined to, and each had an address of their own.
    is_doubtful: bool = False


def decide(organization: Organization, sender: Sender, profiles: Sequence[Profile]) -> Decision:
    """`profiles` must include those that `find_candidates` gives for the sender. Others do no harm."""
    return _Weighing(organization, sender, profiles).decide()


class _Weighing:
    """Takes the candidates in turn, the likeliest first, and compares each with the person as known so far."""

    def __init__(self, organization: Organization, sender: Sender, profiles: Sequence[Profile]) -> None:
        self.sender, self.decision = sender, Decision()
        self.traits = {profile: Traits.of_profile(organization, profile) for profile in profiles}
        self.owner = {key: profile for profile in profiles for key in sender.keys if profile.owns(key)}
        # A WhatsApp id goes wherever its phone does, so it is not counted here.
        self.free = {
            key
            for key in sender.keys
            if key not in self.owner and key not in sender.phone_of and not is_second_id(sender, key)
        }
        self.shared = {key for key, owner in self.owner.items() if owner.rows[key].joins_nobody}
        self.given, self.joined = Traits.of_sender(sender), Traits()

    def decide(self) -> Decision:
        for profile in sorted(self.traits, key=self._rank):
            self._weigh(profile)
        decision = self.decision
        if not decision.same and not self.free and not self._is_new_without_an_address():
            # An identifier alone finds its owner, whatever name comes with it. Nothing else is learnt.
            found = next(each for each in decision.others if each in self.owner.values())
            del decision.others[found]
            decision.same, decision.own = [found], [x for x in self.sender.identifiers if found.owns(x.key)]
            return decision
        decision.same.sort(key=lambda profile: (profile.lead.created_at, profile.lead.pk))
        for each in self.sender.identifiers:
            if each.key in self.free or self.owner.get(each.key) in decision.same:
                decision.own.append(each)
            elif each.type in SHAREABLE:
                decision.copies.append(each)
        return decision

    def _rank(self, profile: Profile) -> tuple[object, ...]:
        keys, customer_id = self.sender.keys, self.sender.first_of(IdentifierType.EXTERNAL)
        return (
            not (customer_id and profile.owns(customer_id.key)),
            not self._has_personal_id(profile),
            -sum(profile.owns(key) or profile.has_copy_of(key) for key in keys),
            next((place for place, key in enumerate(keys) if profile.owns(key)), len(keys)),
            profile.lead.pk,
        )

    def _weigh(self, profile: Profile) -> None:
        is_owner = profile in self.owner.values()
        if not self._is_tied(profile):
            if is_owner:
                self.decision.others[profile] = None
        elif reason := self._reason_to_keep_apart(profile):
            if is_owner or self._has_same_unique_value(profile):
                self.decision.others[profile] = reason if is_owner else Reason.SAME_DETAIL
        else:
            self.decision.is_doubtful |= self._is_doubtful(profile)
            self.decision.same.append(profile)
            self.joined |= self.traits[profile]

    def _is_tied(self, profile: Profile) -> bool:
        """Whether anything says that this lead may be the sender."""
        if self._has_same_unique_value(profile):
            return True
        known_as_another_persons = {
            key for key in self.sender.keys if any(each.has_copy_of(key) for each in self.decision.same)
        }
        # A WhatsApp id that its phone's owner holds says no more than the phone does.
        implied = {key for key, phone in self.sender.phone_of.items() if profile.owns(phone)}
        usable = set(self.sender.keys) - known_as_another_persons - implied
        # A shared address joins nobody. But with nothing else to go by, it finds whoever gave it under this name.
        has_only_shared = not self.decision.same and self.shared.issuperset(self.sender.keys)
        if any(profile.owns(key) for key in usable - self._shared_but_for_account()):
            return True
        by_name = usable if has_only_shared else usable - self.shared
        is_holder = any(profile.owns(key) or profile.has_copy_of(key) for key in by_name)
        return is_holder and self.given.has_same_name(self.traits[profile])

    def _shared_but_for_account(self) -> set[str]:
        """A phone and its WhatsApp id are one account, however many people have given that phone."""
        phones = set(self.sender.phone_of.values())
        is_one_account = len(phones) == 1 and len(self.sender.keys) == 1 + len(self.sender.phone_of)
        return set() if is_one_account else self.shared

    def _reason_to_keep_apart(self, profile: Profile) -> Reason | None:
        person, theirs = self.given | self.joined, self.traits[profile]
        if person.has_another_id(IdentifierType.EXTERNAL, theirs):
            return Reason.DIFFERENT_EXTERNAL
        if person.has_another_id(IdentifierType.TELEGRAM, theirs):
            return Reason.DIFFERENT_TELEGRAM
        if any(each.lead.pk in profile.kept_apart_from for each in self.decision.same):
            return Reason.KEPT_APART
        if self._has_personal_id(profile):
            return Reason.DIFFERENT_DETAIL if self.joined.has_another_unique_value(theirs) else None
        if self._had_phone_with_another_account(profile):
            return Reason.DIFFERENT_WHATSAPP
        if person.has_another_unique_value(theirs):
            return Reason.DIFFERENT_DETAIL
        if person.has_another_name(theirs):
            return Reason.DIFFERENT_NAMES
        if not person.has_same_name(theirs) and self._would_gain_too_many(profile):
            return Reason.TOO_MANY
        return None

    def _has_personal_id(self, profile: Profile) -> bool:
        """The lead owns one of the sender's ids that only one person can give, such as a customer id."""
        return any(
            profile.owns(each.key) and not profile.owns(self.sender.phone_of.get(each.key, ""))
            for each in self.sender.identifiers
            if each.type not in SHAREABLE and not is_second_id(self.sender, each.key)
        )

    def _has_same_unique_value(self, profile: Profile) -> bool:
        return any(
            can_join(self.sender.unique[each]) for each in self.given.unique & self.traits[profile].unique
        )

    def _had_phone_with_another_account(self, profile: Profile) -> bool:
        """The sender's WhatsApp id is another lead's, and this lead had the phone with a different one."""
        return any(
            row.seen_with == phone and key in keys_of(row.type, self.owner) and not profile.owns(key)
            for key, phone in self.sender.phone_of.items()
            for row in profile.rows.values()
            if row.type in WHATSAPP_IDS and profile.owns(phone)
        )

    def _would_gain_too_many(self, profile: Profile) -> bool:
        for kind in SHAREABLE:
            ours, theirs = keys_of(kind, self.joined.keys), keys_of(kind, self.traits[profile].keys)
            most = max(limits.ADDRESSES_WITHOUT_NAMES, len(theirs), len(ours))
            if len(ours | theirs | keys_of(kind, self.free)) > most:
                return True
        return False

    def _is_doubtful(self, profile: Profile) -> bool:
        person, theirs = self.given | self.joined, self.traits[profile]
        if self._has_personal_id(profile) or self._has_same_unique_value(profile):
            return False
        return person.has_rival_addresses(theirs) and not person.has_same_name(theirs)

    def _is_new_without_an_address(self) -> bool:
        """Whether a record whose addresses are all other people's is still clearly another person."""
        if self.sender.is_message:
            return False
        reasons = list(self.decision.others.values())
        if Reason.DIFFERENT_DETAIL in reasons:
            return True
        return bool(self.sender.stated_name) and reasons != [Reason.DIFFERENT_NAMES]
