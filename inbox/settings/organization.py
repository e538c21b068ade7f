"""The organization's own details, and its API tokens."""

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from accounts.api import issue_token
from accounts.callers import access
from accounts.models import Agent, ApiToken, Organization, Role
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from accounts.regions import zone_choices
from accounts.tokens import revoke_token, working_tokens
from core.api.validation import validated
from core.languages import language_choices
from inbox.navigation import render_page
from inbox.settings.stale_forms import Boxes
from integrations.api.organization import OrganizationSerializer
from integrations.organization_settings import change_organization, lock_organization


@get_or_post
@admin_page
def organization_page(request: MemberRequest) -> HttpResponse:
    if request.method == "GET":
        context = {
            "languages": language_choices(),
            "zones": zone_choices(),
            "boxes": _boxes(request.caller.organization),
        }
        return render_page(request, "settings/organization.html", context)
    with transaction.atomic():
        organization = lock_organization(request.caller.organization)
        form = _boxes(organization).merge(request.POST)
        given = {name: form.get(name, "") for name in ("name", "region", "timeZone", "language")}
        given["region"] = given["region"].upper()
        change_organization(organization, validated(OrganizationSerializer, given))
    return go_to(request, request.path, _("Saved."))


@get_or_post
@admin_page
def tokens_page(request: MemberRequest) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    tokens = working_tokens(organization).select_related("agent", "created_by").order_by("id")
    if request.method == "GET":
        context = {
            "tokens": tokens,
            "agents": Agent.objects.filter(organization=organization).order_by("id"),
            "roles": [Role.OPERATOR, Role.ADMIN],
        }
        return render_page(request, "settings/tokens.html", context)
    if "revoke" in form:
        token = access(ApiToken.objects.all(), organization, form.get("revoke", ""))
        revoke_token(token)
        if request.htmx:
            # Only its row changes, so that a new token stays on screen while the old one is revoked.
            return render(request, "settings/tokens.html#revoked", {"token": token})
        return go_to(request, request.path, _("The token no longer works."))
    _token, secret = issue_token(
        request.caller, {name: value for name, value in form.dict().items() if value}
    )
    return render(request, "settings/tokens.html#made", {"secret": secret, "tokens": tokens})


def _boxes(organization: Organization) -> Boxes:
    return Boxes(
        {
            "name": organization.name,
            "region": organization.region,
            "timeZone": organization.time_zone,
            "language": organization.language,
        }
    )
