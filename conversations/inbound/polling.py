"""Fetching new mail into the journal, for the channels that no webhook serves."""

from django.utils.translation import gettext as _

from channels_app import health
from channels_app.adapters.base import ProviderError
from channels_app.adapters.mailbox import Folder
from channels_app.adapters.registry import ADAPTERS
from channels_app.journal import record_delivery
from channels_app.models import Channel, MailCursor
from conversations.inbound.deliveries import process_delivery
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
    adapter = ADAPTERS[channel.provider]
    if (
        adapter.polled_with not in channel.public_config
    ):  # Its settings have changed since the job was queued.
        return
    try:
        with adapter.open_folders(channel.config, channel.created_at) as folders:
            has_more = [_read_folder(channel, folder) for folder in folders]
    except (ProviderError, Refusal) as error:
        health.set_problem(channel, receiving=str(error))
        return
    health.set_problem(channel, receiving="")
    if any(has_more):
        queue_poll(channel)


def _read_folder(channel: Channel, folder: Folder) -> bool:
    """Returns whether mail is left for another turn."""
    cursor = _cursor_of(channel, folder)
    uids = folder.list_uids(after=cursor.last_uid, first_new_uid=cursor.first_new_uid)
    for uid in uids[:_MAILS_PER_TURN]:
        if cursor.failures < _ATTEMPTS_PER_MAIL:
            # Counted beforehand, so that a mail which kills the worker counts too.
            cursor.failures += 1
            cursor.save()
            if mail := folder.fetch(uid, was_there=uid < cursor.first_new_uid):
                process_delivery(record_delivery(channel, mail.body, mail.content_type, **mail.facts))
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


def _cursor_of(channel: Channel, folder: Folder) -> MailCursor:
    cursors = MailCursor.objects.filter(channel=channel, is_sent_folder=folder.is_sent)
    # The folder is then read from its start. Mail that we already have is recognised, and adds nothing.
    cursors.exclude(mailbox=folder.identity).delete()
    cursor, _is_new = cursors.get_or_create(
        channel=channel,
        is_sent_folder=folder.is_sent,
        mailbox=folder.identity,
        defaults={"organization_id": channel.organization_id, "first_new_uid": folder.next_uid},
    )
    return cursor


def _advance(cursor: MailCursor, uid: int) -> None:
    cursor.last_uid, cursor.failures = uid, 0
    cursor.save()
