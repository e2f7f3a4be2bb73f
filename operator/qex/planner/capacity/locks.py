"""Locks are taken together with room, and given out in queue order."""

from collections import defaultdict

from qex.api.base import Key
from qex.api.job import Job
from qex.api.matrix import lock_terms
from qex.planner.capacity.ledger import Ledger
from qex.planner.waits import Lock
from qex.planner.waits.jobs import LockTaken
from qex.planner.waits.runs import MaxParallel


class LockLines:
    """Within one walk of the queue, the earlier jobs for which a free lock is kept."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._in_line: defaultdict[Lock, list[Key]] = defaultdict(list)

    def wait(self, job: Job, queue: str) -> LockTaken | None:
        kept = None
        for lock in self._wanted(job, queue):
            holders, line = self._ledger.holders[lock], self._in_line[lock]
            line = line[: line.index(job.key)] if job.key in line else line
            taken = MaxParallel if lock_terms(lock.name) else LockTaken
            if len(holders) >= lock.count:
                return taken(lock, tuple(sorted(each.holder for each in holders)), False, job.namespace)
            if len(holders) + len(line) >= lock.count:
                kept = kept or taken(lock, (line[0],), True, job.namespace)
        return kept

    def keep_for(self, job: Job, queue: str) -> None:
        for lock in self._wanted(job, queue):
            if job.key not in self._in_line[lock]:
                self._in_line[lock].append(job.key)

    def leave(self, job: Job, queue: str) -> None:
        for lock in self._wanted(job, queue):
            if job.key in self._in_line[lock]:
                self._in_line[lock].remove(job.key)

    def _wanted(self, job: Job, queue: str) -> list[Lock]:
        if not job.spec.locks or job.status.keeps_locks:
            return []
        return self._ledger.locks_of(job.spec.locks, job.namespace, queue)
