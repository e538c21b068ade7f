"""Calling a provider over HTTP."""

from typing import Any
from urllib.parse import urljoin

import httpx

from channels_app.adapters.base import ChannelBroken, File, FileGone, NotNow, OutcomeUnknown, Rejected
from channels_app.adapters.reading import bare_media_type
from core import limits, outgoing

FILE_SECONDS = 120

_MOST_REDIRECTS = 3


def call(method: str, url: str, *, headers: dict[str, str], **options: Any) -> outgoing.Answer:
    try:
        return outgoing.call(method, url, headers=headers, **options)
    except outgoing.AddressRefused as error:
        raise ChannelBroken(str(error)) from None
    except outgoing.NotReached as error:
        raise NotNow(str(error)) from None
    except outgoing.TooBig as error:
        raise (FileGone if method == "GET" else OutcomeUnknown)(str(error)) from None
    except outgoing.NoAnswer as error:
        raise OutcomeUnknown(str(error)) from None


def origin_of(url: str) -> tuple[str, str, int | None]:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise FileGone("The provider gave no usable address for the file.")
    return parsed.scheme, parsed.host, parsed.port


def download(url: str, credentials: dict[str, str]) -> File:
    """Follows redirects. The credentials go only to the first address's origin."""
    trusted = origin_of(url)
    for _ in range(_MOST_REDIRECTS + 1):
        headers = credentials if origin_of(url) == trusted else {}
        answer = call("GET", url, headers=headers, max_bytes=limits.FILE_BYTES, seconds=FILE_SECONDS)
        if answer.status == 200:
            return File(answer.body, bare_media_type(answer.headers.get("Content-Type", "")))
        if not (300 <= answer.status < 400 and "Location" in answer.headers):
            break
        url = urljoin(url, answer.headers["Location"])
    raise Rejected(f"The provider answered {answer.status} for the file.")


def usual_error(provider: str, answer: outgoing.Answer, detail: str) -> Exception:
    """For a failure that the provider's own error code does not explain."""
    if answer.status == 429:
        return NotNow(f"{provider} is limiting requests.", retry_after=answer.retry_after)
    if answer.status == 401:
        return ChannelBroken(f"{provider} refused the channel's credentials.")
    if answer.status >= 500 or answer.status == 408:
        return OutcomeUnknown(f"{provider} failed with status {answer.status}.")
    if answer.status < 400:
        return ChannelBroken(f"The base URL does not answer like {provider}. Give its final address.")
    return Rejected(f"{provider} refused the request: {detail[:200] or f'status {answer.status}'}")
