"""Leads that may be several people."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import OrganizationView
from conversations.contacts.splitting import confirm_one_person, split_into_people
from core import limits
from core.api.fields import Id
from core.api.pagination import PageQuery, page_response, page_schema
from core.api.validation import validated
from crm.identity.doubts import doubtful_leads
from crm.serializers import IdentifierSerializer, LeadSummarySerializer


class PossiblePersonSerializer(serializers.Serializer):
    id = serializers.CharField(source="doubt.id")
    name = serializers.CharField()
    identifiers = IdentifierSerializer(source="rows", many=True)
    joinedThrough = IdentifierSerializer(source="through", many=True)


class SplitSuggestionSerializer(serializers.Serializer):
    lead = LeadSummarySerializer()
    people = PossiblePersonSerializer(many=True, help_text=f"At most {limits.PEOPLE_PER_SPLIT} at a time.")


class ChosenPeopleSerializer(serializers.Serializer):
    personIds = serializers.ListField(child=Id(), min_length=1, max_length=limits.PEOPLE_PER_SPLIT)


class NewLeadsSerializer(serializers.Serializer):
    items = LeadSummarySerializer(many=True)


class SplitSuggestionsView(OrganizationView):
    @extend_schema(
        summary="List leads that may be several people",
        parameters=[PageQuery],
        responses=page_schema(SplitSuggestionSerializer),
    )
    def get(self, request: Request) -> Response:
        page = doubtful_leads(self.caller.organization, **validated(PageQuery, request.query_params))
        return page_response(page, SplitSuggestionSerializer)


class AcceptView(OrganizationView):
    @extend_schema(
        summary="Give each of these people a lead of their own",
        request=ChosenPeopleSerializer,
        responses={201: NewLeadsSerializer},
    )
    def post(self, request: Request, lead_id: str) -> Response:
        chosen = validated(ChosenPeopleSerializer, request.data)["personIds"]
        leads = split_into_people(self.caller, lead_id, chosen)
        return Response(NewLeadsSerializer({"items": leads}).data, status=201)


class DismissView(OrganizationView):
    @extend_schema(summary="Say that a lead is one person", request=None, responses={204: None})
    def post(self, request: Request, lead_id: str) -> Response:
        confirm_one_person(self.caller, lead_id)
        return Response(status=204)
