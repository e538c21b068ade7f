"""What somebody made as an admin does not let them back in."""

import pytest
from django.test import Client
from django_scopes import scope

from accounts.models import Invitation, Membership, Role
from tests.accounts.test_members import invite, membership
from tests.support.business import Api, ok, rows
from tests.support.factories import PASSWORD


@pytest.fixture
def admin(shop):
    return shop.add_member("Caio", Role.ADMIN)


def remove(shop, user):
    return shop.browser().post("/settings/members", {"remove": membership(shop, user).pk}, follow=True)


def demote(shop, user):
    form = {"member": membership(shop, user).pk, "role": "operator"}
    return shop.browser().post("/settings/members", form, follow=True)


def remove_in_django_admin(shop, user):
    with scope(organization=shop.id):
        Membership.objects.filter(user=user).delete()


@pytest.mark.parametrize("take_away", [remove, demote, remove_in_django_admin])
def test_their_invitations_end(shop, admin, take_away):
    theirs = invite(shop.browser(admin), "caio@home.example", "admin")
    owners = invite(shop.browser(), "duda@team.example")
    take_away(shop, admin)
    ok(Client().post(theirs, {"password": PASSWORD}), 404)
    ok(Client().post(owners, {"name": "Duda", "password": PASSWORD}), 302)


def test_invitation_of_an_unknown_maker_ends_if_they_could_have_made_it(shop, admin):
    for_admin = invite(shop.browser(), "a@team.example", "admin")
    for_owner = invite(shop.browser(), "b@team.example", "owner")
    with scope(organization=shop.id):
        Invitation.objects.update(created_by=None)
    remove(shop, shop.add_member("Bia"))
    assert len(rows(Invitation)) == 2
    remove(shop, admin)
    assert [Client().get(link).status_code for link in (for_admin, for_owner)] == [404, 200]


@pytest.mark.parametrize("take_away", [remove, demote])
def test_their_tokens_are_listed_until_revoked(shop, admin, take_away):
    made = shop.browser(admin).post("/settings/tokens", {"name": "Caio's script", "role": "admin"})
    first = Api(made.context["secret"])
    second = ok(first.post("/api/tokens", {"name": "Made by the script"}), 201)
    ok(shop.browser().post("/settings/tokens", {"name": "The owner's", "role": "admin"}))
    assert (second["createdById"], second["needsReview"]) == (admin.pk, False)

    listed = {each.name for each in take_away(shop, admin).context["tokens"]}
    assert listed >= {"Caio's script", "Made by the script"}
    assert "The owner's" not in listed
    to_review = shop.api.items("/api/tokens?needsReview=true")
    assert [each["name"] for each in to_review] == ["Made by the script", "Caio's script"]
    assert "API tokens to review" in shop.browser().get("/settings/members").text

    for token in to_review:
        ok(shop.browser().post("/settings/tokens", {"revoke": token["id"]}), 302)
    ok(first.get("/api/conversations"), 401)
    assert "API tokens to review" not in shop.browser().get("/settings/members").text


@pytest.mark.parametrize("role", ["owner", "operator"])
def test_admin_cannot_withdraw_or_replace_an_owners_invitation(shop, admin, role):
    link = invite(shop.browser(), "duda@team.example", role)
    browser = shop.browser(admin)
    assert "Withdraw" not in browser.get("/settings/members").text
    ok(browser.post("/settings/members", {"withdraw": rows(Invitation)[0].pk}), 403)
    ok(browser.post("/settings/members", {"email": "Duda@team.example", "role": "operator"}), 403)
    ok(Client().get(link))
