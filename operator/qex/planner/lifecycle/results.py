"""What an attempt's ending means for its job: a final phase, or another attempt."""

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.quantities import Resources
from qex.api.reasons import Phase, Reason
from qex.planner import timing
from qex.planner.capacity import refusals
from qex.planner.capacity.request import Request
from qex.planner.decisions import Learn, Remove
from qex.planner.inputs.history import Measurement
from qex.planner.inputs.workloads import Cause, Ending, Workload
from qex.planner.lifecycle import expiry, new_nodes, retries
from qex.planner.lifecycle.outputs import parse_outputs
from qex.planner.pools import backoff, caches
from qex.planner.releases import handout
from qex.planner.status import endings
from qex.planner.status.jobs import finish, with_phase
from qex.planner.steps import Commit, Decisions, SetStatus
from qex.planner.view import View
from qex.planner.waits.base import VerbatimWait

_WORTH_ANOTHER_TRY = {
    Cause.QUOTA: (Reason.QUOTA, "A ResourceQuota rejected the Pod"),
    Cause.NO_WORKSPACE: (Reason.WORKSPACE, "The workspace cannot be created"),
    Cause.TURNED_AWAY: (Reason.BACKOFF, "The Pod was rejected"),
}


def peak_of(run: Measurement) -> Resources | None:
    return run.rounded() or None


def learn_from_success(job: Job, run: Measurement, seconds: float | None = None) -> Learn:
    return Learn(job.lineage, lambda past: past.after_success(run, seconds))


def settle(
    view: View, job: Job, admission: Admission, ending: Ending, workload: Workload | None, request: Request | None
) -> Decisions:
    ran, pool = admission.started_at is not None, view.pool(job.namespace, admission.pool)
    run = view.snapshot.measured.get(admission.runner, Measurement())
    if ran:
        outputs, cut = parse_outputs(ending.outputs, ending.outputs_limit)
        if job.status.moves_pin:  # that attempt reports only what has changed
            outputs, cut = (job.status.outputs or {}) | outputs, cut or job.status.outputs_cut
        job = job.with_status(
            exit_code=ending.exit_code, outputs=outputs or None, outputs_cut=cut, peak=peak_of(run), usage=None
        )
        if workload and not job.spec.upkeep:
            yield from caches.record_use(view, workload.tag)
        if pool:
            yield SetStatus(pool, last_job_at=max(ending.at, pool.status.last_job_at or 0))
    elif workload and ending.cause is Cause.QUOTA:
        yield refusals.note(view, workload, ending)
    elif workload and pool and admission.warm and not job.is_withdrawn and ending.cause is not Cause.DISRUPTED:
        yield from backoff.failed(view, pool, f"a runner could not be given its job: {ending.message or 'it ended'}")

    at = min(max(ending.at, admission.started_at or admission.at), view.now)
    if job.is_withdrawn:
        yield finish(view, job, endings.cancelled(job), finished_at=at)
    elif admission.timed_out:
        yield finish(view, job, endings.timed_out(job, timing.timeout_of(view, job) or 0), finished_at=at)
    elif admission.preempted_by:
        yield retries.after_preemption(view, job)
    elif ending.cause is Cause.DEADLINE and (ran or not admission.warm):
        yield finish(view, job, endings.past_its_deadline(job), finished_at=at)
    elif ending.cause is Cause.REFUSED and not admission.expiring:
        yield finish(view, job, endings.could_not_start(Reason.START_ERROR, ending.message), exit_code=ending.exit_code)
    elif not ran:
        yield _never_ran(view, job, admission, ending, workload, request, at)
    elif admission.expiring:
        yield retries.after_disruption(view, job, "it started just as it was being stopped for its maxQueueTime", at)
    elif ending.cause is Cause.OUT_OF_MEMORY:
        yield retries.after_kill(view, job, admission, request, ending.message, at)
    elif ending.cause is not Cause.EXITED:
        yield retries.after_disruption(view, job, ending.message or "something outside qex stopped it", at)
    elif ending.exit_code != 0:
        yield retries.after_failure(view, job, ending.message, at)
    else:
        yield _succeeded(view, job, learn_from_success(job, run, at - (admission.started_at or at)), at)


def _never_ran(
    view: View,
    job: Job,
    admission: Admission,
    ending: Ending,
    workload: Workload | None,
    request: Request | None,
    at: float,
) -> Commit:
    if admission.expiring:
        return _expire(view, job, workload, request)
    if ending.cause is Cause.TAKEN_BACK and workload:
        return Commit(new_nodes.requeue(view, job, workload.answer))
    if ending.cause in _WORTH_ANOTHER_TRY:
        reason, words = _WORTH_ANOTHER_TRY[ending.cause]
        return retries.take_back(view, job, workload, (reason, f"{words}: {ending.message}"))
    if admission.warm and workload:
        return retries.take_back(view, job, workload)
    return retries.after_disruption(view, job, ending.message or "something outside qex stopped it", at)


def _expire(view: View, job: Job, workload: Workload | None, request: Request | None) -> Commit:
    status = job.status
    stuck = status.reason in (Reason.NODE_COMING, Reason.UNSCHEDULABLE, Reason.IMAGE_PULL, Reason.START_ERROR)
    wait = (
        VerbatimWait(status.reason, status.message)
        if status.reason and stuck
        else VerbatimWait(Reason.START_ERROR, "It was stuck.")
    )
    if outcome := expiry.outcome(view, job, request, wait):
        return finish(view, job, outcome, *([Remove(workload)] if workload else []), attempts=status.attempts - 1)
    return retries.take_back(view, job, workload)


def _succeeded(view: View, job: Job, learn: Learn, at: float) -> Commit:
    if (job.status.outputs or {}).get("changeRequest") and handout.pins(job) and not job.status.moves_pin:
        message = "The job's change request pins work that is not released yet."
        return Commit(
            with_phase(job, Phase.AWAITING_RELEASE, Reason.RELEASE, message, view.now, keeps_locks=False), learn
        )
    return finish(view, job, endings.succeeded(job), learn, finished_at=at)
