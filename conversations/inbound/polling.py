"""Reading an email channel's IMAP folders into the journal. Nothing on the server is changed, not even a flag."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.utils.translation import gettext as _
from imapclient import IMAPClient

from channels_app import health
from channels_app.adapters.base import Config, ProviderError
from channels_app.adapters.mail.servers import imap_session, sent_folder
from channels_app.journal import record_delivery
from channels_app.models import Channel, MailCursor
from conversations.inbound.deliveries import process_delivery
from core import limits
from core.errors import Refusal
from core.jobs.queueing import enqueue_once

_MAILS_PER_TURN = 50
_ATTEMPTS_PER_MAIL = 3


def queue_poll(channel: Channel) -> None:
    enqueue_once(
        "poll_mailbox",
        waits_on=channel.pk,
        lock=f"poll:{channel.pk}",
        organization_id=channel.organization_id,
        channel_id=channel.pk,
    )


def poll(channel: Channel) -> None:
    try:
        server = channel.config.get("imap")
        if server is None:
            return
        with imap_session(server) as client:
            folders = {server["folder"]: False}
            folders.setdefault(sent_folder(client, server) or server["folder"], True)
            more = [
                _read_folder(channel, client, server, name, is_sent=is_sent)
                for name, is_sent in folders.items()
            ]
    except (ProviderError, Refusal) as error:
        health.set_problem(channel, receiving=str(error))
        return
    health.set_problem(channel, receiving="")
    if any(more):
        queue_poll(channel)


def _read_folder(channel: Channel, client: IMAPClient, server: Config, folder: str, *, is_sent: bool) -> bool:
    """Returns whether mail is left for another turn."""
    status = client.select_folder(folder, readonly=True)
    if b"UIDNEXT" not in status:  # Older servers leave it out.
        status[b"UIDNEXT"] = max(client.search(["UID", "*"]) if status[b"EXISTS"] else [], default=0) + 1
    cursor = _cursor(channel, server, folder, status, is_sent=is_sent)
    opened_at = channel.created_at.replace(microsecond=0)
    start = (
        datetime.combine(date.fromisoformat(server["since"]), time(), UTC)
        if server.get("since")
        else opened_at
    )
    found = set(client.search(["UID", f"{max(cursor.last_uid + 1, cursor.first_new_uid)}:*"]))
    if cursor.last_uid + 1 < cursor.first_new_uid:
        # The server compares days, in its own time zone.
        found |= set(
            client.search(["UID", f"{cursor.last_uid + 1}:*", "SINCE", start.date() - timedelta(days=1)])
        )
    # "n:*" gives the newest mail even when its UID is below n.
    uids = sorted(uid for uid in found if uid > cursor.last_uid)
    for uid in uids[:_MAILS_PER_TURN]:
        if cursor.failures < _ATTEMPTS_PER_MAIL:
            cursor.failures += 1
            cursor.save()
            _take(channel, client, cursor, uid, min(start, opened_at))
        else:  # One mail that the server cannot give must not hold up the rest.
            health.note_error(
                channel,
                _("The server would not give the mail with UID %(uid)s. It is left in the mailbox.")
                % {"uid": uid},
            )
        _advance(cursor, uid)
    if len(uids) <= _MAILS_PER_TURN and cursor.last_uid + 1 < cursor.first_new_uid:
        _advance(cursor, cursor.first_new_uid - 1)
    return len(uids) > _MAILS_PER_TURN


def _cursor(
    channel: Channel, server: Config, folder: str, status: dict[bytes, Any], *, is_sent: bool
) -> MailCursor:
    mailbox = repr((server["host"], server["username"], folder, server.get("since"), status[b"UIDVALIDITY"]))
    cursors = MailCursor.objects.filter(channel=channel, is_sent_folder=is_sent)
    cursors.exclude(mailbox=mailbox).delete()  # What is read again is recognised, and adds nothing.
    fresh = {"organization_id": channel.organization_id, "first_new_uid": status[b"UIDNEXT"]}
    return cursors.get_or_create(channel=channel, is_sent_folder=is_sent, mailbox=mailbox, defaults=fresh)[0]


def _take(channel: Channel, client: IMAPClient, cursor: MailCursor, uid: int, start: datetime) -> None:
    facts = client.fetch([uid], ["INTERNALDATE", "RFC822.SIZE"]).get(uid)
    was_there = uid < cursor.first_new_uid
    if facts is None or (was_there and facts[b"INTERNALDATE"] < start):
        return
    too_large = facts[b"RFC822.SIZE"] > limits.FILE_BYTES
    section = "HEADER" if too_large else ""
    if raw := client.fetch([uid], [f"BODY.PEEK[{section}]"]).get(uid, {}).get(f"BODY[{section}]".encode()):
        imported = was_there and facts[b"INTERNALDATE"] < channel.created_at.replace(microsecond=0)
        told = {"sent": cursor.is_sent_folder, "imported": imported, "tooLarge": too_large}
        process_delivery(record_delivery(channel, raw, "message/rfc822", **told))


def _advance(cursor: MailCursor, uid: int) -> None:
    cursor.last_uid, cursor.failures = uid, 0
    cursor.save()
