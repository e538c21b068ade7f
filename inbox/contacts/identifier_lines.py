"""A contact's identifiers, prepared for its page."""

from dataclasses import dataclass, field

from crm.identifiers import SHAREABLE
from crm.identity.sharing import other_copies, owners_row
from crm.identity.whatsapp import phone_of
from crm.models import ContactIdentifier, Lead

_OTHERS_NAMED = 5


@dataclass(frozen=True)
class IdentifierLine:
    row: ContactIdentifier
    has_whatsapp_ids: bool = False
    # For a phone or email that is not a mere claim: the row of the contact that it finds.
    owned: ContactIdentifier | None = None
    # The first few other contacts that have given it.
    others: list[Lead] = field(default_factory=list)
    has_more: bool = False

    @property
    def owner(self) -> Lead | None:
        return self.owned.lead if self.owned else None


def identifier_lines(lead: Lead) -> list[IdentifierLine]:
    rows = lead.ranked_identifiers
    phones_with_ids = {phone_of(row, rows) for row in rows}
    return [_line(row, has_whatsapp_ids=row.key in phones_with_ids) for row in rows]


def _line(row: ContactIdentifier, *, has_whatsapp_ids: bool) -> IdentifierLine:
    if row.type not in SHAREABLE or (row.claimed and not row.is_copy):
        return IdentifierLine(row)
    owned = owners_row(row)
    others = [owned.lead] if owned and row.is_copy else []
    if row.is_copy or row.copies:
        others += [each.lead for each in other_copies(row)[: _OTHERS_NAMED + 1]]
    return IdentifierLine(row, has_whatsapp_ids, owned, others[:_OTHERS_NAMED], len(others) > _OTHERS_NAMED)
