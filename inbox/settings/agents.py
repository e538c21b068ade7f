"""Agents, and the models that translate and transcribe."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.api import AgentSerializer, change_agent
from accounts.models import Agent, Policy, ToolClass
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from core.api.validation import validated
from core.formats.payloads import clean_text
from core.languages import language_choices
from inbox.navigation import render_page
from integrations.api.organization import OrganizationSerializer
from integrations.llm import Purpose, find_endpoint
from integrations.organization_settings import change_organization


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
    context = {"agents": agents, "policies": Policy.choices, "tool_classes": ToolClass.choices}
    return render_page(request, "settings/agents.html", context)


@require_POST
@admin_page
def change(request: MemberRequest, agent_id: str) -> HttpResponse:
    form = request.POST
    given: dict[str, Any] = {name: form[name] for name in ("name", "policy") if name in form}
    tools = zip(form.getlist("tool"), form.getlist("toolClass"), strict=False)
    given["tools"] = {clean_text(name).strip(): kind for name, kind in tools if name.strip()}
    change_agent(request.caller.organization, agent_id, given | numbers(form, "burstSeconds"))
    return go_to(request, reverse("settings:agents"), _("Saved."))


@get_or_post
@admin_page
def models_page(request: MemberRequest) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    if request.method == "GET":
        endpoints = [
            (purpose, label, find_endpoint(organization.pk, purpose)) for purpose, label in Purpose.choices
        ]
        return render_page(
            request, "settings/models.html", {"endpoints": endpoints, "languages": language_choices()}
        )
    given = {"language": form.get("language", ""), **numbers(form, "aiPauseMinutes")}
    given |= {purpose: _read_endpoint(form, purpose) for purpose in Purpose.values}
    change_organization(organization, validated(OrganizationSerializer, given))
    return go_to(request, request.path, _("Saved."))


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
