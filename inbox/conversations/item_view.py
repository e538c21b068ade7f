"""Items, prepared for the thread's template."""

from dataclasses import dataclass
from datetime import UTC, date
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from channels_app.adapters import registry
from channels_app.canonical import AuthorType, DeliveryStatus, Direction
from crm.history_text import describe_identification
from timeline import files
from timeline.events import CALLS_FOR_A_PERSON, describe_event
from timeline.models import Item, ItemType, Visibility
from timeline.parts import FILE_TYPES, Part, own_file_id
from timeline.projection import Shown, project

# These are shown around the bubble's content, not in it.
_SOURCES = ("source-url", "source-document", "citation")
_FRAMING = ("reply-to", "reaction", "edit", "translation", "mention", "step-start", *_SOURCES)
_PLAIN = (
    "text",
    "location",
    "contact",
    "metadata",
    "reasoning",
    "tool-call",
    "feedback",
    "transcription",
    "template",
)


@dataclass(frozen=True)
class Block:
    kind: str
    part: Part


@dataclass(frozen=True)
class Entry:
    item: Item
    shown: Shown
    day: date
    starts_day: bool

    @property
    def key(self) -> str:
        """A string that sorts in the timeline's order."""
        position, provider, item_id = self.item.sort_key
        return f"{position.astimezone(UTC).isoformat(timespec='microseconds')} {provider} {item_id}"

    @property
    def is_unread(self) -> bool:
        return self.item.direction == Direction.INBOUND and self.item.read_at is None

    @property
    def has_marks(self) -> bool:
        """Whether *this* means bold, as it does on WhatsApp. Notes are read the same way."""
        if self.item.visibility == Visibility.PRIVATE:
            return True
        return registry.has_whatsapp_marks(self.item.provider, self.item.address)

    @property
    def is_mail(self) -> bool:
        return registry.is_mail(self.item.provider)

    @property
    def can_retry(self) -> bool:
        return self.item.has_failed and not self.item.deleted_at

    @property
    def is_held_up(self) -> bool:
        return self.item.delivery_status == DeliveryStatus.PENDING and bool(self.item.failure_reason)

    @property
    def folds(self) -> bool:
        """Whether it may be hidden in a run of lines like it."""
        return (
            self.item.type in (ItemType.EVENT, ItemType.TOOL)
            and self.item.event_type not in CALLS_FOR_A_PERSON
        )

    @property
    def author(self) -> str:
        if name := self.item.author_name:
            return _("%(name)s (automatic)") % {"name": name} if self.item.is_automatic else name
        names: dict[str, str] = {
            AuthorType.AGENT: _("AI"),
            AuthorType.OPERATOR: _("Team"),
            AuthorType.SYSTEM: _("Automatic") if self.item.is_automatic else _("System"),
        }
        return names.get(self.item.author_type, "")

    @property
    def sentence(self) -> str:
        """What a line that is not a message says."""
        if self.item.type == ItemType.IDENTIFICATION and self.shown.parts:
            return describe_identification(self.shown.parts[0]["action"], self.shown.parts[0]["identifiers"])
        if self.item.type == ItemType.EVENT and self.shown.parts_of("event"):
            return describe_event(self.shown.parts_of("event")[0])
        if self.tool_names:
            return _("AI used %(tools)s") % {"tools": self.tool_names}
        if self.item.type == ItemType.TOOL:
            return _("AI thought about it") if self.shown.parts_of("reasoning") else _("AI worked on it")
        return self.shown.text or _("An item of the type “%(type)s”") % {"type": self.item.type}

    @property
    def new_whatsapp_id(self) -> str:
        """Of a line that tells that the contact's phone came with a different WhatsApp id than before."""
        if self.item.type != ItemType.IDENTIFICATION:
            return ""
        flagged = (part for part in self.shown.parts if part.get("possibleNewOwner"))
        return next((each["value"] for part in flagged for each in part["identifiers"]), "")

    @property
    def facts(self) -> dict[str, Any]:
        """All its metadata. If two parts have the same name, the first part's value is used."""
        facts: dict[str, Any] = {}
        for part in reversed(self.shown.parts_of("metadata")):
            facts.update(part)
        return facts

    @property
    def tool_names(self) -> str:
        return ", ".join(part["toolName"] for part in self.shown.parts_of("tool-call"))

    @property
    def tool_states(self) -> set[str]:
        return {part["state"] for part in self.shown.parts_of("tool-call")}

    @property
    def sources(self) -> list[Part]:
        """Each with the quotes that cite it."""
        citations = self.shown.parts_of("citation")
        sources = self.shown.parts_of("source-url", "source-document")
        listed = {source["sourceId"] for source in sources}
        quotes_by_source: dict[str, list[str]] = {}
        for citation in citations:
            quotes_by_source.setdefault(citation["sourceId"], []).append(self._quote(citation))
        sources += [{"sourceId": each} for each in quotes_by_source if each not in listed]
        return [source | {"quotes": quotes_by_source.get(source["sourceId"], [])} for source in sources]

    def _quote(self, citation: Part) -> str:
        return (
            citation.get("quote")
            or self.shown.text[int(citation.get("start", 0)) : int(citation.get("end", 0))]
        )

    @property
    def team_translation(self) -> Part | None:
        return self.shown.translation_for("team")

    @property
    def visitor_translation(self) -> Part | None:
        return self.shown.translation_for("visitor")

    @property
    def mentioned(self) -> list[str]:
        return [part["name"] for part in self.shown.parts_of("mention") if isinstance(part.get("name"), str)]

    @property
    def quotes(self) -> list[Part]:
        return self.shown.parts_of("reply-to")

    @property
    def reactions(self) -> list[Part]:
        return self.shown.parts_of("reaction")

    @property
    def edits(self) -> list[Part]:
        return self.shown.parts_of("edit")

    @property
    def blocks(self) -> list[Block]:
        parts = (part for part in self.shown.parts if part["type"] not in _FRAMING)
        repeats_text: dict[str, Any] = {"type": "text", "text": self.shown.text}
        return [Block(_kind_of(part), part) for part in parts if part != repeats_text]


def entries_of(items: list[Item]) -> list[Entry]:
    days = [timezone.localdate(item.position) for item in items]
    return [
        Entry(item, project(item), day, starts_day=day != day_before)
        for item, day, day_before in zip(items, days, [None, *days], strict=False)
    ]


def _kind_of(part: Part) -> str:
    if part["type"] not in FILE_TYPES:
        return part["type"] if part["type"] in _PLAIN else "unknown"
    if part.get("state") in ("pending", "failed"):
        return "missing-file"
    if not own_file_id(part):
        return "download"  # Showing it would tell a stranger's server who is reading.
    players = {"image": files.INLINE_IMAGES, "audio": files.INLINE_AUDIO, "video": files.INLINE_VIDEO}
    return next((kind for kind, types in players.items() if part["mediaType"] in types), "download")
