"""People who give the same phone or email."""

import importlib

import pytest
from django.apps import apps
from django_scopes import scopes_disabled

from crm.identity import names
from crm.models import DoubtfulJoin, LeadMerge
from tests.support.business import identifier, ok, refused, rows
from tests.support.together import together
from tests.support.traces import erase, exported, traces_of

HOME, OFFICE = "souza@home.example", "+551133224400"
MARIA, PEDRO, LUCAS = "+5511955550001", "+5511955550002", "+5511955550003"
FIRST_NAMES = ["Ana", "Bruno", "Carla", "Diego", "Elisa", "Fabio", "Gilda", "Hugo", "Iris", "Joel"]
TWENTY = [f"{first} {last}" for first in FIRST_NAMES for last in ("Prado", "Teles")]


def record(shop, name, *values, **attributes):
    body = {"name": name, "identifiers": [identifier(each) for each in values], "attributes": attributes}
    return shop.api.post("/api/leads", body).json()["id"]


def row_of(shop, lead, value):
    return next(each for each in shop.lead(lead)["identifiers"] if each["value"] == value)


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("Maria Souza", "Pedro Souza", "differ"),
        ("Maria Souza", "Maria Lima", "differ"),
        ("Luis Prado", "Luisa Prado", "differ"),
        ("Zé Araújo", "Sebastião Lima Araújo", "differ"),
        ("Gabi Santos", "GABRIELA SANTOS", "agree"),
        ("Cliente 12", "Pedro Souza", "differ"),
        ("Rui Melo", "Eva Melo - esposa Rui", "differ"),
        ("Ana Souza", "Mãe da Ana Souza", "differ"),
        ("Carlos Lima Jr", "Carlos Lima", "differ"),
        ("João Silva", "João Silva Filho", "differ"),
        ("Carlos Lima Jr.", "Carlos Lima Júnior", "agree"),
        ("Eva Melo - esposa Rui", "Eva", "agree"),
        ("Ana Neto", "Ana Neto Prado", "agree"),
        ("ANA ABREU", "Ana", "agree"),
        ("Souza, Maria", "Sra. Maria de Sousa", "agree"),
        ("M. Teles", "Marina Teles", "agree"),
        ("Zé Nóbrega", "JOSE NOBREGA", "agree"),
        ("Thiago Reis (loja)", "Tiago Reis", "agree"),
        ("Mah 🌸", "Pedro Souza", "unknown"),
        ("cliente", "Pedro Souza", "unknown"),
        ("ana@mail.example", "Pedro Souza", "unknown"),
        ("Иван Петров", "Ivan Petrov", "unknown"),
    ],
)
def test_names(one, other, verdict):
    for pair in ((one, other), (other, one)):
        assert (names.agree(*pair), names.differ(*pair)) == (verdict == "agree", verdict == "differ")


def test_couple_stay_two_people_who_both_show_the_email(shop):
    maria = shop.ingest("From Maria", by=[MARIA, HOME], name="Maria Souza")
    pedro = shop.ingest("From Pedro", by=[PEDRO, HOME], name="Pedro Souza")
    shop.ingest("Pedro again", by=[PEDRO, HOME])
    shop.ingest("From the address", by=HOME, name="Pedro Souza", provider="EMAIL")
    assert shop.texts(maria.thread) == ["From Maria", "From the address"]
    assert shop.texts(pedro.thread) == ["From Pedro", "Pedro again"]
    assert [row_of(shop, each.lead, HOME)["shared"] for each in (maria, pedro)] == [True, True]
    assert [each["reason"] for each in shop.suggestions()] == ["different_names"]
    assert "Pedro Souza</bdi></a>" in shop.browser().get(f"/contacts/{maria.lead}").text


def test_one_person_with_two_phones_is_joined(shop):
    assert record(shop, "ANA ABREU", MARIA, HOME) == record(shop, "Ana", PEDRO, HOME)
    assert shop.suggestions() == shop.api.items("/api/split-suggestions") == []


@pytest.mark.parametrize("by_filler", [True, False])
def test_twenty_people_with_one_address_file_two_suggestions(shop, by_filler):
    for number, name in enumerate(TWENTY):
        own = f"+55119555501{number:02}" if by_filler else f"p{number}@firm.example"
        shop.ingest(name, by=[own, HOME if by_filler else OFFICE], name=name)
    assert sorted(shop.texts(each["id"]) for each in shop.threads()) == sorted([name] for name in TWENTY)
    assert len(shop.suggestions()) == 2


def test_with_no_names_a_contact_stops_growing_and_is_listed_for_a_split(shop):
    first, *_others = [shop.ingest(str(n), by=[f"+55119555501{n:02}", HOME]) for n in range(20)]
    assert shop.texts(first.thread) == ["0", "1", "2"]
    assert len(shop.threads()) == 18

    [listed] = shop.api.items("/api/split-suggestions")
    path, chosen = (
        f"/api/split-suggestions/{first.lead}/accept",
        {"personIds": [x["id"] for x in listed["people"]]},
    )
    made = ok(shop.api.post(path, chosen), 201)["items"]
    assert [shop.values(each["id"]) for each in made] == [[f"+551195555010{n}", f"{HOME}?"] for n in (1, 2)]
    assert sorted(shop.texts(each["id"]) for each in shop.threads()) == sorted([str(n)] for n in range(20))
    refused(shop.api.post(path, chosen), 409)
    assert shop.api.items("/api/split-suggestions") == []


