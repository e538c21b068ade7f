"""Encryption of stored credentials, with keys derived from SECRET_KEY and its fallbacks."""

import base64
import json
from functools import cache
from typing import Any
from uuid import UUID

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from core.errors import Unavailable


class Undecryptable(Unavailable):
    code = "wrong_secret_key"


def encrypt(value: dict[str, Any]) -> str:
    return _cipher().encrypt(json.dumps(value).encode()).decode()


def decrypt(token: str) -> dict[str, Any]:
    try:
        return json.loads(_cipher().decrypt(token))
    except InvalidToken:
        raise Undecryptable(
            _(
                "The stored credentials were encrypted with another SECRET_KEY."
                " Put that key in SECRET_KEY_FALLBACKS, or enter the credentials again."
            )
        ) from None


def keyed_hashes(*parts: str) -> list[UUID]:
    """Recognise a value without revealing it. The first is the one to store; the rest are of earlier keys."""
    return [
        UUID(
            bytes=salted_hmac("conversas.hashes", "\0".join(parts), secret, algorithm="sha256").digest()[:16]
        )
        for secret in [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    ]


def _cipher() -> MultiFernet:
    return _cipher_for(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)


@cache
def _cipher_for(*secrets: str) -> MultiFernet:
    keys = (
        salted_hmac("conversas.credentials", "", secret=secret, algorithm="sha256").digest()
        for secret in secrets
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])
