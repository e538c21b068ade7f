import pytest
from playwright.sync_api import expect

from tests.live.browser.test_inbox import bubble
from tests.support.business import ok

pytestmark = pytest.mark.xdist_group("live")


def test_whole_triage_by_keyboard(page, shop, whatsapp):
    names = ["Eva", "Davi", "Cida", "Beto", "Ana Souza"]
    threads = {
        name: shop.ingest(f"I am {name}", by=f"+551195550000{n}", name=name, channelId=whatsapp.id).thread
        for n, name in enumerate(names)
    }
    ok(
        shop.browser().post(
            "/settings/saved-replies", {"shortcut": "thanks", "text": "Thanks, {first_name}!"}
        ),
        302,
    )
    keys = page.keyboard
    heading = page.locator("#thread-heading h2")
    rows = page.locator(".row")
    page.goto("/")

    # Typed with no pause: the e and the s must land in the message, not run as shortcuts.
    keys.type("jrYes. /th")
    expect(page.get_by_role("option", name="thanks")).to_be_visible()
    keys.press("Enter")
    keys.press("Enter")
    expect(bubble(page, "Yes. Thanks, Ana!")).to_contain_text("Sent")
    keys.press("Escape")
    keys.press("e")
    expect(heading).to_have_text("Beto")
    keys.press("z")
    expect(heading).to_have_text("Ana Souza")
    expect(rows).to_have_count(5)
    keys.press("e")
    expect(heading).to_have_text("Beto")

    keys.type("nCall him")
    keys.press("Enter")
    expect(bubble(page, "Call him")).to_contain_text("Private note")
    keys.press("Escape")
    keys.press("a")
    keys.press("Enter")
    expect(page.locator("#assign")).to_have_text("Rafa")
    keys.press("j")
    expect(heading).to_have_text("Cida")
    keys.press("Control+k")
    keys.type("snooze monday")
    keys.press("Enter")
    expect(rows).to_have_count(3)
    keys.press("k")
    expect(heading).to_have_text("Beto")
    keys.press("u")
    expect(rows.first).to_contain_class("unread")

    keys.type("jxjx")
    expect(page.locator("#bulk")).to_contain_text("Selected: 2")
    keys.press("e")
    expect(rows).to_have_count(1)
    assert {each["id"] for each in shop.threads(state="resolved")} == {
        threads[x] for x in ("Ana Souza", "Davi", "Eva")
    }
    assert [each["id"] for each in shop.threads(state="snoozed")] == [threads["Cida"]]

    keys.type("/bet")
    expect(rows.locator("mark").first).to_be_visible()
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(heading).to_have_text("Beto")
    keys.press("Escape")
    expect(rows.first).to_be_focused()

    keys.press("?")
    keys.press("Tab")
    keys.press("Space")
    keys.press("Escape")
    expect(page.locator("body")).not_to_contain_class("with-shortcuts")
    keys.press("x")
    expect(page.locator("#bulk")).to_be_hidden()
