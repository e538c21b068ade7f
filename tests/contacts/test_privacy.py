import io
import json
import zipfile

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT
from django_scopes import scopes_disabled

from channels_app.journal import replay_delivery
from channels_app.models import Delivery
from conversations.models import Erasure
from integrations.models import Topic
from tests.support.business import identifier, ok, rows, sample, tables_holding
from tests.support.jobs import run_jobs, run_periodic

PHONE, MAIL, OTHER = "5511955501234", "zuleica@quindim.example", "5521955507777"
TRACES = ["Zuleica", "Quindim", "55501234", "marzipan", "987.654", "88776655"]


def says(text, number=PHONE, external_id="", **changes):
    payload = sample("text")
    key = {
        "remoteJid": f"{number}@s.whatsapp.net",
        "fromMe": False,
        "id": external_id or f"ID{len(text)}{number[:4]}",
    }
    name = "Zuleica" if number == PHONE else "Bia"
    payload["data"] |= {"key": key, "pushName": name, "message": {"conversation": text}, **changes}
    return payload


def batch(*payloads):
    return payloads[0] | {"event": "messages.set", "data": [each["data"] for each in payloads]}


def stored_files(shop):
    return [path.read_bytes() for path in (settings.MEDIA_ROOT / shop.id).rglob("*") if path.is_file()]


def test_erasure_leaves_no_trace_and_old_messages_stay_out(shop, whatsapp, evolution, subscriber):
    shop.subscribe(subscriber.url, *Topic.values)
    evolution.media = b"a photo of marzipan"
    first = says("I want marzipan")
    history = batch(says("marzipan long ago"), says("Bia stays", OTHER))
    edit = {
        "protocolMessage": {
            "key": {"id": "NEVER-CAME"},
            "type": "MESSAGE_EDIT",
            "editedMessage": {"conversation": "marzipan?"},
        }
    }
    presence = first | {
        "event": "contacts.update",
        "data": {"remoteJid": f"{PHONE}@s.whatsapp.net", "pushName": "Zuleica"},
    }
    photo = says("", message={"imageMessage": {"mimetype": "image/png", "caption": "marzipan"}})
    whatsapp.deliver(first, history, presence, photo, says("e", message=edit))
    [her] = shop.threads(search="Zuleica")
    lead = her["lead"]["id"]
    [bia] = shop.threads(search="Bia")
    by_mail = shop.ingest(
        "marzipan", by=[MAIL, "TELEGRAM:88776655"], name="Z. Quindim", rawProviderPayload={"a": MAIL}
    )
    shop.merge(lead, by_mail.lead)
    shop.edit(lead, attributes={"CPF": "987.654.321-00"})
    upload = SimpleUploadedFile("Zuleica.txt", b"marzipan recipe", "text/plain")
    part = ok(shop.api.post("/api/files", {"file": upload}, MULTIPART_CONTENT), 201)
    shop.reply(her["id"], "Your marzipan", parts=[part], channelId=whatsapp.id)
    shop.reply(her["id"], "Zuleica called", visibility="private")
    shop.undo(shop.merge(bia["lead"]["id"], lead, name="loser"))
    shop.undo(shop.merge(lead, bia["lead"]["id"]))
    visitor = shop.ingest("Hello", by="VISITOR:1", claims=[MAIL])
    shop.edit(visitor.lead, attributes={"attributes": "odd"})
    shop.browser().post("/contacts/import", {"file": SimpleUploadedFile("a.csv", f"email\n{MAIL}".encode())})
    run_jobs()
    shop.reply(her["id"], "More marzipan, still queued", channelId=whatsapp.id)
    Delivery(
        organization=shop.organization,
        channel_id=whatsapp.id,
        body=json.dumps(says("unread marzipan!")).encode(),
        state="failed",
    ).save()
    assert len(stored_files(shop)) == 3
    assert len(tables_holding(*TRACES)) >= 10

    ok(shop.api.delete(f"/api/leads/{by_mail.lead}"), 204)
    run_jobs()
    assert tables_holding(*TRACES) == set()
    assert stored_files(shop) == []
    assert len(evolution.sent) == 1
    for path in (f"/api/leads/{lead}", f"/api/leads/{by_mail.lead}", by_mail.url):
        ok(shop.api.get(path), 404)
    assert shop.texts(bia["id"]) == ["Bia stays"]
    assert "channels_app_delivery" in tables_holding("Bia stays")
    assert shop.values(visitor.lead) == ["1"]
    ok(shop.browser().get(f"/contacts/{bia['lead']['id']}"))
    ok(shop.browser().get(f"/inbox/{bia['id']}"))
    assert (subscriber.calls[-1].json["type"], subscriber.calls[-1].json["data"]["leadId"]) == (
        "lead.erased",
        lead,
    )
    assert [each.subject_id for each in rows(Erasure)] == [lead]

    whatsapp.deliver(first, history, batch(says("marzipan we never had")))
    with scopes_disabled():
        for delivery in rows(Delivery):
            replay_delivery(delivery)
    run_periodic("resume_deliveries")
    assert tables_holding(*TRACES) == set()
    assert len(shop.threads()) == 2

    whatsapp.deliver(says("Back again"))
    [again] = shop.threads(search="Zuleica")
    assert again["lead"]["id"] != lead
    assert shop.texts(again["id"]) == ["Back again"]


