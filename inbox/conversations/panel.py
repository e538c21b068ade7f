"""The lead's context, beside the thread."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.callers import Caller, members
from channels_app.canonical import AuthorType
from conversations.access import items_in, visible_conversations
from conversations.models import Conversation, Priority, Tag
from core.languages import language_choices
from crm.history import family_history
from crm.history_text import tell_history
from crm.merging.suggestions import suggestions_about
from crm.models import Lead
from timeline.events import CALLS_FOR_A_PERSON, EventType, describe_event
from timeline.models import THREAD_ORDER, is_event

_HISTORY_ROWS = 5
_TAGS_OFFERED = 200


def panel_context(caller: Caller, conversation: Conversation) -> dict[str, Any]:
    leads = Lead.objects.select_related("stage__pipeline").prefetch_related("identifiers").defer("search")
    lead = conversation.lead = leads.get(pk=conversation.lead_id)
    conversations = list(
        visible_conversations(caller).filter(lead=lead).select_related("agent").order_by("id")
    )
    team = members(lead.organization_id)
    history = family_history(lead).order_by("-created_at", "-id")[:_HISTORY_ROWS]
    return {
        "lead": lead,
        "agent": next((each.agent for each in conversations if each.pk == conversation.pk), None),
        "other_threads": [each for each in conversations if each.pk != conversation.pk],
        "history": tell_history(list(history)),
        "members": team,
        "participants": [user for user in team if user.pk in conversation.participants],
        "assignee": next((user for user in team if user.pk == conversation.assignee_id), None),
        "call_for_person": _call_for_person(caller, conversation),
        "languages": language_choices() if caller.organization.language else [],
        "priorities": Priority.choices,
        "known_tags": Tag.objects.filter(organization=lead.organization_id).order_by("name")[:_TAGS_OFFERED],
        "suggestions": suggestions_about(lead),
    }


def _call_for_person(caller: Caller, conversation: Conversation) -> str:
    """Why a person is needed. A handover's reason stays on screen after they join, until they have answered."""
    if not (conversation.needs_person or conversation.waiting_since):
        return ""
    if conversation.ai_is_silent and conversation.has_undelivered:
        return _("The AI's reply was not delivered")
    ai_failed = is_event(EventType.MESSAGE_FAILED) & Q(parts__0__authorType=AuthorType.AGENT)
    calls = (
        items_in(caller, conversation)
        .filter(is_event(*CALLS_FOR_A_PERSON) | ai_failed)
        .order_by(*THREAD_ORDER)
    )
    event = calls.last() if conversation.needs_person else calls.filter(is_waiting=True).last()
    return describe_event(event.parts[0]) if event else ""
