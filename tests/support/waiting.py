"""Waiting on a condition, for a machine of any speed."""

import time
from datetime import datetime

TIMEOUT = 60
_SLOWEST_POLL = 0.4  # a long wait most often means a busy machine, which polling makes busier


def eventually(check, timeout=TIMEOUT, interval=0.1):
    """Call `check` until it returns something true, and return that. A failed assertion means "not yet"."""
    __tracebackhide__ = True
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        last_try = waited >= timeout
        try:
            if result := check():
                return result
        except (AssertionError, LookupError):
            if last_try:
                raise
        if last_try:
            raise AssertionError(f"{check} still gave {result!r} after {timeout} s")
        time.sleep(max(interval, min(waited / 5, _SLOWEST_POLL)))


def seconds(timestamp):
    """A time from a status, as `time.time()` would give it."""
    return datetime.fromisoformat(timestamp).timestamp()
