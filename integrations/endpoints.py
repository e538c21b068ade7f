"""OpenAI-compatible servers: setting them up and calling them."""

from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Organization
from core import encryption
from core.errors import Invalid, ProviderTrouble
from core.http import outgoing
from integrations.models import ModelEndpoint

Purpose = ModelEndpoint.Purpose

# A small model on a processor is slow.
_TIMEOUT_SECONDS = 90


def find_endpoint(organization_id: str, purpose: str) -> ModelEndpoint | None:
    return ModelEndpoint.objects.filter(organization=organization_id, purpose=purpose).first()


@transaction.atomic
def change_organization(organization: Organization, changes: dict[str, Any]) -> None:
    """`changes` is what `OrganizationSerializer` has validated. A purpose's None switches it off."""
    Organization.objects.select_for_update(no_key=True).get(pk=organization.pk)
    for purpose in Purpose.values:
        if purpose in changes:
            _set_endpoint(organization, purpose, changes.pop(purpose))
    Organization.objects.filter(pk=organization.pk).update(**changes)
    organization.refresh_from_db()
    if not organization.language and find_endpoint(organization.pk, Purpose.TRANSLATION):
        raise Invalid(_("Translation needs the team's language."), field="language")


def ask(endpoint: ModelEndpoint, path: str, **request: Any) -> Any:
    """Raises `ProviderTrouble`, and notes the outcome for the settings page."""
    key = encryption.decrypt(endpoint.encrypted_key)["key"] if endpoint.encrypted_key else ""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    problem = ""
    try:
        answer = outgoing.call(
            "POST", endpoint.base_url + path, headers=headers, seconds=_TIMEOUT_SECONDS, **request
        )
    except outgoing.CallFailed as error:
        problem = str(error)
    else:
        # Its own words are left out: servers repeat the key or the text in them.
        hints = {
            401: _("Check the key."),
            403: _("Check the key."),
            404: _("Check the address and the model's name."),
        }
        if answer.status != 200:
            problem = (
                _("The model's server answered %(status)d.") % vars(answer)
                + " "
                + hints.get(answer.status, "")
            )
    if problem != endpoint.last_error:
        ModelEndpoint.objects.filter(pk=endpoint.pk).update(last_error=problem)
    if problem:
        raise ProviderTrouble(problem.strip())
    return answer.json()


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
