"""The index: one entry for each job, and the groups, lines, watchers and timers that lead to it."""

import heapq
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from qex.api.base import Key
from qex.api.job import Job
from qex.api.order import counted_phase
from qex.api.reasons import ACTIVE, FINAL, Phase
from qex.api.waiting_time import held_since
from qex.planner import topics
from qex.planner.index import groups, run_groups
from qex.planner.index.lines import JobLine, Likeness, Place, place_of
from qex.planner.index.timers import Timers
from qex.planner.steps import Ask
from qex.planner.topics import Topic
from qex.planner.waits.base import FarBack, Wait

T = TypeVar("T")

WOKEN_AT_ONCE = 256
"""If one change wakes more jobs than this, they are reviewed over several passes."""


@dataclass(slots=True)
class Review:
    """The result of checking a job's preconditions.

    It is valid until the job changes, one of the `topics` changes, or `wake_at` passes.
    """

    wait: Wait | None = None
    topics: set[Topic] = field(default_factory=set)
    wake_at: float | None = None
    asks: list[Ask] = field(default_factory=list)


@dataclass(slots=True)
class IndexEntry:
    job: Job
    place: Place
    groups: tuple[Topic, ...] = ()
    line: JobLine | None = None
    likeness: Likeness | None = None
    """For an active job: its likeness, cached on first use."""
    wait: Wait | None = None
    topics: tuple[Topic, ...] = ()
    asks: tuple[Ask, ...] = ()

    def memberships(self) -> set[tuple[Topic, Place]]:
        return {(group, run_groups.place_in(group, self.job) or self.place) for group in self.groups}


