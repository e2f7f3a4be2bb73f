"""Reads from the statuses why a job waits, its place in line, and which jobs block it."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Blocker
from qex.api.matrix import lock_terms
from qex.api.order import in_queue_order
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL, FOR_A_NODE, FOR_CAPACITY, WAITING, Reason
from qex.client import marks

_FOR_A_LOCK = frozenset({Reason.LOCK, Reason.MAX_PARALLEL})
FOR_THE_BUDGET = FOR_CAPACITY | {Reason.WAITS_FOR_IDLE}
_IN_A_LINE = _FOR_A_LOCK | FOR_THE_BUDGET | FOR_A_NODE | {Reason.NO_SLOT, Reason.QUOTA, Reason.TEAM_LIMIT}


@dataclass(frozen=True)
class Explanation:
    job: Job
    reason: Reason | None
    message: str
    blocked_by: tuple[Blocker, ...]

    @property
    def is_general(self) -> bool:
        """True if the job is so far back in a line that its status names no blocker."""
        return self.job.status.phase in WAITING and self.reason in _IN_A_LINE and not self.blocked_by

    @property
    def named_jobs(self) -> list[Key]:
        return [(each.namespace, each.name) for each in self.blocked_by if each.kind == Job.kind]

    def named(self, kind: str) -> str | None:
        """The name of the first blocker of this kind."""
        return next((each.name for each in self.blocked_by if each.kind == kind), None)


class SharedWait(NamedTuple):
    """Something for which jobs wait in line."""

    kind: str
    name: str
    scope: str = ""
    """The namespace or Queue in which the name is unique."""

    def __str__(self) -> str:
        if terms := lock_terms(self.name):
            return f"a place in matrix {terms[0]}"
        what = {"Queue": "capacity in Queue", "Profile": "a slot of Profile", "Lock": "lock"}
        what |= {"Namespace": "the quota of namespace", "Team": "the limit of team"}
        return f"{what[self.kind]} {self.name}"


@dataclass(frozen=True)
class Position:
    number: int
    of: int
    line: SharedWait
    team: str | None
    """If teams take turns, the position is among this team's jobs."""

    def data(self) -> dict[str, object]:
        return {"number": self.number, "of": self.of, "line": str(self.line), "team": self.team}


def likeness(job: Job) -> Hashable:
    """Equal for jobs that request the same things, and so wait for the same things."""
    spec, status = job.spec, job.status
    request = tuple(status.claim.items()) if status.claim else ()
    return job.namespace, spec.shape, spec.priority, spec.locks, spec.workspace and spec.pipeline, status.team, request


def as_stated(job: Job) -> Explanation:
    status = job.status
    return Explanation(
        job, status.reason, status.message or "The operator has not processed this job yet.", status.blocked_by
    )


