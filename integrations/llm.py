"""Calling an OpenAI-compatible server."""

from typing import Any

from django.utils.translation import gettext as _

from core import encryption
from core.errors import ProviderTrouble
from core.http import outgoing
from integrations.models import ModelEndpoint

Purpose = ModelEndpoint.Purpose

# A small model on a processor is slow.
_TIMEOUT_SECONDS = 90


def find_endpoint(organization_id: str, purpose: str) -> ModelEndpoint | None:
    return ModelEndpoint.objects.filter(organization=organization_id, purpose=purpose).first()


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
        # The server's own error message is left out, because it may repeat the key or the customer's text.
        hints = {
            401: _("Check the key."),
            403: _("Check the key."),
            404: _("Check the address and the model's name."),
        }
        if answer.status != 200:
            problem = _("The model's server answered %(status)d.") % {"status": answer.status}
            problem += " " + hints.get(answer.status, "")
    if problem != endpoint.last_error:
        ModelEndpoint.objects.filter(pk=endpoint.pk).update(last_error=problem)
    if problem:
        raise ProviderTrouble(problem.strip())
    return answer.json()
