"""The one way to change a conversation."""

from contextlib import contextmanager

import pytest
from django_scopes import ScopeError, scope

from conversations import signals
from conversations.models import Conversation, Priority
from conversations.thread.edit import edit_conversation
from conversations.thread.state import set_priority, set_tags
from core.db.statements import Statement
from core.db.transactions import StartOver, restartable
from core.errors import Unavailable
from crm.models import Lead
from tests.support.business import ok, rows
from tests.support.statements import recorded_statements


@pytest.fixture
def conversation(shop):
    [row] = rows(Conversation, pk=shop.ingest().thread)
    with scope(organization=shop.id):
        yield row


@contextmanager
def listening(receiver):
    signals.conversations_changed.connect(receiver)
    try:
        yield
    finally:
        signals.conversations_changed.disconnect(receiver)


def stored(shop, conversation):
    return ok(shop.api.get(f"/api/conversations/{conversation.pk}"))


def test_edit_saves_the_changed_columns_once_and_announces_once(shop, conversation):
    heard = []
    with (
        listening(lambda changes, **_: heard.append([len(change.new_items) for change in changes])),
        recorded_statements() as statements,
        edit_conversation(conversation) as edit,
    ):
        set_priority(edit, Priority.HIGH)
        set_tags(edit, ["late"])
    [update] = [sql for sql in statements if "UPDATE conversations_conversation" in sql]
    assert '"priority"' in update
    assert '"state"' not in update
    assert heard == [[2]]
    assert shop.events(conversation.pk) == ["priority_changed", "tag_added"]


def test_inner_edit_joins_the_outer_one(shop, conversation):
    with edit_conversation(conversation) as outer:
        set_priority(outer, Priority.HIGH)
        with edit_conversation(conversation) as inner:
            set_tags(inner, [inner.conversation.priority])
    after = stored(shop, conversation)
    assert (after["priority"], after["tags"]) == ("high", ["high"])


def test_edit_starts_from_the_stored_row_and_not_from_a_stale_copy(shop, conversation):
    shop.change(conversation.pk, tags=["first"])
    with edit_conversation(conversation) as edit:
        set_tags(edit, [*edit.conversation.tags, "second"])
    assert stored(shop, conversation)["tags"] == ["first", "second"]


def test_edit_that_raises_writes_nothing(shop, conversation):
    before = stored(shop, conversation)
    with pytest.raises(ZeroDivisionError), edit_conversation(conversation) as edit:
        set_priority(edit, Priority.HIGH)
        raise ZeroDivisionError
    assert (stored(shop, conversation), shop.events(conversation.pk)) == (before, [])


def test_receiver_changes_the_conversation_through_the_same_edit(shop, conversation):
    def raise_priority(changes, **_):
        for change in changes:
            set_priority(change.edit, Priority.HIGH)

    with listening(raise_priority):
        shop.ingest("Urgent")
    assert stored(shop, conversation)["priority"] == "high"
    assert shop.events(conversation.pk) == ["priority_changed"]


def test_conversation_cannot_be_saved_another_way(conversation):
    with pytest.raises(TypeError, match="edit_conversation"):
        conversation.save()


def test_named_statement_runs_only_in_its_organization(shop, rival):
    statement = Statement("SELECT id FROM accounts_agent WHERE organization_id = %(organization)s")
    with scope(organization=shop.id):
        assert statement.run(shop.id) == [(shop.agent.pk,)]
        with pytest.raises(ScopeError):
            statement.run(rival.id)
    with pytest.raises(ScopeError):
        statement.run(shop.id)
    with pytest.raises(ValueError, match="organization"):
        Statement("SELECT id FROM accounts_agent")


def test_starting_over_takes_back_the_outermost_function(shop):
    attempts = []

    @restartable
    def inner():
        if len(attempts) < 3:
            raise StartOver

    @restartable
    def outer():
        attempts.append(shop.add_lead())
        inner()

    outer()
    assert rows(Lead) == attempts[2:]


def test_starting_over_for_ever_ends_in_a_refusal(db, monkeypatch):
    monkeypatch.setattr("core.db.transactions.time.sleep", lambda seconds: None)

    @restartable
    def never_settles():
        raise StartOver

    with pytest.raises(Unavailable):
        never_settles()


def test_change_from_zero_to_false_is_saved(shop):
    sent = shop.ingest()
    for result in (0, False):
        call = {
            "type": "tool-call",
            "toolCallId": "c",
            "toolName": "stock",
            "state": "result",
            "result": result,
        }
        assert shop.api.post(f"{sent.url}/timeline", {"type": "tool", "parts": [call]}).status_code < 300
    assert shop.timeline(sent.thread)[-1]["parts"][0]["result"] is False
