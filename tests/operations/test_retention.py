"""The periodic jobs that delete data: what goes, and what must stay. Each job serves every organization."""

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from conversations.models import HeldUpdate
from crm.models import LeadImport
from integrations.models import Call
from tests.support import clock
from tests.support.business import ok, rows
from tests.support.jobs import Worker, run_jobs, run_periodic
from tests.support.stand_in import Answer
from timeline.models import Attachment


@pytest.fixture(autouse=True)
def stopped_clock():
    clock.stop()


def test_call_is_dropped_thirty_days_after_its_day_of_retries(shop, rival, subscriber):
    for business in (shop, rival):
        business.subscribe(subscriber.url, "message.created")
    ana = shop.ingest("Old")
    rival.ingest()
    run_jobs()
    clock.advance(hours=2)
    recent = shop.ingest("Recent")
    run_jobs()

    clock.advance(days=30, hours=21)
    run_periodic("drop_old_calls")
    assert len(rows(Call)) == 3
    clock.advance(hours=2)
    run_periodic("drop_old_calls")
    assert [call.item_id for call in rows(Call)] == [recent.message]
    assert shop.texts(ana.thread) == ["Old", "Recent"]
    assert len(shop.api.items("/api/subscriptions")) == 1


def test_old_call_that_was_just_resent_stays_until_it_is_made(shop, subscriber):
    shop.subscribe(subscriber.url, "message.created")
    shop.ingest()
    run_jobs()
    clock.advance(days=40)
    subscriber.script = [Answer(500)]
    ok(shop.api.post(f"/api/calls/{rows(Call)[0].pk}/resend"))
    run_periodic("drop_old_calls")
    assert [call.state for call in rows(Call)] == ["pending"]
    run_jobs(rounds=2)
    assert [call.state for call in rows(Call)] == ["delivered"]


def upload(business, content=b"words"):
    return business.upload("a.txt", content, "text/plain")


def test_upload_that_was_never_sent_is_dropped_with_its_file_after_a_week(shop, rival):
    unused = upload(shop)
    upload(rival)
    old_files = [each.file.name for each in rows(Attachment)]
    clock.advance(hours=2)
    recent = upload(shop, b"recent")

    clock.advance(days=6, hours=21)
    run_periodic("drop_unused_uploads")
    assert all(map(default_storage.exists, old_files))
    assert len(rows(Attachment)) == 3
    clock.advance(hours=2)
    run_periodic("drop_unused_uploads")
    assert not any(map(default_storage.exists, old_files))
    assert len(rows(Attachment)) == 1
    ok(shop.api.get(unused["url"]), 404)
    assert shop.api.get(recent["url"]).getvalue() == b"recent"


def test_message_keeps_its_file_when_the_upload_it_came_from_is_dropped(shop, whatsapp):
    uploaded = upload(shop, b"sent")
    reply = shop.reply(shop.ingest(channelId=whatsapp.id).thread, parts=[uploaded])
    run_jobs()
    clock.advance(days=8)
    run_periodic("drop_unused_uploads")
    ok(shop.api.get(uploaded["url"]), 404)
    assert shop.api.get(reply["parts"][0]["url"]).getvalue() == b"sent"


def test_file_from_a_contact_is_never_taken_for_an_unused_upload(shop, whatsapp, evolution):
    whatsapp.deliver("photo")
    run_jobs()
    clock.advance(days=400)
    run_periodic("drop_unused_uploads")
    [message] = shop.all_messages()
    assert shop.api.get(message["parts"][0]["url"]).getvalue() == evolution.media


def test_update_waits_thirty_days_for_its_message(shop, rival, whatsapp, evolution):
    whatsapp.deliver("edit")  # Of "text".
    rival.connect(evolution).deliver("edit")
    clock.advance(hours=2)
    whatsapp.deliver("status_read")  # Of "api_echo".

    clock.advance(days=29, hours=21)
    run_periodic("drop_stale_updates")
    assert len(rows(HeldUpdate)) == 3
    clock.advance(hours=2)
    run_periodic("drop_stale_updates")
    assert len(rows(HeldUpdate)) == 1
    whatsapp.deliver("text", "api_echo")
    unedited, echo = shop.all_messages()
    assert unedited["text"] == "Oi, meu pedido 4821 ainda não chegou 😕"
    assert echo["deliveryStatus"] == "read"


def preview_import(business):
    file = SimpleUploadedFile("a.csv", b"name,email\nAna,ana@mail.example\nBad,nope", "text/csv")
    url = ok(business.browser().post("/contacts/import", {"file": file}), 302).url
    [preview] = rows(LeadImport, pk=url.split("/")[-1])
    return preview


def start_import(business):
    url = f"/contacts/import/{preview_import(business).pk}"
    ok(business.browser().post(url), 302)
    return url


def test_import_that_was_only_previewed_is_dropped_with_its_file_after_a_day(shop, rival):
    abandoned = [preview_import(shop), preview_import(rival)]
    clock.advance(hours=2)
    recent = preview_import(shop)

    clock.advance(hours=21)
    run_periodic("drop_abandoned_imports")
    assert rows(LeadImport) == [*abandoned, recent]
    clock.advance(hours=2)
    run_periodic("drop_abandoned_imports")
    assert rows(LeadImport) == [recent]
    assert not any(default_storage.exists(each.file.name) for each in abandoned)
    assert default_storage.exists(recent.file.name)


def test_import_that_is_still_running_keeps_its_file(shop):
    start_import(shop)
    with Worker() as worker:
        slow_import = worker.take()
        clock.advance(days=2)
        run_periodic("drop_abandoned_imports")
        worker.run(slow_import)
    assert [lead["name"] for lead in shop.leads()] == ["Ana"]


def test_finished_import_keeps_its_report(shop):
    url = start_import(shop)
    run_jobs()
    clock.advance(days=2)
    run_periodic("drop_abandoned_imports")
    assert "1 new · 1 refused" in shop.browser().get(url).text
    assert b"not an email" in shop.browser().get(f"{url}/refused").getvalue()
