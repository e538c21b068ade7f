"""How the API checks input, pages its lists and words its errors."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from core import limits
from core.errors import Invalid, Refusal, error_body
from core.paging import Page

_CODES = {400: "invalid", 401: "unauthorized", 403: "forbidden", 404: "not_found"}


class LimitQuery(serializers.Serializer):
    limit = serializers.IntegerField(
        min_value=1, max_value=limits.PAGE_ROWS, default=limits.DEFAULT_PAGE_ROWS
    )


class PageQuery(LimitQuery):
    cursor = serializers.CharField(default="", allow_blank=True, help_text="An earlier page's `nextCursor`.")


class ErrorDetailSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()

    def get_fields(self) -> dict[str, serializers.Field]:
        # Declared here because `fields` is also an attribute of every serializer.
        by_field = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
        return {**super().get_fields(), "fields": by_field}


class ErrorSerializer(serializers.Serializer):
    error = ErrorDetailSerializer()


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


def page_response(page: Page[Any], serializer: type[serializers.Serializer]) -> Response:
    return Response({"items": serializer(page.items, many=True).data, "nextCursor": page.next_cursor})


@functools.cache
def page_schema(serializer: type[serializers.Serializer]) -> serializers.Serializer:
    name = serializer.__name__.removesuffix("Serializer") + "Page"
    fields = {"items": serializer(many=True), "nextCursor": serializers.CharField(allow_null=True)}
    return inline_serializer(name, fields)


def as_refusal(error: exceptions.ValidationError) -> Invalid:
    fields: dict[str, list[str]] = {}
    for path, problem in _flatten(error.detail, ""):
        fields.setdefault(path, []).append(problem)
    refusal = Invalid(" ".join(f"{path}: {problems[0]}" for path, problems in list(fields.items())[:5]))
    refusal.fields = fields
    return refusal


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, exceptions.ValidationError):
        error = as_refusal(error)
    if isinstance(error, Refusal):
        return Response(error.as_json(), status=error.status)
    response = exception_handler(error, context)
    if response is not None:
        code = _CODES.get(response.status_code) or getattr(error, "default_code", "error")
        response.data = error_body(code, str(response.data["detail"]), {})
    return response


def _flatten(detail: Any, path: str) -> Iterator[tuple[str, str]]:
    """Nested errors as paths such as `message.contact.identifiers.0.type`."""
    if isinstance(detail, str):
        yield path or "body", str(detail)
        return
    for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        is_own = key == "non_field_errors" or (isinstance(detail, list) and isinstance(inner, str))
        yield from _flatten(inner, path if is_own else f"{path}.{key}".lstrip("."))
