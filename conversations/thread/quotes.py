"""A message that answers another repeats its words, in a part and in its raw payload."""

from django.db.models import Q, QuerySet

from conversations.thread.edit import ConversationEdit
from timeline.models import Item, Origin


def drop_quotes(edit: ConversationEdit, quoted: QuerySet[Item]) -> None:
    """Takes the words of these messages out of the conversation's other messages."""
    for item in edit.conversation.items.filter(parts__contains=[{"type": "reply-to"}]):
        for part in item.parts:
            if part["type"] == "reply-to" and part.get("text"):
                by_provider = Q(channel=item.channel_id, external_id=part.get("externalId") or None)
                if quoted.filter(Q(pk=part.get("messageId")) | by_provider).exists():
                    edit.watch(item)
                    del part["text"]
                    Origin.objects.filter(item=item).update(payload=None)
