from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import OrganizationView
from conversations.contacts import merging
from core.api.fields import Choice, Id
from core.api.pagination import PageQuery, page_response, page_schema
from core.api.validation import validated
from core.db.paging import page_newest_first
from crm.merging.suggestions import review_queue
from crm.models import LeadMerge
from crm.serializers import LeadSerializer, MergeSerializer, SuggestionSerializer


class LoserSerializer(serializers.Serializer):
    leadId = Id(help_text="The lead that is merged away.")


class MergeRequestSerializer(LoserSerializer):
    keep = serializers.DictField(
        child=Choice(["winner", "loser"]),
        default=dict,
        help_text="Whose value stays, for each field in conflict. The winner's by default, but `externalId` must be chosen.",
    )


class DisagreementSerializer(serializers.Serializer):
    field = serializers.CharField()
    winner = serializers.JSONField()
    loser = serializers.JSONField()


class MovingThreadSerializer(serializers.Serializer):
    conversationId = serializers.CharField(source="conversation.id")
    messageCount = serializers.IntegerField(source="message_count")
    joinsConversationId = serializers.CharField(source="joins.id", allow_null=True)


class ComparisonSerializer(serializers.Serializer):
    winner = LeadSerializer()
    loser = LeadSerializer()
    conflicts = DisagreementSerializer(source="disagreements", many=True)
    moving = MovingThreadSerializer(many=True)


class MergeView(OrganizationView):
    @extend_schema(summary="Preview a merge", parameters=[LoserSerializer], responses=ComparisonSerializer)
    def get(self, request: Request, lead_id: str) -> Response:
        loser_id = validated(LoserSerializer, request.query_params)["leadId"]
        return Response(ComparisonSerializer(merging.compare(self.caller, lead_id, loser_id)).data)

    @extend_schema(
        summary="Merge another lead into this one",
        request=MergeRequestSerializer,
        responses={201: MergeSerializer},
    )
    def post(self, request: Request, lead_id: str) -> Response:
        data = validated(MergeRequestSerializer, request.data)
        merge = merging.merge_contacts(self.caller, lead_id, data["leadId"], data["keep"])
        return Response(MergeSerializer(merge).data, status=201)


class MergesView(OrganizationView):
    @extend_schema(
        summary="List merges, newest first", parameters=[PageQuery], responses=page_schema(MergeSerializer)
    )
    def get(self, request: Request) -> Response:
        merges = LeadMerge.objects.filter(organization=self.caller.organization)
        page = page_newest_first(merges, "created_at", **validated(PageQuery, request.query_params))
        return page_response(page, MergeSerializer)


class UndoView(OrganizationView):
    @extend_schema(summary="Undo a merge", request=None, responses=MergeSerializer)
    def post(self, request: Request, merge_id: str) -> Response:
        return Response(MergeSerializer(merging.undo_merge(self.caller, merge_id)).data)


class SuggestionsView(OrganizationView):
    @extend_schema(
        summary="List pairs that may be one person",
        parameters=[PageQuery],
        responses=page_schema(SuggestionSerializer),
    )
    def get(self, request: Request) -> Response:
        page = review_queue(self.caller.organization, **validated(PageQuery, request.query_params))
        return page_response(page, SuggestionSerializer)


class DismissView(OrganizationView):
    @extend_schema(summary="Mark a pair as not the same, for good", request=None, responses={204: None})
    def post(self, request: Request, suggestion_id: str) -> Response:
        merging.dismiss_suggestion(self.caller, suggestion_id)
        return Response(status=204)
