from typing import Any

from django.db.models import QuerySet
from django_scopes import scope
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import InternalView
from accounts.callers import access
from accounts.models import Agent, Organization
from channels_app.canonical import AuthorType, CanonicalMessage, ContentType, Direction, Provider
from channels_app.models import Channel
from channels_app.services import receive_only_channel
from conversations.inbound.ingest import ingest_message
from core import limits
from core.api.fields import Choice, Flag, Id, MessageText, Text, Time
from core.api.validation import validated
from core.errors import Invalid, NotFound
from core.formats.payloads import redact_credentials
from core.precompiled import precompiled
from crm.identifiers import Identifier, IdentifierType
from crm.models import Pipeline
from timeline.parts import PartsField

# Workflow tools write null for what they do not have.
_OPTIONAL: dict[str, Any] = {"allow_null": True, "default": None}


class GivenIdentifierSerializer(serializers.Serializer):
    type = Choice(IdentifierType.values)
    value = Text(max_length=limits.IDENTIFIER_CHARACTERS, allow_blank=True, allow_null=True)
    claimed = Flag(**_OPTIONAL)


class GivenContactSerializer(serializers.Serializer):
    name = MessageText(**_OPTIONAL)
    identifiers = serializers.ListSerializer(
        child=GivenIdentifierSerializer(), max_length=limits.IDENTIFIERS_PER_MESSAGE, **_OPTIONAL
    )


class GivenMessageSerializer(serializers.Serializer):
    provider = Choice(Provider.values)
    channelId = Id(**_OPTIONAL)
    externalId = MessageText(allow_blank=False)
    direction = Choice(Direction.values)
    authorType = Choice(AuthorType.values, **_OPTIONAL)
    contentType = Choice(ContentType.values, **_OPTIONAL)
    text = MessageText(**_OPTIONAL)
    parts = PartsField(**_OPTIONAL)
    sentAt = Time(**_OPTIONAL)
    imported = Flag(**_OPTIONAL)
    autoReply = Flag(help_text="An out-of-office note or the like, which wakes nobody.", **_OPTIONAL)
    contact = GivenContactSerializer(**_OPTIONAL)
    rawProviderPayload = serializers.JSONField(**_OPTIONAL)


class IngestSerializer(serializers.Serializer):
    organizationId = Id()
    agentId = Id()
    pipelineId = Id(**_OPTIONAL)
    imported = Flag(help_text="The same as `message.imported`.", **_OPTIONAL)
    message = GivenMessageSerializer()


class IngestedSerializer(serializers.Serializer):
    conversationId = serializers.CharField(source="conversation_id", allow_null=True)
    messageId = serializers.CharField(
        source="message_id", allow_null=True, help_text="Null if it was erased."
    )
    leadId = serializers.CharField(source="lead_id", allow_null=True)


# Shared, since building their fields would take a tenth of each request.
_INGEST, _INGESTED = IngestSerializer(), IngestedSerializer()


class IngestView(InternalView):
    @extend_schema(
        summary="Record a message",
        request=IngestSerializer,
        responses={201: IngestedSerializer, 200: IngestedSerializer},
    )
    def post(self, request: Request) -> Response:
        data = validated(_INGEST, request.data)
        with scope(organization=data["organizationId"]):
            channel = _find_channel(data) or _make_channel(data)
            result = ingest_message(
                channel,
                _to_canonical(data, channel),
                pipeline_id=data["pipelineId"],
                any_channel_of_agent=data["message"]["channelId"] is None,
            )
        return Response(_INGESTED.to_representation(result), status=201 if result.created else 200)


def _find_channel(data: dict[str, Any]) -> Channel | None:
    message = data["message"]
    found = _channels(data["organizationId"], data["agentId"], message["provider"])
    if data["pipelineId"] and not _pipelines(data["organizationId"], data["pipelineId"]):
        return None
    if message["channelId"]:
        return next((each for each in found if each.pk == message["channelId"]), None)
    return next((each for each in found if each.mode == Channel.Mode.RECEIVE_ONLY), None)


@precompiled
def _channels(organization_id: str, agent_id: str, provider: str) -> QuerySet[Channel]:
    channels = Channel.objects.filter(organization=organization_id, agent=agent_id, provider=provider)
    return channels.select_related("organization")


@precompiled
def _pipelines(organization_id: str, pipeline_id: str) -> QuerySet[Pipeline]:
    return Pipeline.objects.filter(organization=organization_id, pk=pipeline_id)


def _make_channel(data: dict[str, Any]) -> Channel:
    """Says which id is wrong or, if none is, makes the agent's receive-only channel."""
    message = data["message"]
    organization = Organization.objects.filter(pk=data["organizationId"]).first()
    if organization is None:
        raise NotFound("No such organization.", field="organizationId")
    agent = access(Agent.objects.all(), organization, data["agentId"], field="agentId")
    if data["pipelineId"]:
        access(Pipeline.objects.all(), organization, data["pipelineId"], field="pipelineId")
    if message["channelId"]:
        channel = access(Channel.objects.all(), organization, message["channelId"], field="message.channelId")
        other = "agent" if channel.agent_id != agent.pk else "provider"
        raise Invalid(f"This channel has another {other}.", field="message.channelId")
    return receive_only_channel(agent, message["provider"])


def _to_canonical(data: dict[str, Any], channel: Channel) -> CanonicalMessage:
    message = data["message"]
    contact = message["contact"] or {}
    usual_author = AuthorType.CONTACT if message["direction"] == Direction.INBOUND else AuthorType.AGENT
    return CanonicalMessage(
        provider=message["provider"],
        channel_id=channel.pk,
        external_id=message["externalId"],
        direction=message["direction"],
        author_type=message["authorType"] or usual_author,
        content_type=message["contentType"] or ContentType.TEXT,
        text=message["text"] or "",
        parts=tuple(message["parts"] or ()),
        sent_at=message["sentAt"],
        contact_name=contact.get("name") or "",
        identifiers=tuple(
            Identifier(given["type"], given["value"] or "", bool(given["claimed"]))
            for given in contact.get("identifiers") or ()
        ),
        imported=bool(message["imported"] or data["imported"]),
        automatic=bool(message["autoReply"]),
        raw_payload=redact_credentials(message["rawProviderPayload"]),
    )
