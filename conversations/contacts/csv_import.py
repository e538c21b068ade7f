"""Importing the rows of a contacts file, through the resolver."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.callers import Actor
from accounts.models import Organization
from conversations.contacts.identify import announce, identify
from conversations.contacts.tombstones import erased_since
from conversations.models import Erasure
from core.db.transactions import restartable
from core.errors import Invalid
from crm.editing import edit_fields
from crm.fields import Fields, attribute_fields
from crm.history import Cause
from crm.models import Lead
from crm.sheets.reading import RawRow, Sheet
from crm.sheets.rows import Contact, RowReader

OUTCOMES = {
    "created": gettext_lazy("new"),
    "updated": gettext_lazy("updated"),
    "unchanged": gettext_lazy("unchanged"),
    "conflicted": gettext_lazy("sharing an address with another person"),
    "refused": gettext_lazy("refused"),
}
# Batches are small, because a message from one of a batch's contacts must wait until the batch commits.
_BATCH_ROWS = 25


@dataclass(frozen=True)
class Result:
    line: int
    outcome: str
    cause: str = ""


class Importer:
    def __init__(
        self,
        organization: Organization,
        sheet: Sheet,
        actor: Actor,
        *,
        overwrite: bool,
        given_at: datetime | None = None,
    ) -> None:
        self.organization, self.sheet, self.actor, self.overwrite = organization, sheet, actor, overwrite
        self.reader, self.given_at = RowReader(organization, sheet.columns), given_at or timezone.now()

    def batches(self, skip: int = 0) -> Iterator[list[RawRow]]:
        rows = islice(self.sheet.rows(), skip, None)
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield batch

    @restartable
    def import_batch(self, rows: list[RawRow]) -> list[Result]:
        return self.import_rows(rows)

    def import_rows(self, rows: list[RawRow]) -> list[Result]:
        """Call this from inside a `restartable` function."""
        results = []
        any_erased = Erasure.objects.filter(
            organization=self.organization, created_at__gt=self.given_at
        ).exists()
        for row in rows:
            try:
                contact = self.reader.read(row)
                if any_erased and erased_since(self.organization.pk, contact.identifiers, self.given_at):
                    raise Invalid(_("This person was erased while the import ran."))
                with transaction.atomic():
                    results.append(
                        Result(row.line, self._store(contact, Cause(self.actor, {"line": row.line})))
                    )
            except Invalid as refusal:
                results.append(Result(row.line, "refused", refusal.message))
        return results

    def _store(self, contact: Contact, cause: Cause) -> str:
        name = contact.fields.get("name", "")
        resolution = identify(
            self.organization, contact.identifiers, cause, name=name, fields=contact.fields, is_message=False
        )
        if resolution is None:
            raise Invalid(_("The row's addresses are the business's own, or on its block list."))
        changes = resolution.changes
        if not resolution.created:
            changes = changes + edit_fields(
                resolution.lead,
                _match_attribute_names(contact.fields, resolution.lead),
                cause,
                only_empty=not self.overwrite,
            )
            announce(changes)
        if resolution.conflicted:
            return "conflicted"
        if resolution.created:
            return "created"
        return "updated" if changes else "unchanged"


def _match_attribute_names(fields: Fields, lead: Lead) -> Fields:
    """A column "CITY" means the attribute "City" that the lead already has."""
    spellings = {name.casefold(): name for name in attribute_fields(lead.attributes)}
    return {spellings.get(name.casefold(), name): value for name, value in fields.items()}
