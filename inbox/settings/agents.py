"""Agents, and the models that translate and transcribe."""

from typing import Any

from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.api import AgentSerializer, change_agent
from accounts.callers import access
from accounts.models import Agent, Organization, Policy, ToolClass
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from core.api.validation import validated
from core.formats.payloads import clean_text
from core.languages import language_choices
from inbox.navigation import render_page
from inbox.settings.stale_forms import Boxes
from integrations.api.organization import OrganizationSerializer
from integrations.llm import Purpose, find_endpoint
from integrations.organization_settings import change_organization, lock_organization


@get_or_post
@admin_page
def agents_page(request: MemberRequest) -> HttpResponse:
    organization = request.caller.organization
    if request.method == "POST":
        Agent.objects.create(
            organization=organization, **validated(AgentSerializer, {"name": request.POST.get("name")})
        )
        return go_to(request, request.path)
    agents = Agent.objects.filter(organization=organization).order_by("id")
    context = {
        "agents": [(agent, _agent_boxes(agent)) for agent in agents],
        "policies": Policy.choices,
        "tool_classes": ToolClass.choices,
    }
    return render_page(request, "settings/agents.html", context)


@require_POST
@admin_page
@transaction.atomic
def change(request: MemberRequest, agent_id: str) -> HttpResponse:
    agent = access(Agent.objects.select_for_update(no_key=True), request.caller.organization, agent_id)
    form = _agent_boxes(agent).merge(request.POST)
    given: dict[str, Any] = {name: form[name] for name in ("name", "policy") if name in form}
    tools = zip(form.getlist("tool"), form.getlist("toolClass"), strict=False)
    given["tools"] = {clean_text(name).strip(): kind for name, kind in tools if name.strip()}
    change_agent(
        request.caller.organization, agent_id, given | numbers(form, "burstSeconds", "answerWithinSeconds")
    )
    return go_to(request, reverse("settings:agents"), _("Saved."))


@get_or_post
@admin_page
def models_page(request: MemberRequest) -> HttpResponse:
    organization = request.caller.organization
    if request.method == "GET":
        endpoints = [
            (purpose, label, find_endpoint(organization.pk, purpose)) for purpose, label in Purpose.choices
        ]
        context = {
            "endpoints": endpoints,
            "languages": language_choices(),
            "boxes": _model_boxes(organization),
        }
        return render_page(request, "settings/models.html", context)
    with transaction.atomic():
        form = _model_boxes(lock_organization(organization)).merge(request.POST)
        given = {"language": form.get("language", ""), **numbers(form, "aiPauseMinutes")}
        given |= {purpose: _read_endpoint(form, purpose) for purpose in Purpose.values}
        change_organization(organization, validated(OrganizationSerializer, given))
    return go_to(request, request.path, _("Saved."))


def _agent_boxes(agent: Agent) -> Boxes:
    tools = sorted(agent.tools, key=str.casefold)
    values = {
        "name": agent.name,
        "policy": agent.policy,
        "burstSeconds": agent.burst_seconds,
        "answerWithinSeconds": agent.answer_within_seconds,
    }
    rows = {"toolClass": [agent.tools[name] for name in tools], "tool": tools}
    return Boxes(values | rows, rows=tuple(rows))


def _model_boxes(organization: Organization) -> Boxes:
    values: dict[str, Any] = {
        "language": organization.language,
        "aiPauseMinutes": organization.ai_pause_minutes,
    }
    for purpose in Purpose.values:
        endpoint = find_endpoint(organization.pk, purpose)
        values[f"{purpose}.baseUrl"] = endpoint.base_url if endpoint else ""
        values[f"{purpose}.model"] = endpoint.model if endpoint else ""
    return Boxes(values)


def numbers(form: QueryDict, *names: str) -> dict[str, Any]:
    """Anything that is not a number is left as it is, for the serializer to refuse."""
    texts = {name: form.get(name, "") for name in names if name in form}
    return {
        name: int(text) if text.isascii() and text.isdigit() and len(text) < 10 else text
        for name, text in texts.items()
    }


def _read_endpoint(form: QueryDict, purpose: str) -> dict[str, str] | None:
    given = {name: form.get(f"{purpose}.{name}", "").strip() for name in ("baseUrl", "model", "apiKey")}
    return {name: text for name, text in given.items() if text} if given["baseUrl"] else None
