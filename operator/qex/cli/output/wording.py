"""Short forms of times, amounts and phases."""

from collections.abc import Mapping, Sequence

from qex.api.base import Pause
from qex.api.durations import format_time
from qex.api.reasons import Phase

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_COLOURS: dict[str | None, str] = {
    None: "dim",
    Phase.QUEUED: "yellow",
    Phase.STARTING: "cyan",
    Phase.RUNNING: "cyan",
    Phase.AWAITING_RELEASE: "magenta",
    Phase.SUCCEEDED: "green",
    Phase.CANCELLED: "dim",
    Phase.SKIPPED: "dim",
}


def phase(value: str | None) -> tuple[str, str]:
    """The phase's name and style. A job that the operator has not seen has no phase, and is shown as New."""
    return value or "New", _COLOURS.get(value, "red")


def by_phase(counts: Mapping[Phase | None, int]) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in Phase if counts.get(each))


def span(seconds: float) -> str:
    """A duration in its two largest units, such as 3m20s."""
    left = max(int(seconds), 0)
    parts: list[str] = []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def moment(at: float, now: float) -> str:
    return f"{format_time(at)} ({f'{span(now - at)} ago' if at <= now else f'in {span(at - now)}'})"


def is_overdue(estimate: float, now: float) -> bool:
    return estimate < now - 1  # estimates are rounded to the second


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(noun: str, names: Sequence[str], most: int = 5) -> str:
    """A list in words, such as `jobs a, b and c`."""
    *first, last = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return f"{noun}s {', '.join(first)} and {last}" if first else f"{noun} {last}"


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"


def terms(pause: Pause, now: float) -> str:
    until = f"until {moment(pause.until, now)}" if pause.until else "until it is resumed"
    return f"{until}: {pause.reason}" if pause.reason else until
