import pytest

from crm.models import LeadHistory, LeadMerge
from tests.support.business import ANA, identifier, ok, refused, rows, sample
from tests.support.factories import UserFactory
from tests.support.jobs import run_jobs

MAIL = "ana@mail.example"
JOAO = {
    "name": "João Nóbrega",
    "identifiers": [identifier("(11) 98765-4321")],
    "attributes": {"CPF": "123.456.789-09"},
}


@pytest.fixture
def joao(shop):
    return ok(shop.api.post("/api/leads", JOAO), 201)


def test_known_identifier_gives_the_existing_contact(shop, joao):
    assert ok(shop.api.post("/api/leads", JOAO | {"name": "Other"}), 200) == joao
    assert shop.ingest().lead == joao["id"]


def test_contact_is_found_by_name_phone_or_attribute(shop, joao):
    said = shop.ingest()
    ok(shop.api.post("/api/leads", {"name": "Only a name"}), 201)
    for text in ("joao nob", "8765-4321", "12345678909", "123.456.789-09", "123.456"):
        assert [each["id"] for each in shop.leads(search=text)] == [joao["id"]], text
    assert [each["id"] for each in shop.threads(search="12345678909")] == [said.thread]


def test_edited_attributes_reach_the_context_the_page_and_search(shop, joao):
    said = shop.ingest()
    changed = shop.edit(joao["id"], attributes={"CPF": None, "items": "<b>3</b>", "vip": True})
    assert changed["attributes"] == {"items": "<b>3</b>", "vip": True}
    assert changed["name"] == "João Nóbrega"
    assert ok(shop.api.get(f"{said.url}/context"))["lead"]["attributes"] == changed["attributes"]
    assert "&lt;b&gt;3" in shop.browser().get(f"/inbox/{said.thread}").text
    assert shop.leads(search="12345678909") == []


def test_history_leaves_out_what_changed_nothing(shop, joao):
    ok(shop.api.post("/api/leads", JOAO | {"name": "Other"}), 200)
    shop.ingest()
    shop.edit(joao["id"], attributes={"CPF": None, "items": "<b>3</b>", "vip": True})
    shop.edit(joao["id"], attributes={"vip": True}, name="João Nóbrega")
    assert [each.action for each in rows(LeadHistory, lead=joao["id"])] == ["created", "edited"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "name"),
        ({"name": 5}, "name"),
        ({"identifiers": [identifier("98765-4321")]}, "identifiers.0.value"),
        ({"identifiers": [identifier("ana@mail")]}, "identifiers.0.value"),
        ({"identifiers": [identifier("EXTERNAL:1"), identifier("EXTERNAL:2")]}, "identifiers"),
        ({"name": "A", "attributes": {"a": [1]}}, "attributes.a"),
        ({"name": "A", "attributes": {"a": "x" * 2001}}, "attributes.a"),
        ({"name": "A", "attributes": {f"a{n}": n for n in range(101)}}, "attributes"),
    ],
)
def test_bad_lead_is_refused(shop, body, field):
    refused(shop.api.post("/api/leads", body), 400, field)
    assert shop.leads() == []


def test_page_saves_only_what_was_changed_on_it(shop):
    lead = shop.ingest(name="Ana").lead
    shop.edit(lead, name="Set meanwhile", attributes={"score": 7, "old": "x", "meanwhile": "y"})
    form = {
        "name": "Ana",
        "was.name": "Ana",
        "attribute": ["score", "", "city"],
        "value": ["7", "", "Recife"],
    }
    ok(
        shop.browser().post(
            f"/contacts/{lead}", form | {"was.attribute": ["score", "old", ""], "was.value": ["7", "x", ""]}
        ),
        302,
    )
    assert shop.lead(lead)["name"] == "Set meanwhile"
    assert shop.lead(lead)["attributes"] == {"score": 7, "meanwhile": "y", "city": "Recife"}


