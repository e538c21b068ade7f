"""A new organization, with all that it needs to take a first message."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django_scopes import scopes_disabled

from accounts.models import Agent, Membership, Organization, Role, User
from crm.models import Pipeline
from crm.pipelines import create_pipeline


@dataclass(frozen=True)
class Founded:
    organization: Organization
    agent: Agent
    pipeline: Pipeline


@transaction.atomic
def found_organization(*, name: str, region: str, owner: User, is_demo: bool = False) -> Founded:
    organization = Organization(name=name.strip(), region=region.upper(), is_demo=is_demo)
    organization.full_clean()
    organization.save()
    Membership.objects.create(organization=organization, user=owner, role=Role.OWNER)
    agent = Agent.objects.create(organization=organization, name=_("Support"))
    return Founded(
        organization, agent, create_pipeline(organization=organization, name=_("Default"), is_default=True)
    )


def awaits_first_owner() -> bool:
    """True while the installation holds nothing, or only the demo."""
    if Organization.objects.filter(is_demo=False).exists():
        return False
    with scopes_disabled():  # A question about the whole installation.
        return not User.objects.exclude(pk__in=Membership.objects.values("user")).exists()


def first_owner_secret() -> str:
    """Needs no storage: it opens nothing once there is an owner."""
    return salted_hmac("conversas.first-owner", "", algorithm="sha256").hexdigest()[:40]
