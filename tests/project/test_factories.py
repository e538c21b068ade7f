"""The factories must make rows that the product treats like its own."""

import pytest

from accounts.models import Agent, Membership
from crm.models import Pipeline, Stage
from crm.onboarding import found_organization
from tests.support import factories
from tests.support.business import ANA, ok, rows


@pytest.mark.parametrize("factory", factories.TenantFactory.__subclasses__(), ids=lambda each: each.__name__)
def test_factory_needs_no_arguments(db, factory):
    first, second = factory.create_batch(2)
    assert {first, second} <= set(rows(type(first)))
    assert first.organization != second.organization


def test_business_starts_like_an_organization_that_signed_up(shop):
    def describe(organization):
        return (
            [each.role for each in rows(Membership, organization=organization)],
            [each.name for each in rows(Agent, organization=organization)],
            [(each.name, each.is_default) for each in rows(Pipeline, organization=organization)],
            [each.name for each in rows(Stage, organization=organization)],
        )

    founded = found_organization(name="Aurora", region="BR", owner=factories.UserFactory())
    assert describe(shop.organization) == describe(founded.organization)


def test_user_can_sign_in(shop, client):
    login = {"login": shop.owner.email, "password": factories.PASSWORD}
    ok(client.post("/accounts/login/", login), 302)
    ok(client.get("/inbox"))


def test_lead_is_found_by_search_and_by_their_first_message(shop):
    lead = shop.add_lead(name="Ana Lima", phone=ANA)
    assert [each["id"] for each in shop.leads(search="lima")] == [lead.pk]
    assert shop.ingest(by=ANA).lead == lead.pk
