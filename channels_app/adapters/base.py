"""What every provider's adapter offers. An adapter translates; it leaves the database to the services."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rest_framework import serializers

from channels_app.canonical import DeliveryStatus, Event
from crm.identifiers import Identifier

Config = Mapping[str, Any]


class ProviderError(Exception):
    """Its text is the reason that an operator reads."""


class Rejected(ProviderError):
    """Nothing happened, and trying again would not help."""


class NotNow(ProviderError):
    """Surely nothing happened, so it is safe to try again."""

    def __init__(self, reason: str, *, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class OutcomeUnknown(ProviderError):
    """It may have happened, so trying again could send a message twice."""


@dataclass(frozen=True)
class Capabilities:
    # The identifier types that a message can be sent to, best first.
    address_types: tuple[str, ...]
    text_characters: int
    files_per_message: int


@dataclass(frozen=True)
class File:
    content: bytes
    media_type: str
    filename: str = ""


@dataclass(frozen=True)
class Quote:
    external_id: str
    direction: str
    text: str


@dataclass(frozen=True)
class OutgoingMessage:
    to: Identifier
    text: str
    files: tuple[File, ...] = ()
    quote: Quote | None = None


@dataclass(frozen=True)
class Receipt:
    external_id: str
    sent_at: datetime | None = None
    status: str = DeliveryStatus.SENT


class Sender(ABC):
    capabilities: Capabilities

    @abstractmethod
    def send(self, config: Config, message: OutgoingMessage) -> Receipt:
        """Raises a `ProviderError` whose class says whether it may be tried again."""


class Adapter(Sender):
    config_serializer: type[serializers.Serializer]
    # The config's keys that are encrypted and never shown again.
    credential_keys: frozenset[str]

    @abstractmethod
    def verify(self, config: Config, headers: Mapping[str, str], read_body: Callable[[], bytes]) -> bool:
        """Calls `read_body()` only if the proof needs it, so that strangers cannot make us read 50 MB."""

    @abstractmethod
    def redact(self, body: bytes) -> bytes:
        """The body without the credentials that the provider puts in it."""

    @abstractmethod
    def to_canonical(self, body: bytes, channel_id: str) -> list[Event]:
        """Pure. Raises `Invalid` only for a body that is not in the provider's format at all."""

    def addresses_in(self, body: bytes) -> Iterable[Identifier]:
        """The people named in parts of a body that give no canonical message, for erasure to find."""
        return ()

    @abstractmethod
    def fetch_media(self, config: Config, source: dict[str, Any]) -> File: ...

    @abstractmethod
    def connect(self, config: Config, webhook_url: str) -> str:
        """Checks the credentials and registers the webhook. Returns the provider's word for its state."""
