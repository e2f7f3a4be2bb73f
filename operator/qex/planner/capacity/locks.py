"""Locks are taken together with capacity, and given out in queue order."""

from collections import defaultdict

from qex.api.base import Key
from qex.api.job import Job
from qex.api.matrix import lock_terms
from qex.planner.capacity.ledger import Ledger
from qex.planner.waits.base import Lock
from qex.planner.waits.jobs import LockTaken
from qex.planner.waits.runs import MaxParallel


class LockLines:
    """Tracks, during one walk of the queue, the earlier jobs for which each free lock is reserved."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._in_line: defaultdict[Lock, list[Key]] = defaultdict(list)

    def wait(self, job: Job, queue: str) -> LockTaken | None:
        kept = None
        for lock in self._wanted(job, queue):
            holders, line = list(self._ledger.holders[lock]), self._in_line[lock]
            line = line[: line.index(job.key)] if job.key in line else line
            if job.spec.is_nested:
                line = []  # An earlier job may be waiting for the capacity of this job's parent.
            if job.status.keeps_locks:
                # Another job may have started on the lock, if the write that gave it up was then lost.
                holders, line = [each for each in holders if not each.phantom], []
            taken = MaxParallel if lock_terms(lock.name) else LockTaken
            if len(holders) >= lock.count:
                return taken(lock, tuple(sorted(each.holder for each in holders)), False, job.namespace)
            if len(holders) + len(line) >= lock.count:
                kept = kept or taken(lock, (line[0],), True, job.namespace)
        return kept

    def waits_for_endless_work(self, job: Job, queue: str) -> bool:
        wanted = self._wanted(job, queue)
        return any(sum(each.endless for each in self._ledger.holders[lock]) >= lock.count for lock in wanted)

    def keep_for(self, job: Job, queue: str) -> None:
        for lock in () if job.status.keeps_locks else self._wanted(job, queue):
            if job.key not in self._in_line[lock]:
                self._in_line[lock].append(job.key)

    def leave(self, job: Job, queue: str) -> None:
        """The job starts, so its new allocation holds its locks in place of the one that did between attempts."""
        for lock in self._wanted(job, queue):
            for kept in [each for each in self._ledger.holders[lock] if each.phantom and each.holder == job.key]:
                self._ledger.remove(kept)
            if job.key in self._in_line[lock]:
                self._in_line[lock].remove(job.key)

    def _wanted(self, job: Job, queue: str) -> list[Lock]:
        return self._ledger.locks_of(job.spec.locks, job.namespace, queue) if job.spec.locks else []
