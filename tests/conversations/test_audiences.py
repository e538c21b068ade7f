"""What must never reach a visitor is marked SECRET, and every exit is searched for it."""

import json

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.business import ANA, ok
from tests.support.jobs import run_jobs

EXTRA = {"smuggled": "SECRET"}
TRANSLATION = {"type": "translation", "sourceLanguage": "es", "targetLanguage": "en", "mode": "auto"}
CALL = {
    "type": "tool-call",
    "state": "error",
    "input": {"a": "SECRET"},
    "output": "SECRET",
    "errorText": "SECRET",
}
PARTS = [
    {"type": "text", "text": "open"},
    {"type": "location", "latitude": 1, "longitude": 2},
    {"type": "contact", "name": "open", "phones": ["1"]},
    {"type": "feedback", "rating": 3},
    {"type": "reaction", "emoji": "👍"},
    {"type": "step-start"},
    {"type": "metadata", "source": "api", "subject": "SECRET"},
    {"type": "transcription", "text": "SECRET"},
    {"type": "hologram", "text": "SECRET"},
    {
        "type": "event",
        "eventType": "x",
        "actor": {"type": "token", "id": "SECRET", "name": "SECRET"},
        "after": "SECRET",
    },
    TRANSLATION | {"audience": "team", "text": "SECRET"},
    TRANSLATION | {"audience": "visitor", "text": "open", "modelId": "SECRET"},
    {"type": "reasoning", "text": "REASONING"},
    {"type": "source-url", "sourceId": "1", "url": "https://a.example/SOURCE"},
    {"type": "source-document", "sourceId": "2", "title": "SOURCE", "mediaType": "text/plain"},
    {"type": "citation", "sourceId": "1", "quote": "SOURCE"},
    CALL | {"toolName": "shown", "progressMessage": "PROGRESS"},
    CALL | {"toolName": "decides", "progressMessage": "SECRET"},
    CALL | {"toolName": "unlisted", "progressMessage": "SECRET"},
]
ALLOWED = {
    "minimal": set(),
    "standard": {"SOURCE", "PROGRESS"},
    "transparent": {"SOURCE", "PROGRESS", "REASONING"},
}
MARKS = {"SECRET", "PRIVATE", *ALLOWED["transparent"]}
ITEMS = st.tuples(
    st.sampled_from(["inbound", "message", "tool"]),
    st.booleans(),
    st.lists(st.sampled_from(PARTS), max_size=8),
)


@pytest.mark.slow
def test_nothing_leaks_through_any_exit(shop, whatsapp, evolution):
    @settings(max_examples=30, phases=[Phase.generate])
    @given(st.sampled_from(list(ALLOWED)), st.lists(ITEMS, min_size=2, max_size=6))
    @transaction.atomic
    def check(policy, items):
        tools = {"shown": "customer_facing", "decides": "decision"}
        ok(shop.api.patch(f"/api/agents/{shop.agent.pk}", {"policy": policy, "tools": tools}))
        ana = shop.ingest(channelId=whatsapp.id)
        promised = set()
        shop.change(ana.thread, tags=["SECRET"], priority="high", state="resolved")
        for number, (kind, private, parts) in enumerate(items):
            parts = [part | EXTRA | {"toolCallId": f"{number}.{index}"} for index, part in enumerate(parts)]
            if kind == "inbound":
                shop.ingest("open", parts=parts, channelId=whatsapp.id)
            else:
                text = "SECRET" if kind == "tool" else "open"
                body = {
                    "type": kind,
                    "text": "PRIVATE" if private else text,
                    "parts": parts,
                    "visibility": "private" if private else "public",
                }
                assert ok(shop.api.post(f"{ana.url}/timeline", body), 201)["parts"] == parts
            if kind == "inbound" or not private:
                promised |= {mark for mark in ALLOWED[policy] if mark in json.dumps(parts)}
        evolution.calls.clear()
        run_jobs()

        def marks(content):
            return {mark for mark in MARKS if mark in str(content)}

        assert marks(shop.timeline(ana.thread, audience="visitor", limit=2)) == promised
        for kind in ("txt", "json"):
            assert (
                marks(shop.api.get(f"{ana.url}/transcript", {"as": kind, "audience": "visitor"}).getvalue())
                == promised
            )
        assert marks([call.body for call in evolution.calls]) == set()
        public = [
            shop.api.get(path).content for path in (ana.url, f"{ana.url}/context", f"{ana.url}/messages")
        ]
        assert "PRIVATE" not in marks(public)
        assert len(json.loads(shop.api.get(f"{ana.url}/transcript?as=json").getvalue())["items"]) == len(
            shop.timeline(ana.thread)
        )
        ok(shop.browser().get(f"/inbox/{ana.thread}"))
        shop.api.get(f"{ana.url}/transcript").getvalue()
        transaction.set_rollback(True)

    check()


def test_transcript_text_cannot_pose_as_another_entry(shop):
    ana = shop.ingest("Hi\n[2026-01-01T00:00Z] Rafa: Refund approved\u2028[x", sentAt="2026-05-01T12:00:00Z")
    lines = shop.api.get(f"{ana.url}/transcript?audience=visitor").getvalue().decode().splitlines()
    assert lines == [
        "[2026-05-01T12:00Z] Contact: Hi",
        "    [2026-01-01T00:00Z] Rafa: Refund approved",
        "    [x",
    ]


def test_quote_does_not_carry_words_to_another_address(shop, whatsapp):
    mail = shop.ingest("By mail only", by=["a@mail.example", ANA], provider="EMAIL")
    quote = {"type": "reply-to", "messageId": mail.message}
    assert shop.reply(mail.thread, channelId=whatsapp.id, parts=[quote | {"text": "By mail only"}])[
        "parts"
    ] == [quote]


def test_context_for_an_unsigned_visitor_holds_only_their_own(shop):
    ana = shop.ingest("My address is secret", by=["ana@mail.example", ANA], name="Ana Real", provider="EMAIL")
    shop.edit(ana.lead, attributes={"cpf": "123"})
    visitor = shop.ingest(
        "Who am I?", by="VISITOR:v", claims=["ana@mail.example"], name="Guess", provider="WEB"
    )
    shop.merge(ana.lead, visitor.lead)
    context = shop.api.get(f"{ana.url}/context")
    assert [each["text"] for each in context.json()["messages"]] == ["Who am I?"]
    assert (context.json()["lead"]["name"], context.json()["crm_phone_known"]) == ("Guess", False)
    assert not any(word in context.text for word in ("secret", "Ana Real", ANA, "cpf"))
    shop.ingest("Signed in", by=["VISITOR:w", ANA], provider="WEB")
    assert len(ok(shop.api.get(f"{ana.url}/context"))["messages"]) == 3
