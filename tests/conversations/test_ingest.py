import hashlib
import json

import pytest
from django.conf import settings

from channels_app.models import Channel
from conversations.models import Conversation
from crm.models import Lead
from tests.support.business import ANA, Api, Business, ok, refused, rows, tables_holding
from tests.support.together import together
from timeline.models import Item, Message

INGEST = "/api/internal/conversations/ingest"


def test_first_message_makes_a_lead_and_a_thread(shop):
    ana = shop.ingest("Oi", name="Ana", sentAt="2026-05-29T09:34:56-03:00")
    thread = ok(shop.api.get(ana.url))
    assert thread["lead"] == {
        "id": ana.lead,
        "name": "Ana",
        "identifiers": [{"type": "PHONE", "value": ANA, "claimed": False}],
    }
    assert (thread["lastMessageAt"], thread["lastDirection"]) == ("2026-05-29T12:34:56.000Z", "INBOUND")
    assert (thread["channels"], thread["preview"], thread["unreadCount"]) == (["EVOLUTION"], "Oi", 1)
    [message] = shop.messages(ana.thread)
    assert (message["id"], message["visitorId"], message["authorType"]) == (ana.message, ana.lead, "CONTACT")


def test_repeat_is_recognised_before_the_resolver_runs(shop):
    first = shop.ingest(externalId="A")
    assert shop.ingest("Other", by="other@mail.example", externalId="A", status=200) == first
    assert len(rows(Lead)) == len(rows(Message)) == 1


def test_one_external_id_may_come_on_two_channels_or_to_two_tenants(shop, rival, evolution):
    for channel in (shop.connect(evolution), shop.connect(evolution)):
        shop.ingest(externalId="A", channelId=channel.id)
    rival.ingest(externalId="A")
    shop.ingest(externalId="A", status=200)  # With no channel named, any of the agent's counts.
    assert len(rows(Message)) == 3


def test_long_external_id(shop):
    long_id = "".join(map(str, range(5000)))
    assert shop.ingest(externalId=long_id) == shop.ingest(externalId=long_id, status=200)


def test_one_thread_across_channels_and_one_per_agent(shop):
    first = shop.ingest()
    assert shop.ingest(provider="TWILIO").thread == first.thread
    other = shop.ingest(agent=shop.add_agent())
    assert other.lead == first.lead
    assert other.thread != first.thread


def test_sent_at_is_never_the_local_clock(shop):
    assert shop.messages(shop.ingest().thread)[0]["sentAt"] is None


def test_late_older_message_moves_nothing_backwards(shop):
    ana = shop.ingest("new", sentAt="2026-05-02T00:00:00Z")
    shop.ingest("old", sentAt="2026-05-01T00:00:00Z", provider="TWILIO", direction="OUTBOUND")
    thread = ok(shop.api.get(ana.url))
    assert (thread["preview"], thread["lastDirection"]) == ("new", "INBOUND")
    assert thread["lastUsedChannel"]["provider"] == "EVOLUTION"
    assert shop.texts(ana.thread) == ["old", "new"]


def test_imported_history_is_read(shop):
    assert ok(shop.api.get(shop.ingest(imported=True).url))["unreadCount"] == 0


def test_orphan_is_bound_by_a_repeat_with_identifiers(shop):
    orphan = shop.ingest("Who?", by="undefined", externalId="A")
    assert (orphan.thread, orphan.lead, shop.threads()) == (None, None, [])
    bound = shop.ingest(externalId="A", status=200)
    assert bound.message == orphan.message
    assert shop.texts(bound.thread) == ["Who?"]
    assert shop.api.items("/api/messages", orphan="true") == []


def test_orphan_is_bound_by_hand_once(shop):
    ana = shop.ingest()
    bruno = shop.ingest(by="b@mail.example")
    orphan = shop.ingest("Who?", by=[])
    assert [each["id"] for each in shop.api.items("/api/messages", orphan="true")] == [orphan.message]
    bind = f"/api/messages/{orphan.message}/bind"
    for _ in range(2):
        assert ok(shop.api.post(bind, {"leadId": ana.lead}))["conversationId"] == ana.thread
    refused(shop.api.post(bind, {"leadId": bruno.lead}), 409)
    assert [each["text"] for each in shop.messages(ana.thread, after=ana.message)] == ["Who?"]


def test_nul_and_lone_surrogates_are_removed(shop):
    ana = shop.ingest("a\x00b\ud83dc", name="A\x00na", rawProviderPayload={"k\x00": ["\ud800"]})
    assert shop.texts(ana.thread) == ["abc"]


