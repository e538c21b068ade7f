"""An operator's quick keys must not send the wrong words, skip a customer, or lose what undo should bring back."""

import pytest
from playwright.sync_api import expect

from conversations.models import SavedReply
from tests.live.browser.test_inbox import bubble
from tests.live.browser.test_slow_network import draft
from tests.support.business import ok, rows
from tests.support.server import eventually
from tests.support.stand_in import Answer

pytestmark = pytest.mark.xdist_group("live")


@pytest.fixture
def threads(shop, whatsapp):
    """By name. The list shows Ana, Beto, Cida and Davi, in that order."""
    return {
        name: shop.ingest(by=f"+551195550000{n}", name=name, channelId=whatsapp.id).thread
        for n, name in enumerate(["Davi", "Cida", "Beto", "Ana"])
    }


def expect_open(page, name):
    expect(page.locator("#thread-heading h2")).to_have_text(name)


def test_note_never_goes_out_with_a_reply(page, threads, evolution):
    page.goto(f"/inbox/{threads['Ana']}?state=open")
    draft(page).press("Escape")
    page.keyboard.type("nShe never pays")
    for name in ("Beto", "Ana"):
        page.get_by_role("link", name=name).first.click()
        expect_open(page, name)
    draft(page).press("Escape")
    page.keyboard.type("rGood morning")
    page.keyboard.press("Enter")
    expect(bubble(page, "Good morning")).to_contain_text("Sent")
    assert [call.json["text"] for call in evolution.sent] == ["Good morning"]
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    expect(draft(page)).to_have_value("She never pays")


def test_next_follows_the_order_that_was_seen(page, threads):
    page.goto(f"/inbox/{threads['Ana']}?state=open")
    draft(page).press("Escape")
    for name, key in (("Ana", "j"), ("Beto", "j"), ("Cida", "e")):
        expect_open(page, name)
        page.keyboard.type(f"rHello {name}")
        page.keyboard.press("Enter")
        expect(page.locator(f"#row-{threads[name]}")).to_contain_text(f"Hello {name}")
        page.keyboard.press("Escape")
        page.keyboard.press(key)
    expect_open(page, "Davi")


@pytest.mark.parametrize("way", ["from the thread", "from the list", "in bulk"])
def test_undo_restores_everything(page, shop, threads, way):
    def standing():
        names = ("state", "needsPerson", "aiPaused", "waitingSince")
        return {each["id"]: [each[name] for name in names] for each in shop.threads()}

    ok(shop.api.post(f"/api/conversations/{threads['Ana']}/handover", {}))
    before = standing()
    page.goto("/inbox?state=open")
    if way == "from the thread":
        page.locator(".row").first.click()
        draft(page).press("Escape")
    else:
        page.keyboard.type("jxjx" if way == "in bulk" else "j")
    page.keyboard.press("e")
    expect(page.locator("#undo")).to_be_visible()
    assert standing() != before
    page.keyboard.press("z")
    expect(page.locator(".row")).to_have_count(4)
    expect(page.locator("#undo")).to_be_hidden()
    eventually(lambda: standing() == before)


def test_saved_replies_are_current_and_leave_a_price_alone(page, shop, threads):
    saved = {"shortcut": "plano", "text": "Cobramos todo mês"}
    ok(shop.browser().post("/settings/saved-replies", saved), 302)
    page.goto(f"/inbox/{threads['Ana']}?state=open")
    draft(page).press_sequentially("Fica R$ 50 /mês")
    page.keyboard.press("Enter")
    expect(bubble(page, "Fica R$ 50 /mês")).to_contain_text("Sent")

    page.keyboard.type("Ou 90 reais /plano")
    page.keyboard.press("Enter")
    expect(bubble(page, "Ou 90 reais /plano")).to_contain_text("Sent")

    [reply] = rows(SavedReply, organization=shop.id)
    reply.text = "Cobramos por ano"
    reply.save()
    page.keyboard.type("/pla")
    page.keyboard.press("Enter")
    expect(draft(page)).to_have_value("Cobramos por ano")


def test_refused_reply_shows_until_it_is_dismissed(page, threads, evolution):
    evolution.script = [Answer(400, {"response": {"message": ["Refused"]}})]
    page.goto(f"/inbox/{threads['Ana']}?state=open")
    draft(page).fill("Here it is")
    page.keyboard.press("Enter")
    expect(bubble(page, "Here it is")).to_contain_text("Not delivered")
    page.goto(page.locator("#view-undelivered").get_attribute("href"))
    expect(page.locator(".row")).to_have_count(1)
    page.locator(".row").click()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".row")).to_have_count(0)


def test_preview_goes_when_the_language_changes(page, shop, threads, model):
    ok(shop.api.patch("/api/organization", {"language": "en", "translation": model.settings}))
    shop.change(threads["Ana"], language="es")
    page.goto(f"/inbox/{threads['Ana']}?state=open")
    draft(page).fill("It ships today")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".translation-preview")).to_be_visible()
    shop.change(threads["Ana"], language="fr")
    expect(page.get_by_label("Send in French")).to_be_visible()
    expect(page.locator(".translation-preview")).to_be_hidden()