def test_erased_message_is_a_repeat_only_on_its_own_channel(shop, settings):
    ok(shop.api.delete(f"/api/leads/{shop.ingest(externalId='1').lead}"), 204)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new key", [settings.SECRET_KEY]
    assert shop.ingest(externalId="1", status=200).message is None
    assert shop.ingest(externalId="1", agent=shop.add_agent(), by=MAIL).lead


def test_erasing_either_side_of_a_split(shop):
    for side in (0, 1):
        ana = shop.ingest("one", by=f"+{PHONE}")
        twin = shop.ingest("two", by=f"+{PHONE[:-1]}9")
        shop.merge(ana.lead, twin.lead)
        ids = [each["id"] for each in shop.lead(ana.lead)["identifiers"]]
        leads = [
            ana.lead,
            ok(shop.api.post(f"/api/leads/{ana.lead}/split", {"identifierIds": ids}), 201)["id"],
        ]
        ok(shop.api.delete(f"/api/leads/{leads[side]}"), 204)
        assert side or shop.texts(twin.thread) == ["one", "two"]
        ok(shop.api.delete(f"/api/leads/{leads[1 - side]}"), 204)
        assert tables_holding(PHONE[4:-1]) == set()


def test_redaction_removes_one_message_with_its_copies(shop, whatsapp):
    card = says("My card is 4111", external_id="CARD")
    context = {"stanzaId": "CARD", "quotedMessage": {"conversation": "My card is 4111"}}
    whatsapp.deliver(card, says("Oops", contextInfo=context))
    [thread] = shop.threads()
    first = shop.messages(thread["id"])[0]
    shop.reply(thread["id"], "Noted", parts=[{"type": "reply-to", "messageId": first["id"]}])
    redacted = ok(shop.api.post(f"/api/messages/{first['id']}/redact"))
    whatsapp.deliver(card)
    assert redacted["redacted"]
    assert tables_holding("card is") == set()
    assert shop.texts(thread["id"]) == ["", "Oops", "Noted"]
    assert shop.threads(search="4111") == []


def test_export_has_everything_about_one_person_and_nobody_else(shop, whatsapp, evolution):
    whatsapp.deliver(says("", message={"imageMessage": {"mimetype": "image/png", "caption": "marzipan"}}))
    run_jobs()
    [her] = shop.threads()
    bia = shop.ingest("Bia's words", by="bia@mail.example", name="Bia")
    lead = her["lead"]["id"]
    shop.edit(lead, identifiers=[identifier(MAIL)])
    shop.reply(her["id"], "A note", visibility="private")
    shop.undo(shop.merge(lead, bia.lead))
    bundle = zipfile.ZipFile(io.BytesIO(shop.api.get(f"/api/leads/{lead}/export").getvalue()))
    content = {name: bundle.read(name) for name in bundle.namelist()}
    assert MAIL.encode() in content["contact.json"]
    assert evolution.media in content.values()
    messages = [
        each for each in json.loads(content[f"conversations/{her['id']}.json"]) if each["type"] == "message"
    ]
    assert [each["text"] for each in messages] == ["marzipan", "A note"]
    assert messages[0]["rawProviderPayloads"]
    assert not any(b"Bia" in each or b"bia@" in each for each in content.values())


def test_running_import_does_not_bring_an_erased_person_back(shop):
    lead = shop.ingest(by=MAIL).lead
    browser = shop.browser()
    browser.post(
        browser.post("/contacts/import", {"file": SimpleUploadedFile("a.csv", f"email\n{MAIL}".encode())}).url
    )
    ok(shop.api.delete(f"/api/leads/{lead}"), 204)
    run_jobs()
    assert tables_holding(MAIL) == set()
    assert stored_files(shop) == []