def test_identifier_with_another_owner_offers_the_merge(shop):
    ana = shop.ingest(by=MAIL).lead
    visitor = shop.ingest(by="VISITOR:v", claims=[MAIL, ANA]).lead
    error = refused(shop.api.post(f"/api/leads/{visitor}/identifiers", identifier(MAIL)), 409)
    assert (error["code"], error["leadId"]) == ("identifier_taken", ana)
    claims = {each["value"]: each["id"] for each in shop.lead(visitor)["identifiers"]}
    page = shop.browser().post(f"/contacts/{visitor}/identifiers", {"confirm": claims[MAIL]})
    assert f"/contacts/{visitor}/merge?lead={ana}" in page.text
    ok(shop.browser().post(f"/contacts/{visitor}/identifiers", {"confirm": claims[ANA]}), 302)
    assert shop.ingest().lead == visitor


def test_no_reply_goes_to_a_removed_address(shop, whatsapp, evolution):
    ana = shop.ingest(channelId=whatsapp.id)
    queued = shop.reply(ana.thread)
    [phone] = shop.lead(ana.lead)["identifiers"]
    ok(shop.api.delete(f"/api/leads/{ana.lead}/identifiers/{phone['id']}"), 204)
    run_jobs()
    for body in ({}, {"inReplyTo": ana.message}, {"channelId": whatsapp.id}):
        refused(shop.api.post(f"{ana.url}/messages", {"text": "x", **body}), 409)
    refused(shop.api.post(f"/api/messages/{queued['id']}/retry"), 409)
    assert evolution.sent == []
    assert shop.ingest().lead != ana.lead


@pytest.mark.parametrize(
    ("since", "kept", "moved"),
    [(None, ["mail"], ["old", "new"]), ("2026-03-01T00:00:00Z", ["old", "mail"], ["new"])],
)
def test_split_takes_the_messages_along(shop, whatsapp, since, kept, moved):
    ana = shop.ingest("old", by=[ANA, MAIL], sentAt="2026-01-01T00:00:00Z", channelId=whatsapp.id)
    shop.ingest("mail", by=MAIL, sentAt="2026-02-01T00:00:00Z", provider="EMAIL")
    shop.ingest("new", sentAt="2026-04-01T00:00:00Z", channelId=whatsapp.id)
    body = {
        "identifierIds": [shop.lead(ana.lead)["identifiers"][0]["id"]],
        "name": "New owner",
        "since": since,
    }
    heir = ok(shop.api.post(f"/api/leads/{ana.lead}/split", body), 201)
    again = shop.ingest("again", by=[ANA, MAIL], channelId=whatsapp.id)
    assert (again.lead, shop.texts(again.thread), shop.texts(ana.thread)) == (
        heir["id"],
        [*moved, "again"],
        kept,
    )
    assert ok(shop.api.get(ana.url))["preview"] == "mail"
    refused(shop.api.post(f"{ana.url}/messages", {"text": "x", "channelId": whatsapp.id}), 409)


def test_orphan_is_bound_to_a_new_lead_in_one_step(shop):
    orphan = shop.ingest("Who am I", by=[]).message
    browser = shop.browser()
    assert "Who am I" in browser.get("/inbox/unmatched").text
    ok(browser.post(f"/inbox/messages/{orphan}/bind", {"name": "Ana", "phone": "12"}), 400)
    assert shop.leads() == []
    ok(browser.post(f"/inbox/messages/{orphan}/bind", {"name": "Ana", "phone": "11 98765-4321"}), 302)
    assert shop.threads()[0]["preview"] == "Who am I"
    assert shop.texts(shop.ingest("Me again").thread) == ["Who am I", "Me again"]
    refused(shop.api.post(f"/api/messages/{orphan}/bind", {"lead": {"name": "Bia"}}), 409)
    assert len(shop.leads()) == 1
    assert "Who am I" not in browser.get("/inbox/unmatched").text


