"""What an adapter offers when mail must be fetched from its provider, because no webhook brings it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass


@dataclass(frozen=True)
class FetchedMail:
    body: bytes
    content_type: str
    # What the body does not tell. It is stored with the delivery, and `to_canonical` finds it in its settings.
    facts: dict[str, bool]


class Folder(ABC):
    """An open folder. Each mail in it has a UID, a number that is higher for every later mail."""

    # When this changes, the UIDs that were read before mean nothing any more.
    identity: str
    is_sent: bool
    # The UID that the next mail to arrive will get.
    next_uid: int

    @abstractmethod
    def list_uids(self, *, after: int, first_new_uid: int) -> list[int]:
        """In rising order. Mail below `first_new_uid` was already there when the folder was first opened."""

    @abstractmethod
    def fetch(self, uid: int, *, was_there: bool) -> FetchedMail | None:
        """None for a mail that is gone, or that was already there and is older than the channel wants."""
