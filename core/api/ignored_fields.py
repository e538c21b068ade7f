"""Telling a program which fields of its request the API does not know, and has ignored."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote

from django.http import HttpResponseBase
from rest_framework import serializers

HEADER = "Conversas-Ignored-Fields"

_MOST_NAMES = 20
_NAME_CHARACTERS = 60
# For each object that has been checked, by its id: that object, and the paths of its unknown fields.
_found: ContextVar[dict[int, tuple[Any, set[str]]] | None] = ContextVar("ignored_fields", default=None)


def naming_ignored_fields(answer: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    found: dict[int, tuple[Any, set[str]]] = {}
    token = _found.set(found)
    try:
        response = answer()
    finally:
        _found.reset(token)
    if paths := sorted({path for _given, paths in found.values() for path in paths}):
        response[HEADER] = ", ".join(quote(path[:_NAME_CHARACTERS], safe="") for path in paths[:_MOST_NAMES])
    return response


def note_ignored(serializer: serializers.Field, given: Any, prefix: str = "") -> None:
    """A body that several serializers read has ignored only the fields that none of them knows."""
    found = _found.get()
    # A query string or a form is a subclass of dict, and is left out.
    if found is not None and type(given) is dict:
        paths = set(_unknown_paths(serializer, given, prefix))
        _same, earlier = found.get(id(given), (given, paths))
        found[id(given)] = (given, paths & earlier)


def _unknown_paths(field: serializers.Field, given: Any, prefix: str) -> Iterator[str]:
    if isinstance(field, serializers.Serializer) and isinstance(given, dict):
        for name, value in given.items():
            if name not in field.fields:
                yield prefix + name
            elif isinstance(value, dict | list):
                yield from _unknown_paths(field.fields[name], value, f"{prefix}{name}.")
    elif isinstance(field, serializers.ListSerializer) and field.child and isinstance(given, list):
        for entry in given:
            yield from _unknown_paths(field.child, entry, prefix)
