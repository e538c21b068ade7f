"""Calls to an Evolution server, and what its answers mean."""

import json
from typing import Any
from urllib.parse import quote

from django.utils.translation import gettext as _

from channels_app.adapters import http
from channels_app.adapters.base import ChannelBroken, Config, NotNow, OutcomeUnknown, Rejected
from channels_app.adapters.evolution.payloads import DISCONNECTED
from channels_app.adapters.reading import dig, list_at, text_at
from core.formats.payloads import REDACTED
from core.http import outgoing


def call(config: Config, method: str, action: str, payload: Any = None, **options: Any) -> Any:
    url = f"{config['baseUrl']}/{action}/{quote(config['instance'], safe='')}"
    answer = http.call(method, url, headers={"apikey": config["apiKey"]}, payload=payload, **options)
    if not 200 <= answer.status < 300:
        raise _explain(answer, config)
    return answer.json()


def _explain(answer: outgoing.Answer, config: Config) -> Exception:
    body, status = answer.json(), answer.status
    said = dig(body, "response", "message") or dig(body, "message") or dig(body, "error") or ""
    detail = "; ".join(
        each if isinstance(each, str) else json.dumps(each)
        for each in (said if isinstance(said, list) else [said])
    )
    if any(dig(each, "exists") is False for each in list_at(body, "response", "message")):
        return Rejected(_("This number is not on WhatsApp."))
    # Evolution reports any fault inside its send step as a 400, so the text matters more than the status.
    if "Timed Out" in detail or status == 408:
        return OutcomeUnknown(_("WhatsApp did not confirm the message in time."))
    if "Connection Closed" in detail:
        return NotNow(str(DISCONNECTED))
    if "LICENSE_REQUIRED" in (text_at(body, "code"), text_at(body, "response", "code")):
        return ChannelBroken(_("The Evolution server refuses calls until its licence is activated."))
    if status in (401, 403):
        return ChannelBroken(_("Evolution refused the channel's API key."))
    if status == 404:
        return ChannelBroken(
            _("Evolution does not know the channel's instance. Check its name and the base URL.")
        )
    return http.usual_error("Evolution", answer, detail.replace(config["apiKey"], REDACTED))
