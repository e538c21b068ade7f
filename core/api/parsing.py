"""How the API reads requests. DRF loads this while its own views are still being imported."""

from typing import IO, Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser

from core.formats.payloads import parse_json


class StorableJSONParser(JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return parse_json(stream.read())


class IgnoreAccept(DefaultContentNegotiation):
    """Ignores the Accept header. An <audio> tag, for example, asks for other types and should not get a 406."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
