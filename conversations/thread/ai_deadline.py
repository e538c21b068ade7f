"""How long a waiting contact is left to the AI. Past that, `actions/upkeep.py` asks for a person."""

from datetime import timedelta

from django.utils import timezone

from conversations.models import Conversation, State


def expect_answer(conversation: Conversation) -> None:
    """For when the AI is asked. A further message does not give it more time."""
    if conversation.ai_due_at is None and not conversation.needs_person:
        agent = conversation.agent
        seconds = agent.burst_seconds + agent.answer_within_seconds
        conversation.ai_due_at = timezone.now() + timedelta(seconds=seconds)


def review_deadline(conversation: Conversation) -> None:
    """Every edit ends with this."""
    if conversation.ai_is_silent and conversation.waiting_since is None:
        conversation.needs_person = False
    if not conversation.needs_person:
        conversation.ai_is_silent = False
    is_left_to_ai = conversation.state == State.OPEN and not (
        conversation.ai_paused or conversation.needs_person
    )
    if conversation.waiting_since is None or not is_left_to_ai:
        conversation.ai_due_at = None
    elif conversation.ai_answered_last:
        # Nobody watches "With AI", so this holds even if the AI was not asked, as when its webhook is off.
        expect_answer(conversation)


def pass_on_deadline(source: Conversation, target: Conversation) -> None:
    """For when items, which may be waiting for the AI, move from one conversation to another."""
    moments = [target.ai_due_at, timezone.now() if source.ai_is_silent else source.ai_due_at]
    target.ai_due_at = min(filter(None, moments), default=None)
