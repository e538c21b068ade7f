"""Importing a CSV file: upload, preview, progress."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from accounts.callers import access
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from conversations.contacts import csv_import_jobs
from conversations.contacts.csv_import import OUTCOMES
from core import limits
from core.errors import Invalid, TooLarge
from core.formats.spreadsheets import csv_response, write_csv
from core.http.bodies import takes_large_body
from crm.fields import ATTRIBUTE
from crm.identifiers import format_identifier
from crm.models import LeadImport
from crm.sheets.columns import ROLE_LABELS
from crm.sheets.reading import RawRow
from crm.sheets.rows import RowReader
from inbox.contacts.listing import render_tab

_PREVIEW_ROWS = 10
_LISTED_REFUSALS = 100


@dataclass(frozen=True)
class PreviewRow:
    line: int
    name: str = ""
    identifiers: str = ""
    details: str = ""
    problem: str = ""


@takes_large_body
@get_or_post
@admin_page
def upload_page(request: MemberRequest) -> HttpResponse:
    if request.method == "GET":
        earlier = LeadImport.objects.filter(organization=request.caller.organization).order_by("-id")[:10]
        return render_tab(request, "contacts/upload.html", {"imports": earlier})
    upload = request.FILES.get("file")
    if upload is None:
        raise Invalid(_("Choose a file."), field="file")
    if (upload.size or 0) > limits.FILE_BYTES:
        raise TooLarge(_("A file may have at most 50 MB."), field="file")
    return go_to(
        request, reverse("contacts:import", args=[csv_import_jobs.stage_import(request.caller, upload).pk])
    )


@get_or_post
@admin_page
def import_page(request: MemberRequest, import_id: str) -> HttpResponse:
    if request.method == "POST":
        if "cancel" in request.POST:
            csv_import_jobs.cancel_import(request.caller, import_id)
            return go_to(request, reverse("contacts:upload"))
        csv_import_jobs.start_import(request.caller, import_id, overwrite="overwrite" in request.POST)
        return go_to(request, request.path)
    job = access(LeadImport.objects.all(), request.caller.organization, import_id)
    context: dict[str, Any] = {
        "job": job,
        "outcomes": [(job.outcomes[name], label) for name, label in OUTCOMES.items() if name in job.outcomes],
        "refused": job.refused_rows.order_by("line")[:_LISTED_REFUSALS],
    }
    if request.htmx:
        return render(request, "contacts/import.html#progress", context)
    if job.state == LeadImport.State.PREVIEW:
        with csv_import_jobs.open_sheet(job) as sheet:
            context["columns"] = [(column.header, ROLE_LABELS[column.role]) for column in sheet.columns]
            reader = RowReader(job.organization, sheet.columns)
            context["rows"] = [_preview(reader, row) for row in islice(sheet.rows(), _PREVIEW_ROWS)]
    return render_tab(request, "contacts/import.html", context)


@require_safe
@admin_page
def refused_rows(request: MemberRequest, import_id: str) -> HttpResponseBase:
    job = access(LeadImport.objects.all(), request.caller.organization, import_id)
    rows = job.refused_rows.order_by("line").values_list("line", "cause").iterator()
    return csv_response(write_csv(chain([("line", "cause")], rows)), "refused.csv")


def _preview(reader: RowReader, row: RawRow) -> PreviewRow:
    try:
        contact = reader.read(row)
    except Invalid as refusal:
        return PreviewRow(row.line, problem=refusal.message)
    details = (
        f"{name.removeprefix(ATTRIBUTE)}: {value}"
        for name, value in contact.fields.items()
        if name.startswith(ATTRIBUTE)
    )
    identifiers = ", ".join(format_identifier(each.type, each.value) for each in contact.identifiers)
    return PreviewRow(row.line, contact.fields.get("name", ""), identifiers, "; ".join(details))
