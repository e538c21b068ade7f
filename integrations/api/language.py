"""Translating a message, or previewing a reply's translation."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import OrganizationView
from conversations.access import access_conversation
from conversations.api.inputs import Language
from conversations.selectors.serializers import MessageSerializer
from core.api.fields import MessageText
from core.api.validation import validated
from integrations.language import transcription, translation
from timeline.parts import PartField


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


class TranscribeView(OrganizationView):
    @extend_schema(summary="Transcribe a voice note again", request=None, responses=MessageSerializer)
    def post(self, request: Request, message_id: str) -> Response:
        return Response(MessageSerializer(transcription.transcribe_again(self.caller, message_id)).data)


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