def test_upgrade_lists_the_contacts_that_were_fused(shop):
    fused = shop.ingest(by=[MARIA, HOME]).lead
    shop.ingest(by=[PEDRO, HOME])
    shop.ingest(by=[LUCAS])
    shop.ingest(by=[LUCAS, "lucas@mail.example"])
    with scopes_disabled():
        DoubtfulJoin.objects.all().delete()
        importlib.import_module("crm.migrations.0003_read_earlier_joins").read_history(apps, None)
    assert [each["lead"]["id"] for each in shop.api.items("/api/split-suggestions")] == [fused]
    ok(shop.api.post(f"/api/split-suggestions/{fused}/dismiss"), 204)
    assert shop.api.items("/api/split-suggestions") == []


def test_member_marks_and_unmarks_an_address(shop):
    first = record(shop, "", OFFICE, "a@firm.example")
    path = f"/api/leads/{first}/identifiers/{row_of(shop, first, OFFICE)['id']}"
    ok(shop.api.patch(path, {"shared": True}))
    assert record(shop, "", OFFICE, "b@firm.example") != first
    assert shop.suggestions() == []
    assert shop.ingest(by=OFFICE).lead == first
    ok(shop.api.patch(path, {"shared": False}))
    assert record(shop, "", OFFICE, "c@firm.example") == first


def test_unique_detail_parts_namesakes_and_finds_who_moved(shop):
    ok(shop.browser().post("/contacts/unique-details", {"name": "CPF"}), 302)
    father = record(shop, "João Souza", MARIA, HOME, CPF="052.998.224-72")
    assert record(shop, "João Souza", PEDRO, HOME, cpf="39053344705") != father
    assert record(shop, "João Souza", LUCAS, CPF="05299822472") == father
    fillers = {record(shop, "", f"p{n}@mail.example", CPF="111.111.111-11") for n in range(2)}
    assert len(fillers) == 2


@pytest.mark.parametrize("filler", ["isento", "não informado", "123", "123456789"])
def test_made_up_value_of_a_unique_detail_joins_nobody(shop, filler):
    ok(shop.api.patch("/api/organization", {"uniqueDetails": ["CPF"]}))
    assert record(shop, "Maria", MARIA, CPF=filler) != record(shop, "Maria Lopes", PEDRO, CPF=filler)


def test_word_in_a_unique_detail_parts_nobody(shop):
    ok(shop.api.patch("/api/organization", {"uniqueDetails": ["CPF"]}))
    assert record(shop, "Teo Luz", MARIA, CPF="pendente") == record(
        shop, "Teo Luz", MARIA, CPF="390.533.447-05"
    )


def test_first_name_with_a_relation_is_no_nickname(shop):
    pedro = shop.ingest(by=[PEDRO, HOME], name="Pedro Souza")
    assert shop.ingest(by=[MARIA, HOME], name="Maria (esposa do Pedro Souza)").lead != pedro.lead


def test_merge_and_undo_keep_the_sharing(shop):
    maria, pedro = record(shop, "Maria Souza", MARIA, HOME), record(shop, "Pedro Souza", PEDRO, HOME)
    merge = shop.merge(pedro, maria)
    assert (shop.values(pedro), row_of(shop, pedro, HOME)["shared"]) == ([MARIA, PEDRO, HOME], False)
    shop.undo(merge)
    assert (shop.values(maria), shop.values(pedro)) == ([MARIA, HOME], [PEDRO, f"{HOME}?"])
    assert row_of(shop, maria, HOME)["shared"] and row_of(shop, pedro, HOME)["shared"]


@pytest.mark.parametrize("erases_the_owner", [True, False])
def test_erasing_one_of_a_couple_leaves_the_other(shop, erases_the_owner):
    both = [("Zuleica Souza", MARIA), ("Pedro Souza", PEDRO)]
    made = {
        name: shop.ingest(name, by=[phone, HOME], name=name)
        for name, phone in both[:: 1 if erases_the_owner else -1]
    }
    pedro = made["Pedro Souza"]
    assert exported(shop, pedro.lead, "Zuleica", MARIA) == set()
    erase(shop, made["Zuleica Souza"].lead)
    assert traces_of(shop, "Zuleica", MARIA[3:]) == set()
    shop.ingest("Old", by=[PEDRO, HOME], imported=True, sentAt="2020-01-01T00:00:00Z")
    assert shop.texts(pedro.thread) == ["Old", "Pedro Souza"]


def test_form_says_whose_address_it_is_before_sharing(shop):
    maria, browser = record(shop, "Maria Souza", MARIA, HOME), shop.browser()
    form = {"name": "Pedro Souza", "phone": PEDRO, "email": HOME}
    assert f"{HOME} belongs to Maria Souza." in browser.post("/contacts/new", form).text
    assert [each["id"] for each in shop.leads()] == [maria]
    pedro = ok(browser.post("/contacts/new", form | {"share": "1"}), 302).url.rpartition("/")[2]
    assert shop.values(pedro) == [PEDRO, f"{HOME}?"]


def test_form_of_a_contact_that_was_merged_away_renames_nobody(shop):
    maria, pedro = record(shop, "Maria Souza", MARIA), record(shop, "Pedro", PEDRO)
    shop.merge(maria, pedro)
    ok(shop.browser().post(f"/contacts/{pedro}", {"name": "Pedro Souza", "was.name": "Pedro"}), 409)
    ok(shop.browser().post(f"/contacts/{maria}", {"name": "Mari", "was.name": "Maria"}), 409)
    assert shop.lead(maria)["name"] == "Maria Souza"


@pytest.mark.django_db(transaction=True)
def test_simultaneous_first_messages_with_one_filler(shop):
    def writes(number):
        return lambda: shop.ingest(by=[f"+55119555501{number:02}", HOME], name=TWENTY[number]).lead

    leads = together(*map(writes, [*range(6), *range(6)]))
    assert leads[:6] == leads[6:]
    assert (len(set(leads)), rows(LeadMerge)) == (6, [])
