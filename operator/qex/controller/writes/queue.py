"""Decides which write is sent next.

Urgent writes and background writes each have a pool of connections, which the namespaces with pending writes share
equally. Every namespace gets at least one connection, so another namespace's backlog or slow webhook cannot block it.
"""

import heapq
import itertools
import logging
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from qex.controller.counts import lower
from qex.controller.writes.requests import ApiCall, Steps, Write
from qex.kube.client import ApiError, Raw

log = logging.getLogger(__name__)


class Lane(IntEnum):
    """A write's priority, highest first. The three urgent lanes are served in order, and the others take turns."""

    START = auto()
    URGENT = auto()
    OVERDUE_TIDYING = auto()
    PROMPT = auto()
    BINDING = auto()
    FIRST_REASON = auto()
    SUMMARY = auto()
    NEW_REASON = auto()
    EVENTS = auto()
    TIDYING = auto()
    HISTORY = auto()

    @property
    def urgent(self) -> bool:
        return self <= Lane.OVERDUE_TIDYING


_DELAYS = {Lane.SUMMARY: 0.25, Lane.NEW_REASON: 0.75, Lane.HISTORY: 2}
"""Seconds to delay a write, so that several changes to one object become one write."""
_BUSY_DELAY_FACTOR = 4
"""In a busy namespace, the delays are multiplied by this, to save more writes."""
_BUSY_BACKLOG = 100
"""A namespace is busy if it has more pending writes than this."""
_MANY_STARTS, _RECENT_SECONDS = 32, 2
"""A namespace is also busy if it had one of the last `_MANY_STARTS` starts, all within `_RECENT_SECONDS`.

Its next jobs will probably start before anyone reads their new reasons.
"""
_MAX_FIRST_REASON_DELAY = 60
"""For this many seconds, a job's first reason lets those of newer jobs go first."""
_MAX_EVENT_DELAY = 60
"""Seconds that an Event may wait for a burst of starts to end. An Event only repeats what a status says."""
_MAX_DELETION_DELAY = 5
"""Seconds after which a deletion no longer gives way to starts."""
_URGENT_CONCURRENCY = 32
_BACKGROUND_CONCURRENCY = 3
"""More would saturate a small API server, and delay the requests of every other client."""
_HEAD_START = 0.05
"""Seconds after a start during which background writes slow down, so that the job's Pod is created first."""
_RETRY_URGENT, _RETRY_TRANSIENT, _RETRY_REFUSED, _RETRY_BROKEN = 0.25, 1, 10, 60


@dataclass(slots=True, eq=False)
class _QueuedWrite:
    key: Hashable
    namespace: str
    lane: Lane
    write: Write
    added_at: float
    due: float


@dataclass(slots=True, eq=False)
class Exchange:
    """A write in progress."""

    entry: _QueuedWrite
    steps: Steps
    request: ApiCall | None = None
    """The next request to send. None once the write is complete."""

    @property
    def urgent(self) -> bool:
        return self.entry.lane.urgent


def _next_of(entries: OrderedDict[_QueuedWrite, None], now: float) -> _QueuedWrite:
    """The oldest write, except that first reasons go newest first.

    In a burst, the newest job will wait the longest, and the oldest may start before anyone needs its reason.
    """
    oldest = next(iter(entries))
    gives_way = oldest.lane is Lane.FIRST_REASON and now < oldest.added_at + _MAX_FIRST_REASON_DELAY
    return next(reversed(entries)) if gives_way else oldest


