"""Above channels_app, code asks an adapter what it can do. It never asks which provider it is."""

import ast
import re
from pathlib import Path

import pytest

from channels_app.adapters.registry import ADAPTERS
from channels_app.canonical import Provider

ROOT = Path(__file__).parents[2]
NOT_CHECKED = {"channels_app", "tests", "benchmarks"}
# Such as "channels_app.adapters.twilio".
PROVIDER_MODULES = {".".join(type(adapter).__module__.split(".")[:3]) for adapter in ADAPTERS.values()}
ADAPTER_CLASSES = {type(adapter).__name__ for adapter in ADAPTERS.values()}
QUERY_FUNCTIONS = {"filter", "exclude", "get", "Q", "When"}
NAMES = "|".join(Provider.values)
# A quoted name, or a name in any case that a provider is compared with.
NAMED_IN_TEXT = re.compile(
    rf"""["'`]({NAMES}|whatsapp:)["'`]|(?i:provider\S*\s*(?:[!=]=+|in)\s*["'`]({NAMES})["'`])"""
)


def names_a_provider(node):
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute) and ast.unparse(part.value).split(".")[-1] == "Provider":
            if part.attr in Provider.names:
                return True
        elif isinstance(part, ast.Constant) and part.value in (*Provider.values, "whatsapp:"):
            return True
    return False


def is_provider_module(name):
    return ".".join(name.split(".")[:3]) in PROVIDER_MODULES


def call_breaks_rule(call):
    function = ast.unparse(call.func).split(".")[-1]
    if function in ("isinstance", "issubclass"):
        return any(name in ast.unparse(call.args[1]) for name in ADAPTER_CLASSES)
    if function in ("startswith", "endswith"):
        return any(map(names_a_provider, call.args))
    if function in QUERY_FUNCTIONS:
        return any(names_a_provider(each.value) for each in call.keywords if "provider" in (each.arg or ""))
    return False


def breaks_rule(node):
    match node:
        case ast.Compare() | ast.MatchValue():
            return names_a_provider(node) or bool(NAMED_IN_TEXT.search(ast.unparse(node)))
        case ast.Call():
            return call_breaks_rule(node)
        case ast.Import():
            return any(is_provider_module(alias.name) for alias in node.names)
        case ast.ImportFrom():
            return any(is_provider_module(f"{node.module}.{alias.name}") for alias in node.names)
    return False


def offending_lines(source, suffix):
    if suffix == ".py":
        return sorted({node.lineno for node in ast.walk(ast.parse(source)) if breaks_rule(node)})
    return [number for number, line in enumerate(source.splitlines(), 1) if NAMED_IN_TEXT.search(line)]


def checked_files():
    packages = [path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name not in NOT_CHECKED]
    python = [
        path for package in packages for path in package.rglob("*.py") if "migrations" not in path.parts
    ]
    return [*python, *ROOT.glob("templates/**/*.html"), *ROOT.glob("static/**/*.js")]


def test_nothing_above_channels_app_asks_which_provider_it_has():
    files = checked_files()
    assert {path.suffix for path in files} == {".py", ".html", ".js"}
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in files
        for line in offending_lines(path.read_text(), path.suffix)
    ]
    assert found == [], "Declare a capability instead: see docs/channels/writing-an-adapter.md"


@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        (".py", "item.provider == Provider.EMAIL"),
        (".py", "item.provider in (Provider.EVOLUTION, Provider.WABA)"),
        (".py", "channel.provider != 'WEB'"),
        (".py", "channel.provider.lower() == 'twilio'"),
        (".py", "match provider:\n    case Provider.EMAIL: pass"),
        (".py", "Channel.objects.filter(provider=Provider.WEB)"),
        (".py", "Q(channel__provider__in=['EMAIL'])"),
        (".py", "address.startswith('whatsapp:')"),
        (".py", "isinstance(adapter, WabaAdapter)"),
        (".py", "from channels_app.adapters.twilio.payloads import WHATSAPP"),
        (".py", "from channels_app.adapters import web"),
        (".py", "import channels_app.adapters.mail.servers"),
        (".html", '{% if channel.provider == "TWILIO" %}'),
        (".js", 'fields.hidden = route.provider !== "EMAIL";'),
    ],
)
def test_check_finds_a_comparison(suffix, source):
    assert len(offending_lines(source, suffix)) == 1


@pytest.mark.parametrize(
    "source",
    [
        "CanonicalMessage(provider=Provider.WEB)",
        "SHARES = {Provider.EVOLUTION: 6, Provider.EMAIL: 2}",
        "identifier.type == IdentifierType.EMAIL",
        "Channel.objects.filter(provider=message.provider)",
        "from channels_app.adapters.registry import is_mail",
    ],
)
def test_check_lets_code_name_a_provider_without_comparing_it(source):
    assert offending_lines(source, ".py") == []
