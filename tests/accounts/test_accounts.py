import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django_scopes import ScopeError, scope

from accounts.models import Organization, TenantModel, User
from conversations.models import Conversation
from crm.onboarding import first_owner_secret
from tests.support.business import Api, ok, refused
from tests.support.factories import PASSWORD, MembershipFactory


def create_org(*arguments):
    output = io.StringIO()
    call_command("create_org", *arguments, "--json", stdout=output)
    return json.loads(output.getvalue())


def sign_in(client, email, password):
    return client.post("/accounts/login/", {"login": email, "password": password})


def test_create_org(db, client):
    made = create_org("Aurora", "--owner", "Rafa@Team.example")
    assert sign_in(client, "RAFA@team.example", made["password"]).url == "/inbox?state=open"
    assert [agent["id"] for agent in Api(made["apiToken"]).items("/api/agents")] == [made["agentId"]]
    again = create_org("Second", "--owner", "rafa@team.example", "--region", "pt")
    assert (again["userId"], again["password"]) == (made["userId"], None)


@pytest.mark.parametrize(
    "arguments", [["A", "--owner", "nobody"], ["A", "--owner", "a@b.example", "--region", "XX"]]
)
def test_create_org_refuses_and_leaves_nothing(db, arguments):
    with pytest.raises(CommandError, match=r"email|region"):
        create_org(*arguments)
    assert not User.objects.exists()
    assert not Organization.objects.exists()


def test_first_owner_link_works_once(db, client):
    link = f"/setup/{first_owner_secret()}"
    ok(client.get("/setup/guess"), 404)
    form = {"organization": "Aurora", "region": "br", "email": "rafa@team.example", "password": PASSWORD}
    assert "too short" in client.post(link, form | {"password": "x"}).text
    assert "Connect your first channel" in client.post(link, form, follow=True).text
    ok(Client().get(link), 404)


def test_cookie_selects_among_memberships_and_grants_nothing(shop, rival):
    theirs = rival.ingest()
    browser = shop.browser()
    browser.cookies["x-current-org-id"] = rival.id
    assert ok(browser.get("/api/conversations"))["items"] == []
    ok(browser.post("/organization", {"organization": rival.id}), 404)
    MembershipFactory(organization=rival.organization, user=shop.owner)
    browser = shop.browser()
    assert theirs.thread not in browser.get("/inbox").text
    assert theirs.thread in browser.post("/organization", {"organization": rival.id}, follow=True).text


def test_scoping_fails_closed(shop, rival):
    shop.ingest()
    models = [TenantModel]
    for model in models:
        models += model.__subclasses__()
        if not model._meta.abstract:
            with pytest.raises(ScopeError):
                model.objects.count()
    with scope(organization=rival.id):
        assert Conversation.objects.count() == 0


def test_session_needs_csrf(shop):
    ana = shop.ingest()
    client = Client(enforce_csrf_checks=True)
    client.force_login(shop.owner)
    refused(client.post(f"{ana.url}/mark-read"), 403)
    ok(client.post(f"/inbox/{ana.thread}/read"), 403)


def test_revoked_token_stops_working(shop):
    made = ok(shop.api.post("/api/tokens", {"name": "Bot"}), 201)
    ok(Api(made["token"]).get("/api/conversations"))
    ok(shop.api.delete(f"/api/tokens/{made['id']}"), 204)
    refused(Api(made["token"]).get("/api/conversations"), 401)


def test_guessing_passwords_is_limited(shop, client):
    for _ in range(6):
        sign_in(client, shop.owner.email, "guess")
    assert sign_in(client, shop.owner.email, PASSWORD).status_code != 302


def test_password_reset_by_mail(shop, client, mailoutbox):
    client.post("/accounts/password/reset/", {"email": shop.owner.email})
    form = client.get(re.search(r"/accounts/\S+", mailoutbox[0].body)[0]).url
    ok(client.get(form))
    ok(client.post(form, {"password1": "another long one", "password2": "another long one"}, follow=True))
    assert sign_in(client, shop.owner.email, "another long one").url == "/inbox?state=open"
