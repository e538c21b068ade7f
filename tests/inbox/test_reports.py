import csv
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import clock
from tests.support.business import ok

MAY = datetime(2026, 5, 10, 12, tzinfo=UTC)


def say(shop, who, minutes, author="CONTACT", **fields):
    direction = "INBOUND" if author == "CONTACT" else "OUTBOUND"
    at = MAY + timedelta(minutes=minutes)
    return shop.ingest(
        by=f"{who}@a.example", direction=direction, authorType=author, sentAt=at.isoformat(), **fields
    ).thread


def resolve(shop, thread, minutes):
    clock.move_to(MAY + timedelta(minutes=minutes))
    shop.change(thread, state="resolved")
    clock.reset()


def report(shop, **query):
    answer = shop.browser().get("/reports", {"first": "2026-05-09", "last": "2026-05-11", "csv": 1, **query})
    lines = answer.getvalue().decode("utf-8-sig").splitlines()
    return {(row.pop("group"), row.pop("name")): list(row.values()) for row in csv.DictReader(lines)}


def test_each_spell_of_a_thread_is_measured_apart(shop, rival):
    say(rival, "ana", 0)
    ana = say(shop, "ana", 0)
    say(shop, "ana", 1)
    say(shop, "ana", 2, "AGENT")
    resolve(shop, ana, 10)
    ok(shop.api.post(f"/api/conversations/{ana}/feedback", {"rating": 4}), 201)
    say(shop, "ana", 1440)
    say(shop, "ana", 1450, "OPERATOR")
    say(shop, "ana", 1455, "OPERATOR")
    shop.change(ana, tags=["=late"])
    resolve(shop, ana, 1470)
    say(shop, "bo", 0, provider="EMAIL")
    say(shop, "bo", 20, "OPERATOR", provider="EMAIL")
    shop.change(say(shop, "junk", 0), state="spam")

    figures = report(shop)
    # Opened, resolved, by the AI; median and p90 of people, the AI and resolution; ratings and their mean.
    assert figures["total", ""] == ["3", "2", "1", "900", "1140", "120", "120", "1200", "1680", "1", "4.0"]
    assert [figures["day", f"2026-05-{day}"][0] for day in ("09", "10", "11")] == ["0", "2", "1"]
    assert figures["channel", "Email"][:5] == ["1", "0", "0", "1200", "1200"]
    assert figures["tag", "'=late"] == report(shop, tag="=late", agent="")["total", ""]
    assert figures["tag", "'=late"][:4] == ["1", "1", "0", "600"]
    page = (
        shop.browser()
        .get("/reports?first=2026-05-09&last=2026-05-11", headers={"Accept-Language": "pt"})
        .text
    )
    assert "<strong>15 min</strong>" in page
    assert 'height="50.0"' in page


def test_days_are_the_organizations(shop):
    ok(shop.api.patch("/api/organization", {"timeZone": "Pacific/Kiritimati"}))
    say(shop, "ana", 0)
    assert report(shop)["day", "2026-05-11"][0] == "1"


def test_merge_and_its_undo_keep_every_spell(shop):
    ana = shop.ingest(by="ana@a.example", sentAt=MAY.isoformat())
    bo = shop.ingest(by="bo@a.example", sentAt=MAY.isoformat())
    shop.undo(shop.merge(ana.lead, bo.lead))
    resolve(shop, bo.thread, 5)
    assert report(shop)["total", ""][:2] == ["2", "1"]
    assert [each["id"] for each in shop.threads(awaitingReply="true")] == [ana.thread]


@pytest.mark.parametrize(
    "query", ["first=2026-05-02&last=2026-05-01", "first=2000-01-01", "last=0001-01-01", "last=x"]
)
def test_impossible_period_is_refused(shop, query):
    ok(shop.browser().get(f"/reports?{query}"), 400)
