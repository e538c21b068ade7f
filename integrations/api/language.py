"""Translating a message, or previewing a reply's translation."""

import re
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import OrganizationView
from conversations.access import access_conversation
from conversations.selectors.serializers import MessageSerializer
from core.api.fields import MessageText, Text
from core.api.validation import validated
from core.languages import is_language
from integrations.language import translation
from timeline.parts import PartField


class Language(Text):
    def to_internal_value(self, data: Any) -> str:
        code = super().to_internal_value(data)
        if not (re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8})?", code) and is_language(code)):
            raise serializers.ValidationError(_("Use a language code, such as en, es or pt-BR."))
        return code


class TargetSerializer(serializers.Serializer):
    targetLanguage = Language(default=None, allow_null=True)


class PreviewSerializer(TargetSerializer):
    text = MessageText(allow_blank=False)


class PreviewedSerializer(serializers.Serializer):
    part = PartField(help_text="Put it in the reply's `parts` to send exactly these words.")


class TranslateView(OrganizationView):
    @extend_schema(
        summary="Translate a message for the team", request=TargetSerializer, responses=MessageSerializer
    )
    def post(self, request: Request, message_id: str) -> Response:
        target = validated(TargetSerializer, request.data)["targetLanguage"]
        return Response(
            MessageSerializer(translation.translate_on_request(self.caller, message_id, target)).data
        )


class PreviewView(OrganizationView):
    @extend_schema(
        summary="Preview a reply's translation", request=PreviewSerializer, responses=PreviewedSerializer
    )
    def post(self, request: Request, conversation_id: str) -> Response:
        conversation = access_conversation(self.caller, conversation_id)
        data = validated(PreviewSerializer, request.data)
        return Response(
            {"part": translation.preview_reply(conversation, data["text"], data["targetLanguage"])}
        )
