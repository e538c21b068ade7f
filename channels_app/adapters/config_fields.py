"""Fields that channel configurations share."""

from typing import Any

import httpx
from rest_framework import serializers

from core.api.fields import Text


class BaseUrl(Text):
    """Takes names without a dot too, such as a Docker service's."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=500, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        address = super().to_internal_value(data).rstrip("/")
        try:
            url = httpx.URL(address)
            usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536
        except (httpx.InvalidURL, UnicodeError):
            usable = False
        if not usable or any(character in address for character in "@?# "):
            raise serializers.ValidationError("Give an http or https address, with no password or query.")
        return address


class HeaderValue(Text, serializers.RegexField):
    def __init__(self, **kwargs: Any) -> None:
        problem = "Only printable ASCII characters can travel in a header."
        super().__init__(r"^[ -~]+\Z", max_length=500, error_messages={"invalid": problem}, **kwargs)
