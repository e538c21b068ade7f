import pytest

from crm.identifiers import Identifier, normalise
from crm.models import Lead, LeadHistory, LeadMerge, MergeSuggestion
from crm.pipelines import create_pipeline
from tests.support.business import ANA, ok, rows

MAIL = "ana@mail.example"


def context(shop, said):
    return ok(shop.internal.get(f"/api/internal/conversations/{said.thread}/context"))


@pytest.mark.parametrize(
    ("written", "phone"),
    [
        ("(11) 98765-4321", ANA),
        ("011 98765 4321", ANA),
        ("5511987654321", ANA),
        ("+55 11 8765-4321", ANA),
        ("551187654321:12@s.whatsapp.net", ANA),
        ("whatsapp:+5511987654321", ANA),
        ("+55 11 3041-7700", "+551130417700"),
        ("+5215541870263", "+525541870263"),
        ("+54 9 11 5830-4729", "+5491158304729"),
        ("351926481037", "+351926481037"),
        ("28282", "28282"),
    ],
)
def test_phone_spellings(written, phone):
    assert normalise(Identifier("PHONE", written), "BR").value == phone


@pytest.mark.parametrize("value", ["", " ", "null", "undefined", "0000000000", "N/A", "-"])
@pytest.mark.parametrize("kind", ["PHONE", "EMAIL", "EXTERNAL"])
def test_placeholders_name_nobody(kind, value):
    assert normalise(Identifier(kind, value), "BR") is None


def test_spellings_reach_one_lead(shop):
    assert shop.ingest(by="+541158304729").lead == shop.ingest(by="+5491158304729").lead
    assert shop.ingest(by=" Ana@Mail.Example ").lead == shop.ingest(by=MAIL).lead


def test_new_identifier_is_linked_and_a_name_only_fills_a_blank(shop):
    ana = shop.ingest()
    shop.ingest(by=[ANA, MAIL], name="Ana")
    assert shop.ingest(by=MAIL, name="Someone else").lead == ana.lead
    assert context(shop, ana)["lead"]["name"] == "Ana"
    assert [entry.action for entry in rows(LeadHistory)] == ["created", "linked"]


def test_several_owners_merge_into_the_oldest_and_fold_their_threads(shop):
    sales = shop.add_agent()
    oldest = shop.ingest("one", by=MAIL)
    newer = shop.ingest("two", name="Ana")
    with_sales = shop.ingest("sales", agent=sales)
    both = shop.ingest("three", by=[ANA, MAIL])
    assert (both.lead, both.thread) == (oldest.lead, oldest.thread)
    assert shop.texts(newer.thread) == ["one", "two", "three"]
    assert ok(shop.api.get(newer.url))["id"] == oldest.thread
    assert ok(shop.api.get(with_sales.url))["lead"]["id"] == oldest.lead
    assert len(shop.threads()) == 2
    assert [each["text"] for each in shop.messages(oldest.thread, after=oldest.message)] == ["two", "three"]
    [merge] = rows(LeadMerge)
    assert (merge.winner_before["name"], merge.winner_after["name"]) == ("", "Ana")
    assert shop.browser().get(f"/inbox/{newer.thread}").url == f"/inbox/{oldest.thread}"


def test_claim_finds_nobody_and_files_a_suggestion(shop):
    ana = shop.ingest("private", by=MAIL)
    for _ in range(2):
        visitor = shop.ingest("hello", by="VISITOR:v1", claims=[MAIL], provider="WEB")
    assert visitor.lead != ana.lead
    assert shop.texts(visitor.thread) == ["hello", "hello"]
    assert shop.ingest(by=MAIL).lead == ana.lead
    [suggestion] = rows(MergeSuggestion)
    assert ({suggestion.first_id, suggestion.second_id}, suggestion.reason) == (
        {ana.lead, visitor.lead},
        "claim",
    )
    assert shop.ingest(by=[], claims=[MAIL]).lead is None


@pytest.mark.parametrize("kind", ["EXTERNAL", "TELEGRAM"])
def test_two_accounts_on_one_phone_stay_two_people(shop, kind):
    first = shop.ingest(by=[f"{kind}:1", ANA])
    second = shop.ingest(by=[f"{kind}:2", ANA])
    assert first.lead != second.lead
    assert shop.ingest(by=[f"{kind}:2", ANA]).lead == second.lead
    assert shop.ingest(by=ANA).lead == first.lead
    assert len(rows(MergeSuggestion)) == 1
    assert not rows(LeadMerge)


def test_lead_starts_in_the_pipeline_asked_for(shop):
    wholesale = create_pipeline(organization=shop.organization, name="Wholesale", stages=["Prospect", "Won"])
    thread = ok(shop.post_ingest(shop.envelope() | {"pipelineId": wholesale.pk}), 201)["conversationId"]
    lead = ok(shop.api.get(f"/api/conversations/{thread}/context"))["lead"]
    assert (lead["pipeline"], lead["stage"]) == ("Wholesale", "Prospect")


def test_phone_known_needs_an_identifier_row(shop):
    ana = shop.ingest(by=MAIL)
    [lead] = rows(Lead)
    lead.contact_phone = ANA
    lead.save()
    assert (context(shop, ana)["crm_phone_known"], context(shop, ana)["lead"]["phone_known"]) == (
        False,
        False,
    )
    shop.ingest(by=MAIL, claims=[ANA])
    assert (context(shop, ana)["crm_phone_known"], context(shop, ana)["lead"]["phone_known"]) == (True, True)
