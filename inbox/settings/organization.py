"""The organization's own details, and its API tokens."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from accounts.api import issue_token
from accounts.callers import access
from accounts.models import Agent, ApiToken, Role
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from accounts.regions import zone_choices
from accounts.tokens import revoke_token
from core.api.validation import validated
from core.languages import language_choices
from inbox.navigation import render_page
from integrations.api.organization import OrganizationSerializer
from integrations.organization_settings import change_organization


@get_or_post
@admin_page
def organization_page(request: MemberRequest) -> HttpResponse:
    if request.method == "GET":
        context = {"languages": language_choices(), "zones": zone_choices()}
        return render_page(request, "settings/organization.html", context)
    given = {name: request.POST.get(name, "") for name in ("name", "region", "timeZone", "language")}
    given["region"] = given["region"].upper()
    change_organization(request.caller.organization, validated(OrganizationSerializer, given))
    return go_to(request, request.path, _("Saved."))


@get_or_post
@admin_page
def tokens_page(request: MemberRequest) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    tokens = ApiToken.objects.filter(organization=organization, revoked_at=None)
    if request.method == "GET":
        context = {
            "tokens": tokens.select_related("agent").order_by("id"),
            "agents": Agent.objects.filter(organization=organization).order_by("id"),
            "roles": [Role.OPERATOR, Role.ADMIN],
        }
        return render_page(request, "settings/tokens.html", context)
    if "revoke" in form:
        revoke_token(access(tokens, organization, form.get("revoke", "")))
        return go_to(request, request.path, _("The token no longer works."))
    _token, secret = issue_token(organization, {name: value for name, value in form.dict().items() if value})
    return render(request, "settings/tokens.html#made", {"secret": secret})
