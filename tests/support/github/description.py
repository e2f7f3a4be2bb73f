"""Checks requests and replies against GitHub's OpenAPI description. hack/update-github-description makes the data."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from jsonschema import Draft4Validator

_DOCUMENT = json.loads(Path(__file__).with_name("description.json").read_text())
# GitHub describes these once for the whole API, and not with each operation.
_ANYWHERE = {401, 403, 404, 422, 429, 500, 502, 503, 504}
_BLANK = {"string": "", "integer": 0, "number": 0, "boolean": False}


def _resolved(node):
    """Plain JSON Schema: references replaced, and OpenAPI's `nullable` spelt out."""
    if isinstance(node, list):
        return [_resolved(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        section, name = node["$ref"].split("/")[2:]
        return _resolved(_DOCUMENT["components"][section][name])
    schema = {key: _resolved(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, schema]} if schema.pop("nullable", False) else schema


def _schema_of(holder):
    return holder.get("content", {}).get("application/json", {}).get("schema")


def _completed(schema, given):
    """`given`, with a blank value for each required field that it lacks."""
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _completed(choices[0 if given is None else -1], given)
    if schema.get("type") == "array":
        return [_completed(schema["items"], each) for each in given or []]
    if schema.get("type") == "object":
        fields = dict.fromkeys(schema.get("required", ())) | (given or {})
        return {name: _completed(schema["properties"][name], value) for name, value in fields.items()}
    return given if given is not None else schema.get("enum", [_BLANK.get(schema.get("type"))])[0]


def _violations(schema, value, what):
    return [f"{what} at {error.json_path}: {error.message}" for error in Draft4Validator(schema).iter_errors(value)]


@dataclass(frozen=True)
class Operation:
    id: str
    method: str
    pattern: re.Pattern
    described: dict

    def check_request(self, values, query, body):
        found = []
        for place, given in (("path", values), ("query", query)):
            schemas = {each["name"]: each["schema"] for each in self.described["parameters"] if each["in"] == place}
            typed = {
                name: int(value) if schemas.get(name, {}).get("type") == "integer" and value.isdecimal() else value
                for name, value in given.items()
            }
            found += _violations({"properties": schemas, "additionalProperties": False}, typed, f"{self.id}: {place}")
        wanted = self.described.get("requestBody", {})
        if body is not None or wanted.get("required"):
            found += _violations(_schema_of(wanted) or {"type": "null"}, body, f"{self.id}: body")
        return found

    def complete(self, status, body):
        schema = self._reply_schema(status)
        return _completed(schema, body) if schema else None

    def check_reply(self, status, body):
        if str(status) not in self.described["responses"] and status not in _ANYWHERE:
            return [f"{self.id} never answers {status}"]
        return _violations(self._reply_schema(status) or {"type": "null"}, body, f"{self.id}: reply {status}")

    def _reply_schema(self, status):
        reply = self.described["responses"].get(str(status))
        return _resolved(_DOCUMENT["components"]["schemas"]["basic-error"]) if reply is None else _schema_of(reply)


_OPERATIONS = [
    Operation(
        described["operationId"],
        method.upper(),
        re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+?)", path.replace(".", r"\."))),
        _resolved(described),
    )
    for path, methods in _DOCUMENT["paths"].items()
    for method, described in methods.items()
]


def find(method, path):
    """The operation and the values in its path, or None."""
    for operation in _OPERATIONS:
        if method == operation.method and (match := operation.pattern.fullmatch(path)):
            return operation, {name: unquote(value) for name, value in match.groupdict().items()}
    return None
