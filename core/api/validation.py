"""Checking a request's input against a serializer."""

from collections.abc import Mapping
from typing import Any

from rest_framework import exceptions, serializers


def validated(
    serializer: type[serializers.Serializer] | serializers.Serializer, data: Any, **options: Any
) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise exceptions.ParseError("The body must be a JSON object.")
    if isinstance(serializer, serializers.Serializer):
        return serializer.run_validation(data)
    checker = serializer(data=data, **options)
    checker.is_valid(raise_exception=True)
    return checker.validated_data
