"""Bounded bypass: later jobs may pass a blocked one, until capacity is reserved for it."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf

from qex.api import waiting_time
from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Passed
from qex.planner import timing
from qex.planner.capacity import fitting
from qex.planner.capacity.fitting import Shortage
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.capacity.scope import QueueScope
from qex.planner.decisions import Event
from qex.planner.index import groups
from qex.planner.scheduling import backfill, occupancy
from qex.planner.status import pauses
from qex.planner.steps import Commit, Decisions, Note, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.capacity import AtTheHead, BehindHead
from qex.planner.waits.nodes import NoNewNode


@dataclass(slots=True)
class Standing:
    """How often a job has been passed, and since when it is blocked."""

    passed_by: int = 0
    since: float | None = None
    backfill_until: float | None = None
    passers: list[Key] = field(default_factory=list)
    """The jobs that passed it. The count is valid only if their admissions are stored."""


Standings = dict[str, Standing]
"""By the job's uid."""


def standings(view: View) -> Standings:
    """Reads how often each job was passed.

    Admissions record that, in case the operator died before updating the job.
    """
    found: Standings = {}
    for job in view.members(groups.PASSERS):
        for passed in job.status.admission.passed if job.status.admission else ():
            if passed.passed_by > found.setdefault(passed.uid, Standing()).passed_by:
                found[passed.uid] = Standing(passed.passed_by, passers=[job.key])
    return found


@dataclass(slots=True)
class Blocked:
    job: Job
    request: Request
    shortage: Shortage
    standing: Standing
    patient_until: float
    """When capacity is reserved for the job, even if few jobs have passed it."""
    waited: float
    """Seconds since the job became the head, not counting pauses."""


