from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import AdminView, OrganizationView
from accounts.callers import access
from accounts.models import Agent
from channels_app.adapters.templates import Template
from channels_app.canonical import Provider
from channels_app.models import Channel
from channels_app.services import approved_templates, connect_channel, create_channel, update_channel
from core import limits
from core.api import fields
from core.api.pagination import PageQuery, page_response, page_schema
from core.api.validation import validated
from core.db.paging import Page, page_newest_first


class ChannelChangeSerializer(serializers.Serializer):
    name = fields.Text(max_length=limits.NAME_CHARACTERS)
    agentId = fields.Id()
    config = serializers.DictField(default=dict, help_text="By provider: see the page on each channel.")
    showsOperatorName = fields.Flag(source="shows_operator_name", required=False)
    signature = fields.Text(max_length=2000, required=False, allow_blank=True, help_text="Under each mail.")


class NewChannelSerializer(ChannelChangeSerializer):
    provider = fields.Choice(Provider.values)


class ChannelSerializer(serializers.Serializer):
    id = serializers.CharField()
    provider = fields.Choice(Provider.values)
    name = serializers.CharField()
    agentId = serializers.CharField(source="agent_id")
    mode = fields.Choice(Channel.Mode.values)
    address = fields.TextOrNull()
    config = serializers.DictField(source="public_config", help_text="Without the credentials.")
    webhookUrl = serializers.CharField(source="webhook_url", allow_null=True)
    showsOperatorName = serializers.BooleanField(source="shows_operator_name")
    signature = serializers.CharField()
    problem = fields.TextOrNull(help_text="Why it is not working now.")
    lastError = fields.TextOrNull(source="last_error")
    createdAt = fields.Time(source="created_at")


class CreatedChannelSerializer(ChannelSerializer):
    webhookSecret = serializers.CharField(
        source="credentials.webhookSecret", required=False, help_text="Shown this once."
    )
    verifyToken = serializers.CharField(source="credentials.verifyToken", required=False)
    identitySecret = serializers.CharField(source="credentials.identitySecret", required=False)


class ConnectSerializer(serializers.Serializer):
    replace = fields.Flag(default=False, help_text="Whether to replace a webhook that points elsewhere.")


class ConnectionSerializer(serializers.Serializer):
    webhookUrl = serializers.CharField(allow_null=True)
    state = serializers.CharField(
        help_text="`open`; `manual` if you must enter the URL at the provider; or Evolution's word for not paired."
    )


class TemplateSerializer(serializers.Serializer):
    name = serializers.CharField()
    language = serializers.CharField()
    text = serializers.CharField()
    parameters = serializers.SerializerMethodField(help_text="In the order to give their values.")

    def get_parameters(self, template: Template) -> list[str]:
        return [slot.label for slot in template.slots]


class ChannelsBase(AdminView):
    def channel(self, channel_id: str) -> Channel:
        return access(Channel.objects.all(), self.caller.organization, channel_id)

    def with_agent(self, data: dict[str, Any]) -> dict[str, Any]:
        if agent_id := data.pop("agentId", None):
            data["agent"] = access(Agent.objects.all(), self.caller.organization, agent_id, field="agentId")
        return data


class ChannelsView(ChannelsBase):
    @extend_schema(
        summary="List channels",
        operation_id="channels_list",
        parameters=[PageQuery],
        responses=page_schema(ChannelSerializer),
    )
    def get(self, request: Request) -> Response:
        channels = Channel.objects.filter(organization=self.caller.organization)
        page = page_newest_first(channels, "created_at", **validated(PageQuery, request.query_params))
        return page_response(page, ChannelSerializer)

    @extend_schema(
        summary="Add a channel", request=NewChannelSerializer, responses={201: CreatedChannelSerializer}
    )
    def post(self, request: Request) -> Response:
        channel = create_channel(**self.with_agent(validated(NewChannelSerializer, request.data)))
        return Response(CreatedChannelSerializer(channel).data, status=201)


class ChannelView(ChannelsBase):
    @extend_schema(summary="Read a channel", responses=ChannelSerializer)
    def get(self, request: Request, channel_id: str) -> Response:
        return Response(ChannelSerializer(self.channel(channel_id)).data)

    @extend_schema(summary="Change a channel", request=ChannelChangeSerializer, responses=ChannelSerializer)
    def patch(self, request: Request, channel_id: str) -> Response:
        channel = self.channel(channel_id)
        changes = self.with_agent(validated(ChannelChangeSerializer, request.data, partial=True))
        return Response(ChannelSerializer(update_channel(channel, **changes)).data)


class ConnectView(ChannelsBase):
    @extend_schema(
        summary="Check a channel's credentials and register its webhook",
        request=ConnectSerializer,
        responses=ConnectionSerializer,
    )
    def post(self, request: Request, channel_id: str) -> Response:
        channel = self.channel(channel_id)
        state = connect_channel(channel, **validated(ConnectSerializer, request.data))
        return Response({"state": state, "webhookUrl": channel.webhook_url})


class TemplatesView(OrganizationView):
    @extend_schema(
        summary="List a WhatsApp Cloud channel's approved templates",
        responses=page_schema(TemplateSerializer),
    )
    def get(self, request: Request, channel_id: str) -> Response:
        channel = access(Channel.objects.all(), self.caller.organization, channel_id)
        return page_response(Page(approved_templates(channel), None), TemplateSerializer)
