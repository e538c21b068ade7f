"""Saying whom an unmatched message is from."""

from crm.models import LeadMerge
from tests.support.business import ANA, ok, refused, rows
from tests.support.traces import erase, traces_of

MAIL = "bia@mail.example"


def test_sender_is_named_and_someone_new_is_never_filed_under_another(shop):
    ana, bia = shop.ingest(name="Ana Lima"), shop.ingest(by=MAIL, name="Bia Prado")
    orphan, browser = shop.ingest("Call me", by=[], name="Otávio Reis").message, shop.browser()
    assert "Otávio Reis" in browser.get("/inbox/unmatched").text

    answer = browser.post(
        f"/inbox/messages/{orphan}/bind", {"name": "Otávio Reis", "phone": ANA, "email": MAIL}
    )
    assert f"belongs to Ana Lima. {MAIL} belongs to Bia Prado." in answer.text
    assert (len(shop.leads()), rows(LeadMerge)) == (2, [])
    assert shop.texts(ana.thread) == shop.texts(bia.thread) == ["Oi"]


def test_binding_is_recorded_and_can_be_moved(shop):
    ana, bia = shop.ingest("Ana's"), shop.ingest("Bia's", by=MAIL)
    orphan, browser = shop.ingest("Call me", by=[]).message, shop.browser(shop.add_member("Caio"))
    path = f"/inbox/messages/{orphan}/bind"
    ok(browser.post(path, {"lead": ana.lead}), 302)
    assert shop.timeline(ana.thread)[-1]["parts"][0]["actor"]["name"] == "Caio"
    ok(browser.post(path, {"lead": bia.lead}), 409)

    ok(browser.post(path, {"lead": bia.lead, "move": "1"}), 302)
    assert (shop.texts(ana.thread), shop.texts(bia.thread)) == (["Ana's"], ["Bia's", "Call me"])
    assert [each["preview"] for each in shop.threads(search="call")] == ["Call me"]
    assert ok(shop.api.get(ana.url))["preview"] == "Ana's"
    moving = shop.api.post(f"/api/messages/{ana.message}/bind", {"leadId": bia.lead, "move": True})
    assert refused(moving, 409)["code"] == "has_address"


def test_erasure_takes_a_persons_address_off_an_unmatched_message(shop):
    lead = shop.ingest(by=MAIL, name="Zuleica Prado").lead
    shop.ingest("Call me", by=[], claims=[MAIL], name="Zuleica Prado")
    erase(shop, lead)
    assert traces_of(shop, MAIL, "Zuleica") == set()
    assert [each["text"] for each in shop.api.items("/api/messages", orphan="true")] == ["Call me"]
