"""The limits on automatic messages, which keep two programs from writing to each other for ever."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from channels_app.canonical import AuthorType, Direction
from conversations.models import Conversation
from core import limits
from core.errors import Conflict
from core.http.rates import TooFast
from timeline.models import PUBLIC_MESSAGE, Item


def check_automatic(conversation: Conversation, answered: Item | None) -> None:
    """For a locked conversation. `answered` is the message that the new one would be an answer to."""
    is_inbound = answered is not None and answered.direction == Direction.INBOUND
    if answered and is_inbound and (answered.fact("autoReply") or answered.fact("bulk")):
        problem = _("An automatic message cannot answer automatic mail. To write anew, give a `subject`.")
        raise Conflict(problem, code="automatic_loop")
    recent = conversation.items.filter(
        PUBLIC_MESSAGE,
        direction=Direction.OUTBOUND,
        author_type=AuthorType.SYSTEM,
        position__gt=timezone.now() - timedelta(hours=1),
    )
    if recent.count() >= limits.AUTOMATIC_MESSAGES_AN_HOUR:
        problem = _("A conversation may get at most %(n)d automatic messages an hour.")
        raise TooFast(problem % {"n": limits.AUTOMATIC_MESSAGES_AN_HOUR})
