"""A conversation as an LLM should read it."""

import json
import re
from bisect import bisect

from channels_app.canonical import DeliveryStatus, Direction
from core.times import format_time
from timeline.models import Item
from timeline.wording import summary

# JSON leaves these as they are, but readers take them for line breaks.
_OTHER_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


def write_snippet(messages: list[Item], max_characters: int) -> str:
    """One line per message, for as many of the newest as fit.

    Each text is a JSON string, so that nothing a contact types can begin a line or end its quote.
    """
    lines: list[str] = []
    room = max_characters + 1
    for message in reversed(messages):
        line = _line(message, summary(message))
        if len(line) >= room:
            if not lines:
                lines.append(_shortened_line(message, max_characters))
            break
        lines.append(line)
        room -= len(line) + 1
    return "\n".join(reversed(lines))


def _line(message: Item, text: str) -> str:
    if message.direction == Direction.INBOUND:
        speaker = "SYSTEM" if message.author_type == "SYSTEM" else "CONTACT"
    else:
        speaker = "AGENT" if message.author_type == "CONTACT" else message.author_type
    if message.delivery_status == DeliveryStatus.FAILED:
        speaker += " (not delivered)"
    quoted = _OTHER_LINE_BREAKS.sub(r"\\n", json.dumps(text, ensure_ascii=False))
    return f"[{format_time(message.position)[:16]}Z {message.provider}] {speaker}: {quoted}"


def _shortened_line(message: Item, max_characters: int) -> str:
    text = summary(message)
    # Escapes make a line longer than its text, so search for the longest beginning that fits.
    too_long = bisect(range(len(text)), max_characters, key=lambda end: len(_line(message, text[:end] + "…")))
    return _line(message, text[: too_long - 1] + "…") if too_long else ""
