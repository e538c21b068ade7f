from rest_framework import serializers

from core.api import fields
from crm.identifiers import IdentifierType


class IdentifierSerializer(serializers.Serializer):
    type = fields.Choice(IdentifierType.values)
    value = serializers.CharField()
    claimed = serializers.BooleanField()


class LeadSummarySerializer(serializers.Serializer):
    id = serializers.CharField()
    name = serializers.CharField()
    identifiers = IdentifierSerializer(source="ranked_identifiers", many=True)
