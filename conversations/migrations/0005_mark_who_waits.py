"""Marks the messages that are waiting or undelivered, and the mentions that the Mentions view showed."""

from django.db import migrations

_MARK = """
    UPDATE timeline_item item SET is_waiting = true FROM conversations_conversation conversation
    WHERE conversation.waiting_since IS NOT NULL AND item.conversation_id = conversation.id
      AND item.position >= conversation.waiting_since
      AND item.type = 'message' AND item.direction = 'INBOUND' AND item.author_type = 'CONTACT' AND NOT item.imported
      AND NOT item.parts @> '[{"autoReply": true}]';

    WITH failed AS (
        UPDATE timeline_item item SET is_undelivered = true FROM conversations_conversation conversation
        WHERE conversation.state = 'open' AND conversation.merged_into_id IS NULL
          AND item.id = conversation.last_message_id
          AND item.delivery_status IN ('failed', 'unknown') AND NOT item.imported
        RETURNING item.conversation_id
    )
    UPDATE conversations_conversation SET has_undelivered = true WHERE id IN (SELECT conversation_id FROM failed);

    UPDATE conversations_conversation SET unseen_by = mentioned WHERE state = 'open' AND mentioned <> '{}';
"""
# A reply that is queued or has failed is tied to the contact's message before it, whose wait it ended.
_TIE_REPLIES = """
    UPDATE timeline_item item SET wait_ended_by = CASE WHEN reply.is_undelivered THEN '' ELSE reply.id END,
                                  is_waiting = reply.is_undelivered
    FROM timeline_item reply, LATERAL (
        SELECT id FROM timeline_item
        WHERE conversation_id = reply.conversation_id AND position < reply.position
          AND type = 'message' AND visibility = 'public'
        ORDER BY position DESC, provider DESC, id DESC LIMIT 1
    ) earlier
    WHERE (reply.is_undelivered OR reply.id IN (SELECT item_id FROM conversations_outgoing))
      AND item.id = earlier.id AND item.author_type = 'CONTACT' AND NOT item.imported AND NOT item.is_waiting;

    UPDATE conversations_conversation conversation SET waiting_since = (
        SELECT min(position) FROM timeline_item WHERE conversation_id = conversation.id AND is_waiting
    ) WHERE has_undelivered;
"""


class Migration(migrations.Migration):
    dependencies = [("conversations", "0004_waiting"), ("timeline", "0003_waiting")]

    operations = [migrations.RunSQL([_MARK, _TIE_REPLIES], migrations.RunSQL.noop)]
