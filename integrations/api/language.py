"""Translation, and the organization's settings that switch it on."""

import re
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import AdminView, OrganizationView
from accounts.models import Organization
from accounts.regions import validate_region, validate_zone
from channels_app.adapters.config_fields import BaseUrl, HeaderValue
from conversations.access import access_conversation
from conversations.selectors.serializers import MessageSerializer
from core import limits
from core.api.fields import Count, MessageText, Text, TextOrNull
from core.api.validation import validated
from core.languages import is_language
from integrations import translation
from integrations.endpoints import Purpose, change_organization, find_endpoint
from timeline.parts import PartField


class Language(Text):
    def to_internal_value(self, data: Any) -> str:
        code = super().to_internal_value(data)
        if not (re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8})?", code) and is_language(code)):
            raise serializers.ValidationError(_("Use a language code, such as en, es or pt-BR."))
        return code


class EndpointSerializer(serializers.Serializer):
    baseUrl = BaseUrl(source="base_url", help_text="Up to and with `/v1`.")
    model = Text(max_length=200)
    apiKey = HeaderValue(
        required=False, allow_blank=True, write_only=True, help_text="Left out, it stays as it is."
    )
    lastError = TextOrNull(source="last_error", read_only=True)


class OrganizationSerializer(serializers.Serializer):
    id = serializers.CharField(read_only=True)
    name = Text(max_length=limits.NAME_CHARACTERS, required=False)
    region = Text(validators=[validate_region], required=False)
    language = Language(required=False, allow_blank=True, help_text="The team's.")
    timeZone = Text(source="time_zone", validators=[validate_zone], required=False)
    aiPauseMinutes = Count(
        source="ai_pause_minutes",
        max_value=7 * 24 * 60,
        required=False,
        help_text="After a person's reply. 0 is no pause.",
    )
    translation = EndpointSerializer(required=False, allow_null=True, help_text="Null switches it off.")
    transcription = EndpointSerializer(required=False, allow_null=True, help_text="Null switches it off.")


class TargetSerializer(serializers.Serializer):
    targetLanguage = Language(default=None, allow_null=True)


class PreviewSerializer(TargetSerializer):
    text = MessageText(allow_blank=False)


class PreviewedSerializer(serializers.Serializer):
    part = PartField(help_text="Put it in the reply's `parts` to send exactly these words.")


def describe_organization(organization: Organization) -> Any:
    endpoints = {purpose: find_endpoint(organization.pk, purpose) for purpose in Purpose.values}
    return OrganizationSerializer(vars(organization) | endpoints).data


class OrganizationSettingsView(AdminView):
    @extend_schema(summary="Read the organization's settings", responses=OrganizationSerializer)
    def get(self, request: Request) -> Response:
        return Response(describe_organization(self.caller.organization))

    @extend_schema(
        summary="Change the organization's settings",
        request=OrganizationSerializer,
        responses=OrganizationSerializer,
    )
    def patch(self, request: Request) -> Response:
        change_organization(self.caller.organization, validated(OrganizationSerializer, request.data))
        return Response(describe_organization(self.caller.organization))


class TranslateView(OrganizationView):
    @extend_schema(
        summary="Translate a message for the team", request=TargetSerializer, responses=MessageSerializer
    )
    def post(self, request: Request, message_id: str) -> Response:
        target = validated(TargetSerializer, request.data)["targetLanguage"]
        return Response(
            MessageSerializer(
                translation.translate_on_request(self.caller.organization, message_id, target)
            ).data
        )


class PreviewView(OrganizationView):
    @extend_schema(
        summary="Preview a reply's translation", request=PreviewSerializer, responses=PreviewedSerializer
    )
    def post(self, request: Request, conversation_id: str) -> Response:
        conversation = access_conversation(self.caller.organization, conversation_id)
        data = validated(PreviewSerializer, request.data)
        return Response(
            {"part": translation.preview_reply(conversation, data["text"], data["targetLanguage"])}
        )