class Diagnosis:
    """Caches what it finds, so it is valid only until `jobs` or `queues` change."""

    def __init__(self, jobs: Mapping[Key, Job], queues: Mapping[Key, Queue]) -> None:
        self._jobs = jobs
        self._queues = queues

    def explanation(self, job: Job) -> Explanation:
        """The reason in the job's status. A job far back in a line gets the exact reason of a similar job ahead."""
        own = as_stated(job)
        if own.is_general and (like := self._exact_by_likeness.get(likeness(job))):
            return Explanation(job, like.status.reason, like.status.message, like.status.blocked_by)
        return own

    def awaited(self, job: Job) -> list[Job]:
        """The unfinished jobs that this job depends on. Jobs that only use something it needs are not included."""
        status = job.status
        if status.phase in FINAL:
            return []
        if status.matrix:
            return self._of_matrix.get(job.key, [])
        keys = as_stated(job).named_jobs if status.reason in (Reason.DUPLICATE, Reason.IN_ORDER) else []
        if status.reason in (Reason.DEPENDENCY, None):
            ended = {link.name for link in status.dependencies if link.phase}
            keys = [(job.namespace, name) for name in job.spec.depends_on if name not in ended]
        return [other for other in map(self._jobs.get, keys) if other and other.status.phase not in FINAL]

    def chain(self, job: Job) -> list[Job]:
        """The path of dependencies from this job to its root cause. A waiting job is preferred to a running one."""
        came_from: dict[Key, Job | None] = {job.key: None}
        reached, ends = [job], []
        for each in reached:
            if not (awaited := self.awaited(each)):
                ends.append(each)
            for other in awaited:
                if other.key not in came_from:
                    came_from[other.key] = each
                    reached.append(other)
        chain = [min(ends or reached, key=lambda each: each.status.phase in ACTIVE)]
        while earlier := came_from[chain[0].key]:
            chain.insert(0, earlier)
        return chain

    def waiters(self, job: Job) -> list[Explanation]:
        """The jobs that wait for this one, in queue order."""

        def waits_for_it(other: Explanation) -> bool:
            is_named = job.key in other.named_jobs and other.reason is not Reason.MAX_PARALLEL
            return is_named or any(each is job for each in (*self.awaited(other.job), *self._lock_holders(other)))

        return [each for each in self._waiting if each.job is not job and waits_for_it(each)]

    def holding_up_most(self, most: int) -> list[tuple[Job, int]]:
        """The jobs that block the most others through dependencies or locks, each with the number that it blocks."""
        behind: defaultdict[Key, list[Key]] = defaultdict(list)
        for waiter in self._waiting:
            if not (marks.parent_of(waiter.job) or waiter.job.status.matrix):
                for other in (*self.awaited(waiter.job), *self._lock_holders(waiter)):
                    behind[other.key].append(waiter.job.key)
        waiters = {key for keys in behind.values() for key in keys}
        counts = [(self._jobs[key], _count_behind(behind, key)) for key in behind if key not in waiters]
        return sorted(counts, key=lambda each: -each[1])[:most]

    def rivals(self, explanation: Explanation) -> list[Job]:
        """All the jobs that wait for the same thing, including this job, in queue order."""
        if not (line := self._line_of(explanation)):
            return []
        alike = likeness(explanation.job)
        return [
            each.job
            for each in self._waiting
            if each.job is explanation.job
            or self._line_of(each) == line
            or (each.is_general and likeness(each.job) == alike)
        ]

    def position(self, explanation: Explanation, rivals: list[Job]) -> Position | None:
        job = explanation.job
        if not (line := self._line_of(explanation)):
            return None
        own = [each.key for each in rivals if each.status.team == job.status.team]
        return Position(own.index(job.key) + 1, len(own), line, job.status.team if len(own) < len(rivals) else None)

    def holders(self, explanation: Explanation) -> list[Job]:
        """The jobs that use what this job waits for, the earliest first."""
        job, reason = explanation.job, explanation.reason
        if not (line := self._line_of(explanation)):
            return []

        def uses_it(other: Job) -> bool:
            same_queue, admission = other.queue_name == job.queue_name, other.status.admission
            if reason is Reason.NO_SLOT:
                return other.namespace == job.namespace and admission is not None and admission.profile == line.name
            if reason is Reason.QUOTA:
                return other.namespace == job.namespace
            if reason is Reason.TEAM_LIMIT:
                return same_queue and other.status.team == job.status.team
            return not same_queue if reason is Reason.PEER else same_queue and reason in FOR_THE_BUDGET

        if reason in _FOR_A_LOCK:
            return self._lock_holders(explanation)
        return [other for other in self._holding if other.status.phase in ACTIVE and uses_it(other)]

    def _line_of(self, explanation: Explanation) -> SharedWait | None:
        job, reason = explanation.job, explanation.reason
        if job.status.phase not in WAITING or reason not in _IN_A_LINE:
            return None
        if reason in _FOR_A_LOCK:
            # A matrix adds the lock for its maxParallel after the job's own.
            stated = job.spec.locks[-1:] if reason is Reason.MAX_PARALLEL else job.spec.locks
            name = explanation.named("Lock") or next(iter(stated), None)
            return self._lock(job, name) if name else None
        if reason is Reason.NO_SLOT:
            profile = explanation.named("Profile") or job.spec.profile
            return SharedWait("Profile", profile, job.namespace) if profile else None
        if reason is Reason.QUOTA:
            return SharedWait("Namespace", job.namespace, job.queue_name)
        if reason is Reason.TEAM_LIMIT:
            return SharedWait("Team", job.status.team or job.namespace, job.queue_name)
        return SharedWait("Queue", job.queue_name)

    def _lock(self, job: Job, name: str) -> SharedWait:
        queue = self._queues.get(("", job.queue_name))
        is_declared = queue and any(each.name == name for each in queue.spec.locks)
        return SharedWait("Lock", name, f"Queue {job.queue_name}" if is_declared else job.namespace)

    def _lock_holders(self, explanation: Explanation) -> list[Job]:
        line = self._line_of(explanation) if explanation.reason in _FOR_A_LOCK else None
        return [each for each in self._by_lock.get(line, ()) if each is not explanation.job] if line else []

    @cached_property
    def _waiting(self) -> list[Explanation]:
        waiting = (job for job in self._jobs.values() if job.status.phase in WAITING)
        return [self.explanation(job) for job in in_queue_order(waiting)]

    @cached_property
    def _holding(self) -> list[Job]:
        """The jobs that have capacity or locks, the earliest first."""
        jobs = (job for job in self._jobs.values() if job.status.phase in ACTIVE or job.status.keeps_locks)
        return sorted(
            (job for job in jobs if not job.status.matrix),
            key=lambda job: (job.status.started_at is None, job.status.started_at, job.key),
        )

    @cached_property
    def _by_lock(self) -> dict[SharedWait, list[Job]]:
        holders = defaultdict(list)
        for job in self._holding:
            for name in job.spec.locks:
                holders[self._lock(job, name)].append(job)
        return holders

    @cached_property
    def _of_matrix(self) -> dict[Key, list[Job]]:
        members = defaultdict(list)
        for job in self._jobs.values():
            if job.spec.matrix_of and job.status.phase not in FINAL:
                members[job.namespace, job.spec.matrix_of.job].append(job)
        return {key: sorted(jobs, key=lambda job: job.name) for key, jobs in members.items()}

    @cached_property
    def _exact_by_likeness(self) -> dict[Hashable, Job]:
        """Omits the head and jobs that were stopped, because their messages are true of no other job."""
        heads = (head for queue in self._queues.values() for head in (queue.status.head, queue.status.protected))
        at_the_head = {(head.namespace, head.name) for head in heads if head}
        exact = (job for job in self._jobs.values() if job.status.blocked_by and job.status.reason in _IN_A_LINE)
        return {
            likeness(job): job
            for job in in_queue_order(exact)
            if job.key not in at_the_head and not job.status.admission
        }


def _count_behind(behind: Mapping[Key, list[Key]], root: Key) -> int:
    seen, reached = {root}, [root]
    for key in reached:
        fresh = set(behind.get(key, ())) - seen
        seen |= fresh
        reached += fresh
    return len(seen) - 1
