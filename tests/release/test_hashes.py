"""Hashes and signatures that are stored in databases, browsers and other programs.

Changing one raises no error. Repeats would be stored twice, erased messages would return, and links would die.
"""

import hmac
import time
from types import SimpleNamespace
from uuid import UUID

import pytest
from django_scopes import scopes_disabled

from accounts.tokens import hash_secret
from channels_app.scrubbing import Subjects
from conversations.thread.edit import visitor_topic
from core.db import fulltext
from core.encryption import decrypt, keyed_hashes
from core.hashing import digest, lock_number
from core.live.hints import stream_url
from crm.identifiers import Identifier, IdentifierType
from crm.onboarding import first_owner_secret
from timeline.serving import signed_url
from widget.visitors import Visitor, read_token, sign_in

CHANNEL = SimpleNamespace(pk="chn_1", organization_id="org_1", config={"identitySecret": "the-site-secret"})


@pytest.fixture(autouse=True)
def known_key(settings):
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a-key-for-tests-only", []


@pytest.fixture
def known_time(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1767225600)


def test_digest():
    assert digest("EVOLUTION", "3EB0-ação") == UUID("ec723e28-1906-36e0-ef00-194221cbf728")


def test_lock_number():
    assert lock_number("a") == 2865237616951003007
    assert lock_number("org_1", "PHONE:+5511987654321") == -6368191666972460909


def test_search_words_and_their_organizations_mark():
    assert fulltext.split_words("AÇÃO d'água 注文 order_42") == [
        "acao",
        "d",
        "agua",
        "注",
        "文",
        "order",
        "42",
    ]
    assert fulltext.vector("org_1", ["acao"]) == "'2e71acao'"
    assert fulltext.query("org_1", ["acao"], last_is_prefix=False) == "'2e71acao'"


def test_keyed_hash():
    assert keyed_hashes("org_1", "PHONE:+5511987654321") == [UUID("80e72d37-b41d-e448-43c5-12ccfaf1e38a")]


def test_stored_credential_opens():
    stored = (
        "gAAAAABrL7KyUeBd0ZvImnoe9cNRnOMd9_00qi3XG6zOIpB6oijr0hhTmzvr-JBhX1OT0wF7nYtY-2_tDJ5SF8c-"
        "AAUvVnqcU8kaeq_2SpqXMVGxr6V0JMU="
    )
    assert decrypt(stored) == {"apiKey": "the-key"}


def test_api_token_hash():
    assert hash_secret("cvs_example") == "4716840e09eae9875f165b3d8e7e90d7d08a6edac98493f65d8e2f60cdcc453a"


def test_first_owner_link():
    assert first_owner_secret() == "cf0d2b2ab67d57b132f3c47981d374fbf93842bd"


def test_signed_file_link(known_time):
    link = "/files/att_1.1vb66i._QfvAV2-ht-9VOAizZ0X-g2PZEQUxp6L9Z7B6g2I9Lc"
    assert signed_url("att_1", absolute=False) == link


def test_live_ticket(known_time):
    assert stream_url(["org_1"]) == "/live?WyJvcmdfMSJd:1vb66i:AbuBtGU3nJpP19VCUTis8Tbdcu_II9t4QSXsM6qT4dY"


def test_visitor_token_opens():
    token = (
        "eyJpZCI6InYwMTIzIiwidXNlcl9pZCI6IiIsImVhcmxpZXJfaWQiOiIiLCJuYW1lIjoiQW5hIiwiZW1haWwiOiIiLCJwaG9uZSI6IiJ9"
        ":1vb66i:2OA12BqvIm6EwAIKD8uSqgpFC6J3YuyPYOzBAjmoPPk"
    )
    assert read_token(CHANNEL, token) == Visitor("v0123", name="Ana")


def test_visitor_topic():
    assert visitor_topic("chn_1", "v0123") == "2e92308e7c6d1850c6ab50b1dcd84ee6"


def test_visitor_id_of_a_signed_in_user(shop):
    channel = SimpleNamespace(pk="chn_1", organization_id=shop.id, config=CHANNEL.config, public_config={})
    signature = hmac.new(b"the-site-secret", b"42", "sha256").hexdigest()
    with scopes_disabled():
        visitor = sign_in(channel, Visitor("v0123"), "42", signature)
    assert visitor.id == "u35f8ddfe60ecb6527dcc13e5"


def test_identifier_keys():
    """Tombstones and delivery mentions are hashes of these."""
    phones = ["+5511987654321", "+551187654321", "+5215512345678", "+5491123456789", "+14155550123"]
    assert [Identifier(IdentifierType.PHONE, phone).key for phone in phones] == [
        "PHONE:+5511987654321",
        "PHONE:+551187654321",
        "PHONE:+5215512345678",
        "PHONE:+541123456789",
        "PHONE:+14155550123",
    ]
    for name in ("EXTERNAL", "EMAIL", "WHATSAPP_USER", "WHATSAPP_LID", "TELEGRAM", "VISITOR"):
        assert Identifier(IdentifierType(name), "x").key == f"{name}:x"


def test_delivery_mentions():
    subjects = Subjects([Identifier(IdentifierType.PHONE, "+5511987654321")], ["3EB0"])
    assert subjects.marks(CHANNEL) == {-6368191666972460909, 6906420829381554113}


def test_fingerprint_of_a_mail_without_an_id(shop, mail):
    mail.deliver("no_id_or_date")
    [message] = shop.all_messages()
    assert message["externalId"] == "dd3bd91c9a359f13183401e990485f15f98509a6e0c258e9d936c51399184771"
