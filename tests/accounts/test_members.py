"""The settings pages: members, two-factor sign-in, tokens, tags and saved replies."""

import re
import time
from datetime import timedelta

from allauth.mfa.totp.internal.auth import hotp_value
from django.test import Client
from django.utils import timezone

from accounts.models import Invitation, Membership, Role
from conversations.models import SavedReply, Tag
from tests.support.business import Api, ok, rows, tables_holding
from tests.support.factories import PASSWORD
from tests.support.jobs import run_jobs


def invite(browser, email="new@team.example", role="operator"):
    return re.search(r"/join/[\w-]+", browser.post("/settings/members", {"email": email, "role": role}).text)[
        0
    ]


def membership(shop, user):
    return rows(Membership, organization=shop.id, user=user)[0]


def test_invitation_works_once_and_is_mailed(shop, client, mailoutbox):
    link = invite(shop.browser(), "New@Team.example")
    assert link in mailoutbox[0].body
    assert not tables_holding(link.split("/")[-1])
    assert "too short" in client.post(link, {"password": "a"}).text
    assert "Aurora" in client.post(link, {"name": "Caio", "password": PASSWORD}, follow=True).text
    ok(client.get("/settings/members"), 403)
    ok(Client().post(link, {"password": PASSWORD}), 404)


def test_invitation_ends_when_replaced_withdrawn_or_old(shop, client):
    owner = shop.browser()
    replaced = invite(owner)
    withdrawn = invite(owner)
    ok(client.get(withdrawn))
    ok(owner.post("/settings/members", {"withdraw": rows(Invitation)[0].pk}), 302)
    old = invite(owner)
    [invitation] = rows(Invitation)
    invitation.expires_at = timezone.now() - timedelta(seconds=1)
    invitation.save()
    assert [client.get(link).status_code for link in (replaced, withdrawn, old)] == [404] * 3


def test_invitation_never_opens_an_account_that_exists(shop, rival, client):
    link = invite(shop.browser(), rival.owner.email)
    assert client.post(link, {"password": "another long one"}).url.startswith("/accounts/login/")
    ok(shop.browser().post(link), 403)
    ok(rival.browser().post(link), 302)
    assert membership(shop, rival.owner).role == Role.OPERATOR


def test_only_an_owner_changes_owners_and_one_always_stays(shop):
    admin = shop.add_member(role=Role.ADMIN)
    owners = membership(shop, shop.owner).pk
    admins = membership(shop, admin).pk
    for form in (
        {"remove": owners},
        {"member": admins, "role": "owner"},
        {"email": "a@b.example", "role": "owner"},
    ):
        ok(shop.browser(admin).post("/settings/members", form), 403)
    ok(shop.browser().post("/settings/members", {"member": owners, "role": "admin"}), 409)
    ok(shop.browser().post("/settings/members", {"member": admins, "role": "owner"}), 302)
    ok(shop.browser().post("/settings/members", {"remove": owners}), 302)


def test_removed_member_is_shut_out_and_their_threads_are_freed(shop):
    bia = shop.add_member()
    thread = shop.ingest().thread
    browser = shop.browser(bia)
    shop.change(thread, assigneeId=bia.pk)
    ok(shop.browser().post("/settings/members", {"remove": membership(shop, bia).pk}), 302)
    run_jobs()
    ok(browser.get(f"/inbox/{thread}"), 403)
    assert len(shop.threads(assignee="none")) == 1


def test_second_factor_is_asked_for_and_stored_encrypted(shop, client):
    def code():
        return f"{hotp_value(secret, int(time.time()) // 30):06}"

    credentials = {"login": shop.owner.email, "password": PASSWORD}
    ok(client.post("/accounts/login/", credentials), 302)
    ok(client.post("/accounts/reauthenticate/", {"password": PASSWORD}), 302)
    secret = client.get("/accounts/2fa/totp/activate/").context["form"].secret
    ok(client.post("/accounts/2fa/totp/activate/", {"code": code()}), 302)
    client.post("/accounts/logout/")
    assert not tables_holding(secret)
    assert client.post("/accounts/login/", credentials).url == "/accounts/2fa/authenticate/"
    ok(client.post("/accounts/2fa/authenticate/", {"code": "wrong"}))
    ok(client.get("/inbox"), 302)
    client.post("/accounts/2fa/authenticate/", {"code": code()})
    ok(client.get("/inbox"))


def test_token_is_shown_once_and_can_be_revoked(shop):
    browser = shop.browser()
    made = browser.post("/settings/tokens", {"name": "n8n", "role": "operator", "agentId": ""})
    secret = made.context["secret"]
    assert secret in made.text
    ok(Api(secret).get("/api/conversations"))
    listed = browser.get("/settings/tokens")
    assert secret not in listed.text
    ok(browser.post("/settings/tokens", {"revoke": listed.context["tokens"].last().pk}), 302)
    ok(Api(secret).get("/api/conversations"), 401)


def test_organization_page_saves_and_refuses(shop):
    form = {"name": "Loja", "region": "pt", "timeZone": "Europe/Lisbon", "language": "pt"}
    ok(shop.browser().post("/settings/organization", form), 302)
    ok(shop.browser().post("/settings/organization", form | {"timeZone": "Mars/Base"}), 400)
    assert ok(shop.api.get("/api/organization")).items() >= (form | {"region": "PT"}).items()


def test_tags_are_renamed_joined_and_deleted_on_their_threads(shop):
    thread = shop.ingest().thread
    shop.change(thread, tags=["late", "delayed", "vip"])
    for old, form, left in [
        ("vip", {"name": "VIP"}, {"late", "delayed", "VIP"}),
        ("late", {"name": "Delayed"}, {"delayed", "VIP"}),
        ("VIP", {"delete": "1"}, {"delayed"}),
    ]:
        ok(shop.browser().post("/settings/tags", {"id": rows(Tag, name=old)[0].pk, **form}), 302)
        run_jobs()
        assert sorted(shop.threads()[0]["tags"]) == sorted(tag.name for tag in rows(Tag)) == sorted(left)


def test_saved_reply_is_filled_in_as_text(shop):
    browser = shop.browser(shop.add_member())
    thread = shop.ingest(name="<b>{operator} Souza").thread
    form = {"shortcut": "/hi", "text": "Hi {first_name}, {operator} here. {other}"}
    ok(browser.post("/settings/saved-replies", form), 302)
    ok(browser.post("/settings/saved-replies", form | {"shortcut": "HI"}), 409)
    offered = browser.get(f"/inbox/{thread}/saved-replies").text
    assert 'data-insert="Hi &lt;b&gt;{operator}, Bia here. {other}"' in offered
    ok(browser.post("/settings/saved-replies", {"id": rows(SavedReply)[0].pk, "delete": "1"}), 302)
    assert rows(SavedReply) == []
