"""Replies that fail, and a provider that is down."""

import pytest

from accounts.models import Role
from conversations.models import Case
from tests.support import clock
from tests.support.business import ok, refused, rows
from tests.support.jobs import run_jobs
from tests.support.stand_in import HANG_UP, Answer
from tests.support.waiting import alerts_of, is_awaiting, read

DISCONNECTED = Answer(400, {"response": {"message": ["Error: Connection Closed"]}})
REFUSAL = Answer(400, {"status": 400, "response": {"message": ["Refused"]}})


@pytest.fixture
def thread(shop, whatsapp):
    return shop.ingest("Where is it?", channelId=whatsapp.id).thread


def reply_as(shop, user, thread, text="Olá"):
    path = f"/api/conversations/{thread}/messages"
    return ok(shop.browser(user).post(path, {"text": text}, "application/json"), 201)["id"]


def undelivered(shop):
    return [each["id"] for each in shop.threads(undelivered="true")]


@pytest.mark.parametrize("is_resolved_first", [False, True])
def test_refusal_brings_the_wait_back_and_alerts_its_author(
    shop, thread, evolution, subscriber, is_resolved_first
):
    bia, asked_at = shop.add_member(), read(shop, thread)["waitingSince"]
    shop.subscribe(subscriber.url, "message.failed")
    evolution.script = [REFUSAL]
    reply = reply_as(shop, bia, thread)
    assert not is_awaiting(shop, thread)
    if is_resolved_first:
        shop.change(thread, state="resolved")
    run_jobs()

    assert is_awaiting(shop, thread)
    assert (read(shop, thread)["waitingSince"], undelivered(shop)) == (asked_at, [thread])
    [case] = rows(Case)
    assert (case.person_answered_at, case.operator_id, case.resolved_at) == (None, None, None)
    assert "A message was not delivered" in alerts_of(shop, bia)
    assert "A message was not delivered" not in alerts_of(shop)
    assert [call.json["data"]["message"]["id"] for call in subscriber.calls] == [reply]


@pytest.mark.parametrize("action", ["retry", "dismiss"])
def test_failure_is_held_until_retried_or_dismissed(shop, whatsapp, thread, evolution, action):
    evolution.script = [REFUSAL]
    reply = reply_as(shop, shop.owner, thread)
    run_jobs()
    shop.ingest("Hello?", channelId=whatsapp.id)
    assert undelivered(shop) == [thread]
    assert ">Not delivered<" in shop.browser().get("/inbox/rows").text
    for _ in range(2):
        ok(shop.api.post(f"/api/messages/{reply}/{action}"))
    run_jobs()
    assert undelivered(shop) == []
    # The retried reply was written before the second question, which still waits.
    assert is_awaiting(shop, thread)
    assert (rows(Case)[0].person_answered_at is not None) == (action == "retry")


def test_later_reply_that_got_through_still_answers(shop, thread, evolution):
    evolution.script = [REFUSAL]
    reply_as(shop, shop.owner, thread, "First")
    bia = shop.add_member()
    reply_as(shop, bia, thread, "Second")
    run_jobs()
    assert (is_awaiting(shop, thread), undelivered(shop), rows(Case)[0].operator_id) == (
        False,
        [thread],
        bia.pk,
    )


def test_doubtful_reply_is_held_but_not_reported_as_failed(shop, thread, evolution, subscriber):
    shop.subscribe(subscriber.url, "message.failed")
    evolution.script = [HANG_UP]
    reply_as(shop, shop.owner, thread)
    run_jobs()
    assert (is_awaiting(shop, thread), undelivered(shop), subscriber.calls) == (True, [thread], [])


def test_failed_reply_of_the_ai_needs_a_person_until_it_goes_out(shop, thread, evolution):
    evolution.script = [REFUSAL]
    reply = shop.reply(thread)
    run_jobs()
    assert read(shop, thread)["needsPerson"]
    assert "A message was not delivered" in alerts_of(shop)
    ok(shop.api.post(f"/api/messages/{reply['id']}/retry"))
    assert not read(shop, thread)["needsPerson"]


def test_dismissed_reply_of_the_ai_is_not_taken_for_silence(shop, thread, evolution):
    evolution.script = [REFUSAL]
    shop.reply(thread)
    run_jobs()
    ok(shop.api.post(f"/api/messages/{shop.messages(thread)[-1]['id']}/dismiss"))
    page = shop.browser().get(f"/inbox/{thread}")
    assert page.context["call_for_person"] == "A message was not delivered"
    assert "has not answered" not in page.text


def test_outage_shows_and_replies_go_out_in_order_but_for_a_cancelled_one(shop, whatsapp, thread, evolution):
    evolution.script = [DISCONNECTED] * 20
    _first, second, _third = (reply_as(shop, shop.owner, thread, text) for text in ("One", "Two", "Three"))
    run_jobs(20)
    listed = shop.browser().get("/inbox/rows").text
    assert "Not sent yet: Three" in listed
    assert "3 replies are queued" in listed
    assert f"/inbox/messages/{second}/cancel" in shop.browser().get(f"/inbox/{thread}").text

    for _ in range(2):
        cancelled = ok(shop.api.post(f"/api/messages/{second}/cancel"))
    assert (cancelled["deliveryStatus"], cancelled["failureReason"]) == ("failed", "Cancelled by Test.")
    clock.advance(minutes=30)
    run_jobs()
    assert [call.json["text"] for call in evolution.sent][20:] == ["One", "Three"]
    assert "queued" not in shop.browser().get("/inbox/rows").text
    assert (undelivered(shop), is_awaiting(shop, thread)) == ([], False)
    refused(shop.api.post(f"/api/messages/{_first}/cancel"), 409)


def test_cancelling_the_only_reply_brings_the_wait_back(shop, thread, evolution):
    ok(shop.api.post(f"/api/messages/{reply_as(shop, shop.owner, thread)}/cancel"))
    run_jobs()
    assert (is_awaiting(shop, thread), undelivered(shop), evolution.sent) == (True, [], [])


def test_outage_of_one_channel_holds_back_no_other(shop, whatsapp, evolution, mail):
    thread = shop.ingest(by=["+5511987654321", "ana@mail.example"], channelId=whatsapp.id).thread
    evolution.script = [DISCONNECTED]
    shop.reply(thread, "By WhatsApp")
    shop.reply(thread, "By mail", channelId=mail.id)
    run_jobs()
    assert len(mail.sent) == 1


def test_admin_retries_a_channels_failures_together(shop, whatsapp, evolution):
    threads = [shop.ingest(by=f"+551195555000{n}", channelId=whatsapp.id).thread for n in range(1, 5)]
    evolution.script = [REFUSAL, REFUSAL, REFUSAL, HANG_UP]
    replies = [reply_as(shop, shop.owner, each, f"Reply {n}") for n, each in enumerate(threads)]
    run_jobs()
    ok(shop.api.post(f"/api/messages/{replies[1]}/dismiss"))
    path = f"/api/channels/{whatsapp.id}/retry-failures"
    refused(shop.token(Role.OPERATOR).post(path), 403)
    assert "2 replies were not delivered" in shop.browser().get(f"/settings/channels/{whatsapp.id}").text
    assert [ok(shop.api.post(path))["retried"] for _ in range(2)] == [2, 0]
    run_jobs()
    assert [call.json["text"] for call in evolution.sent][4:] == ["Reply 0", "Reply 2"]
    assert undelivered(shop) == [threads[3]]