class Front:
    """The first blocked jobs of one Queue, in one walk."""

    def __init__(self, view: View, ledger: Ledger, scope: QueueScope, known: Standings) -> None:
        self._view = view
        self._ledger = ledger
        self._scope = scope
        self._standings = known
        self._backfilled = ledger.queues[scope.name].backfilled
        self.head: Blocked | None = None
        """The earliest blocked job."""
        self.protected: Blocked | None = None
        """The earliest blocked job for which capacity can be reserved. Usually that is the head."""
        self.has_objected = False
        self._next_backfill_at = inf

    @property
    def members(self) -> list[Blocked]:
        return [each for each in (self.head, self.protected is not self.head and self.protected) if each]

    @property
    def reserved(self) -> bool:
        kept = self.protected
        return kept is not None and (self._is_passed_enough(kept) or kept.patient_until <= self._view.now)

    @property
    def kept(self) -> Key | None:
        return self.protected.job.key if self.protected and self.reserved else None

    def block(self, job: Job, request: Request, shortage: Shortage) -> bool:
        """Notes that a job is blocked. Returns True if it becomes the head or the protected job."""
        if self.protected or (self.head and not shortage.helpable):
            return False
        now, patience = self._view.now, self._scope.spec.reserve_after
        standing = self._standings.setdefault(job.uid, Standing())
        standing.passed_by = max(standing.passed_by, job.status.passed_by)
        standing.backfill_until = standing.backfill_until or job.status.backfill_until
        since = standing.since = standing.since or job.status.blocked_since or now
        paused = waiting_time.paused_time(pauses.records_of(self._view, self._scope.name, request.pool), since, now)
        waited = max(now - max(since + paused, job.status.requeued_at or 0), 0)
        patient_until = round(since + patience + paused, 3) if patience else 0
        blocked = Blocked(job, request, shortage, standing, patient_until, waited)
        self.head = self.head or blocked
        self.protected = blocked if shortage.helpable else None
        return True

    def objection(self, request: Request, *, asks_for_a_node: bool = False) -> BehindHead | None:
        """Returns why a later job may not start although there is capacity for it, or None if it may."""
        kept, spec = self.protected, self._scope.spec
        if not kept or not self.reserved:
            return None
        if not fitting.would_deprive(
            self._ledger, kept.request, kept.shortage, request, asks_for_a_node=asks_for_a_node
        ):
            return None
        self.has_objected = True
        waited = None if self._is_passed_enough(kept) else spec.reserve_after
        return BehindHead(self._scope.name, kept.job.key, request.namespace, spec.max_bypass, waited)

    def be_passed(self, by: Job, *, asks_for_a_node: bool = False) -> tuple[Passed, ...]:
        """A job that asks for a new node takes nothing from one that waits for a node that exists."""
        passed = [each for each in self.members if not (asks_for_a_node and isinstance(each.shortage.wait, NoNewNode))]
        for blocked in passed:
            blocked.standing.passed_by += 1
            blocked.standing.passers.append(by.key)
        return tuple(Passed(uid=each.job.uid, passed_by=each.standing.passed_by) for each in passed)

    def backfill_time(self, job: Job, request: Request) -> float | None:
        """Returns the longest that the job should run, if it may start in the reserved capacity."""
        kept, now = self.protected, self._view.now
        prediction = timing.predict(self._view, job) if kept and self._scope.spec.backfill else None
        if not (kept and prediction) or now >= (kept.standing.backfill_until or inf) or not self._window:
            return None
        if prediction.basis == "ExpectedRunTime" and request.owner in self._overrunning_owners:
            return None
        if self._window.closes_at == inf:
            if (too_long_by := prediction.longest - kept.waited) < 0:
                return prediction.longest
            self._next_backfill_at = min(self._next_backfill_at, now + too_long_by + backfill.OVERRUN_GRACE)
            return None
        if kept.standing.backfill_until is None:
            since = min(kept.job.status.requeued_at or kept.job.metadata.creation_timestamp, now)
            kept.standing.backfill_until = round(since + backfill.MAX_WAIT_FACTOR * (self._window.closes_at - since), 3)
        admitted = self._window.admits(self._ledger, kept.shortage, request, now + prediction.longest)
        return prediction.longest if admitted else None

    def be_backfilled(self, allocation: Allocation) -> tuple[Passed, ...]:
        """Notes a backfilled job, which does not count as passing the head."""
        if self._window and (occupancy.end_of(self._view, allocation, cautious=True) or inf) <= self._window.closes_at:
            self._window.ending.append(allocation)
        return ()

    @cached_property
    def _window(self) -> backfill.Window | None:
        return backfill.window(self._view, self._ledger, self.protected.request) if self.protected else None

    @cached_property
    def _overrunning_owners(self) -> set[str]:
        """The teams whose `expectedRunTime` is not trusted, because one of their backfilled jobs is late."""
        return {each.owner for each in self._backfilled if backfill.late_at(each) <= self._view.now}

    def outlook(self, head: Job, wait: Wait) -> AtTheHead:
        """Returns the head's wait. Whether other jobs may still pass it is known only after the walk."""
        late = (each.holder for each in self._backfilled if backfill.has_overrun_past(each, head, self._view.now))
        return AtTheHead(wait, self.reserved, self._scope.spec.max_bypass, tuple(sorted(late)), head.namespace)

    def record(self) -> Decisions:
        for blocked in self.members:
            job, standing, most = self._view.latest(blocked.job), blocked.standing, self._scope.spec.max_bypass
            with_standing = partial(
                job.with_status,
                passed_by=standing.passed_by,
                blocked_since=standing.since,
                backfill_until=standing.backfill_until,
            )
            if job.status.passed_by < standing.passed_by:
                noted = with_standing()
                reserved = blocked is self.protected and job.status.passed_by < most <= standing.passed_by
                event = Event(
                    noted, "Reserved", f"maxBypass ({most}) is reached, so capacity is now reserved for this job."
                )
                yield Commit(noted, *([event] if reserved else []), rests_on=standing.passers)
            elif job.status.backfill_until != standing.backfill_until:
                yield Commit(with_standing())
            elif job.status.blocked_since is None:
                yield Note(with_standing())
        if self.protected and not self.reserved:
            yield WakeAt(self.protected.patient_until)
        if self.protected:
            head = self._view.latest(self.protected.job)
            overruns = (backfill.late_at(each) for each in self._backfilled if backfill.went_past(each, head))
            yield from map(WakeAt, (*overruns, self._next_backfill_at))

    def _is_passed_enough(self, blocked: Blocked) -> bool:
        return blocked.standing.passed_by >= self._scope.spec.max_bypass