class _ConnectionPool:
    """A limited number of connections, and the writes that are ready to use one."""

    def __init__(self, *, limit: int, lanes_take_turns: bool) -> None:
        self.in_use: Counter[str] = Counter()
        self._limit = limit
        self._lanes_take_turns = lanes_take_turns
        self._ready: OrderedDict[str, dict[Lane, OrderedDict[_QueuedWrite, None]]] = OrderedDict()

    def add(self, entry: _QueuedWrite) -> None:
        self._ready.setdefault(entry.namespace, {}).setdefault(entry.lane, OrderedDict())[entry] = None

    def discard(self, entry: _QueuedWrite) -> None:
        lanes = self._ready.get(entry.namespace, {})
        if entry in lanes.get(entry.lane, ()):
            del lanes[entry.lane][entry]
            if not lanes[entry.lane]:
                del lanes[entry.lane]
            if not lanes:
                del self._ready[entry.namespace]

    def take(self, shared: int, now: float) -> _QueuedWrite | None:
        if not self._ready or self.in_use.total() >= self._limit:
            return None
        sharers = len(self._ready) + sum(namespace not in self._ready for namespace in self.in_use)
        share = max(shared // sharers, 1)
        namespace = next((namespace for namespace in self._ready if self.in_use[namespace] < share), None)
        if namespace is None:
            return None
        self._ready.move_to_end(namespace)
        lanes = self._ready[namespace]
        lane = next(iter(lanes)) if self._lanes_take_turns else min(lanes)
        self.discard(entry := _next_of(lanes[lane], now))
        self.in_use[namespace] += 1
        return entry

    def oldest(self, namespace: str, lane: Lane) -> _QueuedWrite | None:
        return next(iter(self._ready.get(namespace, {}).get(lane, ())), None)

    def end_turn(self, entry: _QueuedWrite) -> None:
        """Move the entry's lane to the back of the rotation. This is skipped for a write that had nothing to send."""
        if entry.lane in (lanes := self._ready.get(entry.namespace, {})):
            lanes[entry.lane] = lanes.pop(entry.lane)


class WriteQueue:
    """Holds at most one waiting write for each key, and never runs two writes with the same key at once."""

    def __init__(
        self, clock: Callable[[], float], failed: Callable[[str, Exception], None], stirred: Callable[[], None]
    ) -> None:
        self._stirred = stirred
        self._clock = clock
        self._failed = failed
        self._waiting: dict[Hashable, _QueuedWrite] = {}
        self._backlogs: Counter[str] = Counter()
        self._in_progress: set[Hashable] = set()
        self._delayed: list[tuple[float, int, _QueuedWrite]] = []
        """A heap. An entry that moved to a more urgent lane stays here until it is due, and is then skipped."""
        self._numbers = itertools.count()
        self._urgent = _ConnectionPool(limit=64, lanes_take_turns=False)
        self._background = _ConnectionPool(limit=32, lanes_take_turns=True)
        self._starts: deque[tuple[float, str]] = deque(maxlen=_MANY_STARTS)
        """The time and namespace of the latest starts."""
        self._failing_deletions: set[str] = set()
        """The namespaces whose last deletion failed. Hurrying more would only take connections from their starts."""
        self._closing = False
        self._last_error = ""

    def __len__(self) -> int:
        return len(self._waiting) + len(self._in_progress)

    def __contains__(self, key: Hashable) -> bool:
        """True if a write with this key is waiting."""
        return key in self._waiting

    @property
    def due_at(self) -> float | None:
        return self._delayed[0][0] if self._delayed else None

    def add(self, key: Hashable, namespace: str, lane: Lane, write: Write, delay: float | None = None) -> None:
        """Queue a write. It replaces a waiting write with the same key, and keeps the more urgent of the two lanes."""
        if waiting := self._waiting.get(key):
            waiting.write = write
            if waiting.lane <= lane:
                return
            self._pool(waiting).discard(waiting)
            lower(self._backlogs, waiting.namespace)
        self._backlogs[namespace] += 1
        delay = self._delay(namespace, lane) if delay is None else delay
        now = self._clock()
        entry = self._waiting[key] = _QueuedWrite(key, namespace, lane, write, now, delay and now + delay)
        if key not in self._in_progress:
            self._schedule(entry)

    def start_due(self, slow_namespaces: Collection[str] = ()) -> Iterator[Exchange]:
        """Start the writes that may be sent now. Each holds its connection until `answer` completes it."""
        self._release_delayed(now := self._clock())
        while entry := (
            self._urgent.take(_URGENT_CONCURRENCY, now)
            or self._background.take(self._background_concurrency(slow_namespaces), now)
        ):
            del self._waiting[entry.key]
            lower(self._backlogs, entry.namespace)
            self._in_progress.add(entry.key)
            self.answer(exchange := Exchange(entry, entry.write()), None)
            if exchange.request:
                self._pool(entry).end_turn(entry)
                yield exchange

    def answer(self, exchange: Exchange, answer: Raw | Exception | None) -> None:
        """Pass a response to a write, and put the write's next request in `exchange.request`."""
        entry, steps, retry_after = exchange.entry, exchange.steps, None
        try:
            exchange.request = steps.throw(answer) if isinstance(answer, Exception) else steps.send(answer)  # type: ignore[arg-type]
            return
        except StopIteration:
            pass
        except ApiError as error:
            soon = _RETRY_URGENT if exchange.urgent else _RETRY_TRANSIENT
            retry_after = soon if error.transient else _RETRY_REFUSED
            if str(error) != self._last_error:
                self._last_error = str(error)
                log.warning("A write failed, and will be tried again: %s", error)
        except Exception as error:
            retry_after = None if entry.lane is Lane.EVENTS else _RETRY_BROKEN
            self._failed(str(entry.key), error)
        exchange.request = None
        self._end(entry, retry_after)

    def close(self) -> None:
        """Prepare for shutdown: send delayed writes now, and retry only urgent writes."""
        self._closing = True
        self._release_delayed(float("inf"))
        self._stirred()

    def _delay(self, namespace: str, lane: Lane) -> float:
        if self._closing:
            return 0
        if lane not in _DELAYS:
            return _RECENT_SECONDS if lane is Lane.EVENTS and self._starts_many(namespace) else 0
        return _DELAYS[lane] * (_BUSY_DELAY_FACTOR if self._is_busy(namespace) else 1)

    def _is_busy(self, namespace: str) -> bool:
        """Queues have the namespace "". They change with the jobs of all namespaces, so all pending writes count."""
        backlog = self._backlogs[namespace] if namespace else len(self._waiting)
        return backlog > _BUSY_BACKLOG or self._starts_many(namespace)

    def _starts_many(self, namespace: str) -> bool:
        many = len(self._starts) == _MANY_STARTS and self._clock() < self._starts[0][0] + _RECENT_SECONDS
        return many and any(namespace in ("", where) for _, where in self._starts)

    def _background_concurrency(self, slow_namespaces: Collection[str]) -> int:
        """How many background writes may run. Only one just after a start, or while urgent writes are in progress.

        Urgent writes in slow namespaces do not count.
        """
        busy = any(namespace not in slow_namespaces for namespace in self._urgent.in_use)
        starting = self._starts and self._clock() < self._starts[-1][0] + _HEAD_START
        return 1 if busy or starting else _BACKGROUND_CONCURRENCY

    def _pool(self, entry: _QueuedWrite) -> _ConnectionPool:
        return self._urgent if entry.lane.urgent else self._background

    def _schedule(self, entry: _QueuedWrite) -> None:
        if entry.due:
            heapq.heappush(self._delayed, (entry.due, next(self._numbers), entry))
        else:
            self._pool(entry).add(entry)
        self._stirred()

    def _release_delayed(self, now: float) -> None:
        while self._delayed and self._delayed[0][0] <= now:
            *_, entry = heapq.heappop(self._delayed)
            if self._waiting.get(entry.key) is not entry:
                continue
            may_wait = entry.lane is Lane.EVENTS and now < entry.added_at + _MAX_EVENT_DELAY
            if may_wait and self._starts_many(entry.namespace):
                heapq.heappush(self._delayed, (now + _RECENT_SECONDS, next(self._numbers), entry))
            else:
                self._pool(entry).add(entry)

    def _hurry_a_deletion(self, namespace: str) -> None:
        """Each start takes one overdue deletion along. Otherwise finished jobs pile up for as long as starts go on."""
        oldest = self._background.oldest(namespace, Lane.TIDYING)
        is_overdue = oldest and oldest.added_at + _MAX_DELETION_DELAY <= self._clock()
        if oldest and is_overdue and namespace not in self._failing_deletions:
            self.add(oldest.key, namespace, Lane.OVERDUE_TIDYING, oldest.write)

    def _end(self, entry: _QueuedWrite, retry_after: float | None) -> None:
        lower(self._pool(entry).in_use, entry.namespace)
        self._in_progress.remove(entry.key)
        if entry.lane is Lane.START:
            self._starts.append((self._clock(), entry.namespace))
            self._hurry_a_deletion(entry.namespace)
        # A rejected write stops being urgent, so that it does not delay the writes that can succeed.
        lane = entry.lane if retry_after == _RETRY_URGENT else max(entry.lane, Lane.PROMPT)
        if entry.lane in (Lane.TIDYING, Lane.OVERDUE_TIDYING):
            lane = Lane.TIDYING
            (self._failing_deletions.add if retry_after else self._failing_deletions.discard)(entry.namespace)
        if newer := self._waiting.get(entry.key):
            if retry_after and newer.lane >= lane:
                newer.lane, newer.due = lane, self._clock() + min(retry_after, _RETRY_TRANSIENT)
            self._schedule(newer)
        elif retry_after and (lane.urgent or not self._closing):
            self.add(entry.key, entry.namespace, lane, entry.write, retry_after)
        self._stirred()
