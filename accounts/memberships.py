"""Who belongs to an organization, and in which role."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django_scopes import scopes_disabled

from accounts.callers import Caller, access
from accounts.models import Invitation, Membership, Role, User
from accounts.tokens import hash_secret
from core.db.locks import lock
from core.errors import Conflict, Forbidden, NotFound
from core.jobs.queueing import enqueue

INVITATION_LIFE = timedelta(days=7)


def invite(caller: Caller, email: str, role: str) -> str:
    """Returns the link's secret. An earlier link for that address stops working."""
    _require_owner_for(caller, role)
    if Membership.objects.filter(organization=caller.organization, user__email=email.lower()).exists():
        raise Conflict(_("This person is already a member."), field="email")
    secret = secrets.token_urlsafe(32)
    Invitation.objects.update_or_create(
        organization=caller.organization,
        email=email.lower(),
        defaults={
            "role": role,
            "secret_hash": hash_secret(secret),
            "expires_at": timezone.now() + INVITATION_LIFE,
        },
    )
    return secret


def lock_invitation(secret: str) -> Invitation:
    with scopes_disabled():  # The secret is what names the tenant.
        found = Invitation.objects.select_for_update().filter(
            secret_hash=hash_secret(secret), expires_at__gt=timezone.now()
        )
        if invitation := found.first():
            return invitation
    raise NotFound(_("This invitation has been used, or has expired. Ask for a new one."))


def accept(invitation: Invitation, user: User) -> None:
    Membership.objects.get_or_create(
        organization=invitation.organization, user=user, defaults={"role": invitation.role}
    )
    invitation.delete()


@transaction.atomic
def set_role(caller: Caller, membership_id: str, role: str | None) -> None:
    """None removes the member."""
    lock(caller.organization.pk, "team")
    team = Membership.objects.filter(organization=caller.organization)
    membership = access(team, caller.organization, membership_id)
    _require_owner_for(caller, membership.role, role)
    if (
        membership.role == Role.OWNER != role
        and not team.filter(role=Role.OWNER).exclude(pk=membership.pk).exists()
    ):
        raise Conflict(_("An organization needs an owner. Make someone else one first."))
    if role:
        team.filter(pk=membership.pk).update(role=role)
    else:
        membership.delete()
        enqueue("unassign_former_member", organization_id=caller.organization.pk, user_id=membership.user_id)


def _require_owner_for(caller: Caller, *roles: str | None) -> None:
    caller.require_admin()
    if Role.OWNER in roles and caller.role != Role.OWNER:
        raise Forbidden(_("Only an owner may add or change an owner."))
