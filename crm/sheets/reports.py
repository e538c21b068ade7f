"""Telling what became of an import's rows, or what would."""

import re
from collections.abc import Iterable, Iterator, Sequence

from django.utils.translation import gettext as _

from core.formats.spreadsheets import write_csv
from crm.identifiers import format_identifier
from crm.models import Lead, LeadImport, RowReport
from crm.sheets.columns import REFUSAL_HEADER, Role, header_for, make_columns
from crm.sheets.reading import RawRow
from crm.sheets.records import LeadName, Outcome, Record, Result

# A spreadsheet would drop the leading zeros of these, or turn them into scientific notation.
_FRAGILE_DIGITS = re.compile(r"0\d+|\d{12,}")


def forecast_reports(
    job: LeadImport, rows: Sequence[RawRow], records: Sequence[Record], results: Sequence[Result]
) -> Iterator[RowReport]:
    for row, record, result in zip(rows, records, results, strict=True):
        report = report_on(job, result, row)
        addresses = ", ".join(format_identifier(each.type, each.value) for each in record.addresses)
        report.label = " · ".join(
            filter(None, [record.name, addresses] if addresses else _first_cells(job, row))
        )[:300]
        report.leads = [result.lead, *result.others] if result.lead else []
        yield report


def _first_cells(job: LeadImport, row: RawRow) -> list[str]:
    return [cell for cell, role in zip(row.cells, job.roles, strict=False) if cell and role != Role.IGNORED][
        :6
    ]


def report_on(job: LeadImport, result: Result, row: RawRow | None) -> RowReport:
    cells = row.cells if row and result.refusal else None
    return RowReport(
        lead_import=job, line=result.line, outcome=result.outcome, cause=result.remark, cells=cells
    )


def name_leads(organization_id: str, leads: Iterable[LeadName]) -> dict[LeadName, str]:
    leads = set(leads)
    ids = [each for each in leads if isinstance(each, str)]
    stored = Lead.objects.filter(organization=organization_id, pk__in=ids).prefetch_related("identifiers")
    names: dict[LeadName, str] = {lead.pk: lead.display_name for lead in stored.defer("search")}
    return names | {
        each: _("the contact of line %(line)d") % {"line": each} for each in leads if isinstance(each, int)
    }


def write_refused_rows(job: LeadImport) -> Iterator[bytes]:
    """A file that can be mended and imported. Its headers give each column the role that the admin chose."""
    columns = make_columns(job.header, job.roles)
    # A file of refused rows that is refused again gets its new causes instead of the old ones.
    skipped = len(REFUSAL_HEADER) if job.header[:2] == REFUSAL_HEADER else 0
    refused = (
        job.reports.filter(outcome=Outcome.REFUSED).order_by("line").values_list("line", "cause", "cells")
    )

    def rows() -> Iterator[list[object]]:
        yield [*REFUSAL_HEADER, *map(header_for, columns[skipped:])]
        for line, cause, cells in refused.iterator():
            kept = (cells or [])[skipped:]
            yield [line, cause, *(f"'{cell}" if _FRAGILE_DIGITS.fullmatch(cell) else cell for cell in kept)]

    return write_csv(rows())
