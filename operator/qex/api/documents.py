"""Stored objects as JSON: how large and how deep one may be, and how to read one that is neither."""

import re
from typing import Any

import orjson

MAX_SPEC_BYTES = 256 * 1024
"""As compact JSON. `kubectl apply` stops at the same size, since it copies the manifest into an annotation."""
MAX_DEPTH = 16
"""Levels of lists and maps in a spec. The deepest setting of a Pod takes 13."""

SIZE_ADVICE = "put large values in a ConfigMap or a Secret, and refer to them with envFrom or a volume"
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which no setting is: check its indentation"

_DECODED_DEPTH = 128
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|(?P<opens>[\[{])|(?P<closes>[\]}])')


def is_deeper_than(levels: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    entries = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(is_deeper_than(levels - 1, entry) for entry in entries)


def loads(text: bytes) -> Any:
    """The API server stores ten times the nesting that a decoder takes, and one such object must not spoil a listing.

    What is left of it is still past MAX_DEPTH, so it is reported and never used.
    """
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return orjson.loads(_shallow(text))


def _shallow(text: bytes) -> bytes:
    kept, depth, since = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token.lastgroup == "opens":
            depth += 1
            if depth == _DECODED_DEPTH:
                kept.append(text[since : token.start()] + b"null")
        elif token.lastgroup == "closes":
            if depth == _DECODED_DEPTH:
                since = token.end()
            depth -= 1
    return b"".join([*kept, text[since:]])
