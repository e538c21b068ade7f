"""Imports of a file that was uploaded in the browser. It is previewed first, and then imported by the worker."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django_scopes import scopes_disabled

from accounts.callers import Actor, Caller, access
from conversations.contacts.csv_import import Importer
from core.db.transactions import restartable
from core.errors import Invalid
from core.jobs.queueing import enqueue
from core.storage import delete_stored
from crm.models import LeadImport, RefusedRow
from crm.sheets.reading import RawRow, Sheet

State = LeadImport.State

_PREVIEW_LIFE = timedelta(days=1)
# A job hands over to the next after this long, so that the worker can be stopped promptly.
_TURN_SECONDS = 10


def stage_import(caller: Caller, upload: "File[Any]") -> LeadImport:
    assert upload.file is not None
    job = LeadImport(
        organization=caller.organization,
        actor=caller.actor.as_json(),
        filename=(upload.name or "")[:255],
        total_rows=Sheet(upload.file).count_rows(),
    )
    job.file.save(f"{job.organization_id}/imports/{job.pk}", upload)
    return job


@contextmanager
def open_sheet(job: LeadImport) -> Iterator[Sheet]:
    with job.file.open("rb") as stored:
        yield Sheet(stored.file)


@transaction.atomic
def start_import(caller: Caller, import_id: str, *, overwrite: bool) -> None:
    job = access(LeadImport.objects.select_for_update(), caller.organization, import_id)
    if job.state == State.PREVIEW:
        job.state, job.overwrite, job.actor = State.RUNNING, overwrite, caller.actor.as_json()
        job.save()
        _queue_turn(job)


@transaction.atomic
def cancel_import(caller: Caller, import_id: str) -> None:
    job = access(LeadImport.objects.select_for_update(), caller.organization, import_id)
    if job.state == State.PREVIEW:
        _drop(LeadImport.objects.filter(pk=job.pk))
    elif job.state == State.RUNNING:
        _finish(job, _("It was stopped. The rows before that are imported."))


def continue_import(import_id: str) -> None:
    job = LeadImport.objects.filter(pk=import_id, state=State.RUNNING).first()
    if job is None:
        return
    turn_ends = time.monotonic() + _TURN_SECONDS
    try:
        with open_sheet(job) as sheet:
            importer = Importer(
                job.organization, sheet, Actor(**job.actor), overwrite=job.overwrite, given_at=job.created_at
            )
            done = job.done_rows
            for batch in importer.batches(skip=done):
                if not _import_batch(job.pk, importer, batch, done):
                    return
                done += len(batch)
                if time.monotonic() > turn_ends:
                    _queue_turn(job)
                    return
    except FileNotFoundError:
        _finish(job, _("The uploaded file is gone. Upload it again."))
    except Invalid as refusal:
        _finish(job, refusal.message)
    else:
        _finish(job)


def drop_previews(organization_id: str) -> None:
    _drop(LeadImport.objects.filter(organization=organization_id, state=State.PREVIEW))


@transaction.atomic
def drop_abandoned_imports() -> None:
    with scopes_disabled():  # The worker serves every tenant.
        _drop(LeadImport.objects.filter(state=State.PREVIEW, created_at__lt=timezone.now() - _PREVIEW_LIFE))


def _queue_turn(job: LeadImport) -> None:
    enqueue("import_leads", lock=job.pk, priority=-3, organization_id=job.organization_id, import_id=job.pk)


@restartable
def _import_batch(import_id: str, importer: Importer, batch: list[RawRow], done: int) -> bool:
    """Progress commits with the rows, so that a killed job goes on exactly where it stopped."""
    job = LeadImport.objects.select_for_update().get(pk=import_id)
    if job.state != State.RUNNING or job.done_rows != done:
        return False
    results = importer.import_rows(batch)
    RefusedRow.objects.bulk_create(
        RefusedRow(lead_import=job, line=each.line, cause=each.cause) for each in results if each.cause
    )
    job.outcomes = Counter(job.outcomes) + Counter(each.outcome for each in results)
    job.save(update_fields=["outcomes"])
    return True


@transaction.atomic
def _finish(job: LeadImport, error: str = "") -> None:
    running = LeadImport.objects.filter(pk=job.pk, state=State.RUNNING)
    running.update(state=State.FAILED if error else State.DONE, error=error, file="")
    delete_stored([job.file.name or ""])


def _drop(jobs: QuerySet[LeadImport]) -> None:
    for job in jobs.select_for_update():
        delete_stored([job.file.name or ""])
        job.delete()
