"""The migration that marks who waits, on rows as version 0.1 left them."""

from importlib import import_module

from django.db import connection

from tests.conversations.test_undelivered import REFUSAL, undelivered
from tests.support.business import ok
from tests.support.jobs import run_jobs
from tests.support.waiting import is_awaiting, read

[MARK] = import_module("conversations.migrations.0005_mark_who_waits").Migration.operations


def migrate(answered):
    """Version 0.1 had no marks, and took any reply for an answer."""
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE timeline_item SET is_waiting = false, wait_ended_by = '', is_undelivered = false"
        )
        cursor.execute("UPDATE conversations_conversation SET has_undelivered = false")
        cursor.execute(
            "UPDATE conversations_conversation SET waiting_since = NULL WHERE id = ANY(%s)", [answered]
        )
        for statement in MARK.sql:
            cursor.execute(statement)


def test_waits_failures_and_queued_replies_carry_over(shop, whatsapp, evolution):
    waiting, answered, failed, queued = (
        shop.ingest(by=f"+551195555000{n}", channelId=whatsapp.id).thread for n in range(4)
    )
    shop.reply(answered)
    run_jobs()
    evolution.script = [REFUSAL, REFUSAL]
    shop.reply(failed)
    run_jobs()
    shop.reply(queued)
    since = read(shop, waiting)["waitingSince"]

    migrate([answered, failed, queued])
    assert [is_awaiting(shop, each) for each in (waiting, answered, failed, queued)] == [
        True,
        False,
        True,
        False,
    ]
    assert undelivered(shop) == [failed]

    run_jobs()
    assert is_awaiting(shop, queued)
    shop.change(waiting, state="resolved")
    ok(shop.api.patch(f"/api/conversations/{waiting}", {"state": "open"}))
    assert read(shop, waiting)["waitingSince"] == since
