"""A channel's form, made from its adapter's config serializer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from rest_framework import serializers
from rest_framework.fields import empty

from channels_app.adapters.base import Adapter
from channels_app.models import Channel
from core.formats.payloads import flatten, nest
from inbox.settings.agents import numbers

_KINDS = {
    serializers.BooleanField: "checkbox",
    serializers.ListField: "lines",
    serializers.ChoiceField: "select",
    serializers.DateField: "date",
    serializers.IntegerField: "number",
}


@dataclass(frozen=True)
class Box:
    name: str
    field: serializers.Field
    kind: str
    value: str
    # The label of the optional group that it is in.
    group: str
    is_required: bool

    @property
    def is_checked(self) -> bool:
        return self.value == str(True)

    @property
    def usual(self) -> Any:
        return "" if self.field.default is empty or callable(self.field.default) else self.field.default


def boxes_for(adapter: Adapter, channel: Channel | None) -> list[Box]:
    stored = flatten(channel.public_config) if channel else {}
    boxes = []
    for name, field, group in _fields(adapter):
        is_secret, value = name in adapter.credential_keys, stored.get(name, "")
        kind = (
            "password"
            if is_secret
            else next((kind for type_, kind in _KINDS.items() if isinstance(field, type_)), "text")
        )
        is_required = field.required and not group and not (is_secret and channel)
        boxes.append(
            Box(
                name,
                field,
                kind,
                "\n".join(value) if isinstance(value, list) else str(value),
                group,
                is_required,
            )
        )
    return boxes


def read_config(adapter: Adapter, form: QueryDict) -> dict[str, Any]:
    """An empty box removes its setting, but leaves a credential as it is. A group whose first box is empty is off."""
    config: dict[str, Any] = {}
    groups: dict[str, bool] = {}
    for box in boxes_for(adapter, None):
        text, group = form.get(f"config.{box.name}", "").strip(), box.name.partition(".")[0]
        if box.group and not groups.setdefault(group, bool(text)):
            config[group] = None
        elif box.kind == "checkbox":
            config[box.name] = bool(text)
        elif text and box.kind == "number":
            config[box.name] = numbers(form, f"config.{box.name}")[f"config.{box.name}"]
        elif text or box.kind != "password":
            config[box.name] = (text.split() if box.kind == "lines" else text) or None
    return nest(config)


def _fields(adapter: Adapter) -> Iterator[tuple[str, serializers.Field, str]]:
    top = adapter.config_serializer().fields.items()
    for name, field in top:
        if isinstance(field, serializers.Serializer):
            yield from ((f"{name}.{key}", inner, str(field.label)) for key, inner in field.fields.items())
        else:
            yield name, field, ""
