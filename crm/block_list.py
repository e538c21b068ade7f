"""Addresses that name no contact, such as a form's "noreply@" or a switchboard."""

from django.db import transaction
from django.db.models import QuerySet

from accounts.models import Organization
from crm.identifiers import Identifier, read_typed
from crm.leads import lock_usable
from crm.models import IgnoredIdentifier


def block_list(organization: Organization) -> QuerySet[IgnoredIdentifier]:
    return IgnoredIdentifier.objects.filter(organization=organization, channel=None)


@transaction.atomic
def block_identifier(organization: Organization, typed: Identifier) -> IgnoredIdentifier:
    identifier = read_typed(typed, organization.region)
    lock_usable(organization.pk, [identifier])
    return IgnoredIdentifier.objects.get_or_create(
        organization=organization, channel=None, key=identifier.key
    )[0]
