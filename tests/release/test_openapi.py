"""Today's OpenAPI document may only add to the released one, which is that release's answer to /api/schema."""

import json
from pathlib import Path

import pytest

from tests.release.openapi_breaks import find_breaks

RELEASED = Path(__file__).with_name("openapi-0.1.0.json")
REMOVED = object()


def test_todays_document_only_adds_to_the_released_one(db, client):
    assert find_breaks(json.loads(RELEASED.read_text()), client.get("/api/schema").json()) == []


def example():
    """A small document, and its parts by name, so that a test can change one of them."""
    text = {"type": "string", "minLength": 1, "maxLength": 100, "nullable": True}
    tags = {"type": "array", "items": {"type": "string"}}
    color = {"type": "string", "enum": ["red", "blue"]}
    size = {"oneOf": [{"type": "integer"}, {"type": "string"}]}
    draft = {"type": "object", "properties": {"text": text, "tags": tags, "size": size}}
    note_id = {"type": "string"}
    color_reference = {"allOf": [{"$ref": "#/components/schemas/Color"}]}
    note = {"type": "object", "properties": {"id": note_id, "color": color_reference}, "required": ["id"]}
    limit = {"type": "integer", "maximum": 50, "default": 20}
    parameter = {"in": "query", "name": "limit", "schema": limit}
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Draft"}}}}
    responses = {"201": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Note"}}}}}
    operation = {
        "operationId": "add_note",
        "security": [{"apiToken": []}],
        "parameters": [parameter],
        "requestBody": body,
        "responses": responses,
    }
    paths = {"/notes": {"post": operation}}
    document = {"paths": paths, "components": {"schemas": {"Draft": draft, "Note": note, "Color": color}}}
    return document, {
        "paths": paths,
        "methods": paths["/notes"],
        "operation": operation,
        "parameter": parameter,
        "limit": limit,
        "body": body,
        "media types": body["content"],
        "responses": responses,
        "draft": draft,
        "draft properties": draft["properties"],
        "text": text,
        "tags": tags,
        "tag": tags["items"],
        "size": size,
        "note": note,
        "note properties": note["properties"],
        "note id": note_id,
        "color": color,
    }


def breaks_after(part, key, value):
    document, parts = example()
    if value is REMOVED:
        del parts[part][key]
    else:
        parts[part][key] = value
    return find_breaks(example()[0], document)


@pytest.mark.parametrize(
    ("part", "key", "value", "report"),
    [
        ("paths", "/notes", REMOVED, "the path is gone"),
        ("methods", "post", REMOVED, "the method is gone"),
        ("operation", "operationId", "create_note", "operationId changed"),
        ("operation", "security", [{"cookieAuth": []}], "authentication by ['apiToken'] is gone"),
        ("operation", "parameters", [], "limit: the parameter is gone"),
        ("parameter", "required", True, "limit: became required"),
        ("parameter", "explode", False, "limit: explode changed"),
        ("limit", "maximum", 49, "limit: maximum tightened"),
        ("limit", "minimum", 1, "limit: minimum tightened"),
        ("limit", "default", 10, "limit: the default changed"),
        ("body", "required", True, "the body became required"),
        ("media types", "application/json", REMOVED, "application/json is gone"),
        ("responses", "201", REMOVED, "201: the response is gone"),
        ("draft", "required", ["text"], "request.text: became required"),
        ("draft", "additionalProperties", False, "other properties are no longer accepted"),
        ("draft properties", "text", REMOVED, "request.text: the property is gone"),
        ("text", "maxLength", 99, "text: maxLength tightened"),
        ("text", "minLength", 2, "text: minLength tightened"),
        ("text", "pattern", "^a", "text: pattern tightened"),
        ("text", "enum", ["a"], "text: became an enum"),
        ("text", "nullable", REMOVED, "text: null is no longer accepted"),
        ("text", "readOnly", True, "text: became read-only"),
        ("tags", "maxItems", 5, "tags: maxItems tightened"),
        ("tag", "type", "integer", "tags[]: type changed"),
        ("size", "oneOf", [{"type": "integer"}], "size: alternative 2 is gone"),
        ("note", "required", [], "201.id: may now be missing"),
        ("note properties", "id", REMOVED, "201.id: the property is gone"),
        ("note id", "type", "integer", "201.id: type changed"),
        ("note id", "format", "uuid", "201.id: format changed"),
        ("note id", "nullable", True, "201.id: may now be null"),
        ("note id", "writeOnly", True, "201.id: became write-only"),
        ("color", "enum", ["red"], "201.color: the enum value 'blue' is gone"),
    ],
)
def test_comparison_reports_a_break(part, key, value, report):
    [found] = breaks_after(part, key, value)
    assert report in found


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("paths", "/teams", {}),
        ("operation", "description", "Adds a note."),
        ("responses", "409", {}),
        ("limit", "maximum", 51),
        ("draft properties", "title", {"type": "string"}),
        ("text", "maxLength", REMOVED),
        ("size", "oneOf", [{"type": "boolean"}, {"type": "string"}, {"type": "integer"}]),
        ("note", "required", ["id", "color"]),
        ("note properties", "color", {"type": "string", "enum": ["red", "blue"]}),
        ("color", "enum", ["red", "green", "blue"]),
    ],
)
def test_comparison_allows_an_addition(part, key, value):
    assert breaks_after(part, key, value) == []