class Index:
    def __init__(self) -> None:
        self.entries: dict[Key, IndexEntry] = {}
        self.lines: dict[Likeness, JobLine] = {}
        self.active: set[Key] = set()
        self.counts: Counter[tuple[str, Phase]] = Counter()
        """The number of jobs, by Queue and phase."""
        self.asks: Counter[Ask] = Counter()
        self.reviews = Timers()
        self.expiries = Timers()
        self.unreviewed: set[Key] = set()
        self.woken: set[Key] = set()
        """The jobs that one change woke in large numbers. Each pass reviews some of them."""
        self._woken_in_order: list[Place] = []
        """The places of the `woken` jobs, as a heap."""
        self.unexplained: dict[Key, None] = {}
        """The jobs whose status may not show their current wait. The most recently added is handled first."""
        self.changed: set[Topic] = set()
        """The topics that changed since the sources last looked for new work."""
        self.front: Mapping[Key, Wait] = {}
        """The waits of the jobs that the last scheduling walk visited."""
        self._front_terms: Mapping[Key, object] = {}
        self._groups: dict[Topic, list[Place]] = {}
        self._deleted: dict[Topic, dict[str, Job]] = {}
        self._watchers: dict[Topic, set[Key]] = {}

    def members(self, group: Topic) -> Sequence[Place]:
        return self._groups.get(group, ())

    def announce(self, topic: Topic) -> None:
        """Records that a topic changed, and wakes the jobs that watch it."""
        self.changed.add(topic)
        if (watchers := self._watchers.get(topic)) is None:
            return
        if len(watchers) <= WOKEN_AT_ONCE:
            self.unreviewed.update(watchers)
        elif new := watchers - self.woken:
            self.woken |= new
            self._woken_in_order += [self.entries[key].place for key in new]
            heapq.heapify(self._woken_in_order)

    def admit_woken(self, count: int) -> list[Key]:
        """Marks the oldest `count` woken jobs for review, and returns them."""
        keys = [heapq.heappop(self._woken_in_order)[2] for _ in range(min(count, len(self.woken)))]
        self.woken.difference_update(keys)
        self.unreviewed.update(keys)
        return keys

    def explain_again(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self.unexplained.pop(key, None)
            self.unexplained[key] = None

    def track(self, key: Key, job: Job | None, *, stored: bool) -> None:
        """Updates the index for a new, changed or deleted job. The job is in no line until it has been reviewed."""
        old = self.entries.pop(key, None)
        if old:
            self._unfile(old)
            self._count(old.job, -1)
        new = IndexEntry(job, place_of(job), tuple(groups.of(job, stored=stored))) if job else None
        if new:
            self.entries[key] = new
            self._count(new.job, 1)
            self.unreviewed.add(key)
        if old and old.job.status.phase in FINAL and not (new and new.job.uid == old.job.uid):
            self._remember_deleted(old.job)
        self._regroup(old, new)
        if not (old and new) or _concerns_others(old.job, new.job):
            self.announce(topics.job(key))

    def file(self, key: Key, review: Review, likeness: Likeness | None) -> None:
        """Stores the result of a job's review. For a queued job, `likeness` identifies the line that it joins."""
        entry = self.entries[key]
        self._unfile(entry)
        entry.wait, entry.topics, entry.asks = review.wait, tuple(review.topics), tuple(review.asks)
        self.reviews.set(key, review.wake_at)
        self.asks.update(entry.asks)
        for topic in entry.topics:
            self._watchers.setdefault(topic, set()).add(key)
        if likeness is not None:
            if (line := self.lines.get(likeness)) is None:
                line = self.lines[likeness] = JobLine(likeness, entry.job)
            line.add(entry.place, ready=review.wait is None)
            entry.line = line
            self.explain_again([key])

    def set_front_terms(self, terms: Mapping[Key, object]) -> None:
        """Takes the inputs of each front job's status, and marks the jobs whose inputs changed as unexplained."""
        before, self._front_terms = self._front_terms, terms
        self.explain_again(reversed([key for key in (*terms, *before) if terms.get(key) != before.get(key)]))

    def set_terms(self, line: JobLine, ready: object | None, gated: object) -> None:
        """Takes the inputs of the statuses in a line, and marks its jobs as unexplained if they changed.

        `ready` is None if all of the line's ready jobs are at the front, where `set_front_terms` covers them.
        """
        if ready is not None and ready != line.ready_terms:
            line.ready_terms = ready
            self.explain_again(place[2] for place in reversed(line.ready))
        if gated != line.gated_terms:
            line.gated_terms = gated
            self.explain_again(line.gated)

    def exact_wait(self, key: Key) -> Wait | None:
        """Returns a queued job's wait, from its own preconditions or from the last scheduling walk."""
        entry = self.entries[key]
        wait = entry.wait or self.front.get(key) or (entry.line.wait if entry.line is not None else None)
        return wait.exact if isinstance(wait, FarBack) else wait

    def drop_empty_lines(self) -> None:
        for likeness in [likeness for likeness, line in self.lines.items() if not line]:
            del self.lines[likeness]

    def contents(self) -> dict[str, object]:
        """Returns the whole index in a form that tests can compare."""
        return {
            "jobs": {key: (entry.job, entry.wait, set(entry.topics)) for key, entry in self.entries.items()},
            "lines": {likeness: (line.ready, line.gated) for likeness, line in self.lines.items() if line},
            "active": self.active,
            "counts": +self.counts,
            "asks": +self.asks,
            "timers": (self.reviews.times, self.expiries.times),
            "groups": self._groups,
            "watchers": self._watchers,
        }

    def deleted(self, key: Key, uid: str) -> Job | None:
        """Returns a finished job that was deleted, as long as its dependants may not have recorded its result."""
        return self._deleted.get(groups.dependants(key), {}).get(uid)

    def _remember_deleted(self, job: Job) -> None:
        if (dependants := groups.dependants(job.key)) in self._groups:
            self._deleted.setdefault(dependants, {})[job.uid] = job

    def _count(self, job: Job, sign: int) -> None:
        if phase := counted_phase(job):
            _add(self.counts, (job.queue_name, phase), sign)
        if job.status.phase in ACTIVE:
            if sign > 0:
                self.active.add(job.key)
            else:
                self.active.remove(job.key)

    def _unfile(self, entry: IndexEntry) -> None:
        key = entry.place[2]
        self.reviews.set(key, None)
        for ask in entry.asks:
            _add(self.asks, ask, -1)
        for topic in entry.topics:
            self._watchers[topic].remove(key)
            if not self._watchers[topic]:
                del self._watchers[topic]
        if entry.line is not None:
            entry.line.remove(entry.place)
            entry.line = None
            self.expiries.set(key, None)

    def _regroup(self, old: IndexEntry | None, new: IndexEntry | None) -> None:
        before = old.memberships() if old else set()
        after = new.memberships() if new else set()
        for group, place in before - after:
            members = self._groups[group]
            del members[bisect_left(members, place)]
            if not members:
                del self._groups[group]
                self._deleted.pop(group, None)
        for group, place in after - before:
            insort(self._groups.setdefault(group, []), place)
        for group, place in before ^ after:
            self.announce(group)
            self.unreviewed.update(run_groups.concerned(group, place, self.members))
            if subject := groups.subject(group):
                self.unreviewed.add(subject)


def _concerns_others(old: Job, new: Job) -> bool:
    has_ended = old.status.phase in FINAL or new.status.phase in FINAL
    return has_ended or old.uid != new.uid or (held_since(old) is None) != (held_since(new) is None)


def _add(counter: Counter[T], key: T, amount: int) -> None:
    counter[key] += amount
    if not counter[key]:
        del counter[key]
