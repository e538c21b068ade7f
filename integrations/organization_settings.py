"""Changing an organization's settings, which include the models that it uses."""

from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Organization
from core import encryption
from core.errors import Invalid
from integrations.llm import Purpose, find_endpoint
from integrations.models import ModelEndpoint


def lock_organization(organization: Organization) -> Organization:
    return Organization.objects.select_for_update(no_key=True).get(pk=organization.pk)


@transaction.atomic
def change_organization(organization: Organization, changes: dict[str, Any]) -> None:
    """`changes` is what `OrganizationSerializer` has validated. A model that is given as None is switched off."""
    lock_organization(organization)
    for purpose in Purpose.values:
        if purpose in changes:
            _set_endpoint(organization, purpose, changes.pop(purpose))
    Organization.objects.filter(pk=organization.pk).update(**changes)
    organization.refresh_from_db()
    if not organization.language and find_endpoint(organization.pk, Purpose.TRANSLATION):
        raise Invalid(_("Translation needs the team's language."), field="language")


def _set_endpoint(organization: Organization, purpose: str, given: dict[str, str] | None) -> None:
    endpoint = find_endpoint(organization.pk, purpose)
    if given is None:
        if endpoint:
            endpoint.delete()
        return
    endpoint = endpoint or ModelEndpoint(organization=organization, purpose=purpose)
    if "apiKey" in given:
        endpoint.encrypted_key = encryption.encrypt({"key": given["apiKey"]}) if given["apiKey"] else ""
    elif (
        endpoint.encrypted_key
        and urlsplit(given["base_url"]).hostname != urlsplit(endpoint.base_url).hostname
    ):
        raise Invalid(_("A new host needs the key to be given again."), field=f"{purpose}.apiKey")
    endpoint.base_url, endpoint.model, endpoint.last_error = given["base_url"], given["model"], ""
    endpoint.save()
