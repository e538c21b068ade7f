"""Reading a provider's JSON, in which any field may be missing or of the wrong type."""

import re
from collections.abc import Mapping
from typing import Any

from core.payloads import clean_text

_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,64}/[a-z0-9.+-]{1,127}")


def dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def object_at(value: Any, *path: str) -> dict[str, Any]:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def list_at(value: Any, *path: str) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def text_at(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return clean_text(found) if isinstance(found, str) else ""


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def bare_media_type(declared: str) -> str:
    """Without parameters such as `; codecs=opus`, and safe to put in a header."""
    bare = declared.partition(";")[0].strip().lower()
    return bare if _MEDIA_TYPE.fullmatch(bare) else "application/octet-stream"
