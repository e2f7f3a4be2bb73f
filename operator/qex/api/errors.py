"""Turns pydantic's validation errors into messages that name the field, the problem and what to write instead."""

from typing import Any

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from qex.api.text import one_line, quoted

PATTERN_ADVICE: dict[str, str] = {}
"""For each regular expression, the advice to show when a value does not match it."""

_MAX_PROBLEMS = 3
_LIST = "write a list, such as [a, b] or one `- ` entry on each line, not {given}"
_MAP = "write a map of `name: value`, not {given}"
_WHOLE = "write a whole number, not {given}"
_NUMBER = "write a number, not {given}"
_BOOLEAN = "write true or false, not {given}"
_CHOICE = "write {expected}, not {given}"
_MESSAGES = {
    "missing": "it is missing: add it",
    "extra_forbidden": "unknown field: check its spelling and its indentation",
    "tuple_type": _LIST,
    "list_type": _LIST,
    "dict_type": _MAP,
    "mapping_type": _MAP,
    "model_type": _MAP,
    "invalid_key": "write the name {given} in quotes",
    "string_type": "write text, not {given}",
    "string_unicode": "Kubernetes stores only UTF-8 text: change the encoding",
    "string_too_short": "it is empty: write a value, or leave the field out",
    "string_too_long": "it is too long: write at most {max_length} characters",
    "too_short": "it is empty: write at least one entry",
    "too_long": "it has too many entries: write at most {max_length}",
    "int_type": _WHOLE,
    "int_parsing": _WHOLE,
    "int_from_float": _WHOLE,
    "int_parsing_size": "{given} is too large: write a smaller number",
    "float_type": _NUMBER,
    "float_parsing": _NUMBER,
    "finite_number": _NUMBER,
    "bool_type": _BOOLEAN,
    "bool_parsing": _BOOLEAN,
    "enum": _CHOICE,
    "literal_error": _CHOICE,
    "greater_than": "write more than {gt}, not {given}",
    "greater_than_equal": "write at least {ge}, not {given}",
    "less_than_equal": "write at most {le}, not {given}",
    "value_error": "{error}",
}

INTERNAL_ERROR = "internal error in qex: see the operator's log"


def matching(pattern: str, advice: str, max_length: int) -> Any:
    """Returns a string field that must match `pattern`. Errors show `advice`."""
    PATTERN_ADVICE[pattern] = advice
    return Field(max_length=max_length, pattern=pattern)


def with_advice(pattern: str, advice: str) -> str:
    """Appends the advice to the pattern, as an alternative that never matches.

    The API server's error quotes the pattern, so this is how the advice reaches the user.
    """
    return f"{pattern}|$^ {advice}"


def describe_error(error: ValidationError) -> str:
    """Returns the first few problems on one line, each with the path of its field."""
    shown: list[ErrorDetails] = []
    for problem in error.errors(include_url=False):
        # pydantic also reports a list as empty if its only entry is invalid. Skip that second error.
        if not any(earlier["loc"][: len(problem["loc"])] == problem["loc"] for earlier in shown):
            shown.append(problem)
        if len(shown) == _MAX_PROBLEMS:
            break
    return one_line("; ".join(": ".join(filter(None, (_path(each), _message(each)))) for each in shown), 800)


def _path(problem: ErrorDetails) -> str:
    steps = (step for step in problem["loc"] if step != "[key]")
    return "".join(f"[{step}]" if isinstance(step, int) else f".{one_line(step, 80)}" for step in steps).lstrip(".")


def _given(value: object) -> str:
    match value:
        case None:
            return "nothing"
        case bool():
            return str(value).lower()
        case dict():
            return "a map"
        case list() | tuple():
            return "a list"
    return quoted(value)


def _message(problem: ErrorDetails) -> str:
    kind, value, context = problem["type"], problem["input"], problem.get("ctx", {})
    field, given = problem["loc"][-1] if problem["loc"] else "", _given(value)
    if kind == "string_pattern_mismatch":
        return f"{given} is not allowed: {PATTERN_ADVICE.get(context['pattern'], 'see the reference')}"
    if kind == "string_type" and isinstance(value, int | float):
        return f'write it in quotes, as "{given}": it must be text'
    if kind == "tuple_type" and field in ("command", "args") and isinstance(value, str):
        words = one_line(", ".join(value.split()), 80)
        return f"write a list of arguments, such as [{words}]. For a shell command line, use a job's `script`"
    if kind == "tuple_type" and field == "env":
        return "write a list, such as [{name: MODE, value: fast}]"
    return _MESSAGES.get(kind, "{given} is not allowed here: see the reference").format(**context | {"given": given})
