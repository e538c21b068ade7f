import csv
import io

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core import limits
from crm.models import LeadHistory
from tests.support.business import ANA, FIXTURES, identifier, ok, rows

CLEAN = (FIXTURES / "contacts" / "clean.csv").read_text()
TABLE = list(csv.reader(io.StringIO(CLEAN)))
EXPECTED = [
    ("Caio D’Ávila", ["+5521998765432"], {}),
    ("Corwin Ashby", ["+351926481037", "corwin@mail.example"], {"City": "Porto"}),
    ("João Nóbrega", [ANA, "joao@mail.example"], {"CPF": "012.345.678-90", "City": "São Paulo"}),
    ("Lima, Inês", ["ines@mail.example"], {"City": "Recife"}),
]


def saved(**options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(TABLE)
    return text.getvalue()


def contacts(shop):
    return sorted(
        (lead["name"], [each["value"] for each in lead["identifiers"]], lead["attributes"])
        for lead in shop.leads()
    )


@pytest.fixture
def run(shop, tmp_path):
    def run(content, *options, into=shop):
        path = tmp_path / "contacts.csv"
        output = io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            call_command("import_leads", path, "--org", into.id, *options, stdout=output)
        except CommandError as error:
            return f"{output.getvalue()}FAILED: {error}"
        return output.getvalue()

    return run


RESPELLINGS = {
    "clean": CLEAN,
    "semicolons, Windows-1252": saved(delimiter=";").encode("cp1252"),
    "tabs, UTF-16": saved(delimiter="\t").encode("utf-16"),
    "BOM, all quoted": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "old Mac line ends": saved(lineterminator="\r"),
    "Portuguese": CLEAN.replace("name,email,phone", " NOME ,E-mail,Celular/WhatsApp"),
    "spaces after commas": CLEAN.replace("name,email,phone,", "Full Name, Email Address, Phone Number, "),
    "title": "sep=;\nWhatsApp;;;;\nClientes, dezembro\n\n" + saved(delimiter=";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "header again": CLEAN + CLEAN,
    "typed phones": CLEAN.replace(ANA, "(11) 9 8765-4321")
    .replace("+5521998765432", "021 9876-5432")
    .replace("+351", "00351 "),
    "phones as numbers": CLEAN.replace(ANA, ANA[1:] + ".0").replace("+5521998765432", '"=""5521998765432"""'),
    "typed emails": CLEAN.replace("joao@mail.example", "João <JOAO@mail.example>").replace(
        "Ávila,,", "Ávila,N/A,"
    ),
    "accents far down": ("\n" * 30 + "name,email,phone,CPF,City\n" + ",,,,\n" * 60_000 + CLEAN).encode(
        "cp1252"
    ),
}


@pytest.mark.parametrize("content", RESPELLINGS.values(), ids=RESPELLINGS)
def test_respellings_give_the_same_leads(shop, run, content):
    assert "4 new" in run(content)
    assert contacts(shop) == EXPECTED


def test_google_and_chatwoot_layouts(shop, run):
    run(
        "First Name,Middle Name,Last Name,Phonetic First Name,Photo,Labels,E-mail 1 - Label,E-mail 1 - Value,"
        "Phone 1 - Label,Phone 1 - Value,Phone 2 - Label,Phone 2 - Value\n"
        "Ana,B.,Lima,,x.jpg,* myContacts,* Home,a@mail.example ::: b@mail.example,Mobile,11 98765-4321,Work,+551130417700\n"
    )
    run("id,name,email,identifier,phone_number,company_name\n7,Bia,bia@mail.example,c-9,+5521998765432,Ipê\n")
    run("Nome;Sobrenome;Telefone 2\nCaio;Reis;11 95550-0001 / 11 95550-0002\n")
    assert contacts(shop) == [
        (
            "Ana B. Lima",
            [ANA, "+551130417700", "a@mail.example", "b@mail.example"],
            {"Labels": "* myContacts"},
        ),
        ("Bia", ["c-9", "+5521998765432", "bia@mail.example"], {"company_name": "Ipê"}),
        ("Caio Reis", ["+5511955500001", "+5511955500002"], {}),
    ]


def test_importing_twice_adds_nothing_and_only_overwrites_if_told(shop, run):
    known = shop.ingest(name="Jo").lead
    assert "3 new, 1 updated" in run(CLEAN)
    history = rows(LeadHistory)
    assert "4 unchanged" in run(CLEAN.replace("City", "CITY"))
    assert rows(LeadHistory) == history
    assert (shop.lead(known)["name"], shop.lead(known)["attributes"]["City"]) == ("Jo", "São Paulo")
    assert "1 updated" in run(CLEAN, "--overwrite")
    assert shop.lead(known)["name"] == "João Nóbrega"


def test_refused_rows_are_listed_and_the_rest_imported(shop, run):
    output = run(
        'Title\nname;phone;email\nA;5.51199E+12;\n"Two\nlines";11987654321;\nC;5,51199E+12;\nD;98765-4321;\n'
        'E;;e@mail\nF;;\nG;;g@mail.example;extra\n"H" Jr;;h@mail.example\nI;;i@mail.example\n'
    )
    causes = {
        3: "scientific",
        6: "scientific",
        7: "area code",
        8: "not an email",
        9: "no phone",
        10: "more cells",
        11: "quotation",
    }
    for told, (line, cause) in zip(output.splitlines(), causes.items(), strict=False):
        assert told.startswith(f"Line {line}: ")
        assert cause in told
    assert "2 new, 7 refused" in output
    assert "FAILED" in output
    assert [each[0] for each in contacts(shop)] == ["I", "Two lines"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "No header"),
        ("name,city\nAna,Recife\n", "No header"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00" * 20, "save it as CSV"),
        (
            'name,email\nA,a@mail.example\n"B,b@mail.example\nC,c@mail.example\n',
            "Line 3 opens a quotation mark",
        ),
        ("email\n" + "a@mail.example\n" * 6, "at most 5 rows"),
    ],
)
def test_broken_file_imports_nothing(shop, run, monkeypatch, content, cause):
    monkeypatch.setattr(limits, "CSV_ROWS", 5)
    assert cause in run(content)
    assert shop.leads() == []


def test_export_runs_no_formula_and_reads_back(shop, rival, run):
    attributes = {"=head": "@SUM(1)", "email": "x;=1+1", "note": "a\n -2"}
    lead = {
        "name": "=HYPERLINK(1)",
        "identifiers": [identifier(ANA), identifier("EXTERNAL:+7")],
        "attributes": attributes,
    }
    ok(shop.api.post("/api/leads", lead), 201)
    shop.ingest(by="a@mail.example", claims=["claimed@mail.example"])
    response = shop.api.get("/api/leads/export")
    assert response.streaming
    content = response.getvalue()
    for separator in ",;":
        cells = [
            cell
            for row in csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=separator)
            for cell in row
        ]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert "2 unchanged" in run(content)
    run(content, into=rival)
    assert contacts(rival) == [("", ["a@mail.example"], {}), ("=HYPERLINK(1)", ["+7", ANA], attributes)]


