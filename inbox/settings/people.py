"""Members, invitations and one's own profile."""

import logging
from typing import Any, cast

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from rest_framework import serializers

from accounts.callers import Caller
from accounts.current_organization import reverse_without_organization
from accounts.invitations import invite, withdraw, withdrawable_invitations, working_invitations
from accounts.locales import in_team_language
from accounts.memberships import lock_membership, set_role
from accounts.models import ADMIN_ROLES, Membership, Organization, Role, User
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to, member_page
from accounts.regions import validate_zone, zone_choices
from accounts.tokens import working_tokens
from core import limits
from core.api.fields import Choice, Text
from core.api.validation import validated
from inbox.navigation import render_page
from inbox.settings.stale_forms import Boxes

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
    caller, form = request.caller, request.POST
    if request.method == "GET":
        return render_page(request, "settings/members.html", _members_context(request))
    if "withdraw" in form:
        withdraw(caller, form.get("withdraw", ""))
        return go_to(request, request.path, _("Saved."))
    if "remove" in form or "member" in form:
        return _change_member(request)
    return _invite(request, **validated(InvitationForm, form))


@get_or_post
@member_page
def profile_page(request: MemberRequest) -> HttpResponse:
    if request.method == "GET":
        context = {
            "languages": settings.LANGUAGES,
            "zones": zone_choices(),
            "has_second_factor": is_mfa_enabled(request.user),
            "boxes": _profile_boxes(cast(User, request.user)),
        }
        return render_page(request, "settings/profile.html", context)
    users = User.objects.filter(pk=request.caller.actor.id)
    with transaction.atomic():
        form = _profile_boxes(users.select_for_update(no_key=True).get()).merge(request.POST)
        profile = validated(ProfileForm, form)
        users.update(**profile)
    with translation.override(profile["language"] or translation.get_language_from_request(request)):
        return go_to(request, request.path, _("Saved."))


def _profile_boxes(user: User) -> Boxes:
    return Boxes({"name": user.name, "language": user.language, "time_zone": user.time_zone})


def _member_boxes(membership: Membership) -> Boxes:
    return Boxes({"role": membership.role})


def _members_context(request: MemberRequest) -> dict[str, Any]:
    organization = request.caller.organization
    memberships = Membership.objects.filter(organization=organization).select_related("user").order_by("id")
    to_review = Q(needs_review=True)
    if "review" in request.GET:  # An admin has just gone, and a token of an unknown maker may be theirs.
        to_review |= Q(created_by=None)
    return {
        "memberships": [(each, _member_boxes(each)) for each in memberships],
        "tokens": working_tokens(organization)
        .filter(to_review)
        .select_related("agent", "created_by")
        .order_by("id"),
        "roles": Role.choices,
        "usual_role": Role.OPERATOR,
        **_invitations_context(request.caller),
    }


@transaction.atomic
def _change_member(request: MemberRequest) -> HttpResponse:
    caller, form = request.caller, request.POST
    membership = lock_membership(caller, form.get("remove") or form.get("member", ""))
    role = None
    if "remove" not in form:
        role = Choice(Role.values).run_validation(_member_boxes(membership).merge(form).get("role"))
    set_role(caller, membership.pk, role)
    if membership.role not in ADMIN_ROLES or role in ADMIN_ROLES:
        url = request.path
    elif membership.user_id != caller.actor.id:
        url = f"{request.path}?review=tokens"
    elif role:
        url = reverse("inbox:list", query={"state": "open"})
    else:
        url = settings.LOGIN_REDIRECT_URL
    return go_to(request, url, _("Saved."))


def _invite(request: MemberRequest, email: str, role: str) -> HttpResponse:
    link = settings.CONVERSAS_PUBLIC_URL + reverse_without_organization(
        "join", invite(request.caller, email, role)
    )
    mailed = _mail(request.caller.organization, email, link) if settings.CONVERSAS_SENDS_MAIL else None
    context = {
        "email": email,
        "link": link,
        "mailed": mailed,
        **_invitations_context(request.caller),
    }
    return render(request, "settings/members.html#invited", context)


def _invitations_context(caller: Caller) -> dict[str, Any]:
    invitations = working_invitations().filter(organization=caller.organization)
    return {
        "invitations": invitations.select_related("created_by").order_by("id"),
        "withdrawable": set(withdrawable_invitations(caller).values_list("pk", flat=True)),
    }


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
