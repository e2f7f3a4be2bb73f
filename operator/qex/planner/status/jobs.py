"""Changes a job's status so that its phase, reason, message and conditions always agree."""

from collections.abc import Iterable
from typing import Any

from qex.api.base import LONGEST_MESSAGE, Key, with_condition
from qex.api.job import Job
from qex.api.reasons import ACTIVE, FINAL, Phase, Reason, ended_well
from qex.api.runs import Withdrawal
from qex.api.waiting_time import wait_for_start
from qex.planner.decisions import Action, Event, Notify
from qex.planner.status import pauses
from qex.planner.status.endings import Outcome, cancelled
from qex.planner.steps import Commit, Note
from qex.planner.view import View
from qex.planner.waits.base import Blockers, Wait

# Flux and `helm --wait` use kstatus, which considers an object healthy if it has neither of these conditions.
_IN_PROGRESS = "Reconciling"
_ENDED_BADLY = "Stalled"


def without_its_attempt(job: Job) -> Job:
    """The job as if its latest admission, whose command never ran, had not been an attempt."""
    return job.with_status(attempts=max(job.status.attempts - 1, 0), runner=None, forced=False)


def with_phase(job: Job, phase: Phase, reason: Reason, message: str, now: float, **more: Any) -> Job:
    """Returns the job with a new phase, reason and message, matching conditions, and the status fields in `more`."""
    conditions = job.status.conditions
    if phase in ACTIVE:
        conditions = with_condition(conditions, "Admitted", True, Reason.ADMITTED, now)
    elif phase not in FINAL or not conditions:
        conditions = with_condition(conditions, "Admitted", False, reason, now)
    if phase in FINAL:
        conditions = with_condition(conditions, "Complete", phase is Phase.SUCCEEDED, phase, now)
        conditions = with_condition(conditions, "Failed", phase is not Phase.SUCCEEDED, phase, now)
        conditions = with_condition(conditions, "Finished", True, phase, now)
        conditions = tuple(each for each in conditions if each.type != _IN_PROGRESS)
        if not ended_well(phase, reason):
            conditions = with_condition(conditions, _ENDED_BADLY, True, phase, now)
    else:
        conditions = with_condition(conditions, _IN_PROGRESS, True, "Unfinished", now)
    return job.with_status(
        phase=phase,
        reason=reason,
        message=message[:LONGEST_MESSAGE],
        conditions=conditions,
        order=job.submitted[1],
        observed_generation=job.metadata.generation,
        **{"blocked_by": (), **more},
    )


def first_start(view: View, job: Job, at: float | None, pool: str | None) -> dict[str, Any]:
    """Returns the status fields that record the job's first start, or nothing if it has started before."""
    if job.status.started_at is not None or at is None:
        return {}
    records = pauses.records_of(view, job.queue_name, view.pool(job.namespace, pool))
    waited = wait_for_start(job.with_status(started_at=at), records, view.snapshot.jobs)
    return {"started_at": at, "waited": round(waited, 3)}


def set_reason(view: View, job: Job, reason: Reason, message: str, blocked_by: Blockers = ()) -> Note:
    """Changes the reason and message, and keeps the phase."""
    status = job.status
    said = (status.reason, status.message, status.observed_generation)
    if status.phase is None or said == (reason, message[:LONGEST_MESSAGE], job.metadata.generation):
        return Note(job)
    return Note(with_phase(job, status.phase, reason, message, view.now, blocked_by=blocked_by, estimated_start=None))


def set_wait(view: View, job: Job, wait: Wait) -> Note:
    return set_reason(view, job, wait.reason, wait.message, wait.blocked_by(job.namespace))


def finish(
    view: View, job: Job, outcome: Outcome, *then: Action, rests_on: Iterable[Key] = (), **fields: Any
) -> Commit:
    hook = view.policy(job).on_stop
    notify = hook is not None and (not hook.phases or outcome.phase in hook.phases)
    fields = {
        "finished_at": view.now,
        "keeps_locks": False,
        "delay": None,
        "usage": None,
        "estimated_start": None,
        "notify": notify,
    } | fields
    job = with_phase(job, outcome.phase, outcome.reason, outcome.message, view.now, **fields)
    event = Event(job, outcome.phase, outcome.message, warning=outcome.phase not in (Phase.SUCCEEDED, Phase.CANCELLED))
    if notify:
        then = (*then, Notify(job))
    return Commit(job, event, *then, rests_on=rests_on)


def withdraw(view: View, job: Job, withdrawal: Withdrawal, *, rests_on: Iterable[Key] = ()) -> Commit:
    """Cancels a job on the operator's own decision. A job that has started is stopped once this is stored."""
    job = job.with_status(withdrawal=withdrawal, caused_by=withdrawal.by)
    if job.status.phase in ACTIVE:
        return Commit(job, rests_on=rests_on)
    return finish(view, job, cancelled(job), rests_on=rests_on)
