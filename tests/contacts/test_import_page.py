"""Importing in the browser: the preview, the turns, and what is left afterwards."""

import csv
import io

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.html import strip_tags

from conversations.contacts.imports import jobs
from crm.models import LeadImport, LeadMerge
from crm.sheets import reading
from tests.support import clock
from tests.support.business import ANA, ok, rows, tables_holding
from tests.support.jobs import run_jobs, run_periodic
from tests.support.traces import erase

MAIL = "ana@mail.example"
TIES_THEM = f"phone,email\n{ANA},{MAIL}\n"


@pytest.fixture
def browser(shop):
    return shop.browser()


def upload(browser, content):
    return browser.post("/contacts/import", {"file": SimpleUploadedFile("a.csv", content.encode())}).url


def words(browser, url):
    return " ".join(strip_tags(browser.get(url).text).split())


def start(browser, url, **form):
    ok(browser.post(url, {"revision": rows(LeadImport)[-1].revision, **form}), 302)
    run_jobs()


def test_large_file_is_previewed_and_imported_in_turns_that_reread_little(shop, browser, monkeypatch):
    monkeypatch.setattr(jobs, "_TURN_SECONDS", -1)
    url = upload(
        browser, "nome;email\nBad;nope\n" + "".join(f"P{n};p{n}@mail.example\n" for n in range(2000))
    )
    assert "Checking the rows" in words(browser, url)
    ok(browser.post(url, {"revision": 1}), 409)
    run_jobs()
    assert "2000 new 1 refused" in words(browser, url)
    assert "P1 · p1@mail.example A new contact." in words(browser, url)
    assert "p1999@" in words(browser, f"{url}?show=created&after=2000")
    [job] = rows(LeadImport)
    assert shop.leads() == []

    read, checked = [], reading.clean_text
    monkeypatch.setattr(reading, "clean_text", lambda line: read.append(line) or checked(line))
    browser.post(url, {"revision": 1})
    start(browser, url)
    assert read.count("P300;p300@mail.example\n") <= 2
    assert "2001 of 2001 rows · 2000 new · 1 refused" in words(browser, url)
    assert not default_storage.exists(job.file.name)
    assert "crm_rowreport" not in tables_holding("p1@mail.example")


def test_preview_names_whom_each_row_concerns(shop, browser):
    shop.ingest(name="Ana")
    shop.ingest(by=MAIL, name="Ana Lima")
    url = upload(
        browser,
        f"name,phone,email,city\nAna,{ANA},{MAIL},\nAna,{ANA},,Recife\nPedro Lima,11955550001,{MAIL},\n"
        "Pedro Lima,11955550001,,\nBia,123,bia@mail.example,\n",
    )
    preview = words(browser, url)
    for told in [
        "Merges these contacts: Ana, Ana Lima.",
        "Updates Ana.",
        "A new contact. Shares an address with Ana.",
        "Adds nothing to the contact of line 4.",
        "A new contact. phone: This is not a valid phone number.",
    ]:
        assert told in preview
    assert "Merges these" not in words(browser, f"{url}?show=warnings")
    start(browser, url)
    assert rows(LeadImport)[0].outcomes == rows(LeadImport)[0].forecast


def test_admin_maps_columns_and_a_stale_preview_does_not_start(shop, browser):
    url = upload(browser, "Quem;Linha;Lixo\nAna Lima;11 98765-4321;x\n")
    assert "Choose the column that has the phone" in words(browser, url)
    ok(browser.post(url), 400)
    ok(browser.post(url, {"role": ["name", "phone"]}), 400)
    assert "A new contact" in browser.post(url, {"role": ["name", "phone", "ignored"]}).text
    ok(browser.post(url, {"revision": 1}), 409)
    ok(browser.post(url, {"revision": 2, "overwrite": "on"}), 409)
    start(browser, url)
    [lead] = shop.leads()
    assert (lead["name"], shop.values(lead["id"]), lead["attributes"]) == ("Ana Lima", [ANA], {})
    ok(browser.post(url, {"role": ["name", "phone", "detail"]}), 409)


@pytest.mark.parametrize("was_shown", [False, True])
def test_no_merge_is_made_that_the_admin_has_not_agreed_to(shop, browser, was_shown):
    shop.ingest()
    if was_shown:
        shop.ingest(by=MAIL)
    url = upload(browser, TIES_THEM)
    shop.ingest(by=MAIL)
    start(browser, url, **({"noMerges": "on"} if was_shown else {}))
    assert "would merge contacts" in words(browser, url)
    assert (len(shop.leads()), rows(LeadMerge)) == (2, [])


def test_refused_rows_can_be_mended_and_imported(shop, browser):
    url = upload(browser, "Quem;Linha;CPF\nAna Lima;98765-4321;01234567890\n=Bia;21998765432;\n")
    browser.post(url, {"role": ["name", "phone", "detail"]})
    start(browser, url)
    refused = browser.get(f"{url}/refused").getvalue().decode("utf-8-sig")
    header, [line, cause, *_cells] = csv.reader(io.StringIO(refused))
    assert (header, line) == (["line", "cause", "name", "phone", "CPF"], "2")
    assert cause.startswith("Linha: This is not a valid phone number.")
    start(browser, upload(browser, refused.replace("98765-4321", "11 98765-4321")))
    assert shop.leads(search="Ana Lima")[0]["attributes"] == {"CPF": "01234567890"}


@pytest.mark.parametrize("by_erasure", [False, True])
def test_refused_cells_do_not_stay(shop, browser, by_erasure):
    url = upload(browser, "name,phone\nZuleica,123\n")
    start(browser, url)
    assert tables_holding("Zuleica") == {"crm_rowreport"}
    if by_erasure:
        upload(browser, f"name,phone\nZuleica,{ANA}\n")
        erase(shop, shop.ingest().lead)
    else:
        clock.advance(days=8)
        run_periodic("drop_abandoned_imports")
    assert tables_holding("Zuleica") == set()
    assert b"not a valid phone number" in shop.browser().get(f"{url}/refused").getvalue()


def test_worker_reports_in_the_admins_language(shop, browser):
    browser.defaults["HTTP_ACCEPT_LANGUAGE"] = "pt-BR"
    url = upload(browser, "nome;celular\nAna;123\n")
    start(browser, url)
    assert "celular: Este telefone não é válido." in words(browser, url)
