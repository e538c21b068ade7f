import base64

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT
from django_scopes import scope

from conversations.models import Outgoing
from conversations.outbound import outbox
from tests.support import clock
from tests.support.business import Business, ok, refused, rows, sample
from tests.support.jobs import run_jobs, run_periodic
from tests.support.stand_in import HANG_UP, Answer
from tests.support.together import together

ECHO_ID = "3EB0AC0F09C0F8BF5E7A4B"
ECHO_TEXT = "Olá! Vou conferir com a transportadora."


@pytest.fixture
def thread(shop, whatsapp):
    whatsapp.deliver("text")
    return shop.threads()[0]["id"]


def statuses(shop, thread):
    return [
        message["deliveryStatus"] for message in shop.messages(thread) if message["direction"] == "OUTBOUND"
    ]


def upload(shop, name, content, media_type):
    file = SimpleUploadedFile(name, content, media_type)
    return ok(shop.api.post("/api/files", {"file": file}, MULTIPART_CONTENT), 201)


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("photo", "553188264107@s.whatsapp.net"),
        ("voice_note", "5215541870263@s.whatsapp.net"),
        ("lid_only", "93518264077391@lid"),
    ],
)
def test_reply_goes_to_the_address_as_received(shop, whatsapp, evolution, name, number):
    whatsapp.deliver(name)
    thread = shop.threads()[0]["id"]
    assert shop.reply(thread, "Olá")["deliveryStatus"] == "pending"
    run_jobs()
    [call] = evolution.sent
    assert (call.path, call.json) == ("/message/sendText/loja-aurora", {"number": number, "text": "Olá"})
    assert statuses(shop, thread) == ["sent"]


def test_echo_is_not_a_second_message_and_status_only_moves_forward(shop, whatsapp, evolution, thread):
    evolution.script = [evolution.accept(ECHO_ID)]
    shop.reply(thread, ECHO_TEXT)
    run_jobs()
    late = sample("status_read")
    late["data"]["status"] = "DELIVERY_ACK"
    whatsapp.deliver("api_echo", "status_read", late)
    assert statuses(shop, thread) == ["read"]


@pytest.mark.django_db(transaction=True)
def test_echo_and_status_that_beat_the_answer_wait_for_it(evolution):
    shop = Business()
    whatsapp = shop.connect(evolution)
    whatsapp.deliver("text")
    thread = shop.threads()[0]["id"]

    def echo_first(call):
        together(lambda: whatsapp.deliver("api_echo", "status_read"))
        return evolution.accept(ECHO_ID)

    evolution.script = [echo_first]
    shop.reply(thread, ECHO_TEXT)
    run_jobs()
    run_periodic("resume_deliveries")
    assert statuses(shop, thread) == ["read"]


@pytest.mark.parametrize(
    ("answer", "status", "reason"),
    [
        (Answer(400, {"response": {"message": [{"exists": False}]}}), "failed", "not on WhatsApp"),
        (Answer(401), "failed", "API key"),
        (Answer(404), "failed", "instance"),
        (Answer(302, headers={"Location": "/elsewhere"}), "failed", "final address"),
        (Answer(500), "unknown", "500"),
        (Answer(400, {"response": {"message": ["Error: Timed Out"]}}), "unknown", "in time"),
        (Answer(200, b"<html>"), "unknown", "message id"),
        (HANG_UP, "unknown", "broke"),
    ],
)
def test_trouble_is_worded_never_resent_and_holds_up_nothing(shop, evolution, thread, answer, status, reason):
    evolution.script = [answer]
    shop.reply(thread, "first")
    shop.reply(thread, "second")
    run_jobs(3)
    assert [call.json["text"] for call in evolution.sent] == ["first", "second"]
    assert statuses(shop, thread) == [status, "sent"]
    assert reason in shop.messages(thread)[1]["failureReason"]


def test_what_surely_was_not_sent_is_retried_in_order(shop, evolution, thread):
    evolution.script = [Answer(429, headers={"Retry-After": "40"})]
    shop.reply(thread, "first")
    shop.reply(thread, "second")
    assert run_jobs(2) == [40]
    assert [call.json["text"] for call in evolution.sent] == ["first", "first", "second"]


def test_unreachable_server_ends_in_failed_after_an_hour(shop, evolution, thread):
    evolution.close()
    shop.reply(thread)
    assert run_jobs(7) == [2, 4, 8, 16, 30, 30, 30]
    clock.advance(minutes=57)
    run_jobs()
    assert statuses(shop, thread) == ["pending"]
    clock.advance(minutes=2)
    run_jobs()
    assert statuses(shop, thread) == ["failed"]


