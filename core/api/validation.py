"""Checking a request's input against a serializer."""

from collections.abc import Mapping
from typing import Any

from rest_framework import exceptions, serializers

from core.api.ignored_fields import note_ignored


def validated(
    serializer: type[serializers.Serializer] | serializers.Serializer, data: Any, **options: Any
) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise exceptions.ParseError("The body must be a JSON object.")
    if isinstance(serializer, serializers.Serializer):
        note_ignored(serializer, data)
        return serializer.run_validation(data)
    checker = serializer(data=data, **options)
    note_ignored(checker, data)
    checker.is_valid(raise_exception=True)
    return checker.validated_data
