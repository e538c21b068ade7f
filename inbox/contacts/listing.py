"""The list of contacts, and the search box with which other pages pick one."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.pages import MemberRequest, member_page
from conversations.api.leads import LeadsQuery
from core.api.validation import validated
from crm.identity.doubts import all_doubts
from crm.merging.suggestions import open_suggestions
from crm.models import Lead
from crm.search import find_leads
from inbox.navigation import count_of, render_page

_PICKER_ROWS = 8


def render_tab(request: MemberRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    organization_id = request.caller.organization.pk
    doubted = all_doubts(organization_id).values("entry__lead")
    waiting = count_of(open_suggestions(organization_id), Lead.objects.filter(pk__in=doubted))
    return render_page(request, template, {"suggestion_count": waiting, **context})


@require_safe
@member_page
def list_page(request: MemberRequest) -> HttpResponse:
    query = validated(LeadsQuery, request.GET)
    context = {"page": find_leads(request.caller.organization, **query), "search": query["text"]}
    if request.htmx:
        return render(request, "contacts/list.html#found", context)
    return render_tab(request, "contacts/list.html", context)


@require_safe
@member_page
def picker(request: MemberRequest) -> HttpResponse:
    text = validated(LeadsQuery, request.GET)["text"]
    found = find_leads(request.caller.organization, text, cursor="", limit=_PICKER_ROWS).items if text else []
    leads = [lead for lead in found if lead.pk != request.GET.get("except")]
    return render(request, "contacts/_picker.html#choices", {"leads": leads, "search": text})
