"""The line on standard error that says why the command has not started yet."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from typing import NoReturn

from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.cli.output.wording import is_overdue, span
from qex.cli.running.followed import FollowedJob
from qex.cli.session import Session, note

_REFRESH = 0.5
"""Seconds. A shorter wait is not mentioned."""
_SLOW_OPERATOR = 10
_ERASE_LINE = "\r\x1b[K"


async def show_wait(session: Session, followed: FollowedJob) -> NoReturn:
    """On a terminal it updates one line, and erases it at the end. Elsewhere it prints a line for each new reason."""
    began, said, is_drawn = time.monotonic(), None, False
    try:
        while True:
            await asyncio.sleep(_REFRESH)
            waited = time.monotonic() - began
            if (cause := _cause(followed, waited)) is None:
                continue
            reason, message = cause
            left = _time_left(followed.job.status.estimated_start if followed.job else None, session.now())
            if width := _terminal_width():
                is_drawn = True
                _draw(one_line(f"qex: {followed.name} has waited {span(waited)}, {left}: {message}", width - 1))
            elif said != reason:
                said = reason
                note(f"qex: {followed.name} is waiting ({reason}, {left}): {message}")
    finally:
        if is_drawn:
            _draw("")


def _time_left(start: float | None, now: float) -> str:
    if start is None:
        return "no estimate"
    return "overdue" if is_overdue(start, now) else f"about {span(max(start - now, 1))} to go"


def _cause(followed: FollowedJob, waited: float) -> tuple[str, str] | None:
    status = followed.job.status if followed.job else None
    if followed.is_out_of_reach:
        return "NoCluster", "The cluster does not answer. qex keeps trying for five minutes."
    if status is None or status.reason is None:
        return ("NoOperator", "No operator has seen the job yet.") if waited > _SLOW_OPERATOR else None
    return None if status.reason in (Reason.ADMITTED, Reason.STARTED) else (status.reason, status.message)


def _terminal_width() -> int:
    """0 unless standard error is a terminal that can redraw a line, and this process is in its foreground."""
    with suppress(OSError):
        if os.environ.get("TERM", "dumb") != "dumb" and os.tcgetpgrp(2) == os.getpgrp():
            return os.get_terminal_size(2).columns
    return 0


def _draw(text: str) -> None:
    with suppress(OSError):  # The terminal may have been closed.
        sys.stderr.write(_ERASE_LINE + text)
        sys.stderr.flush()
