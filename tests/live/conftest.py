"""A real `conversas serve` on its own database, and a real Chromium."""

import os
import shutil
import sys
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from django.db import connection
from playwright.sync_api import expect, sync_playwright

from tests.support.business import Business
from tests.support.mail_servers import certificate
from tests.support.server import Server

ROOT = Path(__file__).parents[2]
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# These limits only end a test that would hang.
PATIENCE_MILLISECONDS = 60_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="session")
def server():
    name, database = f"live_{os.getpid()}", connection.settings_dict
    with psycopg.connect(
        host=database["HOST"], user=database["USER"], dbname="postgres", autocommit=True
    ) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    url = f"postgresql://{database['USER']}@{quote(database['HOST'], safe='')}/{name}"
    certificate()  # So that the server trusts the mail servers that tests start.
    env = os.environ | {
        "DATABASE_URL": url,
        "DJANGO_SETTINGS_MODULE": "tests.settings",
        "PYTHONPATH": str(ROOT),
    }
    with Server([sys.executable, "manage.py"], env=env, cwd=ROOT) as running:
        running.database = name
        yield running


def use_database(name):
    connection.close()
    connection.close_pool()
    previous, connection.settings_dict["NAME"] = connection.settings_dict["NAME"], name
    return previous


@pytest.fixture
def shop(server, django_db_blocker):
    """A new organization in the running server's database."""
    logged = len(server.output)
    with django_db_blocker.unblock():
        usual = use_database(server.database)
        try:
            yield Business()
        finally:
            use_database(usual)
    assert "Traceback" not in server.output[logged:], server.output[logged:]


@pytest.fixture
def chromium(monkeypatch):
    # Playwright keeps an event loop running in this thread, which Django would take for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(chromium, server, shop):
    """Signed in as the owner. A script error or a breach of the content security policy fails the test."""
    context = chromium.new_context(base_url=server.url, viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    context.add_cookies(
        [{"name": "sessionid", "value": shop.browser().cookies["sessionid"].value, "url": server.url}]
    )
    tab, faults = context.new_page(), []
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield tab
    assert faults == []
