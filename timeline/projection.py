"""What of an item may leave the database. Every page, API answer and context goes through here."""

from dataclasses import dataclass

from timeline.models import Item
from timeline.parts import Part


@dataclass(frozen=True)
class Shown:
    text: str
    parts: list[Part]

    def parts_of(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts if part["type"] in kinds]


def project(item: Item) -> Shown:
    """A deleted message is a stub: its words stay for the audit, but nobody is shown them."""
    if item.deleted_at:
        return Shown("", [])
    # A withdrawn reaction is kept only so that a late copy of it cannot bring it back.
    return Shown(item.text, [part for part in item.parts if part["type"] != "reaction" or part["emoji"]])
