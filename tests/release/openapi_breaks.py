"""Compares two OpenAPI 3.0 documents, and lists the changes that could break a client of the older one."""

UPPER_LIMITS = ("maximum", "maxLength", "maxItems", "maxProperties")
LOWER_LIMITS = ("minimum", "minLength", "minItems", "minProperties")
# Two patterns cannot be compared for strictness, so any new value of these counts as stricter.
OTHER_LIMITS = ("pattern", "multipleOf", "uniqueItems", "exclusiveMinimum", "exclusiveMaximum")


def find_breaks(old_document, new_document):
    return list(Comparison(old_document, new_document).compare_paths())


def resolve(document, schema):
    """Follows references, so that renaming a component is not a break."""
    schema = dict(schema)
    if "$ref" in schema:
        name = schema.pop("$ref").removeprefix("#/components/schemas/")
        return resolve(document, document["components"]["schemas"][name]) | schema
    if "allOf" in schema:
        # The generator uses allOf only to put a description or a default beside one reference.
        [only] = schema.pop("allOf")
        return resolve(document, only) | schema
    return schema


def alternatives_of(schema):
    return schema.get("oneOf") or schema.get("anyOf") or []


def parameters_of(operation):
    return {f"{each['in']} parameter {each['name']}": each for each in operation.get("parameters", [])}


class Comparison:
    def __init__(self, old_document, new_document):
        self.old_document, self.new_document = old_document, new_document

    def compare_paths(self):
        for path, old_methods in self.old_document["paths"].items():
            new_methods = self.new_document["paths"].get(path)
            if new_methods is None:
                yield f"{path}: the path is gone"
                continue
            for method, old in old_methods.items():
                where = f"{method.upper()} {path}"
                if method in new_methods:
                    yield from self.compare_operations(where, old, new_methods[method])
                else:
                    yield f"{where}: the method is gone"

    def compare_operations(self, where, old, new):
        # Generated clients name their functions after it.
        if old["operationId"] != new["operationId"]:
            yield f"{where}: operationId changed"
        for way in old.get("security", []):
            if way not in new.get("security", []):
                yield f"{where}: authentication by {list(way)} is gone"
        yield from self.compare_parameters(where, parameters_of(old), parameters_of(new))

        old_body, new_body = old.get("requestBody", {}), new.get("requestBody", {})
        if new_body.get("required") and not old_body.get("required"):
            yield f"{where}: the body became required"
        yield from self.compare_bodies(f"{where} request", old_body, new_body, is_input=True)

        for status, response in old["responses"].items():
            if status in new["responses"]:
                yield from self.compare_bodies(
                    f"{where} {status}", response, new["responses"][status], is_input=False
                )
            else:
                yield f"{where} {status}: the response is gone"

    def compare_parameters(self, where, old, new):
        for name, parameter in new.items():
            if parameter.get("required") and not old.get(name, {}).get("required"):
                yield f"{where} {name}: became required"
        for name, parameter in old.items():
            if name not in new:
                yield f"{where} {name}: the parameter is gone"
                continue
            for keyword in ("style", "explode"):
                if parameter.get(keyword) != new[name].get(keyword):
                    yield f"{where} {name}: {keyword} changed"
            yield from self.compare_schemas(
                f"{where} {name}", parameter["schema"], new[name]["schema"], is_input=True
            )

    def compare_bodies(self, where, old, new, *, is_input):
        for media_type, content in old.get("content", {}).items():
            if media_type in new.get("content", {}):
                new_schema = new["content"][media_type]["schema"]
                yield from self.compare_schemas(where, content["schema"], new_schema, is_input=is_input)
            else:
                yield f"{where}: the media type {media_type} is gone"

    def compare_schemas(self, where, old, new, *, is_input):
        old, new = resolve(self.old_document, old), resolve(self.new_document, new)
        if alternatives_of(old) or alternatives_of(new):
            yield from self.compare_alternatives(where, old, new, is_input=is_input)
            return

        for keyword in ("type", "format"):
            if old.get(keyword) != new.get(keyword):
                yield f"{where}: {keyword} changed from {old.get(keyword)} to {new.get(keyword)}"
        if "enum" in new:
            for value in old.get("enum", []):
                if value not in new["enum"]:
                    yield f"{where}: the enum value {value!r} is gone"
        yield from compare_inputs(where, old, new) if is_input else compare_outputs(where, old, new)

        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                new_schema = new["properties"][name]
                yield from self.compare_schemas(f"{where}.{name}", schema, new_schema, is_input=is_input)
            else:
                yield f"{where}.{name}: the property is gone"
        for keyword in ("items", "additionalProperties"):
            old_inner, new_inner = old.get(keyword), new.get(keyword)
            if isinstance(old_inner, dict) or isinstance(new_inner, dict):
                # A missing or boolean value says nothing about the type, as an empty schema does.
                inner = [each if isinstance(each, dict) else {} for each in (old_inner, new_inner)]
                yield from self.compare_schemas(f"{where}[]", *inner, is_input=is_input)

    def compare_alternatives(self, where, old, new, *, is_input):
        """Each old alternative must live on in one of the new ones."""
        candidates = expand_alternatives(new)
        for number, alternative in enumerate(expand_alternatives(old), start=1):
            attempts = [
                list(self.compare_schemas(where, alternative, candidate, is_input=is_input))
                for candidate in candidates
            ]
            if all(attempts):
                yield f"{where}: alternative {number} is gone or changed ({min(attempts, key=len)[0]})"


def expand_alternatives(schema):
    """Gives each alternative the keywords that stand beside the list, such as `nullable`."""
    shared = {keyword: value for keyword, value in schema.items() if keyword not in ("oneOf", "anyOf")}
    return [shared | each for each in alternatives_of(schema)] or [schema]


def compare_inputs(where, old, new):
    """Whatever a client could send must still be accepted, and mean the same."""
    for name in new.get("required", []):
        if name not in old.get("required", []):
            yield f"{where}.{name}: became required"
    for keyword in UPPER_LIMITS:
        if keyword in new and (keyword not in old or new[keyword] < old[keyword]):
            yield f"{where}: {keyword} tightened"
    for keyword in LOWER_LIMITS:
        if keyword in new and (keyword not in old or new[keyword] > old[keyword]):
            yield f"{where}: {keyword} tightened"
    for keyword in OTHER_LIMITS:
        if new.get(keyword) and new[keyword] != old.get(keyword):
            yield f"{where}: {keyword} tightened"
    if "enum" in new and "enum" not in old:
        yield f"{where}: became an enum"
    if old.get("nullable") and not new.get("nullable"):
        yield f"{where}: null is no longer accepted"
    if new.get("readOnly") and not old.get("readOnly"):
        yield f"{where}: became read-only"
    if new.get("additionalProperties") is False and old.get("additionalProperties") is not False:
        yield f"{where}: other properties are no longer accepted"
    if "default" in old and old["default"] != new.get("default"):
        yield f"{where}: the default changed"


def compare_outputs(where, old, new):
    """Whatever a client could count on receiving must still be there."""
    for name in old.get("required", []):
        if name in new.get("properties", {}) and name not in new.get("required", []):
            yield f"{where}.{name}: may now be missing"
    if new.get("nullable") and not old.get("nullable"):
        yield f"{where}: may now be null"
    if new.get("writeOnly") and not old.get("writeOnly"):
        yield f"{where}: became write-only"
