import ipaddress

import pytest

from core.http.outgoing import is_allowed
from tests.support import offline
from tests.support.business import WhatsApp, ok, refused, sample


def new_channel(shop, evolution, **config):
    config = {"baseUrl": evolution.url, "instance": evolution.INSTANCE, "apiKey": evolution.KEY} | config
    return shop.api.post(
        "/api/channels", {"provider": "EVOLUTION", "name": "Shop", "agentId": shop.agent.pk, "config": config}
    )


def test_create_calls_nobody_and_connect_registers_the_webhook(shop, evolution):
    channel = ok(new_channel(shop, evolution), 201)
    assert evolution.calls == []
    assert channel["webhookSecret"] not in shop.api.get("/api/channels").text
    assert ok(shop.api.post(f"/api/channels/{channel['id']}/connect"))["state"] == "open"
    webhook = evolution.calls[-1].json["webhook"]
    assert (webhook["url"], webhook["headers"]) == (
        channel["webhookUrl"],
        {"X-Webhook-Secret": channel["webhookSecret"]},
    )
    ok(WhatsApp(channel["id"]).post(sample("text"), secret=channel["webhookSecret"]))


def test_connect_says_what_is_wrong_and_a_new_key_mends_it(shop, evolution):
    path = f"/api/channels/{shop.connect(evolution, apiKey='wrong').id}"
    assert "API key" in refused(shop.api.post(f"{path}/connect"), 502)["message"]
    ok(shop.api.patch(path, {"config": {"apiKey": evolution.KEY}}))
    ok(shop.api.post(f"{path}/connect"))


def test_stored_key_does_not_follow_a_new_host(shop, whatsapp):
    change = {"config": {"baseUrl": "http://localhost:1"}}
    refused(shop.api.patch(f"/api/channels/{whatsapp.id}", change), 400, "config.apiKey")


@pytest.mark.parametrize(
    ("name", "value"),
    [("baseUrl", "ftp://localhost"), ("baseUrl", "http://"), ("apiKey", "a\nb"), ("instance", 5)],
)
def test_bad_config_is_named(shop, evolution, name, value):
    refused(new_channel(shop, evolution, **{name: value}), 400, f"config.{name}")


def test_credentials_open_with_a_fallback_key(shop, whatsapp, settings):
    old = settings.SECRET_KEY
    settings.SECRET_KEY = "another key"
    assert refused(whatsapp.post(sample("text")), 503)["code"] == "wrong_secret_key"
    settings.SECRET_KEY_FALLBACKS = [old]
    whatsapp.deliver("text")


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1"])
def test_loopback_is_private_in_every_spelling(settings, address):
    assert is_allowed(ipaddress.ip_address(address)) == (address != "::1")
    settings.CONVERSAS_ALLOWED_NETWORKS = []
    assert not is_allowed(ipaddress.ip_address(address))


def test_the_tests_own_guard_stops_outside_calls(monkeypatch, tmp_path):
    with monkeypatch.context() as patched, pytest.raises(RuntimeError):
        patched.setenv("CONVERSAS_TEST_DIR", str(tmp_path))
        offline.check(
            "socket.getaddrinfo", ("provider.invalid", 443)
        )  # Only the check runs: nothing is looked up.
