"""Locks: taken together with room, and given out in queue order."""

from collections import defaultdict

from qex.api.base import Key
from qex.api.job import Job
from qex.api.queue import QueueSpec
from qex.planner import waits
from qex.planner.draft import Draft
from qex.planner.ledger import Account, Ledger
from qex.planner.waits import Wait

Lock = tuple[str, str, str]
"""`queue` or `namespace`, which one, and the lock's name."""


def _lock(name: str, namespace: str, queue: str, spec: QueueSpec | None) -> tuple[Lock, int]:
    for declared in spec.locks if spec else ():
        if declared.name == name:
            return ("queue", queue, name), declared.count
    return ("namespace", namespace, name), 1


class Locks:
    def __init__(self, draft: Draft, ledger: Ledger) -> None:
        self._draft = draft
        self._ledger = ledger
        self._holders: defaultdict[Lock, dict[str, Key]] = defaultdict(dict)
        self._in_line: defaultdict[Lock, list[Key]] = defaultdict(list)
        self._waits: dict[tuple[Lock, str, int, bool], Wait] = {}
        for occupant in ledger.occupants:
            tag = occupant.tag
            self._hold(tag.locks, tag.queue, tag.job_uid or occupant.name, (tag.namespace, tag.job or occupant.name))
        for job in draft.involved_jobs():
            if job.status.keeps_locks:
                self._hold(job.spec.locks, job.queue_name, job.uid, job.key)

    def _hold(self, names: tuple[str, ...], queue: str, uid: str, job: Key) -> None:
        account = self._ledger.accounts.get(queue)
        for name in names:
            self._holders[_lock(name, job[0], queue, account.spec if account else None)[0]][uid] = job

    def held_by_person(self, job: Job, account: Account) -> Wait | None:
        if job.status.keeps_locks:
            return None  # the present holder finishes, retries included
        for hold in account.spec.holds:
            if hold.lock in job.spec.locks and (hold.until is None or not self._draft.reached(hold.until)):
                return waits.lock_held_by_person(hold.lock, hold, account.name)
        return None

    def held_by_job(self, job: Job, account: Account) -> Wait | None:
        kept = None
        for name in job.spec.locks:
            lock, count = _lock(name, job.namespace, account.name, account.spec)
            holders, line = self._holders[lock], self._in_line[lock]
            if job.uid in holders:
                continue
            if len(holders) >= count:
                return self._wait(lock, count, job.namespace, kept=False)
            if len(holders) + len(line) >= count:
                kept = kept or self._wait(lock, count, job.namespace, kept=True)
        return kept

    def _wait(self, lock: Lock, count: int, namespace: str, *, kept: bool) -> Wait:
        """Worded once for all the jobs in a line. Within a pass, a lock only gains holders."""
        key = lock, namespace, len(self._holders[lock]), kept
        if key not in self._waits:
            ahead = self._in_line[lock][:1] if kept else sorted(self._holders[lock].values())
            self._waits[key] = waits.lock_taken(lock, ahead, count, namespace, kept=kept)
        return self._waits[key]

    def stand_in_line(self, job: Job, account: Account) -> None:
        for name in set(job.spec.locks):
            lock, _ = _lock(name, job.namespace, account.name, account.spec)
            if job.uid not in self._holders[lock]:
                self._in_line[lock].append(job.key)

    def take(self, job: Job, account: Account) -> None:
        self._hold(job.spec.locks, account.name, job.uid, job.key)
