"""Reading a channel's IMAP folders. Nothing on the server is changed, not even a flag."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from imapclient import IMAPClient

from channels_app.adapters.base import Config
from channels_app.adapters.mail.servers import sent_folder
from channels_app.adapters.mailbox import FetchedMail, Folder
from core import limits


def select_folders(client: IMAPClient, server: Config, created_at: datetime) -> Iterator[Folder]:
    """One after the other, because an IMAP connection has only one folder selected at a time."""
    sent = sent_folder(client, server)
    yield ImapFolder(client, server, server["folder"], created_at, is_sent=False)
    if sent and sent != server["folder"]:
        yield ImapFolder(client, server, sent, created_at, is_sent=True)


class ImapFolder(Folder):
    def __init__(
        self, client: IMAPClient, server: Config, name: str, created_at: datetime, *, is_sent: bool
    ) -> None:
        self._client = client
        # A server gives the time of a mail in whole seconds.
        self._created_at = created_at.replace(microsecond=0)
        self._history_from = self._created_at
        if since := server.get("since"):
            self._history_from = datetime.combine(date.fromisoformat(since), time(), UTC)

        status = client.select_folder(name, readonly=True)
        self.is_sent = is_sent
        self.identity = repr((server["host"], server["username"], name, since, status[b"UIDVALIDITY"]))
        if b"UIDNEXT" in status:
            self.next_uid = status[b"UIDNEXT"]
        else:  # Older servers leave it out.
            newest = client.search(["UID", "*"]) if status[b"EXISTS"] else []
            self.next_uid = max(newest, default=0) + 1

    def list_uids(self, *, after: int, first_new_uid: int) -> list[int]:
        found = set(self._client.search(["UID", f"{max(after + 1, first_new_uid)}:*"]))
        if after + 1 < first_new_uid:
            # The server compares days in its own time zone, so we ask for one day more.
            day = self._history_from.date() - timedelta(days=1)
            found.update(self._client.search(["UID", f"{after + 1}:*", "SINCE", day]))
        # "n:*" gives the newest mail even when its UID is below n.
        return sorted(uid for uid in found if uid > after)

    def fetch(self, uid: int, *, was_there: bool) -> FetchedMail | None:
        summary = self._client.fetch([uid], ["INTERNALDATE", "RFC822.SIZE"]).get(uid)
        if summary is None:
            return None
        if was_there and summary[b"INTERNALDATE"] < min(self._history_from, self._created_at):
            return None
        too_large = summary[b"RFC822.SIZE"] > limits.FILE_BYTES
        section = "HEADER" if too_large else ""
        answer = self._client.fetch([uid], [f"BODY.PEEK[{section}]"]).get(uid, {})
        body = answer.get(f"BODY[{section}]".encode())
        if not body:
            return None
        imported = was_there and summary[b"INTERNALDATE"] < self._created_at
        facts = {"sent": self.is_sent, "imported": imported, "tooLarge": too_large}
        return FetchedMail(body, "message/rfc822", facts)