def test_private_address_is_refused_unless_allowed(shop, evolution, thread, settings):
    settings.CONVERSAS_ALLOWED_NETWORKS = []
    shop.reply(thread)
    run_jobs()
    assert evolution.calls == []
    assert "CONVERSAS_ALLOWED_NETWORKS" in shop.messages(thread)[1]["failureReason"]


def test_job_that_finds_sending_gives_unknown_and_an_echo_settles_it(shop, whatsapp, evolution, thread):
    shop.reply(thread, ECHO_TEXT)
    with scope(organization=shop.id):
        outbox._begin(rows(Outgoing)[0])  # As a worker that was killed next would have left it.
    run_jobs()
    assert (statuses(shop, thread), evolution.sent) == (["unknown"], [])
    whatsapp.deliver("api_echo")
    assert statuses(shop, thread) == ["sent"]


def test_retry_sends_once_more(shop, evolution, thread):
    evolution.script = [Answer(401)]
    retry = f"/api/messages/{shop.reply(thread)['id']}/retry"
    run_jobs()
    ok(shop.api.post(retry))
    ok(shop.api.post(retry))
    run_jobs()
    assert (statuses(shop, thread), len(evolution.sent)) == (["sent"], 2)
    refused(shop.api.post(retry), 409)


def test_idempotency_key(shop, thread):
    def post(text):
        return shop.api.post(
            f"/api/conversations/{thread}/messages", {"text": text}, headers={"Idempotency-Key": "k"}
        )

    assert ok(post("Olá"), 201)["id"] == ok(post("Olá"), 201)["id"]
    refused(post("Other"), 409)
    assert len(rows(Outgoing)) == 1


def test_note_is_never_sent_or_listed(shop, evolution, thread):
    shop.reply(thread, "Just for us", visibility="private")
    run_jobs()
    assert evolution.calls == []
    for path in ("", "/messages", "/context"):
        assert "Just for us" not in shop.api.get(f"/api/conversations/{thread}{path}").text


def test_in_reply_to_picks_that_channel_and_address(shop, evolution, thread):
    second = shop.connect(evolution)
    asked = shop.messages(thread)[0]
    shop.ingest(by=["+5521987351946", "+5511976402318"], channelId=second.id)
    assert shop.reply(thread)["channelId"] == second.id
    answer = shop.reply(thread, inReplyTo=asked["id"])
    assert (answer["channelId"], answer["address"]) == (asked["channelId"], asked["address"])


def test_refused_replies(shop, rival, evolution, thread):
    path = f"/api/conversations/{thread}/messages"
    elsewhere = shop.ingest(by="b@mail.example", provider="EMAIL")
    refused(shop.api.post(path, {"text": " "}), 400, "text")
    refused(shop.api.post(path, {"text": "x" * 70_000}), 400, "text")
    refused(shop.api.post(path, {"text": "x", "inReplyTo": elsewhere.message}), 409, "inReplyTo")
    refused(shop.api.post(path, {"text": "x", "channelId": rival.connect(evolution).id}), 404, "channelId")
    refused(shop.api.post(path, {"parts": [upload(rival, "a.txt", b"a", "text/plain")]}), 404, "parts.0.url")
    refused(shop.token(agent=shop.add_agent()).post(path, {"text": "x"}), 403)
    assert refused(shop.api.post(f"{elsewhere.url}/messages", {"text": "x"}), 409)["code"] == "no_route"
    assert not rows(Outgoing)


def test_file_is_sent_with_its_caption(shop, evolution, thread):
    shop.reply(thread, "Here", parts=[upload(shop, "quote.pdf", b"%PDF", "application/pdf")])
    run_jobs()
    assert evolution.sent[0].json == {
        "number": "5511976402318@s.whatsapp.net",
        "mediatype": "document",
        "media": base64.b64encode(b"%PDF").decode(),
        "mimetype": "application/pdf",
        "fileName": "quote.pdf",
        "caption": "Here",
    }


@pytest.mark.parametrize(
    ("media_type", "inline"), [("image/png", True), ("image/svg+xml", False), ("text/html", False)]
)
def test_only_safe_types_are_served_inline(shop, media_type, inline):
    response = shop.api.get(upload(shop, "a", b"<script>", media_type)["url"])
    assert response["Content-Disposition"].startswith("inline" if inline else "attachment")
    assert response["Content-Type"] == (media_type if inline else "application/octet-stream")


def test_file_ranges(shop):
    url = upload(shop, "a.ogg", b"0123456789", "audio/ogg")["url"]
    for wanted, content in [("2-4", b"234"), ("7-", b"789"), ("-2", b"89"), ("8-99", b"89")]:
        assert ok(shop.api.get(url, headers={"Range": f"bytes={wanted}"}), 206).getvalue() == content
    ok(shop.api.get(url, headers={"Range": "bytes=10-"}), 416)
