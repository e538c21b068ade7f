"""What is set going when something happens to a conversation."""

from typing import Any

from django.dispatch import receiver

from conversations import signals
from conversations.models import Conversation, Erasure
from crm.models import LeadMerge
from integrations.language import transcription, translation
from integrations.models import Topic
from integrations.webhooks.publishing import publish, request_reply, subscribers
from timeline.models import Item


@receiver(signals.message_arriving)
def prepare_message(item: Item, conversation: Conversation, **_: Any) -> None:
    transcription.expect(item)
    translation.note_language(conversation, item.text)


@receiver(signals.message_created)
def report_message(item: Item, **_: Any) -> None:
    conversation = item.conversation
    assert conversation is not None
    if item.imported or (item.direction == "INBOUND" and conversation.lead.blocked):
        return
    listening = subscribers(item.organization_id, conversation.agent_id)
    publish(listening, Topic.MESSAGE_CREATED, conversation.pk, item=item)
    if item.calls_for_answer:
        transcription.queue(item)
        translation.queue(conversation, item)
        if conversation.awaits_ai and not item.fact("bulk"):
            request_reply(listening, conversation, item)


@receiver(signals.message_edited)
def translate_again(item: Item, **_: Any) -> None:
    if item.conversation and item.calls_for_answer:
        translation.queue(item.conversation, item)


@receiver(signals.thread_divided)
def recall_language(conversation: Conversation, **_: Any) -> None:
    translation.recall_language(conversation)


@receiver(signals.reply_drafted)
def plan_translation(item: Item, conversation: Conversation, translate: bool | None, **_: Any) -> None:
    translation.plan_reply(conversation, item, translate)


@receiver(signals.translation_due)
def translate_reply(item: Item, **_: Any) -> None:
    translation.translate_reply(item)


@receiver(signals.conversation_updated)
def report_event(item: Item, **_: Any) -> None:
    assert item.conversation is not None
    listening = subscribers(item.organization_id, item.conversation.agent_id)
    publish(listening, Topic.CONVERSATION_UPDATED, item.conversation.pk, item=item)


@receiver(signals.lead_merged)
def report_merge(merge: LeadMerge, **_: Any) -> None:
    publish(subscribers(merge.organization_id), Topic.LEAD_MERGED, merge.winner_id, merge=merge)


@receiver(signals.lead_erased)
def report_erasure(erasure: Erasure, lead_ids: set[str], **_: Any) -> None:
    ids = {"leadId": erasure.subject_id, "mergedLeadIds": sorted(lead_ids - {erasure.subject_id})}
    publish(subscribers(erasure.organization_id), Topic.LEAD_ERASED, erasure.subject_id, ids=ids)
