"""Follows an admitted job's Pod, container or process until it ends."""

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.quantities import NOTHING, Resources
from qex.api.queue import BackendName
from qex.api.reasons import Phase, Reason
from qex.planner import timing
from qex.planner.capacity.request import Request
from qex.planner.decisions import HandOver, Remove, Start, Stop, TakeBack
from qex.planner.inputs.workloads import Cause, Ending, Problem, State, Workload
from qex.planner.lifecycle import expiry, launches, new_nodes, results, retries
from qex.planner.pools import backoff
from qex.planner.status import endings
from qex.planner.status.jobs import finish, first_start, set_reason, with_phase
from qex.planner.steps import Commit, Decisions, Note, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import VerbatimWait

LOST_CAPACITY_AFTER = 300
"""Seconds after which the capacity and the slot on an unreachable node are freed. The locks stay held."""


def advance(view: View, job: Job, request: Request | None) -> Decisions:
    """Decides the next step of an admitted job. `request` is None if something that the job refers to is missing."""
    admission = job.status.admission
    if admission is None:
        yield finish(view, job, endings.disrupted(job, "the job's status has no record of its attempt"))
        return
    site, workload = view.snapshot.sites.get(admission.backend), view.workload_of(job)
    if site is None or site.problem:
        cause = site.problem if site else f"the operator does not serve the {admission.backend} backend"
        # The job may have ended within its timeout. The backend will report that if it comes back soon.
        yield from _out_of_reach(
            view, job, admission, f"The job's state is unknown: {cause}.", grace=LOST_CAPACITY_AFTER
        )
    elif workload is None:
        yield from _missing(view, job, admission, request)
    else:
        if admission.started_at is None and _has_started(job, admission, workload):
            admission = admission.but(started_at=max(workload.started_at or view.now, admission.at), taken_back=False)
            yield from _started(view, job, admission, workload)
        yield from _present(view, view.latest(job), admission, workload, request)


def _present(view: View, job: Job, admission: Admission, workload: Workload, request: Request | None) -> Decisions:
    if workload.ending:
        yield from results.settle(view, job, admission, workload.ending, workload, request)
    elif workload.lost_since:
        message = (
            f"Node {workload.machine} is unreachable. qex frees the job's capacity after"
            f" {LOST_CAPACITY_AFTER // 60}m. To release its locks and allow a retry, delete the Pod or the Node."
        )
        yield from _out_of_reach(view, job, admission, message, grace=0)
    elif admission.preempted_by and not job.is_withdrawn:
        yield Stop(workload)
        yield set_reason(
            view, job, Reason.STOPPING, f"Being stopped for job {admission.preempted_by}. This job will requeue."
        )
    elif job.is_withdrawn or admission.timed_out or admission.expiring:
        yield Stop(workload)
        if job.is_withdrawn or admission.started_at:
            why = "the job was cancelled" if job.is_withdrawn else "the job reached its timeout"
            cause = job.status.withdrawal and f"Being stopped. {job.status.withdrawal.message}"
            yield set_reason(view, job, Reason.STOPPING, cause or f"Being stopped: {why}.")
    elif admission.started_at is None:
        yield from _starting(view, job, admission, workload, request)
    elif (timeout := timing.timeout_of(view, job)) and admission.started_at + timeout <= view.now:
        yield Commit(job.with_status(admission=admission.but(timed_out=True)), Stop(workload))
    else:
        yield WakeAt(admission.started_at + timeout if timeout else None)
        if (claim := _claim_with(job, workload)) != job.status.claim:  # its Pod was resized in place
            yield Note(job := job.with_status(claim=claim))
        yield set_reason(view, job, Reason.STARTED, _running_message(workload))


def _out_of_reach(view: View, job: Job, admission: Admission, message: str, *, grace: float) -> Decisions:
    timeout = timing.timeout_of(view, job)
    deadline = (admission.started_at or admission.at) + timeout + grace if timeout else None
    if job.is_withdrawn:
        yield finish(view, job, endings.cancelled(job))
    elif timeout and deadline and deadline <= view.now:
        yield finish(view, job, endings.timed_out_while_unreachable(timeout))
    else:
        yield WakeAt(deadline)
        yield set_reason(view, job, Reason.MACHINE_LOST, message)


