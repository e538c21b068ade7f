"""How the API pages its lists."""

import functools
from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.response import Response

from core import limits
from core.db.paging import Page


class LimitQuery(serializers.Serializer):
    limit = serializers.IntegerField(
        min_value=1, max_value=limits.PAGE_ROWS, default=limits.DEFAULT_PAGE_ROWS
    )


class PageQuery(LimitQuery):
    cursor = serializers.CharField(default="", allow_blank=True, help_text="An earlier page's `nextCursor`.")


def page_response(page: Page[Any], serializer: type[serializers.Serializer]) -> Response:
    return Response({"items": serializer(page.items, many=True).data, "nextCursor": page.next_cursor})


@functools.cache
def page_schema(serializer: type[serializers.Serializer]) -> serializers.Serializer:
    name = serializer.__name__.removesuffix("Serializer") + "Page"
    fields = {"items": serializer(many=True), "nextCursor": serializers.CharField(allow_null=True)}
    return inline_serializer(name, fields)
