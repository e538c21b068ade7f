import csv
import io

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from conversations.contacts import csv_import_jobs
from core import limits
from crm.models import LeadHistory, LeadImport
from tests.support.business import ANA, FIXTURES, identifier, ok, rows
from tests.support.jobs import run_jobs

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
        'Title\nname;phone;email\nA;5.51199E+12;a@mail.example\n"Two\nlines";11987654321;\nC;5,51199E+12;\nD;98765-4321;\n'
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


def test_page_previews_then_imports_in_turns_and_drops_the_file(shop, monkeypatch):
    monkeypatch.setattr(csv_import_jobs, "_TURN_SECONDS", -1)
    content = "nome;email\nBad;nope\n" + "".join(f"P{n};p{n}@mail.example\n" for n in range(60))
    browser = shop.browser()
    url = browser.post("/contacts/import", {"file": SimpleUploadedFile("a.csv", content.encode())}).url
    preview = browser.get(url).text
    assert "61 rows" in preview
    assert "p0@mail.example" in preview
    assert "not an email" in preview
    [job] = rows(LeadImport)
    assert shop.leads() == []
    assert default_storage.exists(job.file.name)
    browser.post(url)
    browser.post(url)
    run_jobs()
    assert "61 of 61 rows · 60 new · 1 refused" in browser.get(url).text
    assert len(shop.leads()) == 60
    assert b'"2","email: This is not an email' in browser.get(f"{url}/refused").getvalue()
    assert not default_storage.exists(job.file.name)
