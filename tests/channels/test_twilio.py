from urllib.parse import urlsplit

from django.test import Client

from tests.support import lines
from tests.support.business import ok, refused
from tests.support.jobs import run_jobs
from tests.support.stand_in import Answer, StandIn


def test_signature_is_of_the_public_url_and_the_answer_is_empty_twiml(shop, twilio, settings):
    settings.CONVERSAS_PUBLIC_URL = "https://hub.example"
    response = twilio.post("text")
    assert (response.content, response["Content-Type"]) == (b"<Response/>", "text/xml")
    ok(twilio.post("whatsapp_text", twilio.proof(twilio.sample("text"))), 401)
    twilio.hub = "http://localhost"
    ok(twilio.post("whatsapp_text"), 401)


def test_sms_and_whatsapp_replies_and_their_statuses(shop, twilio):
    twilio.deliver(
        "text",
        "whatsapp_text",
        "status_undelivered",
        twilio.sample("whatsapp_voice_note").replace(b"whatsapp%3A%2B12025550124", b"whatsapp%3AUS.1234abc"),
    )
    run_jobs()  # The voice note is fetched.
    no_phone, by_whatsapp, by_sms = (each["id"] for each in shop.threads())
    twilio.script = [Answer(201, {"sid": "SM34fdc032db347461a2ceba0653393769"})]
    shop.reply(by_whatsapp)
    shop.reply(no_phone)
    shop.reply(by_sms, parts=[shop.upload(f"{n}.png", b"png%d" % n, "image/png") for n in range(2)])
    run_jobs()
    assert [(call.fields["To"], call.fields["From"]) for call in twilio.sent] == [
        ("whatsapp:+5511955500123", "whatsapp:+12025550100"),
        ("whatsapp:US.1234abc", "whatsapp:+12025550100"),
        ("+12025550121", "+12025550100"),
    ]
    files = [Client().get(urlsplit(url).path) for url in twilio.sent[2].fields.getlist("MediaUrl")]
    assert [(each.getvalue(), each["Content-Type"]) for each in files] == [
        (b"png0", "image/png"),
        (b"png1", "image/png"),
    ]
    assert "24-hour window" in shop.messages(by_whatsapp)[-1]["failureReason"]
    for status in (b"delivered", b"sent"):
        twilio.deliver(b"MessageSid=SM9001&MessageStatus=" + status)
    assert shop.messages(by_sms)[-1]["deliveryStatus"] == "delivered"
    refused(shop.api.post(f"/api/conversations/{by_sms}/messages", {"text": "x" * 1601}), 400, "text")


def test_whatsapp_number_starts_with_a_template(shop):
    with lines.Twilio(shop, address="whatsapp:+1 202 555 0100") as twilio:
        start = {"channelId": twilio.id, "to": "+12025550121"}
        refused(shop.api.post("/api/conversations", start | {"text": "Hi"}), 409)
        ok(
            shop.api.post("/api/conversations", start | {"template": {"name": "HX1", "parameters": ["Ana"]}}),
            201,
        )
        run_jobs()
    fields = twilio.sent[0].fields
    assert (fields["To"], fields["ContentSid"], fields["ContentVariables"]) == (
        "whatsapp:+12025550121",
        "HX1",
        '{"1": "Ana"}',
    )


def test_credentials_do_not_follow_a_media_redirect(shop, twilio):
    with StandIn() as cdn:
        twilio.script = [Answer(404), Answer(307, b"", {"Location": f"{cdn.url}/file"})]
        twilio.deliver("photo")
        run_jobs(rounds=2)
    assert twilio.calls[1].headers["Authorization"]
    assert [call.headers["Authorization"] for call in cdn.calls] == [None]
    assert "state" not in shop.all_messages()[0]["parts"][0]


def test_connect_registers_the_webhook_with_retries(shop, twilio):
    url = ok(shop.api.post(f"/api/channels/{twilio.id}/connect"))["webhookUrl"]
    assert twilio.calls[-1].path.endswith("/PN1.json")
    assert twilio.calls[-1].fields["SmsUrl"] == f"{url}#rc=5&rp=all"


def test_sms_and_whatsapp_with_one_phone_are_two_routes_and_a_pdf_keeps_its_type(shop, twilio):
    twilio.deliver("whatsapp_text", twilio.sample("text").replace(b"12025550121", b"5511955500123"))
    [thread] = shop.threads()
    routes = shop.browser().get(f"/inbox/{thread['id']}").context["routes"]
    assert [route.capabilities.has_window for route in routes] == [False, True]
    for size in (500_000, 500_001):
        shop.reply(thread["id"], parts=[shop.upload("a.pdf", b"x" * size, "application/pdf")])
        run_jobs()
    [sent] = twilio.sent
    assert Client().get(urlsplit(sent.fields["MediaUrl"]).path)["Content-Type"] == "application/pdf"
    assert "500 KB" in shop.messages(thread["id"])[-1]["failureReason"]
