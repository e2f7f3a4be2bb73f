"""What becomes of a job that stays queued: it is rejected, it expires, or its status says why it waits.

`Explainer` finds the jobs whose status may be out of date, so that the others are not looked at.
"""

from collections.abc import Mapping

from qex.api.base import LONGEST_MESSAGE, Key
from qex.api.job import Job
from qex.api.reasons import FOR_A_NODE, FOR_CAPACITY, Phase, Reason
from qex.planner import sources
from qex.planner.capacity.request import Request
from qex.planner.decisions import Plan
from qex.planner.driver.draft import Draft
from qex.planner.driver.requests import Requests
from qex.planner.gates import pause
from qex.planner.index.index import Review
from qex.planner.index.lines import JobLine
from qex.planner.lifecycle import admission, expiry
from qex.planner.scheduling.walk import Waits
from qex.planner.status import endings
from qex.planner.status.jobs import finish, with_phase
from qex.planner.steps import Decisions, Explain, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import FarBack, Wait, first_of
from qex.planner.waits.capacity import Preempted
from qex.planner.waits.delays import OneAtATime
from qex.planner.waits.nodes import NotElastic
from qex.planner.waits.runs import LimitedByWorkspace

# So that ten thousand new reasons or expiries cannot hold up a start. The next pass does more.
_MOST_EXPLAINED = 200
_MOST_EXAMINED = 1000


class Explainer:
    def __init__(self, view: View, draft: Draft, plan: Plan, requests: Requests) -> None:
        self._view = view
        self._draft = draft
        self._plan = plan
        self._requests = requests

    def file(self, requests: Mapping[JobLine, Request | Wait], waits: Waits) -> None:
        """Stores the waits that a walk of the queue has found."""
        view, draft, queued = self._view, self._draft, sum(map(len, requests))
        faults = {line: draft.fail(job, error) for line, job, error in waits.failures}
        for line, request in requests.items():
            found = request if isinstance(request, Wait) else faults.get(line) or waits.rest.get(line)
            set_wait(view, line, found, queued)
            for until in line.recent_reasons.values():
                draft.wake_at(until)
            shared = shared_wait(view, line, request) if line.gated else None
            if line.wait or line.gated:
                view.index.set_terms(line, *terms(view, line, request, shared))
            for wait in filter(None, (line.wait, shared)):
                draft.wake_at(wait.until)
        view.index.front = waits.front
        for wait in waits.front.values():
            draft.wake_at(wait.until)

    def discard(self, waits: Waits) -> None:
        """Takes the place of `file` and `explain` in a pass without reasons."""
        for _, job, error in waits.failures:
            self._draft.fail(job, error)
        self._view.index.unexplained.clear()

    def explain(self) -> None:
        index, plan = self._view.index, self._plan
        index.set_front_terms({key: self._terms(key, wait) for key, wait in index.front.items()})
        later = [key for key in list(plan.updates) if not self._explain(key)]  # these are written anyway
        most = len(plan.updates) + _MOST_EXPLAINED
        for _ in range(min(len(index.unexplained), _MOST_EXAMINED)):
            if len(plan.explanations) + len(plan.updates) >= most:
                break
            key, _ = index.unexplained.popitem()
            if key not in plan.updates and not self._explain(key):
                later.append(key)
        index.explain_again(later)

    def _terms(self, key: Key, wait: Wait) -> object:
        line, estimates = self._view.index.entries[key].line, self._view.carry.estimates
        return wait, line is not None and self._requests.of_line(line), estimates and estimates.get(key)

    def _explain(self, key: Key) -> bool:
        """Updates one job's status. Returns False if that must wait for the next pass."""
        view = self._view
        entry, job = view.index.entries.get(key), view.job(key)
        is_busy = key in view.snapshot.writing and key not in self._plan.updates  # it is read again when that is over
        if entry is None or entry.line is None or job is None or is_busy:
            return True
        request = self._requests.of_line(entry.line)
        if (wait := wait_of(view, job, entry.line, request)) is None:
            return False
        result, known = Review(), request if isinstance(request, Request) else None
        self._draft.collect(explain(view, job, entry.line, known, wait), result, job)
        view.index.expiries.set(key, result.wake_at)
        return True


_FOR_CAPACITY_OR_A_SLOT = FOR_CAPACITY | {Reason.NO_SLOT}
_OF_NODES = FOR_A_NODE | {Reason.NO_NODE_FITS, Reason.CAPACITY}
_FOR_ANOTHER_NODE = {Reason.NO_NODE_FITS, Reason.MACHINE, Reason.PEER}
_FOR_A_LARGER_BUDGET = {Reason.CAPACITY, Reason.PARKED, Reason.WAITS_FOR_IDLE}
_SHOWN = ("claim", "team", "priority")
"""The status fields whose change is worth a write by itself."""
_SMALLEST_MOVE = 60
_REWRITES_A_SECOND = 20
"""The most writes per second that are spent on the reasons of jobs far back in their lines."""


def shared_wait(view: View, line: JobLine, request: Request | Wait) -> Wait | None:
    """Returns the wait that holds back every job of the line, gated or not."""
    return request if isinstance(request, Wait) else request.rejection or pause.of_line(view, line.sample, request)


