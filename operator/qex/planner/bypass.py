"""Bounded bypass: later jobs may pass a blocked one, until room is kept for it."""

from dataclasses import dataclass

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Passed
from qex.api.queue import Head
from qex.planner import room, waits
from qex.planner.decisions import Event
from qex.planner.draft import Draft
from qex.planner.ledger import Account, Seat
from qex.planner.needs import Need
from qex.planner.pauses import paused_time
from qex.planner.room import Shortage
from qex.planner.waits import Wait


@dataclass(slots=True)
class Blocked:
    key: Key
    need: Need
    shortage: Shortage
    seats: list[Seat]


def restore_counts(draft: Draft) -> None:
    """An admission names the jobs that it passed, in case the operator died before it could tell them."""
    counts: dict[str, int] = {}
    for key in draft.active:
        admission = draft.live[key].status.admission
        for passed in admission.passed if admission else ():
            counts[passed.uid] = max(passed.passed_by, counts.get(passed.uid, 0))
    if counts:
        for job in [job for job in draft.live.values() if counts.get(job.metadata.uid, 0) > job.status.passed_by]:
            draft.commit(job.with_status(passed_by=counts[job.uid]))


class Line:
    """The front of one Queue."""

    def __init__(self, draft: Draft, account: Account) -> None:
        self._draft = draft
        self._account = account
        self.head: Blocked | None = None
        """The earliest blocked job."""
        self.protected: Blocked | None = None
        """The earliest for which room can be kept: most often the head."""

    def block(self, job: Job, need: Need, shortage: Shortage) -> bool:
        """Says whether the job is at the front."""
        if self.protected or (self.head and not shortage.helpable):
            return False
        blocked = Blocked(job.key, need, shortage, room.awaited_seats(need, shortage))
        self.head = self.head or blocked
        self.protected = blocked if shortage.helpable else None
        if job.status.blocked_since is None:
            self._draft.note(job.with_status(blocked_since=self._draft.now))
        return True

    def objection(self, need: Need) -> Wait | None:
        """Why a later job may not start, though there is room for it."""
        kept = self.protected
        if not kept or not self.reserved or not room.would_deprive(kept.need, kept.seats, need):
            return None
        spec = self._account.spec
        waited = None if self._job(kept).status.passed_by >= spec.max_bypass else spec.reserve_after
        return waits.behind_head(
            self._account.name, kept.key, need.namespace, max_bypass=spec.max_bypass, waited=waited
        )

    def be_passed(self) -> tuple[Passed, ...]:
        """Counts a later job's start against the front."""
        passed = []
        for blocked in self.front():
            job = self._job(blocked)
            count = job.status.passed_by + 1
            job = self._draft.commit(job.with_status(passed_by=count))
            if blocked is self.protected and count == self._account.spec.max_bypass:
                self._draft.note(job, Event(job, "Reserved", f"Passed {count} times: room is now kept for it."))
            passed.append(Passed(uid=job.uid, passed_by=count))
        return tuple(passed)

    @property
    def reserved(self) -> bool:
        if self.protected is None:
            return False
        draft, spec, status = self._draft, self._account.spec, self._job(self.protected).status
        if status.passed_by >= spec.max_bypass or not spec.reserve_after:
            return True
        since = status.blocked_since or draft.now
        paused = paused_time(self.protected.need.pause_records(draft), since, draft.now)
        return draft.reached(round(since + spec.reserve_after + paused, 3))

    def word_protected(self) -> None:
        """Only now is it known whether others may still pass."""
        if kept := self.protected:
            outlook = waits.at_the_head(
                kept.shortage.wait, reserved=self.reserved, max_bypass=self._account.spec.max_bypass
            )
            self._draft.plan.waits[kept.key] = outlook

    def describe(self, blocked: Blocked | None) -> Head | None:
        job = blocked and self._draft.live.get(blocked.key)
        if not blocked or not job:
            return None
        return Head(
            name=job.name,
            namespace=job.namespace,
            reason=(blocked.shortage.wait.then or blocked.shortage.wait).reason,
            reserved=blocked is self.protected and self.reserved,
            passed_by=job.status.passed_by,
            blocked_since=job.status.blocked_since,
        )

    def front(self) -> list[Blocked]:
        return [each for each in (self.head, self.protected is not self.head and self.protected) if each]

    def _job(self, blocked: Blocked) -> Job:
        job = self._draft.job(blocked.key)
        assert job is not None
        return job
