"""Calls to an Evolution server, and what its answers mean."""

import json
from typing import Any
from urllib.parse import quote

from channels_app.adapters.base import Config, NotNow, OutcomeUnknown, ProviderError, Rejected
from channels_app.adapters.reading import dig, list_at, text_at
from core import outgoing
from core.payloads import REDACTED

_DETAIL_CHARACTERS = 200


def call(config: Config, method: str, action: str, payload: Any = None, **options: Any) -> Any:
    url = f"{config['baseUrl']}/{action}/{quote(config['instance'], safe='')}"
    try:
        answer = outgoing.call(method, url, headers={"apikey": config["apiKey"]}, payload=payload, **options)
    except outgoing.AddressRefused as error:
        raise Rejected(str(error)) from None
    except outgoing.NotReached as error:
        raise NotNow(str(error)) from None
    except outgoing.NoAnswer as error:
        raise OutcomeUnknown(str(error)) from None
    if not 200 <= answer.status < 300:
        raise _explain(answer, config)
    return answer.json()


def _explain(answer: outgoing.Answer, config: Config) -> ProviderError:
    body, status = answer.json(), answer.status
    said = dig(body, "response", "message") or dig(body, "message") or dig(body, "error") or ""
    detail = "; ".join(
        each if isinstance(each, str) else json.dumps(each)
        for each in (said if isinstance(said, list) else [said])
    )
    if any(dig(each, "exists") is False for each in list_at(body, "response", "message")):
        return Rejected("This number is not on WhatsApp.")
    # Evolution reports any fault inside its send step as a 400, so the text matters more than the status.
    if "Timed Out" in detail or status == 408:
        return OutcomeUnknown("WhatsApp did not confirm the message in time.")
    if "Connection Closed" in detail:
        return NotNow("The number is disconnected from WhatsApp. Reconnect it in Evolution.")
    if "LICENSE_REQUIRED" in (text_at(body, "code"), text_at(body, "response", "code")):
        return Rejected("The Evolution server refuses calls until its licence is activated.")
    if status == 429:
        return NotNow("The Evolution server is limiting requests.", retry_after=answer.retry_after)
    if status in (401, 403):
        return Rejected("Evolution refused the channel's API key.")
    if status == 404:
        return Rejected("Evolution does not know the channel's instance. Check its name and the base URL.")
    if status < 400:
        return Rejected("The base URL redirects elsewhere. Give the Evolution server's final address.")
    if status >= 500:
        return OutcomeUnknown(f"The Evolution server failed with status {status}.")
    detail = detail.replace(config["apiKey"], REDACTED)[:_DETAIL_CHARACTERS]
    return Rejected(f"Evolution refused the request: {detail or f'status {status}'}")
