"""The JSON that the API gives out."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from channels_app.canonical import AuthorType, ContentType, Direction, Provider
from conversations.models import Conversation, State
from core.api.fields import Choice, TextOrNull, Time
from crm.serializers import LeadSummarySerializer
from timeline.models import Item, ItemType, Visibility
from timeline.parts import PartsField
from timeline.projection import project
from timeline.wording import preview


class MessageSerializer(serializers.Serializer):
    id = serializers.CharField()
    conversationId = serializers.CharField(source="conversation_id", allow_null=True)
    organizationId = serializers.CharField(source="organization_id")
    type = Choice(ItemType.values)
    visibility = Choice(Visibility.values)
    text = serializers.SerializerMethodField()
    parts = serializers.SerializerMethodField()
    visitorId = serializers.SerializerMethodField()
    userId = serializers.CharField(source="user_id", allow_null=True)
    aiAgentId = serializers.CharField(source="agent_id", allow_null=True)
    provider = TextOrNull()
    channelId = serializers.CharField(source="channel_id", allow_null=True)
    externalId = TextOrNull(source="external_id")
    direction = Choice(Direction.values)
    authorType = Choice(AuthorType.values, source="author_type")
    contentType = Choice(ContentType.values, source="content_type")
    address = TextOrNull(help_text="The contact's address that it came from or went to.")
    deliveryStatus = TextOrNull(
        source="delivery_status", help_text="pending, sending, sent, delivered, read, failed or unknown."
    )
    failureReason = TextOrNull(source="failure_reason")
    imported = serializers.BooleanField()
    redacted = serializers.BooleanField()
    sentAt = Time(source="sent_at", allow_null=True)
    createdAt = Time(source="created_at")
    readAt = Time(source="read_at", allow_null=True)
    deletedAt = Time(source="deleted_at", allow_null=True)

    def get_text(self, item: Item) -> str:
        return project(item).text

    @extend_schema_field(PartsField)
    def get_parts(self, item: Item) -> list[dict[str, Any]]:
        return project(item).parts

    def get_visitorId(self, item: Item) -> str | None:
        return (
            item.conversation.lead_id
            if item.author_type == AuthorType.CONTACT and item.conversation
            else None
        )


class UsedChannelSerializer(serializers.Serializer):
    id = serializers.CharField(source="channel_id")
    provider = Choice(Provider.values)


class ConversationSerializer(serializers.Serializer):
    id = serializers.CharField()
    lead = LeadSummarySerializer()
    agentId = serializers.CharField(source="agent_id")
    state = Choice(State.values)
    lastMessageAt = Time(source="last_message_at")
    lastDirection = Choice(Direction.values, source="last_message.direction", allow_null=True)
    lastUsedChannel = UsedChannelSerializer(source="last_message", allow_null=True)
    channels = serializers.ListField(source="providers", child=Choice(Provider.values))
    preview = serializers.SerializerMethodField()
    unreadCount = serializers.IntegerField(source="unread_count")
    createdAt = Time(source="created_at")

    def get_preview(self, conversation: Conversation) -> str:
        return preview(conversation.last_message) if conversation.last_message else ""


class ContextLeadSerializer(LeadSummarySerializer):
    phone_known = serializers.BooleanField()
    attributes = serializers.DictField()
    pipeline = serializers.CharField(source="stage.pipeline.name")
    stage = serializers.CharField(source="stage.name")


class ContextSerializer(serializers.Serializer):
    conversationId = serializers.CharField()
    aiPaused = serializers.BooleanField(default=False, help_text="No action pauses an agent yet.")
    crm_phone_known = serializers.BooleanField(source="lead.phone_known")
    lead = ContextLeadSerializer()
    messages = MessageSerializer(many=True)
    snippet = serializers.CharField()
