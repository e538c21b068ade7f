"""A WhatsApp id goes with its phone."""

import importlib

import pytest
from django.apps import apps
from django_scopes import scopes_disabled

from crm.models import ContactIdentifier
from tests.contacts.test_privacy import OTHER, PHONE, says
from tests.support.business import ok, refused, rows
from tests.support.jobs import run_jobs

LID, NEW_LID = "120000000000001", "120000000000002"


def chat(text, *, phone=PHONE, lid=LID):
    payload = says(text, phone or PHONE, external_id=text)
    if lid:
        payload["data"]["key"]["remoteJidAlt" if phone else "remoteJid"] = f"{lid}@lid"
    return payload


def id_of(shop, lead, value):
    return next(each["id"] for each in shop.lead(lead)["identifiers"] if each["value"] == value)


@pytest.fixture
def fused(shop, whatsapp):
    """Bia's contact, which also holds another person's phone. That one wrote last, under its LID."""
    whatsapp.deliver(chat("Bia", phone=OTHER, lid=""), chat("By phone"), chat("By LID", phone=""))
    hers, bias = shop.threads()
    shop.merge(bias["lead"]["id"], hers["lead"]["id"])
    return shop.threads()[0]


def sent_to(shop, evolution, thread):
    shop.reply(thread)
    run_jobs()
    return evolution.sent[-1].json["number"]


@pytest.mark.parametrize("chosen", [f"+{PHONE}", LID])
def test_split_takes_both_and_all_their_messages(shop, whatsapp, evolution, fused, chosen):
    lead = fused["lead"]["id"]
    new = ok(shop.api.post(f"/api/leads/{lead}/split", {"identifierIds": [id_of(shop, lead, chosen)]}), 201)
    whatsapp.deliver(chat("Later", phone=""))
    [theirs] = [each["id"] for each in shop.threads() if each["lead"]["id"] == new["id"]]
    assert (shop.texts(fused["id"]), shop.texts(theirs)) == (["Bia"], ["By phone", "By LID", "Later"])
    assert sent_to(shop, evolution, fused["id"]).startswith(OTHER)


def test_remove_takes_both(shop, whatsapp, evolution, fused):
    lead = fused["lead"]["id"]
    ok(shop.api.delete(f"/api/leads/{lead}/identifiers/{id_of(shop, lead, f'+{PHONE}')}"), 204)
    assert shop.values(lead) == [f"+{OTHER}"]
    by_lid = shop.messages(fused["id"])[-1]["id"]
    refused(
        shop.api.post(f"/api/conversations/{fused['id']}/messages", {"text": "Hi", "inReplyTo": by_lid}), 409
    )
    assert sent_to(shop, evolution, fused["id"]).startswith(OTHER)
    whatsapp.deliver(chat("Later", phone=""))
    assert "Later" not in shop.texts(fused["id"])


def test_id_learnt_after_a_merge_follows_its_phone_in_the_undo(shop, whatsapp):
    whatsapp.deliver(chat("Bia", phone=OTHER, lid=""), chat("Before", lid=""))
    hers, bias = shop.threads()
    merge = shop.merge(bias["lead"]["id"], hers["lead"]["id"])
    whatsapp.deliver(chat("With both"), chat("By LID", phone=""))
    shop.undo(merge)
    assert shop.values(hers["lead"]["id"]) == [f"+{PHONE}", LID]
    assert shop.texts(hers["id"]) == ["Before", "With both", "By LID"]


def test_phone_with_another_id_is_flagged_once(shop, whatsapp):
    whatsapp.deliver(chat("Former"), chat("New", lid=NEW_LID), chat("Again", lid=NEW_LID))
    [thread] = shop.threads()
    flags = [
        part for item in shop.timeline(thread["id"]) for part in item["parts"] if part.get("possibleNewOwner")
    ]
    assert [each["identifiers"][0]["value"] for each in flags] == [NEW_LID]
    assert "new owner" in shop.browser().get(f"/inbox/{thread['id']}").text


def test_upgrade_learns_which_phone_each_id_came_with(shop, fused):
    with scopes_disabled():
        ContactIdentifier.objects.update(seen_with="")
        importlib.import_module("crm.migrations.0003_read_earlier_joins").read_history(apps, None)
    assert [each.seen_with for each in rows(ContactIdentifier, value=LID)] == [f"PHONE:+{PHONE}"]
