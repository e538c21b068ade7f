"""Protobuf values, in the several forms that Baileys gives them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST_SECONDS = 2**37  # In the year 6325.


def read_long(value: Any) -> int | None:
    """A number, a string of digits, or the two halves of a 64-bit integer."""
    if isinstance(value, dict) and type(value.get("low")) is int and type(value.get("high")) is int:
        value = value["high"] * 2**32 + (value["low"] & 0xFFFFFFFF)
    elif isinstance(value, str) and re.fullmatch(r"[0-9]{1,19}", value):
        value = int(value)
    return int(value) if type(value) in (int, float) and 0 <= value < 2**63 else None


def read_time(value: Any, *, per_second: int = 1) -> datetime | None:
    ticks = read_long(value)
    if not ticks or ticks > _LATEST_SECONDS * per_second:
        return None
    return _EPOCH + timedelta(milliseconds=ticks * 1000 // per_second)
