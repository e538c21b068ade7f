"""Queues the calls, translations and transcriptions that follow from a change to a conversation or a lead."""

from typing import Any

from django.dispatch import receiver

from channels_app.canonical import Direction
from conversations import signals
from conversations.models import Conversation, Erasure
from conversations.thread.edit import Change
from core.db.rows import Tracked
from crm.models import LeadMerge
from integrations.language import transcription, translation
from integrations.models import Subscription, Topic
from integrations.webhooks.publishing import active_subscriptions, publish, request_reply
from timeline.models import Item, ItemType


@receiver(signals.conversations_changed)
def report_new_items(changes: list[Change], **_: Any) -> None:
    news = [
        (change.edit.conversation, item) for change in changes for item in change.new_items if _is_news(item)
    ]
    if not news:
        return
    subscriptions = active_subscriptions(changes[0].edit.conversation.organization_id)
    for conversation, item in news:
        listening = [each for each in subscriptions if each.agent_id in (None, conversation.agent_id)]
        if item.type == ItemType.EVENT:
            publish(listening, Topic.CONVERSATION_UPDATED, conversation.pk, item=item)
        else:
            _report_message(listening, conversation, item)


@receiver(signals.conversations_changed)
def translate_edited_messages(changes: list[Change], **_: Any) -> None:
    for change in changes:
        for changed in change.changed_items:
            if changed.row.calls_for_answer and _was_edited_by_its_sender(changed):
                translation.queue(change.edit.conversation, changed.row)


@receiver(signals.lead_merged)
def report_merge(merge: LeadMerge, **_: Any) -> None:
    publish(active_subscriptions(merge.organization_id), Topic.LEAD_MERGED, merge.winner_id, merge=merge)


@receiver(signals.lead_erased)
def report_erasure(erasure: Erasure, lead_ids: set[str], **_: Any) -> None:
    ids = {"leadId": erasure.subject_id, "mergedLeadIds": sorted(lead_ids - {erasure.subject_id})}
    publish(active_subscriptions(erasure.organization_id), Topic.LEAD_ERASED, erasure.subject_id, ids=ids)


def _is_news(item: Item) -> bool:
    """Subscribers hear of events and public messages, but not of old history or of what a blocked contact writes."""
    if item.type == ItemType.EVENT:
        return True
    if not item.is_public_message or item.imported:
        return False
    assert item.conversation is not None
    return not (item.direction == Direction.INBOUND and item.conversation.lead.blocked)


def _report_message(listening: list[Subscription], conversation: Conversation, message: Item) -> None:
    publish(listening, Topic.MESSAGE_CREATED, conversation.pk, item=message)
    if message.calls_for_answer:
        transcription.queue(message)
        translation.queue(conversation, message)
        if conversation.awaits_ai and not message.fact("bulk"):
            request_reply(listening, conversation, message)


def _was_edited_by_its_sender(message: Tracked[Item]) -> bool:
    edits_before = [part for part in message.before["parts"] if part["type"] == "edit"]
    return edits_before != [part for part in message.row.parts if part["type"] == "edit"]
