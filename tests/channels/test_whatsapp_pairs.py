"""A phone and its WhatsApp id make one contact, in whichever kind of event the provider shows them together."""

import json
from urllib.parse import urlencode

import pytest
from django.http import QueryDict

from conversations.models import HeldUpdate
from tests.support.business import ok, rows, sample
from tests.support.jobs import run_jobs, run_periodic
from tests.support.stand_in import Answer

PHONE, PHONE_JID = "+5511911112222", "5511911112222@s.whatsapp.net"
LID, LID_JID = "204817365900001", "204817365900001@lid"
OTHER_PHONE_JID, OTHER_LID_JID = "5511933334444@s.whatsapp.net", "204817365900002@lid"
USER_ID = "BR.77abc"

# Evolution 2.3.7 gives a chat's phone twice, or its LID alone.
BY_PHONE = {"remoteJid": PHONE_JID, "remoteJidAlt": PHONE_JID, "addressingMode": "lid"}
BY_LID = {"remoteJid": LID_JID}
BY_BOTH = {"remoteJid": PHONE_JID, "remoteJidAlt": LID_JID}


def event(name, data):
    return sample("text") | {"event": name, "data": data}


def message(chat, external_id, content=None, *, from_me=False, **fields):
    key = {**chat, "id": external_id, "fromMe": from_me}
    return event(
        "messages.upsert", {"key": key, "message": content or {"conversation": external_id}, **fields}
    )


def history(*messages):
    return event("messages.set", [each["data"] for each in messages])


def receipt(jid, external_id, *, from_me=True, **fields):
    data = {"keyId": external_id, "remoteJid": jid, "fromMe": from_me, "status": "READ"}
    return event("messages.update", data | fields)


def reaction(target, jid=""):
    return {"reactionMessage": {"key": {"id": target, "remoteJid": jid}, "text": "👍"}}


def quote(chat, target, **context):
    return message(chat, "QUOTING", contextInfo={"stanzaId": target, **context})


def contacts(shop):
    return sorted(shop.values(lead["id"]) for lead in shop.leads())


EDITED = {"editedMessage": {"message": {"conversation": "Edited"}}}
VOTE = {"pollUpdateMessage": {"pollCreationMessageKey": {"id": "UNKNOWN", "remoteJid": LID_JID}}}
IN_GROUP = {"remoteJid": "1203634@g.us", "participant": LID_JID, "participantAlt": PHONE_JID}
REVEALING = {
    "receipt": receipt(f"{LID}:12@lid", "OURS"),
    "read on the business's phone": receipt(LID_JID, "FIRST", from_me=False),
    "reaction": message(BY_LID, "X", reaction("OURS")),
    "our reaction": message(BY_LID, "X", reaction("FIRST"), from_me=True),
    "reaction with its LID overwritten": message(BY_PHONE, "X", reaction("UNKNOWN", LID_JID)),
    "reaction with both": message(BY_BOTH, "X", reaction("UNKNOWN")),
    "vote with its LID overwritten": message(BY_PHONE, "X", VOTE),
    "album with both": message(BY_BOTH, "X", {"albumMessage": {"expectedImageCount": 2}}),
    "edit": receipt(LID_JID, "FIRST", from_me=False, message=EDITED),
    "deletion": event("messages.delete", {**BY_LID, "id": "FIRST", "fromMe": False}),
    "deletion with both": event("messages.delete", {**BY_BOTH, "id": "UNKNOWN", "fromMe": False}),
    "quote": quote(BY_LID, "OURS"),
    "quote in history": history(quote(BY_LID, "OLD"), message(BY_PHONE, "OLD")),
    "repeat": history(message(BY_LID, "FIRST")),
    "repeat with both": message(BY_BOTH, "OURS", from_me=True),
    "group": message(IN_GROUP, "X"),
}


@pytest.fixture
def ana(shop, whatsapp):
    """She is known by her phone alone, and has had an answer from the business's phone."""
    whatsapp.deliver(message(BY_PHONE, "FIRST"), message(BY_PHONE, "OURS", from_me=True))
    return shop.threads()[0]


