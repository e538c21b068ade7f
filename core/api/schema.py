from typing import Any

from drf_spectacular.openapi import AutoSchema

from core.api.exceptions import ErrorSerializer


class SchemaWithErrors(AutoSchema):
    """Every operation can answer with the one error shape."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            schema = self.resolve_serializer(ErrorSerializer, "response").ref
            content = {"application/json": {"schema": schema}}
            operation["responses"]["default"] = {"description": "A refusal or failure.", "content": content}
        return operation
