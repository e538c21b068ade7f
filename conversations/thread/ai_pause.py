"""Pausing and resuming the AI in a conversation."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.models import Conversation, Pause
from conversations.thread.edit import ConversationEdit
from conversations.thread.parties import SYSTEM, Party
from core.errors import Conflict
from core.formats.times import format_time
from timeline.events import EventType

MOST_MESSAGES_A_MINUTE = 8


def refuse_if_paused(conversation: Conversation) -> None:
    """Call this with the conversation locked. Then an AI's reply is either stored before a pause, or refused."""
    if conversation.ai_paused:
        raise Conflict(_("The AI is paused in this conversation."), code="ai_paused")


def set_pause(
    edit: ConversationEdit,
    pause: Pause,
    until: datetime | None = None,
    *,
    actor: Party | None = None,
    message: str = "",
) -> None:
    conversation = edit.conversation
    if (conversation.ai_pause, conversation.ai_paused_until) != (pause, until):
        conversation.ai_pause, conversation.ai_paused_until = pause, until
        edit.add_event(
            EventType.AI_PAUSED, actor=actor, after=pause, until=until and format_time(until), message=message
        )


def resume(edit: ConversationEdit, *, actor: Party | None = None) -> None:
    conversation = edit.conversation
    if conversation.ai_pause:
        conversation.ai_pause = Pause.NONE
        conversation.ai_paused_until = None
        conversation.agent_wrote_at = []
        edit.add_event(EventType.AI_RESUMED, actor=actor)


def pause_until_resolved(edit: ConversationEdit, *, actor: Party | None = None, message: str = "") -> None:
    # A pause that lasts until somebody resumes the AI is the stronger one, so it stays.
    if edit.conversation.ai_pause != Pause.RESUMED:
        set_pause(edit, Pause.RESOLVED, actor=actor, message=message)


def pause_for_person(edit: ConversationEdit) -> None:
    """Pauses the AI for a while after a person's reply. A further reply extends the pause, and adds no event."""
    conversation = edit.conversation
    minutes = conversation.organization.ai_pause_minutes
    until = timezone.now() + timedelta(minutes=minutes)
    if conversation.ai_paused and conversation.ai_paused_until:
        conversation.ai_paused_until = max(until, conversation.ai_paused_until)
    elif minutes and not conversation.ai_paused:
        set_pause(edit, Pause.TIME, until)


def count_agent_message(edit: ConversationEdit) -> None:
    """Pauses an AI that writes too often, which usually means that it is answering another bot."""
    conversation, now = edit.conversation, timezone.now()
    recent = [moment for moment in conversation.agent_wrote_at if now - moment < timedelta(minutes=1)]
    conversation.agent_wrote_at = [*recent[-MOST_MESSAGES_A_MINUTE:], now]
    if len(recent) >= MOST_MESSAGES_A_MINUTE:
        conversation.needs_person, conversation.ai_is_silent = True, False
        edit.add_event(EventType.AI_RUNAWAY, actor=SYSTEM)
        reason = _("It sent more than %(n)d messages in a minute.") % {"n": MOST_MESSAGES_A_MINUTE}
        pause_until_resolved(edit, actor=SYSTEM, message=reason)