@pytest.mark.parametrize("name", REVEALING)
@pytest.mark.parametrize("is_split_already", [False, True])
def test_event_joins_the_lid_to_its_phone(shop, whatsapp, ana, name, is_split_already):
    if is_split_already:
        whatsapp.deliver(message(BY_LID, "EARLIER"))
    whatsapp.deliver(REVEALING[name], REVEALING[name], message(BY_LID, "LATER"))
    assert contacts(shop) == [[PHONE, LID]]
    assert [each["id"] for each in shop.threads()] == [ana["id"]]
    assert "LATER" in shop.texts(ana["id"])


def test_quote_makes_no_second_contact_on_the_way(shop, whatsapp, ana):
    whatsapp.deliver(quote(BY_LID, "OURS"))
    assert shop.api.items("/api/merges") == []
    assert "QUOTING" in shop.texts(ana["id"])


def test_contact_known_by_lid_gains_the_phone(shop, whatsapp):
    whatsapp.deliver(message(BY_LID, "FIRST"), quote(BY_PHONE, "FIRST"))
    assert contacts(shop) == [[PHONE, LID]]


def test_receipt_of_a_reply_joins_the_lid(shop, whatsapp, ana):
    shop.reply(ana["id"], authorType="OPERATOR")
    run_jobs()
    whatsapp.deliver(receipt(LID_JID, shop.messages(ana["id"])[-1]["externalId"]))
    assert contacts(shop) == [[PHONE, LID]]
    assert shop.messages(ana["id"])[-1]["deliveryStatus"] == "read"


def test_answer_to_a_send_joins_the_phone(shop, evolution, whatsapp):
    whatsapp.deliver(message(BY_LID, "FIRST"))
    evolution.script.append(Answer(201, {"key": {"id": "SENT", "fromMe": True, "remoteJid": PHONE_JID}}))
    shop.reply(shop.threads()[0]["id"])
    run_jobs()
    assert contacts(shop) == [[PHONE, LID]]


def test_receipt_that_comes_before_its_message_still_joins_the_lid(shop, whatsapp):
    whatsapp.deliver(receipt(LID_JID, "OURS"), receipt(LID_JID, "OURS"))
    [held] = rows(HeldUpdate)
    assert LID not in json.dumps(held.fields)
    whatsapp.deliver(message(BY_PHONE, "OURS", from_me=True))
    run_periodic("resume_deliveries")
    run_jobs()
    assert contacts(shop) == [[PHONE, LID]]
    assert [each["deliveryStatus"] for each in shop.all_messages()] == ["read"]


@pytest.mark.parametrize(
    "payload",
    [
        quote(BY_LID, "FIRST", remoteJid=PHONE_JID),
        quote(BY_PHONE, "FIRST", participant=LID_JID),
        message({"remoteJid": PHONE_JID}, "X", reaction("FIRST", LID_JID)),
        message(BY_PHONE, "X", reaction("FIRST", LID_JID) | {"groupStatusMessage": {"message": {}}}),
        event("messages.edited", {"key": {**BY_BOTH, "id": "FIRST"}, "type": 14, **EDITED}),
        receipt(OTHER_PHONE_JID, "OURS"),
        history(message(BY_LID, "OURS", from_me=True)),
    ],
    ids=["other chat", "quoted author", "reaction", "wrapped reaction", "edit", "other phone", "broadcast"],
)
def test_address_that_the_provider_does_not_vouch_for_joins_nobody(shop, whatsapp, ana, payload):
    whatsapp.deliver(payload)
    assert shop.values(ana["lead"]["id"]) == [PHONE]


def test_reaction_to_an_old_broadcast_joins_nobody(shop, whatsapp):
    whatsapp.deliver(
        history(message(BY_PHONE, "OFFER", from_me=True)), message(BY_LID, "X", reaction("OFFER"))
    )
    assert contacts(shop) == [[PHONE]]


def test_quote_gives_no_second_lid_to_a_phone(shop, whatsapp, ana):
    whatsapp.deliver(receipt(LID_JID, "OURS"), quote({"remoteJid": OTHER_LID_JID}, "OURS"))
    assert contacts(shop) == [[PHONE, LID], ["204817365900002"]]


def test_receipt_takes_no_lid_from_another_phone(shop, whatsapp, ana):
    whatsapp.deliver(message({"remoteJid": OTHER_PHONE_JID, "remoteJidAlt": LID_JID}, "X"))
    whatsapp.deliver(receipt(LID_JID, "OURS"))
    assert contacts(shop) == [[PHONE], ["+5511933334444", LID]]


