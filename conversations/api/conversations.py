from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import OrganizationView
from conversations.api.shapes import ConversationSerializer
from conversations.listing import ConversationFilter, with_summary
from conversations.models import Conversation
from conversations.reading import mark_read
from conversations.threads import access_conversation
from core.api.fields import Id
from core.api.plumbing import page_response, page_schema, validated


class MarkReadSerializer(serializers.Serializer):
    upTo = Id(allow_null=True, default=None, help_text="Messages stored after this one stay unread.")


class MarkedSerializer(serializers.Serializer):
    updated = serializers.IntegerField()


class ConversationsView(OrganizationView):
    # These three tell the OpenAPI document about the filters.
    filter_backends = [DjangoFilterBackend]
    filterset_class = ConversationFilter
    queryset = Conversation.objects.none()

    @extend_schema(
        summary="List conversations",
        operation_id="conversations_list",
        filters=True,
        responses=page_schema(ConversationSerializer),
    )
    def get(self, request: Request) -> Response:
        page = ConversationFilter(request.query_params, self.caller.organization).page()
        return page_response(page, ConversationSerializer)


class ConversationView(OrganizationView):
    @extend_schema(summary="Read a conversation", responses=ConversationSerializer)
    def get(self, request: Request, conversation_id: str) -> Response:
        surviving = access_conversation(self.caller.organization, conversation_id)
        return Response(
            ConversationSerializer(with_summary(Conversation.objects.all()).get(pk=surviving.pk)).data
        )


class MarkReadView(OrganizationView):
    @extend_schema(
        summary="Mark a conversation as read", request=MarkReadSerializer, responses=MarkedSerializer
    )
    def post(self, request: Request, conversation_id: str) -> Response:
        in_body = validated(MarkReadSerializer, request.data)["upTo"]
        up_to = in_body or validated(MarkReadSerializer, request.query_params)["upTo"]
        conversation, updated = mark_read(self.caller.organization, conversation_id, up_to=up_to)
        return Response(
            {"updated": updated}, headers={"X-Invalidate": f"conversations,conversation:{conversation.pk}"}
        )
