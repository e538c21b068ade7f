"""One row of a contacts file as identifiers and fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parseaddr

from django.utils.translation import gettext as _

from accounts.models import Organization
from core import limits
from core.db.fulltext import fold
from core.errors import Invalid
from crm.fields import Fields, attribute_fields, tidy_name
from crm.identifiers import Identifier, IdentifierType, is_placeholder, normalise_all, read_typed
from crm.models import Stage
from crm.sheets.columns import IDENTIFYING, Column, Role
from crm.sheets.reading import RawRow

_TYPES = dict(
    zip(IDENTIFYING, (IdentifierType.EXTERNAL, IdentifierType.PHONE, IdentifierType.EMAIL), strict=True)
)
_SCIENTIFIC = re.compile(r"\+?\d([.,]\d+)?E\+?\d{1,2}", re.IGNORECASE)
# A number that a spreadsheet took for an amount, or that was wrapped so that it would not.
_DRESSED_NUMBER = re.compile(r"""="(.*)"|'(.+)|(\d{8,})[.,]0+|(\d{1,3}(?:,\d{3}){3,})""")
# Google Contacts joins values with " ::: ".
_BETWEEN_VALUES = re.compile(r":::|[;,/|\n]| (?:ou|or|e|and) ")
_BETWEEN_EMAILS = re.compile(r":::|[;,|\n]| (?:/|ou|or) ")
_NAME_PARTS = (Role.FIRST_NAME, Role.MIDDLE_NAME, Role.LAST_NAME)


@dataclass(frozen=True)
class Contact:
    identifiers: list[Identifier]
    fields: Fields


class RowReader:
    def __init__(self, organization: Organization, columns: list[Column]) -> None:
        self.region, self.columns = organization.region, columns
        stages = Stage.objects.filter(organization=organization).select_related("pipeline")
        self.stage_ids: dict[tuple[str, str], str] = {}
        for stage in stages.order_by("-pipeline__is_default", "pipeline_id", "order"):
            pipeline, name = fold(stage.pipeline.name), fold(stage.name)
            for spelling in ((pipeline, name), ("", name), (pipeline, "")):
                self.stage_ids.setdefault(spelling, stage.pk)

    def read(self, row: RawRow) -> Contact:
        """Raises `Invalid` with the cause, which never repeats a cell's value."""
        if row.problem:
            raise Invalid(row.problem)
        if any(row.cells[len(self.columns) :]):
            raise Invalid(_("The row has more cells than the header. A cell with a separator needs quotes."))
        cells = [(column, cell) for column, cell in zip(self.columns, row.cells, strict=False) if cell]
        for column, cell in cells:
            _check_cell(column, cell)
        found = [each for role in IDENTIFYING for each in self._identifiers(cells, role)]
        identifiers = normalise_all(found, self.region)
        if not identifiers:
            raise Invalid(_("The row has no phone, email or customer id."))
        if len(identifiers) > limits.IDENTIFIERS_PER_MESSAGE:
            raise Invalid(
                _("A row may have at most %(n)d identifiers.") % {"n": limits.IDENTIFIERS_PER_MESSAGE}
            )
        if sum(each.type == IdentifierType.EXTERNAL for each in identifiers) > 1:
            raise Invalid(_("A contact has only one customer id."))
        return Contact(identifiers, self._fields(cells))

    def _identifiers(self, cells: list[tuple[Column, str]], role: Role) -> Iterator[Identifier]:
        for column, cell in cells:
            try:
                for value in _values(cell, role) if column.role == role else []:
                    yield read_typed(Identifier(_TYPES[role], value), self.region)
            except Invalid as refusal:
                raise Invalid(f"{column.header}: {refusal.message}") from None

    def _fields(self, cells: list[tuple[Column, str]]) -> Fields:
        own = {column.role: cell for column, cell in reversed(cells)}
        name = own.get(Role.NAME, "")
        # Beside a surname column, "Nome" is the first name.
        if not name or (Role.FIRST_NAME not in own and fold(own.get(Role.LAST_NAME, "")) not in fold(name)):
            name = " ".join([name, *(own.get(role, "") for role in _NAME_PARTS)])
        stage_id = self.stage_ids.get((fold(own.get(Role.PIPELINE, "")), fold(own.get(Role.STAGE, ""))))
        # A stage that is not one of ours is still worth keeping.
        kept = (Role.ATTRIBUTE,) if stage_id else (Role.ATTRIBUTE, Role.PIPELINE, Role.STAGE)
        attributes = {column.header: cell for column, cell in cells if column.role in kept}
        contact_phone = own.get(Role.CONTACT_PHONE, "")[: limits.NAME_CHARACTERS]
        fields = {"name": tidy_name(name), "contactPhone": contact_phone, "stageId": stage_id}
        return {name: value for name, value in fields.items() if value} | attribute_fields(attributes)


def _check_cell(column: Column, cell: str) -> None:
    if column.role == Role.IGNORED:
        return
    if "\ufffd" in cell:
        problem = _("%(column)s: some characters cannot be read. Save the file as CSV UTF-8.")
        raise Invalid(problem % {"column": column.header})
    if len(cell) > limits.ATTRIBUTE_VALUE_CHARACTERS:
        problem = _("%(column)s: a cell may have at most %(n)d characters.")
        raise Invalid(problem % {"column": column.header, "n": limits.ATTRIBUTE_VALUE_CHARACTERS})


def _values(cell: str, role: Role) -> list[str]:
    if dressed := _DRESSED_NUMBER.fullmatch(cell):
        cell = next(filter(None, dressed.groups()), "")
        cell = cell.replace(",", "") if dressed[4] else cell
    if _SCIENTIFIC.fullmatch(cell) and (role == Role.PHONE or "+" in cell):
        raise Invalid(
            _(
                "A spreadsheet turned this number into scientific notation, which loses digits. Format the column as text."
            )
        )
    if is_placeholder(cell):
        return []
    if role == Role.EXTERNAL:
        return [cell]
    values = [
        value.strip() for value in (_BETWEEN_EMAILS if role == Role.EMAIL else _BETWEEN_VALUES).split(cell)
    ]
    if role == Role.EMAIL:
        values = [parseaddr(value)[1] if "<" in value else value.removeprefix("mailto:") for value in values]
    return [value for value in values if not is_placeholder(value)]
