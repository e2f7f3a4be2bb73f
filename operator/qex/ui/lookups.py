"""Facts that are not watched, but fetched now and then while a screen shows them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from qex.kube.client import ApiError

T = TypeVar("T")

_GOOD_FOR = 15


@dataclass
class _Lookup:
    answer: Any = None
    asked_at: float = 0
    task: asyncio.Task[None] | None = None


class Lookups:
    def __init__(self) -> None:
        self._known: dict[Hashable, _Lookup] = {}

    def latest(self, subject: Hashable, fetch: Callable[[], Awaitable[T]]) -> T | None:
        """It never waits. None until there is an answer, and for a user who may not ask."""
        now = time.monotonic()
        self._known = {name: each for name, each in self._known.items() if now < each.asked_at + 2 * _GOOD_FOR}
        lookup = self._known.setdefault(subject, _Lookup())
        if lookup.task is None or (lookup.task.done() and now > lookup.asked_at + _GOOD_FOR):
            lookup.asked_at, lookup.task = now, asyncio.create_task(_refresh(lookup, fetch))
        answer: T | None = lookup.answer
        return answer


async def _refresh(lookup: _Lookup, fetch: Callable[[], Awaitable[object]]) -> None:
    with suppress(ApiError):
        lookup.answer = await fetch()
