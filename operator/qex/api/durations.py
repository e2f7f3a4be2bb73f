"""Durations and timestamps. In memory both are float seconds, so the planner only does arithmetic."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PATTERN = "^([0-9]{1,9}|([0-9]{1,9}([.][0-9]{1,3})?(ms|s|m|h|d))+)$"
_LONGEST = 3650 * 86400
_LAST_TIME = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
_ADVICE = "write a duration such as 90s, 30m, 1h30m or 2d, or a whole number of seconds"


def parse_duration(value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0:
        seconds = float(value)
    elif isinstance(value, str) and re.fullmatch(_PATTERN, value):
        seconds = sum(float(n) * _UNITS[unit or "s"] for n, unit in re.findall(r"([\d.]+)([a-z]*)", value))
    else:
        raise ValueError(f"{value!r} is not a duration: {_ADVICE}")
    # Anything longer is "never" in effect, and a deadline that far off could not be written as a date.
    return min(seconds, _LONGEST)


def format_duration(seconds: float) -> str:
    """The shortest text that `parse_duration` reads back, to the millisecond."""
    left, text = round(seconds * 1000), ""
    for unit, size in _UNITS.items():
        count, left = divmod(left, round(size * 1000))
        if count:
            text += f"{count}{unit}"
    return text or "0s"


def parse_time(value: object) -> float:
    if isinstance(value, int | float):
        return float(value)
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).upper())
    # A zone can push a date at either end of the calendar past what could be written back.
    return min(max((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp(), 0), _LAST_TIME)


def format_time(seconds: float, *, exact: bool = False) -> str:
    moment = datetime.fromtimestamp(round(seconds, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if exact and moment.microsecond else "seconds") + "Z"


def _schema(rule: str, message: str) -> WithJsonSchema:
    return WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "maxLength": 32,
            "x-kubernetes-validations": [{"rule": rule, "message": message}],
            "x-qex-type": "duration",
        }
    )


Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration),
    _schema(f"type(self) == int ? self >= 0 : self.matches('{_PATTERN}')", _ADVICE),
]


def _parse_period(value: object) -> float:
    if (seconds := parse_duration(value)) <= 0:
        raise ValueError(f"must be more than zero: {_ADVICE}")
    return seconds


Period = Annotated[
    float,
    BeforeValidator(_parse_period),
    PlainSerializer(format_duration),
    _schema(
        f"type(self) == int ? self > 0 : self.matches('{_PATTERN}') && self.matches('[1-9]')",
        f"{_ADVICE}, more than zero",
    ),
]
"""A duration for which zero would make no sense."""

NEVER = "never"


def parse_lifetime(value: object) -> float:
    if value in (NEVER, math.inf):
        return math.inf
    try:
        return parse_duration(value)
    except ValueError as error:
        raise ValueError(f"{error}, or {NEVER}") from None


Lifetime = Annotated[
    float,
    BeforeValidator(parse_lifetime),
    PlainSerializer(lambda seconds: NEVER if seconds == math.inf else format_duration(seconds)),
    _schema(
        f"type(self) == int ? self >= 0 : self == '{NEVER}' || self.matches('{_PATTERN}')", f"{_ADVICE}, or {NEVER}"
    ),
]
"""A duration, or `never`, which is infinity in memory."""

Time = Annotated[
    float,
    BeforeValidator(parse_time),
    PlainSerializer(lambda seconds: format_time(seconds, exact=True)),
    WithJsonSchema({"type": "string", "format": "date-time", "maxLength": 40}),
]
