"""Queues a job again after an attempt that failed, or ends it when it has no such retry left."""

from typing import Any

from qex.api.job import Job
from qex.api.job_status import Admission, Delay, Retries
from qex.api.quantities import MEMORY, Resources, readable
from qex.api.reasons import Phase, Reason
from qex.api.text import clause
from qex.planner.capacity import sizing
from qex.planner.capacity.request import Request
from qex.planner.decisions import Action, Event, Learn, Remove
from qex.planner.index import groups
from qex.planner.inputs.history import rounded_up
from qex.planner.inputs.workloads import Workload
from qex.planner.status import endings
from qex.planner.status.jobs import finish, with_phase, without_its_attempt
from qex.planner.steps import Commit, Decisions, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.capacity import BehindEndless
from qex.planner.waits.nodes import NoNewNode
from qex.planner.waits.size import BackendUnavailable

_FIRST_DELAY = 2
_LONGEST_DELAY = 300
_QUOTA_LAG = 5
"""Seconds for which a ResourceQuota may still count the Pod of the attempt that has just ended."""
_AT_A_LIMIT = frozenset(
    {Reason.TEAM_LIMIT, Reason.QUOTA, Reason.PARKED, Reason.NO_NODE_FITS, Reason.MACHINE}
    | {Reason.NOT_ALLOWED, Reason.NO_PROFILE, Reason.NO_POOL}
)


def requeue(view: View, job: Job, cause: str, *then: Action, reason: Reason = Reason.BACKOFF, **fields: Any) -> Commit:
    fields = {
        "requeued_at": view.now,
        "estimated_end": None,
        "keeps_locks": bool(job.spec.locks) and job.status.started_at is not None,
    } | fields
    job = with_phase(job, Phase.QUEUED, reason, cause, view.now, **fields)
    return Commit(job, Event(job, "Requeued", cause, warning=True), *then)


def take_back(view: View, job: Job, workload: Workload | None, delay: tuple[Reason, str] | None = None) -> Commit:
    """Undoes an admission whose command never ran. It does not count as an attempt."""
    used = job.status.retries or Retries()
    job = without_its_attempt(job)
    then = [Remove(workload)] if workload else []
    if delay is None:
        return requeue(view, job, "The runner disappeared before the job could start.", *then)
    reason, cause = delay[0], f"{clause(delay[1])}."
    held = Delay(until=view.now + _delay(used.start), reason=reason, cause=cause)
    fields: dict[str, Any] = {"delay": held, "retries": used.but(start=used.start + 1)}
    if workload and workload.problem and workload.problem.reason is Reason.UNSCHEDULABLE:
        fields["keeps_locks"] = False  # no node may ever take the job
    return requeue(view, job, cause, *then, **fields)


def after_disruption(view: View, job: Job, cause: str, at: float) -> Commit:
    used = job.status.retries or Retries()
    if used.disruption >= job.spec.retry_limit(job.spec.disruption_retries, view.defaults(job).disruption_retries):
        return finish(view, job, endings.disrupted(job, cause), finished_at=at)
    cause = f"Attempt {job.status.attempts} was disrupted: {clause(cause)}."
    return requeue(view, job, cause, retries=used.but(disruption=used.disruption + 1, start=0))


def after_preemption(view: View, job: Job) -> Commit:
    """Queues a preempted job again. That uses no retry, and releases its locks because the wait may be long."""
    used, by = job.status.retries or Retries(), job.status.admission and job.status.admission.preempted_by
    cause, used = f"Stopped to free capacity for job {by}.", used.but(preemption=used.preemption + 1)
    return requeue(view, job, cause, reason=Reason.PREEMPTED, retries=used, keeps_locks=False)


def after_kill(view: View, job: Job, admission: Admission, request: Request | None, words: str, at: float) -> Commit:
    defaults, used, limit = view.defaults(job), job.status.retries or Retries(), admission.memory_limit
    wanted = rounded_up(MEMORY, limit * defaults.oom_growth)
    grown = min(wanted, _most_memory(view, request, wanted))
    learn = Learn(job.lineage, lambda past: past.after_kill(max(grown, limit)))
    if grown <= limit or used.out_of_memory >= job.spec.retry_limit(job.spec.oom_retries, defaults.oom_retries):
        outcome = endings.out_of_memory(job, limit, words, could_grow=grown > limit)
        return finish(view, job, outcome, learn, finished_at=at)
    killed = f"Killed at its memory limit of {readable(MEMORY, limit)}{endings.in_parentheses(words)}"
    cause = f"{killed}; the next attempt gets {readable(MEMORY, grown)}."
    used = used.but(out_of_memory=used.out_of_memory + 1, start=0)
    return requeue(view, job, cause, learn, grown_memory=grown, retries=used)


def after_failure(view: View, job: Job, words: str, at: float) -> Commit:
    used, code = job.status.retries or Retries(), job.status.exit_code
    if used.exit >= (job.spec.retries or 0):
        return finish(view, job, endings.exited(job, code, words), finished_at=at)
    cause = f"Attempt {job.status.attempts} exited with code {code}."
    delay = Delay(until=view.now + _delay(used.exit), reason=Reason.BACKOFF, cause=cause)
    return requeue(view, job, cause, delay=delay, retries=used.but(exit=used.exit + 1, start=0))


def give_up_locks(view: View) -> Decisions:
    """A job keeps its locks between attempts, but not while it waits for something that may never change."""
    for job in view.members(groups.BETWEEN_ATTEMPTS):
        wait = view.index.exact_wait(job.key)
        if not (wait and job.status.phase is Phase.QUEUED and view.is_stored(job.key)):
            continue
        if wait.reason is Reason.QUOTA and view.now < (due := (job.status.requeued_at or 0) + _QUOTA_LAG):
            yield WakeAt(due)
        elif _may_never_end(wait):
            job = job.with_status(keeps_locks=False)
            message = f"The job releases its locks, because its next attempt cannot start: {wait.message}"
            yield Commit(job, Event(job, "LocksReleased", message, warning=True))


def _may_never_end(wait: Wait) -> bool:
    if isinstance(wait, NoNewNode) and not wait.fits_a_node:
        return True
    return isinstance(wait, BehindEndless) or (wait.reason in _AT_A_LIMIT and not isinstance(wait, BackendUnavailable))


def _most_memory(view: View, request: Request | None, wanted: int) -> int:
    if request is None:
        return wanted
    rules = view.snapshot.sites[request.scope.backend].rules_of(request.namespace)
    grown = Resources(request.size.request | {MEMORY: wanted})
    fleet = request.fleet_once_unpinned or request.pods[0].fleet
    return sizing.largest_size(request.scope, rules, request.team, request.template, fleet, grown).get(MEMORY, wanted)


def _delay(earlier_tries: int) -> float:
    return min(_FIRST_DELAY << min(earlier_tries, 16), _LONGEST_DELAY)
