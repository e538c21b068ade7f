"""Jobs that the released code queued are still in the queue after an upgrade.

A job whose task is unknown is dropped. Jobs keep their order only if old and new ones spell their lock alike.
"""

import inspect
import json
import zlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from procrastinate.contrib.django import app

from tests.support import lines
from tests.support.business import ok
from tests.support.jobs import run_jobs
from tests.support.stand_in import Answer

RELEASED_TASKS = {
    "acknowledge": ["organization_id", "channel_id", "token"],
    "await_call": ["organization_id", "call_id"],
    "clear_expired_sessions": ["timestamp"],
    "delete_files": ["names"],
    "drop_abandoned_imports": ["timestamp"],
    "drop_old_calls": ["timestamp"],
    "drop_old_deliveries": ["timestamp"],
    "drop_old_rate_counts": ["timestamp"],
    "drop_stale_updates": ["timestamp"],
    "drop_unused_uploads": ["timestamp"],
    "fetch_media": ["organization_id", "attachment_id"],
    "import_leads": ["organization_id", "import_id"],
    "make_call": ["organization_id", "call_id"],
    "poll_mailbox": ["organization_id", "channel_id"],
    "poll_mailboxes": ["timestamp"],
    "process_delivery": ["organization_id", "delivery_id"],
    "resume_deliveries": ["timestamp"],
    "retag": ["organization_id", "old", "new"],
    "revive_stalled_jobs": ["timestamp"],
    "send_reply": ["organization_id", "outgoing_id"],
    "transcribe_message": ["organization_id", "item_id"],
    "translate_message": ["organization_id", "item_id"],
    "unassign_former_member": ["organization_id", "user_id"],
    "wake_conversations": ["timestamp"],
}


@pytest.mark.parametrize(("name", "arguments"), RELEASED_TASKS.items())
def test_released_task_takes_its_released_arguments(name, arguments):
    task = app.tasks[name]
    context = [None] if task.pass_context else []
    # This raises if an argument was renamed or removed, or if a new one has no default.
    inspect.signature(task.func).bind(*context, **dict.fromkeys(arguments))


def queued_job(task):
    """The lock and the arguments of the task's only job."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT lock, args FROM procrastinate_jobs WHERE task_name = %s", [task])
        [(lock, arguments)] = cursor.fetchall()
    return lock, json.loads(arguments)


def test_reply_waits_for_one_that_was_queued_under_its_conversations_lock(shop, whatsapp, evolution):
    thread = shop.ingest(channelId=whatsapp.id).thread
    shop.reply(thread, "Queued by the release")
    with connection.cursor() as cursor:
        cursor.execute("UPDATE procrastinate_jobs SET lock = %s WHERE task_name = 'send_reply'", [thread])
    shop.reply(thread, "Queued today")
    evolution.script = [Answer(429)]
    run_jobs(5)
    assert [call.json["text"] for call in evolution.sent][1:] == ["Queued by the release", "Queued today"]


def test_call_locks_one_of_four_lanes_of_its_subscription(shop, subscriber):
    subscription = shop.subscribe(subscriber.url, "message.created")["id"]
    threads = [shop.ingest(by=f"person{number}@mail.example").thread for number in range(8)]
    with connection.cursor() as cursor:
        cursor.execute("SELECT lock FROM procrastinate_jobs WHERE task_name = 'make_call' ORDER BY id")
        locks = [lock for (lock,) in cursor]
    assert locks == [f"{subscription}:{zlib.crc32(thread.encode()) % 4}" for thread in threads]


def test_translation_locks_its_organization(shop, model):
    ok(shop.api.patch("/api/organization", {"language": "en", "translation": model.settings}))
    shop.ingest("Hola, necesito ayuda con mi factura")
    assert queued_job("translate_message")[0] == f"translate:{shop.id}"


def test_poll_locks_its_mailbox(shop):
    # The job is never run, so nothing connects to this server.
    imap = {"host": "127.0.0.1", "username": "support", "password": "the-imap-password"}
    with lines.Mail(shop, imap=imap) as mail:
        app.tasks["poll_mailboxes"].func(timestamp=0)
    assert queued_job("poll_mailbox")[0] == f"poll:{mail.id}"


def test_renaming_a_tag_locks_the_organizations_tags(shop):
    shop.change(shop.ingest().thread, addTags=["late"])
    with connection.cursor() as cursor:
        [(tag,)] = cursor.execute("SELECT id FROM conversations_tag")
    ok(shop.browser().post("/settings/tags", {"id": tag, "name": "delayed"}), 302)
    assert queued_job("retag")[0] == f"tags:{shop.id}"


def test_import_locks_itself(shop):
    browser = shop.browser()
    preview = browser.post(
        "/contacts/import", {"file": SimpleUploadedFile("a.csv", b"email\na@mail.example")}
    )
    browser.post(preview.url)
    lock, arguments = queued_job("import_leads")
    assert lock == arguments["import_id"]


def test_unfinished_delivery_locks_itself(shop, whatsapp):
    whatsapp.deliver("text")
    with connection.cursor() as cursor:
        [(delivery,)] = cursor.execute(
            "UPDATE channels_app_delivery SET retry_at = '2020-01-01' RETURNING id"
        )
    app.tasks["resume_deliveries"].func(timestamp=0)
    assert queued_job("process_delivery")[0] == delivery
