"""What one message, API call or row says about a person."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from accounts.models import Organization
from crm.fields import ATTRIBUTE, Fields, tidy_name
from crm.identifiers import WHATSAPP_IDS, Identifier, IdentifierType
from crm.identity import names
from crm.identity.unique_details import UniqueValue, unique_values


@dataclass(frozen=True)
class Sender:
    # The confirmed ones, normalised. None is on the block list.
    identifiers: list[Identifier]
    name: str = ""
    is_nickname: bool = False
    unique: dict[UniqueValue, str] = field(default_factory=dict)
    # A message came from the first identifier, or went to it. Otherwise this is a record, such as a row of a file.
    is_message: bool = False

    @classmethod
    def of_record(
        cls, organization: Organization, identifiers: Sequence[Identifier], fields: Fields
    ) -> "Sender":
        attributes = {
            name.removeprefix(ATTRIBUTE): value
            for name, value in fields.items()
            if name.startswith(ATTRIBUTE)
        }
        confirmed = [each for each in identifiers if not each.claimed]
        return cls(
            confirmed, tidy_name(fields.get("name") or ""), unique=unique_values(organization, attributes)
        )

    @cached_property
    def keys(self) -> list[str]:
        return [each.key for each in self.identifiers]

    @cached_property
    def stated_name(self) -> str:
        """Empty if the name is no evidence of who this is."""
        return self.name if not self.is_nickname and names.is_comparable(self.name) else ""

    @cached_property
    def phone_of(self) -> dict[str, str]:
        return pair_whatsapp_ids(self.identifiers)

    def first_of(self, kind: str) -> Identifier | None:
        return next((each for each in self.identifiers if each.type == kind), None)


def pair_whatsapp_ids(identifiers: Sequence[Identifier]) -> dict[str, str]:
    """For each WhatsApp id's key, the key of its phone.

    That is the first phone. After a change of number a provider lists two accounts, each as a phone and then its id.
    """
    phones = [each.key for each in identifiers if each.type == IdentifierType.PHONE]
    pairs: dict[str, str] = {}
    for kind in WHATSAPP_IDS if phones else ():
        ids = [each.key for each in identifiers if each.type == kind]
        pairs |= (
            dict(zip(ids, phones, strict=True)) if len(ids) == len(phones) else dict.fromkeys(ids, phones[0])
        )
    return pairs
