from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import AdminView, OrganizationView
from accounts.callers import access
from channels_app.models import Channel
from conversations.actions.undelivered import (
    cancel_reply,
    dismiss_undelivered,
    failures_on,
    retry_failures,
    retry_reply,
)
from conversations.selectors.serializers import MessageSerializer
from core.api.fields import Flag
from core.api.validation import validated


class RetrySerializer(serializers.Serializer):
    translate = Flag(default=True, help_text="False sends a reply as written, after its translation failed.")


class RetriedSerializer(serializers.Serializer):
    retried = serializers.IntegerField(help_text="At most 500.")
    left = serializers.IntegerField()


class RetryView(OrganizationView):
    @extend_schema(
        summary="Send a failed or unconfirmed reply again",
        request=RetrySerializer,
        responses=MessageSerializer,
    )
    def post(self, request: Request, message_id: str) -> Response:
        message = retry_reply(self.caller, message_id, **validated(RetrySerializer, request.data))
        return Response(MessageSerializer(message).data)


class CancelView(OrganizationView):
    @extend_schema(summary="Stop a reply that is still queued", request=None, responses=MessageSerializer)
    def post(self, request: Request, message_id: str) -> Response:
        return Response(MessageSerializer(cancel_reply(self.caller, message_id)).data)


class DismissFailureView(OrganizationView):
    @extend_schema(
        summary="Take a failed reply out of “Not delivered”", request=None, responses=MessageSerializer
    )
    def post(self, request: Request, message_id: str) -> Response:
        return Response(MessageSerializer(dismiss_undelivered(self.caller, message_id)).data)


class RetryFailuresView(AdminView):
    @extend_schema(summary="Send a channel's failed replies again", request=None, responses=RetriedSerializer)
    def post(self, request: Request, channel_id: str) -> Response:
        channel = access(Channel.objects.all(), self.caller.organization, channel_id)
        retried = retry_failures(self.caller, channel)
        return Response({"retried": retried, "left": failures_on(self.caller, channel).count()})