def given(name):
    return (FIXTURES / "contacts" / f"csv-{name}.csv").read_bytes()


def addresses(shop):
    return {lead["name"]: set(shop.values(lead["id"])) for lead in shop.leads()}


def test_colleagues_with_one_office_phone_are_three_people(shop, run):
    assert "1 new, 2 sharing an address" in run(given("people-fused"))
    assert addresses(shop) == {
        "Lauro Pinho": {"+551133224400", "+5511981240002", "lauro@metal.example"},
        "Márcia Teles": {"+551133224400?", "+5511981240003", "marcia@metal.example"},
        "Nuno Brás": {"+551133224400?", "+5511981240004", "nuno@metal.example"},
    }
    assert "3 unchanged" in run(given("people-fused"))


def test_customer_with_a_shared_phone_keeps_his_own_email(shop, run):
    run(given("shared-phone-drops-rest"))
    assert addresses(shop)["Ciro Eu"] == {
        "11111111-aaaa-4bbb-8ccc-000000000003",
        "ciro@c.example",
        "+12025550142?",
    }


def test_lead_forms_phone_is_the_one_that_writes(shop, run):
    run(given("letters-in-phone"))
    shop.ingest(by="+5511981290001")
    assert addresses(shop) == {"Flor Haas": {"+5511981290001", "flor@m.example"}}