def test_pipelines_are_edited_without_stranding_leads(shop, rival):
    lead = shop.ingest().lead
    path = f"/api/pipelines/{shop.pipeline.pk}"
    new, qualified, _ = shop.api.items("/api/pipelines")[0]["stages"]
    assert "still has contacts" in refused(shop.api.patch(path, {"stages": [qualified]}), 409)["message"]
    stages = ok(shop.api.patch(path, {"stages": [{"name": "Cold"}, new | {"name": "Warm"}]}))["stages"]
    assert [each["name"] for each in stages] == ["Cold", "Warm"]
    assert (shop.lead(lead)["stage"], shop.lead(shop.ingest(by=MAIL).lead)["stage"]) == ("Warm", "Cold")
    refused(shop.api.delete(path), 409)
    refused(shop.api.patch(path, {"stages": [{"id": new["id"]}]}), 400, "stages.0.name")
    refused(rival.api.patch(f"/api/leads/{rival.ingest().lead}", {"stageId": new["id"]}), 404, "stageId")
    trade = ok(
        shop.api.post("/api/pipelines", {"name": "Trade", "isDefault": True, "stages": [{"name": "Met"}]}),
        201,
    )
    assert shop.lead(shop.ingest(by="VISITOR:1").lead)["pipeline"] == "Trade"
    assert shop.edit(lead, pipelineId=trade["id"])["stage"] == "Met"


def test_blocked_address_names_nobody(shop):
    entry = ok(shop.api.post("/api/blocked-identifiers", identifier("NoReply@Form.example")), 201)
    assert entry["value"] == "noreply@form.example"
    assert shop.ingest(by=[entry["value"], ANA]).lead != shop.ingest(by=[entry["value"], MAIL]).lead
    assert shop.ingest(by=entry["value"]).lead is None
    ok(shop.api.delete(f"/api/blocked-identifiers/{entry['id']}"), 204)
    assert shop.ingest(by=entry["value"]).lead


def test_admin_finds_merges_and_undoes_but_never_edits(shop, whatsapp):
    whatsapp.deliver("text")
    [marina] = shop.threads()
    ana = shop.ingest("Uma encomenda", by=MAIL, name="Ana")
    desk = shop.browser(UserFactory(is_superuser=True))

    def found(model, text):
        return [row.pk for row in desk.get(f"/admin/{model}/", {"q": text}).context["cl"].result_list]

    key = sample("text")["data"]["key"]
    assert found("crm/lead", MAIL) == [ana.lead]
    assert found("conversations/conversation", "ana") == [ana.thread]
    assert (
        found("timeline/message", "ENCOMENDA uma") == found("timeline/message", ana.thread) == [ana.message]
    )
    assert len(found("channels_app/delivery", marina["lead"]["identifiers"][0]["value"])) == 1
    [message] = found("timeline/message", key["id"])
    assert key["remoteJid"] in desk.get(f"/admin/timeline/message/{message}/change/").text

    both = {"action": "merge", "_selected_action": [ana.lead, marina["lead"]["id"]]}
    assert "What will move" in desk.post("/admin/crm/lead/", both).text
    assert not rows(LeadMerge)
    desk.post("/admin/crm/lead/", both | {"confirmed": "1", "keep.name": "loser"})
    assert [each["name"] for each in shop.leads()] == ["Ana"]
    [merge] = rows(LeadMerge)
    for model, row in {
        "leadmerge": merge.pk,
        "leadhistory": rows(LeadHistory)[0].pk,
        "lead": ana.lead,
    }.items():
        for action in ("change", "delete"):
            ok(desk.post(f"/admin/crm/{model}/{row}/{action}/", {"post": "yes"}), 403)
    desk.post("/admin/crm/leadmerge/", {"action": "undo", "_selected_action": [merge.pk]})
    assert shop.texts(ana.thread) == ["Uma encomenda"]