def set_wait(view: View, line: JobLine, wait: Wait | None, queued: int) -> None:
    """Sets the line's wait. Jobs far back keep their old reason for a while, because it often returns soon."""
    old, line.wait = line.wait, wait
    if isinstance(old, FarBack) and old is not wait and not (isinstance(wait, FarBack) and wait.reason is old.reason):
        line.recent_reasons[old.reason] = view.now + queued / _REWRITES_A_SECOND
    if line.recent_reasons:
        line.recent_reasons = {reason: until for reason, until in line.recent_reasons.items() if view.now < until}


def terms(view: View, line: JobLine, request: Request | Wait, shared: Wait | None) -> tuple[object | None, object]:
    """Returns everything that `explain` reads besides the job: for the line's ready jobs, and for its gated ones."""
    known = request if isinstance(request, Request) else None
    clock, claim = (
        expiry.terms(view, line.sample, known),
        known and (known.claim, known.scope.name, known.scope.could_be_elastic, known.team),
    )
    if isinstance(line.wait, FarBack):
        ready: object = clock, line.wait.message, {line.wait.reason, *line.recent_reasons}
    else:
        ready = line.wait and (clock, line.wait.message, claim)
    return ready, (clock, shared, claim) if line.gated else None


def wait_of(view: View, job: Job, line: JobLine, request: Request | Wait) -> Wait | None:
    """Returns the job's wait, or None if the job has passed its gates since the queue was walked."""
    own = view.index.entries[job.key].wait
    if own is None:
        return view.index.front.get(job.key) or line.wait
    shared = shared_wait(view, line, request)
    is_rejected = shared and shared.reason is Reason.OVERSIZED and own.reason is not Reason.INVALID
    return shared if is_rejected else first_of(own, shared)


def explain(view: View, job: Job, line: JobLine, request: Request | None, wait: Wait) -> Decisions:
    claim = request.claim if request else job.status.claim
    if wait.reason is Reason.OVERSIZED:
        yield finish(view, job, endings.rejected(wait.message), claim=claim)
        return
    if sources.of(job).EXPIRES and (deadline := expiry.deadline(view, job, request)) is not None:
        yield WakeAt(deadline)
        if outcome := expiry.outcome(view, job, request, wait.exact if isinstance(wait, FarBack) else wait):
            yield finish(view, job, outcome, claim=claim)
            return
    if isinstance(wait, OneAtATime) and wait.reserved_until and view.is_stored(job.key):
        return  # it starts within moments, so this would be a write for nothing
    wait, is_far_back = _with_advice_to_grow(request, _as_shown(job, request, wait)), isinstance(wait, FarBack)
    asks = admission.standing(view, job, request) if request else {"claim": claim or job.spec.resources or None}
    estimate = _estimate(view, job)
    if is_far_back:
        is_current = job.status.reason is wait.reason or job.status.reason in line.recent_reasons
    else:
        is_current = all(getattr(job.status, name) == asks[name] for name in _SHOWN if name in asks)
    blocked_by = wait.blocked_by(job.namespace)
    shown = job.current_message, job.status.blocked_by, job.status.estimated_start
    if not is_current or shown != (wait.message[:LONGEST_MESSAGE], blocked_by, estimate):
        estimates = {"estimated_start": estimate, "first_estimated_start": job.status.first_estimated_start or estimate}
        yield Explain(
            with_phase(
                job, Phase.QUEUED, wait.reason, wait.message, view.now, blocked_by=blocked_by, **asks, **estimates
            )
        )


def _as_shown(job: Job, request: Request | None, wait: Wait) -> Wait:
    if request and request.tied_to and wait.reason in _OF_NODES:
        return LimitedByWorkspace(wait, request.tied_to)
    wait = sources.external.with_rollout(job, wait)
    if job.status.reason in _FOR_CAPACITY_OR_A_SLOT:
        wait = wait.lasting  # or each start would cost every job near the front two writes
    by = job.status.admission and job.status.admission.preempted_by
    return Preempted(wait.lasting, by) if by and wait.reason in _FOR_CAPACITY_OR_A_SLOT else wait


def _with_advice_to_grow(request: Request | None, wait: Wait) -> Wait:
    if request is None or not request.scope.could_be_elastic or isinstance(wait, FarBack):
        return wait
    # A budget that is a quantity would limit an elastic Queue too.
    would_help = wait.reason in _FOR_ANOTHER_NODE or (request.scope.has_shares and wait.reason in _FOR_A_LARGER_BUDGET)
    return NotElastic(wait, request.scope.name) if would_help else wait


def _estimate(view: View, job: Job) -> float | None:
    """Returns the start time to show.

    Each change is a write, so the old time stays until the forecast is far from it.
    """
    told, estimates = job.status.estimated_start, view.carry.estimates
    if estimates is None:
        return told
    start = estimates.get(job.key)
    if start and told and abs(start - told) <= max(_SMALLEST_MOVE, (start - view.now) / 5):
        return told
    return round(start) if start else None