def test_row_with_one_good_address_is_imported_with_a_warning(shop, run):
    output = run(given("row-refused-for-side-cell"))
    assert output.count("warning: Phone") == 2
    assert "2 new." in output
    assert addresses(shop) == {
        "Fábio Rios": {"+5511981230007", "fabio@g.example"},
        "Hugo Vale": {"+5511981230008"},
    }
    assert shop.leads(search="Fábio")[0]["attributes"]["Phone 2 - Value"] == "3322-1100"


def test_kommo_headers(shop, run):
    run(given("kommo-headers"))
    assert addresses(shop) == {
        "Vito Cruz": {"+5511981270001", "vito@k.example"},
        "Wanda Gil": {"+5511981270002"},
        "Xênia Rol": {"+5511981270003", "xenia@k.example", "x2@k.example"},
        "Yuri Bom": {"+5511981270004", "+5511981270005"},
    }


@pytest.mark.parametrize(
    ("typed", "phone"),
    [
        ("98412-2482", None),
        ("984122482", None),
        ("(91) 98536-44533", None),
        ("91 98536-44533", None),
        ("(11) 9876-543", None),
        ("11 9876S-4321", None),
        ("+55 11 98765-43210", None),
        ("l1 98765-4321", None),
        ("(11) 3322-4400 #12", "+551133224400"),
        ("(91) 98536-4453", "+5591985364453"),
        ("0xx11 98765-4321", ANA),
        ("55 11 98765-4321", ANA),
        ("Cel: (11) 98765-4321", ANA),
        ("(11) 3322-4400 ramal 12", "+551133224400"),
        ("+91 98536 44533", "+919853644533"),
        ("351926481037", "+351926481037"),
    ],
)
def test_typed_phone_is_read_or_refused_but_never_made_foreign(shop, run, typed, phone):
    run(f"name;phone\nAna;{typed}\n")
    assert addresses(shop) == ({"Ana": {phone}} if phone else {})


def test_area_code_and_country_code_columns(shop, run):
    run(
        "Cliente;DDI;DDD;Celular;DDD 2;Telefone 2\n"
        "Ana;;11;98765-4321;(021);3322-4400\nBia;;11;(21) 99876-5432;;\nCaio;351;;926481037;;\nDuda;;;98765-0000;;\n"
    )
    assert addresses(shop) == {
        "Ana": {ANA, "+552133224400"},
        "Bia": {"+5521998765432"},
        "Caio": {"+351926481037"},
    }


def test_command_is_told_what_a_column_holds(shop, run):
    content = "Quem;Linha\nAna Lima;11 98765-4321\n"
    assert "--column" in run(content)
    assert "columns are Quem, Linha" in run(content, "--column", "Fone=phone")
    assert "1 new" in run(content, "--column", "quem=name", "--column", "Linha=phone")
    assert addresses(shop) == {"Ana Lima": {ANA}}


def test_dry_run_says_who_is_merged_and_stores_nothing(shop, run):
    shop.ingest(name="Ana")
    shop.ingest(by="ana@mail.example", name="Ana Lima")
    content, history = f"phone,email,city\n{ANA},ana@mail.example,\n{ANA},,Recife\n", rows(LeadHistory)
    assert run(content, "--dry-run").startswith("Line 2: merges Ana Lima into Ana.\nLine 3: updates Ana.\n")
    assert rows(LeadHistory) == history
    assert run(content).startswith(
        "Line 2: merges Ana Lima into Ana.\n2 rows: 1 updated, 1 merging contacts."
    )


def test_shared_addresses_survive_export_and_import(shop, rival, run):
    run(given("people-fused"))
    run(shop.api.get("/api/leads/export").getvalue(), into=rival)
    assert addresses(rival) == addresses(shop)


def test_new_contacts_take_a_fixed_number_of_queries(shop, run):
    def queries(first, count):
        with CaptureQueriesContext(connection) as captured:
            assert f"{count} new" in run(
                "email\n" + "".join(f"p{first + n}@mail.example\n" for n in range(count))
            )
        return len(captured)

    assert queries(0, 2) == queries(1000, 200)
    assert len(shop.leads(search="p1199@mail.example")) == 1
