"""Reading the file of an import that was uploaded in the browser."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import translation

from crm.models import LeadImport
from crm.sheets.columns import Column, guess_roles, make_columns
from crm.sheets.reading import Bookmark, Sheet
from crm.sheets.rows import RowReader


@contextmanager
def open_sheet(job: LeadImport) -> Iterator[Sheet]:
    with job.file.open("rb") as stored:
        yield Sheet(stored.file, Bookmark(**job.bookmark) if job.bookmark else None)


def columns_of(job: LeadImport, sheet: Sheet) -> list[Column]:
    return make_columns(sheet.header, job.roles or guess_roles(sheet.header))


def row_reader(job: LeadImport, sheet: Sheet) -> RowReader:
    return RowReader(job.organization, columns_of(job, sheet))


def in_admins_language(job: LeadImport) -> translation.override:
    return translation.override(job.language or translation.get_language())