def test_credentials_in_a_raw_payload_are_not_stored(shop):
    shop.ingest(rawProviderPayload={"apikey": "hunter2hunter2", "kept": "plain-fact"})
    assert tables_holding("plain-fact")
    assert not tables_holding("hunter2hunter2")


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}, {"x-internal-admin": "true"}],
)
def test_only_the_secret_opens_the_internal_api(shop, headers):
    refused(Api().post(INGEST, shop.envelope(), headers=headers), 401)
    assert not rows(Item)


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"provider": "FAX"}, "provider"),
        ({"provider": ["WEB"]}, "provider"),
        ({"direction": None}, "direction"),
        ({"externalId": ""}, "externalId"),
        ({"externalId": 5}, "externalId"),
        ({"text": {"a": 1}}, "text"),
        ({"text": "x" * 100_001}, "text"),
        ({"contentType": "text"}, "contentType"),
        ({"sentAt": "2026-02-30T00:00:00Z"}, "sentAt"),
        ({"sentAt": "0001-01-01T00:00:00+14:00"}, "sentAt"),
        ({"sentAt": 1781096467}, "sentAt"),
        ({"imported": "yes"}, "imported"),
        ({"channelId": "a b"}, "channelId"),
        ({"contact": "Ana"}, "contact"),
        ({"contact": {"identifiers": {}}}, "contact.identifiers"),
        ({"contact": {"identifiers": [{"type": "FAX", "value": "1"}]}}, "contact.identifiers.0.type"),
        ({"contact": {"identifiers": [{"type": "PHONE", "value": 55}]}}, "contact.identifiers.0.value"),
        ({"parts": [{"type": "x"}] * 201}, "parts"),
        ({"parts": ["text"]}, "parts.0"),
        ({"parts": [{"type": "image", "url": "javascript:1", "mediaType": "image/png"}]}, "parts.0.url"),
    ],
)
def test_bad_field_is_named_and_nothing_is_written(shop, change, field):
    envelope = shop.envelope()
    envelope["message"] |= change
    refused(shop.post_ingest(envelope), 400, f"message.{field}")
    assert not (rows(Item) or rows(Lead) or rows(Channel))


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"null", b"\xff\xfe\x00", b'{"a": NaN}', b"[" * 100_000])
def test_malformed_body(shop, body):
    refused(shop.internal.post(INGEST, body), 400)


def test_limits_from_both_sides(shop):
    shop.ingest("x" * 100_000, parts=[{"type": "new"}] * 200, rawProviderPayload=nested(62))
    assert "64" in refused(shop.post_ingest(shop.envelope(rawProviderPayload=nested(63))), 400)["message"]
    assert "1 MB" in refused(shop.post_ingest(shop.envelope(rawProviderPayload="x" * 2**20)), 413)["message"]


def test_ids_of_another_organization_are_as_missing_as_any(shop, rival, evolution):
    foreign = {"agentId": rival.agent.pk, "pipelineId": rival.pipeline.pk}
    for field, foreign_id in foreign.items():
        theirs = refused(shop.post_ingest(shop.envelope() | {field: foreign_id}), 404, field)
        assert theirs == refused(shop.post_ingest(shop.envelope() | {field: "x_none"}), 404)
    refused(shop.post_ingest(shop.envelope() | {"organizationId": "org_none"}), 404, "organizationId")
    refused(shop.post_ingest(shop.envelope(channelId=rival.connect(evolution).id)), 404, "message.channelId")
    assert not rows(Item)


def test_known_contact_takes_few_queries(shop, django_assert_num_queries):
    shop.ingest()
    # Channel; locks; message key; lead; conversation; three writes; and the savepoint's two.
    with django_assert_num_queries(11):
        shop.ingest()


@pytest.mark.django_db(transaction=True)
def test_simultaneous_first_messages_make_one_of_everything():
    shop = Business()
    # Both orders, so that locking the identifiers as they come would deadlock.
    orders = [["ana@mail.example", ANA], [ANA, "ana@mail.example"]]
    envelopes = [shop.envelope(f"m{n}", by=orders[n % 2]) for n in range(8)]

    def poster(start):
        client = Api(settings.MCP_INTERNAL_SECRET)
        return lambda: [client.post(INGEST, envelopes[(start + n) % 8]).status_code for n in range(3)]

    statuses = [status for each in together(*map(poster, range(32))) for status in each]
    assert (statuses.count(201), statuses.count(200)) == (8, 88)
    [thread] = rows(Conversation)
    assert len(rows(Lead)) == 1
    assert sorted(shop.texts(thread.pk)) == [f"m{n}" for n in range(8)]


def test_message_with_more_words_than_the_index_holds_is_found_by_its_first(shop):
    def words(part):
        return " ".join(hashlib.sha256(f"{part}.{number}".encode()).hexdigest() for number in range(1500))

    parts = [{"type": "text", "text": words(part)} for part in range(10)]
    thread = shop.ingest("invoice", parts=parts).thread
    found = ok(shop.api.get("/api/conversations", {"search": words(0).split()[0]}))
    assert [each["id"] for each in found["items"]] == [thread]
