"""The lead's context, beside the thread."""

from typing import Any

from accounts.callers import Caller, members
from conversations.access import visible_conversations
from conversations.models import Conversation, Priority, Tag
from crm.history import family_history
from crm.history_text import tell_history
from crm.merging.suggestions import suggestions_about
from crm.models import Lead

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
        "priorities": Priority.choices,
        "known_tags": Tag.objects.filter(organization=lead.organization_id).order_by("name")[:_TAGS_OFFERED],
        "suggestions": suggestions_about(lead),
    }