def test_receipt_under_a_new_lid_flags_a_possible_new_owner(shop, whatsapp, ana):
    whatsapp.deliver(receipt(LID_JID, "OURS"), message(BY_PHONE, "AGAIN", from_me=True))
    whatsapp.deliver(receipt(OTHER_LID_JID, "AGAIN"))
    assert (
        sum("possibleNewOwner" in item["parts"][0] for item in shop.timeline(ana["id"]) if item["parts"]) == 1
    )


def test_late_receipt_does_not_bring_back_a_removed_phone(shop, whatsapp, ana):
    lead = ana["lead"]["id"]
    [phone] = shop.lead(lead)["identifiers"]
    ok(shop.api.delete(f"/api/leads/{lead}/identifiers/{phone['id']}"), 204)
    whatsapp.deliver(message(BY_LID, "X"), receipt(LID_JID, "OURS"))
    assert contacts(shop) == [[], [LID]]


def test_receipt_does_not_repeat_a_merge_that_was_undone(shop, whatsapp, ana):
    whatsapp.deliver(message(BY_LID, "X"), receipt(LID_JID, "OURS"))
    shop.undo(shop.api.items("/api/merges")[0]["id"])
    whatsapp.deliver(receipt(LID_JID, "OURS"))
    assert contacts(shop) == [[PHONE], [LID]]


def test_pair_of_a_stranger_makes_no_contact(shop, whatsapp):
    whatsapp.deliver(message(IN_GROUP, "X"), message(BY_BOTH, "Y", reaction("UNKNOWN")))
    assert shop.leads() == []


def cloud(waba, **value):
    metadata = {"phone_number_id": waba.NUMBER}
    return {"entry": [{"changes": [{"field": "messages", "value": {"metadata": metadata, **value}}]}]}


FROM_BOTH = {"id": "X", "from": PHONE[1:], "from_user_id": USER_ID}
STATUS = {"id": "UNKNOWN", "status": "read", "recipient_id": PHONE[1:]}


@pytest.mark.parametrize(
    "value",
    [
        {"statuses": [STATUS | {"recipient_user_id": USER_ID}]},
        {"statuses": [STATUS], "contacts": [{"wa_id": PHONE[1:], "user_id": USER_ID}]},
        {"messages": [FROM_BOTH | {"type": "reaction", "reaction": {"message_id": "UNKNOWN"}}]},
        {"messages": [FROM_BOTH | {"type": "revoke", "revoke": {"original_message_id": "UNKNOWN"}}]},
        {"messages": [FROM_BOTH | {"type": "edit", "edit": {"original_message_id": "UNKNOWN"}}]},
        {"messages": [FROM_BOTH | {"type": "request_welcome"}]},
        {"messages": [{"id": "X", "from_user_id": USER_ID, "type": "text", "context": {"id": "FIRST"}}]},
    ],
    ids=["status", "status's contact", "reaction", "deletion", "edit", "welcome", "quote"],
)
def test_cloud_api_event_joins_the_user_id(shop, waba, value):
    waba.deliver(cloud(waba, messages=[{"id": "FIRST", "from": PHONE[1:], "type": "text"}]))
    waba.deliver(cloud(waba, **value))
    assert contacts(shop) == [[PHONE, USER_ID]]


def form(twilio, **fields):
    return urlencode(QueryDict(twilio.sample("whatsapp_text")).dict() | fields).encode()


@pytest.mark.parametrize("user_id", [USER_ID, f"whatsapp:{USER_ID}"])
def test_twilio_contact_stays_one_when_whatsapp_hides_the_phone(shop, twilio, user_id):
    twilio.deliver(
        form(twilio, MessageSid="SM1", From=f"whatsapp:{PHONE}", ExternalUserId=user_id),
        form(twilio, MessageSid="SM2", From=f"whatsapp:{USER_ID}", ExternalUserId=user_id),
    )
    assert contacts(shop) == [[PHONE, USER_ID]]
    assert len(shop.all_messages()) == 2


def test_twilio_status_joins_the_user_id(shop, twilio):
    twilio.deliver(
        form(twilio, From=f"whatsapp:{PHONE}", ExternalUserId=""),
        form(twilio, MessageStatus="read", To=f"whatsapp:{PHONE}", ExternalUserId=f"whatsapp:{USER_ID}"),
    )
    assert contacts(shop) == [[PHONE, USER_ID]]
