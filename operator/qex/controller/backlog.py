"""Writes that can wait. They take turns by lane, and give way to starts and endings."""

import asyncio
import contextlib
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from enum import Enum
from typing import NamedTuple

from qex.kube.client import ApiError

log = logging.getLogger(__name__)

_WORKERS = 6


class Lane(Enum):
    """Each has its delay, within which several changes to one object become one write."""

    PROMPT = "prompt", 0
    FIRST_REASON = "first reason", 0
    NEW_REASON = "new reason", 0.75
    SUMMARY = "summary", 0.25
    EVENTS = "events", 0
    TIDYING = "tidying", 0
    HISTORY = "history", 2
    RETRY = "retry", 1
    REFUSED = "refused", 30

    def __init__(self, _: str, delay: float) -> None:
        self.delay = delay


Write = Callable[[], Awaitable[Lane | None]]
"""It names a lane if it is to be run again."""


class _Entry(NamedTuple):
    due: float
    write: Write


class Backlog:
    def __init__(self) -> None:
        self._lanes: dict[Lane, OrderedDict[Hashable, _Entry]] = {lane: OrderedDict() for lane in Lane}
        self._known: set[Hashable] = set()
        self._flying: set[asyncio.Task[None]] = set()
        self._stirred = asyncio.Event()
        self._workers = _WORKERS
        self._hurried = False
        self._last_complaint = ""

    def __len__(self) -> int:
        return len(self._known)

    def waiting_in(self, lane: Lane) -> int:
        return len(self._lanes[lane])

    def add(self, lane: Lane, key: Hashable, write: Write) -> None:
        """Does nothing if a write with that key waits or is under way."""
        if key not in self._known:
            self._known.add(key)
            self._lanes[lane][key] = _Entry(time.monotonic() + lane.delay, write)
            self._stirred.set()

    @contextlib.contextmanager
    def giving_way(self) -> Iterator[None]:
        self._workers = 1
        try:
            yield
        finally:
            self._workers = _WORKERS
            self._stirred.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._stirred.clear()
                next_due = self._start_due(tasks)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(next_due and next_due - time.monotonic()):
                        await self._stirred.wait()

    async def drain(self, limit: float) -> None:
        """Before a shutdown: writes what it can in that time, without the lanes' delays."""
        self._hurried = True
        self._stirred.set()
        deadline = time.monotonic() + limit
        while self._known and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    def _start_due(self, tasks: asyncio.TaskGroup) -> float | None:
        while len(self._flying) < self._workers:
            heads = {lane: next(iter(entries.values())).due for lane, entries in self._lanes.items() if entries}
            now = time.monotonic()
            lane = next((lane for lane, due in heads.items() if due <= now or self._hurried), None)
            if lane is None:
                return min(heads.values(), default=None)
            entries = self._lanes[lane] = self._lanes.pop(lane)  # to the back of the round
            key, entry = entries.popitem(last=False)
            self._flying.add(task := tasks.create_task(self._write(key, entry.write)))
            task.add_done_callback(self._landed)
        return None

    def _landed(self, task: asyncio.Task[None]) -> None:
        self._flying.discard(task)
        self._stirred.set()

    async def _write(self, key: Hashable, write: Write) -> None:
        try:
            again = await write()
        except ApiError as error:
            again = Lane.RETRY if error.transient else Lane.REFUSED
            if str(error) != self._last_complaint:
                self._last_complaint = str(error)
                log.warning("A write failed, and will be tried again: %s", error)
            if error.transient:
                await asyncio.sleep(0.2)  # keeps its place, so that a server in trouble gets few requests
        self._known.discard(key)
        if again and not (self._hurried and again in (Lane.RETRY, Lane.REFUSED)):
            self.add(again, key, write)
