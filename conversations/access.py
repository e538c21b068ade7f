"""Who may see and change what."""

from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from accounts.models import Organization
from conversations.models import Conversation
from core.errors import Forbidden


def access_conversation(organization: Organization, conversation_id: str) -> Conversation:
    """An id that was merged away gives the thread that survives it."""
    conversation = access(Conversation.objects.all(), organization, conversation_id)
    while conversation.merged_into is not None:
        conversation = conversation.merged_into
    conversation.organization = organization
    return conversation


def check_agent(caller: Caller, conversation: Conversation) -> None:
    if caller.agent_id and caller.agent_id != conversation.agent_id:
        raise Forbidden(_("This token acts as another agent."))
