"""A preview says what the import then does."""

import random

import pytest
from django_scopes import scope

from accounts.callers import Actor
from accounts.models import Organization
from conversations.contacts.imports.importer import Importer
from crm.identifiers import Identifier
from crm.sheets.forecast import Forecast
from crm.sheets.records import Record
from tests.support.business import identifier, ok, refused

NAMES = ["", "", "Ana", "Ana Lima", "Pedro Lima", "Bia Prado", "Caio Reis"]


def random_record(chance, line):
    pools = [("PHONE", "+55119555500{:02}", 14), ("EMAIL", "p{}@mail.example", 10), ("EXTERNAL", "c{}", 40)]
    chosen = [
        pool for pool, odds in zip(pools, (0.8, 0.7, 0.1), strict=True) if chance.random() < odds
    ] or pools[:1]
    values = [(kind, pattern.format(chance.randint(1, count))) for kind, pattern, count in chosen]
    fields = {
        "name": chance.choice(NAMES),
        "attributes.city": chance.choice(["", "Recife", "Porto"]),
        "attributes.CPF": str(chance.randint(55_123_120, 55_123_140)) if chance.random() < 0.15 else "",
    }
    identifiers = [Identifier(kind, value, address=value) for kind, value in values]
    return Record(line, identifiers, {name: value for name, value in fields.items() if value})


@pytest.mark.parametrize("seed", range(12))
def test_forecast_agrees_with_the_import(shop, seed):
    chance, overwrite = random.Random(seed), seed % 2 == 1
    ok(shop.api.patch("/api/organization", {"uniqueDetails": ["CPF"]}))
    organization = Organization.objects.get(pk=shop.id)
    earlier, records = ([random_record(chance, line) for line in range(1, count)] for count in (10, 31))
    with scope(organization=shop.id):
        importer = Importer(organization, Actor("command", "test"), overwrite=overwrite)
        importer.import_all(earlier)
        forecast = Forecast(organization, overwrite=overwrite)
        forecast.look_ahead(records)
        foreseen = [
            each for start in range(0, 30, 4) for each in forecast.foresee(records[start : start + 4])
        ]
        results = importer.import_all(records)
    created = {each.line: each.lead for each in results if each.is_new}
    assert [
        (each.line, each.outcome, created.get(each.lead, each.lead), each.remark) for each in foreseen
    ] == [(each.line, each.outcome, each.lead, each.remark) for each in results]


def test_batch_answers_for_each_item(shop):
    known = shop.ingest(name="Ana").lead
    phone, mail = identifier("+5511987654321"), identifier("bia@mail.example")
    items = [
        {"name": "Ana Lima", "identifiers": [phone], "attributes": {"city": "Recife"}},
        {"name": "Bia Prado", "identifiers": [mail]},
        {"name": "Caio Prado", "identifiers": [identifier("+5511955550001"), mail]},
        {"identifiers": [{"type": "PHONE", "value": "98412-2482"}]},
        {"name": "Only a name"},
        {},
        "nonsense",
    ]
    answers = ok(shop.api.post("/api/leads/batch", {"items": items}))["items"]
    assert [(each["status"], each["outcome"]) for each in answers] == [
        (200, "updated"),
        (201, "created"),
        (201, "conflicted"),
        (400, "refused"),
        (201, "created"),
        (400, "refused"),
        (400, "refused"),
    ]
    assert answers[0]["leadId"] == known
    assert "area code" in answers[3]["error"]["message"]
    assert shop.lead(known)["name"] == "Ana"

    again = ok(shop.api.post("/api/leads/batch", {"items": items[:3], "overwrite": True}))["items"]
    assert [each["outcome"] for each in again] == ["updated", "unchanged", "unchanged"]
    assert shop.lead(known)["name"] == "Ana Lima"
    refused(shop.api.post("/api/leads/batch", {"items": [{}] * 501}), 400, "items")
