"""Job counts and longest waits, updated at each change, so that a scrape costs the same for any number of jobs."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from qex.api.base import Key
from qex.api.job import Job
from qex.api.order import counted_phase
from qex.api.reasons import FINAL, Answer, Phase, Reason
from qex.api.waiting_time import held_since
from qex.controller.counts import lower
from qex.state.pauses import present_wait
from qex.state.store import Store

G = TypeVar("G", bound=Hashable)

_WAITING = (Phase.QUEUED, Phase.STARTING, Phase.AWAITING_RELEASE)
_FAR_FUTURE = 2**33

Entry = tuple[float, Key]


class _Ranking(Generic[G]):
    """Groups of jobs, each sorted by a number."""

    def __init__(self) -> None:
        self._groups: dict[G, list[Entry]] = {}

    def add(self, group: G, entry: Entry) -> None:
        insort(self._groups.setdefault(group, []), entry)

    def remove(self, group: G, entry: Entry) -> None:
        entries = self._groups[group]
        del entries[bisect_left(entries, entry)]
        if not entries:
            del self._groups[group]

    def firsts(self) -> Iterator[tuple[G, Entry]]:
        return ((group, entries[0]) for group, entries in self._groups.items())


class JobTallies:
    def __init__(self, store: Store) -> None:
        self.counts: Counter[tuple[str, Phase, str]] = Counter()
        """By Queue, phase and reason."""
        self._waits: _Ranking[Hashable] = _Ranking()
        self._holds: _Ranking[tuple[str, str, str]] = _Ranking()
        store.jobs.indexers.append(self._index)

    def _index(self, old: Job | None, new: Job | None) -> None:
        if old and (phase := counted_phase(old)):
            lower(self.counts, (old.queue_name, phase, old.status.reason or ""))
            if _is_waiting(old):
                self._waits.remove(*_wait(old))
            for hold in _holds(old):
                self._holds.remove(*hold)
        if new and (phase := counted_phase(new)):
            self.counts[new.queue_name, phase, new.status.reason or ""] += 1
            if _is_waiting(new):
                self._waits.add(*_wait(new))
            for hold in _holds(new):
                self._holds.add(*hold)

    def longest_waiting(self) -> Iterator[Key]:
        """Candidates for the longest wait. They include the longest-waiting job for each Queue and reason."""
        return (key for _, (_, key) in self._waits.firsts())

    def oldest_holds(self) -> Iterator[tuple[str, str, str, float]]:
        """The oldest wait for each release target, as (namespace, target, "person" or "machine", since)."""
        return ((*labels, since) for labels, (since, _) in self._holds.firsts())


def _is_waiting(job: Job) -> bool:
    return job.status.reason is not None and job.status.phase in _WAITING


def _wait(job: Job) -> tuple[Hashable, Entry]:
    """The job's group, and its sort key in that group.

    The jobs of a group have the same pauses, and their waiting times all grow or all stand still, so their order never
    changes.
    """
    pool = (job.namespace, job.spec.runs_on) if job.spec.runs_on else None
    group = job.queue_name, job.status.reason, pool, held_since(job) is None
    return group, (-present_wait(job, (), _FAR_FUTURE), job.key)


def _holds(job: Job) -> list[tuple[tuple[str, str, str], Entry]]:
    if job.status.reason is not Reason.RELEASE or job.status.phase in FINAL:
        return []
    return [
        (
            (job.namespace, row.target, "person" if row.answer is Answer.AWAITING_HUMAN_STEP else "machine"),
            (row.since or float("inf"), job.key),
        )
        for row in job.status.unreleased
    ]