def _missing(view: View, job: Job, admission: Admission, request: Request | None) -> Decisions:
    """Handles an admission from an earlier operator that has no workload. A backend remembers only what it has seen."""
    may_repeat = job.spec.retry_limit(job.spec.disruption_retries, view.defaults(job).disruption_retries) > 0
    # `qex run` accepts only one order to start its command, so asking again cannot run it twice.
    may_repeat |= job.spec.session is not None and admission.backend is BackendName.PROCESS
    if admission.started_at is not None or not may_repeat or job.is_withdrawn or admission.expiring:
        ending = Ending(
            Cause.DISRUPTED, view.now, message=f"{admission.runner} disappeared while the operator was down"
        )
        yield from results.settle(view, job, admission, ending, None, request)
    elif request and not (admission.warm or admission.taken_back) and job.uid not in view.snapshot.unreadable:
        yield Start(launches.for_job(view, job, admission))
    else:
        yield retries.take_back(view, job, None)


def _has_started(job: Job, admission: Admission, workload: Workload) -> bool:
    if workload.started_at is None or workload.tag.job_uid != job.uid:
        return False
    return not admission.warm or workload.handed_over or workload.state is State.ENDED


def _started(view: View, job: Job, admission: Admission, workload: Workload) -> Decisions:
    assert admission.started_at is not None
    if pool := view.pool(job.namespace, admission.pool):
        yield from backoff.served(view, pool, admission.started_at)
    yield from new_nodes.note_start(view, job, admission)
    fields = {
        "admission": admission,
        **first_start(view, job, admission.started_at, admission.pool),
        "estimated_start": None,
        "log_file": workload.log_file,
        "estimated_end": timing.end_of(view, job, admission.started_at),
        "claim": _claim_with(job, workload),
    }
    yield Commit(with_phase(job, Phase.RUNNING, Reason.STARTED, _running_message(workload), view.now, **fields))


def _claim_with(job: Job, workload: Workload) -> Resources:
    return (job.status.claim or NOTHING).at_least(workload.requested or NOTHING)


def _running_message(workload: Workload) -> str:
    return f"Running as {workload.name}" + (f" on {workload.machine}." if workload.machine else ".")


def _starting(view: View, job: Job, admission: Admission, workload: Workload, request: Request | None) -> Decisions:
    problem, limit = workload.problem, view.policy(job).start_timeout
    pool = view.pool(job.namespace, admission.pool)
    if pool and problem and problem.reason is Reason.IMAGE_PULL and workload.tag.revision:
        yield from backoff.failed(view, pool, f"a runner cannot start: {problem.message}")

    if admission.taken_back:
        if workload.machine is None:
            yield TakeBack(workload)
            return
        yield Commit(job := job.with_status(admission=(admission := admission.but(taken_back=False))))
    group = None if workload.machine else new_nodes.coming_for(view, job.namespace, workload.name, workload.answer)
    if group is not None:
        problem = Problem(Reason.NODE_COMING, "The new node had not arrived yet.")
    # The wait for a node takes nothing from the time for pulling the image.
    yield WakeAt(deadline := max(admission.at, workload.bound_at or 0) + limit)
    yield WakeAt(admission.at + timing.SLOW_START if workload.waiting_for else None)
    if deadline <= view.now and group is None:
        yield _never_started(view, job, workload, limit)
    elif problem:
        if group is None:
            yield set_reason(view, job, problem.reason, problem.message)
        else:
            yield new_nodes.say_coming(view, job, admission, group)
        yield WakeAt(expiry.deadline(view, job, request))
        if expiry.outcome(view, job, request, VerbatimWait(problem.reason, problem.message)):
            # The job expires only once it is certain that the command never ran.
            yield Commit(view.latest(job).with_status(admission=admission.but(expiring=True)), Stop(workload))
    elif admission.warm and not workload.handed_over:
        yield HandOver(launches.for_job(view, job, admission))
    elif workload.pulling:
        yield set_reason(view, job, Reason.PULLING_IMAGE, f"The image of {workload.name} is being pulled.")
    elif workload.waiting_for and admission.at + timing.SLOW_START <= view.now:
        yield set_reason(view, job, Reason.ADMITTED, f"Starting as {workload.name}: {workload.waiting_for}.")
    elif job.status.reason is not Reason.ADMITTED:
        yield set_reason(view, job, Reason.ADMITTED, f"Starting as {workload.name}.")


def _never_started(view: View, job: Job, workload: Workload, limit: float) -> Commit:
    problem = workload.problem
    if problem and problem.reason is Reason.UNSCHEDULABLE:
        return retries.take_back(view, job, workload, (Reason.BACKOFF, f"The Pod was unschedulable: {problem.message}"))
    reason = problem.reason if problem else Reason.IMAGE_PULL if workload.pulling else Reason.START_ERROR
    slow = "still pulling its image" if workload.pulling else workload.waiting_for or "no cause given"
    words = problem.message if problem else slow
    return finish(view, job, endings.could_not_start(reason, words, limit), Remove(workload))
