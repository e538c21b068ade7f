"""The state, assignee, tags and pause of two conversations that are merged, and undoing that."""

from datetime import UTC, datetime
from typing import Any

from conversations.models import Conversation, Pause, Priority, State

# These change together or not at all.
_GROUPS = [
    ("state", "snoozed_until"),
    ("ai_pause", "ai_paused_until"),
    ("priority",),
    ("assignee_id",),
    ("needs_person",),
    ("language", "language_is_chosen"),
]
_LISTS = ("tags", "participants")
_NEVER = datetime.max.replace(tzinfo=UTC)


def merge_state(survivor: Conversation, other: Conversation) -> dict[str, list[Any]]:
    """The survivor is open if either one was, and takes the higher priority and the longer pause.

    Returns each field as `[before, after]`, for `restore_state`.
    """
    before, both = _values(survivor), (survivor, other)
    more_open = min(both, key=lambda each: (State.values.index(each.state), each.snoozed_until or _NEVER))
    paused = max(both, key=lambda each: (Pause.values.index(each.ai_pause), each.ai_paused_until or _NEVER))
    survivor.state, survivor.snoozed_until = more_open.state, more_open.snoozed_until
    survivor.ai_pause, survivor.ai_paused_until = paused.ai_pause, paused.ai_paused_until
    survivor.priority = max(survivor.priority, other.priority, key=Priority.values.index)
    survivor.is_dormant = survivor.is_dormant and other.is_dormant
    survivor.ai_is_silent = all(each.ai_is_silent for each in both if each.needs_person)
    spoken = max(both, key=lambda each: (each.language_is_chosen, bool(each.language)))
    survivor.language, survivor.language_is_chosen = spoken.language, spoken.language_is_chosen
    for name in ("assignee_id", "needs_person"):
        setattr(survivor, name, getattr(survivor, name) or getattr(other, name))
    for name in _LISTS:
        setattr(survivor, name, list(dict.fromkeys(getattr(survivor, name) + getattr(other, name))))
    return {name: [before[name], after] for name, after in _values(survivor).items()}


def restore_state(survivor: Conversation, changes: dict[str, list[Any]]) -> None:
    """Undoes `merge_state`, except for fields that have been changed again since the merge."""
    now = _values(survivor)
    # In version 0.1 nobody could choose a language, so its merges say nothing of that.
    changes = {"language_is_chosen": [False, False], **changes}
    for group in _GROUPS:
        if all(now[name] == changes[name][1] for name in group):
            for name in group:
                before = changes[name][0]
                if before and name.endswith("until"):
                    before = datetime.fromisoformat(before)
                setattr(survivor, name, before)
    for name in _LISTS:
        before, after = changes[name]
        setattr(survivor, name, [each for each in now[name] if each in before or each not in after])


def reopen_without_event(conversation: Conversation) -> None:
    """For a conversation that has new messages when a merge is undone."""
    if conversation.state in (State.RESOLVED, State.SNOOZED):
        conversation.state, conversation.snoozed_until, conversation.is_dormant = State.OPEN, None, False


def _values(conversation: Conversation) -> dict[str, Any]:
    values = {name: getattr(conversation, name) for group in [*_GROUPS, _LISTS] for name in group}
    return {
        name: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
    }
