"""Members, invitations and one's own profile."""

import logging

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from rest_framework import serializers

from accounts.callers import access
from accounts.current_organization import reverse_without_organization
from accounts.locales import in_team_language
from accounts.memberships import invite, set_role
from accounts.models import Invitation, Membership, Organization, Role, User
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to, member_page
from accounts.regions import validate_zone, zone_choices
from core import limits
from core.api.fields import Choice, Text
from core.api.validation import validated
from inbox.navigation import render_page

logger = logging.getLogger(__name__)


class InvitationForm(serializers.Serializer):
    email = serializers.EmailField(max_length=254)
    role = Choice(Role.values)


class ProfileForm(serializers.Serializer):
    name = Text(max_length=limits.NAME_CHARACTERS, allow_blank=True)
    language = Choice(list(dict(settings.LANGUAGES)), allow_blank=True, default="")
    time_zone = Text(validators=[validate_zone], allow_blank=True, default="")


@get_or_post
@admin_page
def members_page(request: MemberRequest) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    invitations = _invitations(organization)
    if request.method == "GET":
        memberships = Membership.objects.filter(organization=organization).select_related("user")
        context = {
            "memberships": memberships.order_by("id"),
            "invitations": invitations,
            "roles": Role.choices,
            "usual_role": Role.OPERATOR,
        }
        return render_page(request, "settings/members.html", context)
    if "withdraw" in form:
        access(invitations, organization, form.get("withdraw", "")).delete()
    elif "remove" in form:
        set_role(request.caller, form.get("remove", ""), None)
    elif "member" in form:
        set_role(request.caller, form.get("member", ""), Choice(Role.values).run_validation(form.get("role")))
    else:
        return _invite(request, **validated(InvitationForm, form))
    still_admin = Membership.objects.filter(user=request.caller.user).exclude(role=Role.OPERATOR).exists()
    return go_to(request, request.path if still_admin else settings.LOGIN_REDIRECT_URL, _("Saved."))


@get_or_post
@member_page
def profile_page(request: MemberRequest) -> HttpResponse:
    if request.method == "GET":
        context = {
            "languages": settings.LANGUAGES,
            "zones": zone_choices(),
            "has_second_factor": is_mfa_enabled(request.user),
        }
        return render_page(request, "settings/profile.html", context)
    profile = validated(ProfileForm, request.POST)
    User.objects.filter(pk=request.caller.actor.id).update(**profile)
    with translation.override(profile["language"] or translation.get_language_from_request(request)):
        return go_to(request, request.path, _("Saved."))


def _invite(request: MemberRequest, email: str, role: str) -> HttpResponse:
    link = settings.CONVERSAS_PUBLIC_URL + reverse_without_organization(
        "join", invite(request.caller, email, role)
    )
    mailed = _mail(request.caller.organization, email, link) if settings.CONVERSAS_SENDS_MAIL else None
    context = {
        "email": email,
        "link": link,
        "mailed": mailed,
        "invitations": _invitations(request.caller.organization),
    }
    return render(request, "settings/members.html#invited", context)


def _invitations(organization: Organization) -> QuerySet[Invitation]:
    return Invitation.objects.filter(organization=organization, expires_at__gt=timezone.now()).order_by("id")


def _mail(organization: Organization, email: str, link: str) -> bool:
    facts = {"organization": " ".join(organization.name.split()), "link": link}
    with in_team_language(organization):
        subject = _("Join %(organization)s on Conversas") % facts
        body = (
            _("You are invited to the team of %(organization)s. This link works for seven days: %(link)s")
            % facts
        )
    try:
        return bool(send_mail(subject, body, None, [email]))
    except OSError as error:
        logger.warning("An invitation could not be mailed: %s", type(error).__name__)
        return False
