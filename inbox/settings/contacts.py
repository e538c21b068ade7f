"""Pipelines and the block list."""

from typing import Any

from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.callers import access
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from core.api.pagination import PageQuery
from core.api.validation import validated
from core.db.paging import page_newest_first
from core.ids import looks_like_id
from crm.api import NewBlockSerializer, PipelineSerializer
from crm.block_list import block_identifier, block_list
from crm.identifiers import Identifier, IdentifierType
from crm.models import Pipeline
from crm.pipelines import all_pipelines, default_stages, delete_pipeline, lock_pipeline, save_pipeline
from inbox.navigation import render_page
from inbox.settings.stale_forms import Boxes, changed_meanwhile


@get_or_post
@admin_page
def pipelines_page(request: MemberRequest) -> HttpResponse:
    organization = request.caller.organization
    if request.method == "GET":
        pipelines = [(pipeline, _boxes(pipeline)) for pipeline in all_pipelines(organization)]
        return render_page(request, "settings/pipelines.html", {"pipelines": pipelines})
    new = {"name": request.POST.get("name"), "stages": [{"name": name} for name in default_stages()]}
    save_pipeline(organization, None, **validated(PipelineSerializer, new))
    return go_to(request, request.path)


@require_POST
@admin_page
@transaction.atomic
def change_pipeline(request: MemberRequest, pipeline_id: str) -> HttpResponse:
    pipeline = lock_pipeline(request.caller.organization, pipeline_id)
    if "delete" in request.POST:
        _boxes(pipeline).require_unchanged(request.POST)
        delete_pipeline(request.caller.organization, pipeline_id)
    else:
        form = _boxes(pipeline).merge(request.POST)
        changes = validated(PipelineSerializer, _read_pipeline(form))
        # A removed row still sends its id, so a stage that the form does not name was never on its page.
        if pipeline.stages.exclude(pk__in=filter(looks_like_id, form.getlist("stageId"))).exists():
            raise changed_meanwhile("stage")
        save_pipeline(request.caller.organization, pipeline_id, **changes)
    return go_to(request, reverse("settings:pipelines"), _("Saved."))


@get_or_post
@admin_page
def block_list_page(request: MemberRequest) -> HttpResponse:
    organization = request.caller.organization
    if request.method == "GET":
        page = page_newest_first(block_list(organization), "created_at", **validated(PageQuery, request.GET))
        context = {"page": page, "identifier_types": IdentifierType.choices}
        return render_page(request, "settings/block_list.html", context)
    if entry_id := request.POST.get("remove"):
        access(block_list(organization), organization, entry_id).delete()
    else:
        block_identifier(organization, Identifier(**validated(NewBlockSerializer, request.POST)))
    return go_to(request, request.path)


def _boxes(pipeline: Pipeline) -> Boxes:
    stages = pipeline.stages.all()
    rows = {"stageId": [stage.pk for stage in stages], "stage": [stage.name for stage in stages]}
    return Boxes({"name": pipeline.name, **rows}, rows=tuple(rows))


def _read_pipeline(form: QueryDict) -> dict[str, Any]:
    rows = zip(form.getlist("stageId"), form.getlist("stage"), strict=False)
    stages = [
        {"name": name} | ({"id": stage_id} if stage_id else {}) for stage_id, name in rows if name.strip()
    ]
    return {"name": form.get("name"), "isDefault": "isDefault" in form, "stages": stages}
