"""Follows each admitted job's Pod, container or process until it ends."""

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.quantities import NOTHING, Resources
from qex.api.reasons import Phase, Reason
from qex.planner import backoff, endings, expiry, launches, results, statuses
from qex.planner.decisions import HandOver, Remove, Start, Stop
from qex.planner.draft import Draft
from qex.planner.history import Run, rounded_up
from qex.planner.needs import Need, Needs
from qex.planner.occupancy import LOST_ROOM_AFTER
from qex.planner.waits import Wait
from qex.planner.workloads import Cause, Ending, State, Workload

_USAGE_EVERY = 10


def follow(draft: Draft, needs: Needs) -> None:
    for key in sorted(draft.active):
        job = draft.live[key]
        if not job.spec.github:
            _follow(draft, needs, job)
    _note_usage(draft)


def _follow(draft: Draft, needs: Needs, job: Job) -> None:
    admission = job.status.admission
    if admission is None:
        draft.finish(job, endings.disrupted(job, "its status names no attempt"))
        return
    site, workload = draft.snapshot.sites.get(admission.backend), draft.workload_of(job)
    if site is None or site.problem:
        cause = site.problem if site else f"the operator does not serve the {admission.backend} backend"
        _out_of_reach(draft, job, f"Its state is not known: {cause}.")
    elif workload is None:
        _missing(draft, needs, job, admission)
    else:
        if _has_started(job, admission, workload) and admission.started_at is None:
            job, admission = _started(draft, job, admission, workload)
        if workload.ending:
            results.settle(draft, needs, job, admission, workload.ending, workload)
        elif workload.lost_since:
            _out_of_reach(
                draft,
                job,
                f"Machine {workload.machine} has stopped answering. The job's room is given up after"
                f" {LOST_ROOM_AFTER // 60}m; its locks and its retry wait until the Pod or the Node is deleted.",
            )
        elif job.spec.cancel or admission.timed_out or admission.expiring:
            draft.do(Stop(workload))
            if job.spec.cancel or admission.started_at:
                why = "it was cancelled" if job.spec.cancel else "its time is up"
                draft.say(job, Reason.STOPPING, f"Being stopped: {why}.")
        elif admission.started_at is None:
            _starting(draft, needs, job, admission, workload)
        else:
            _running(draft, job, admission, workload)


def _out_of_reach(draft: Draft, job: Job, message: str) -> None:
    if job.spec.cancel:
        draft.finish(job, endings.cancelled(job))
    else:
        draft.say(job, Reason.MACHINE_LOST, message)


def _missing(draft: Draft, needs: Needs, job: Job, admission: Admission) -> None:
    """Backends remember what vanished, so this admission comes from an earlier operator."""
    may_repeat = job.spec.retry_limit(job.spec.disruption_retries, draft.defaults(job).disruption_retries) > 0
    if admission.started_at is not None or not may_repeat or job.spec.cancel or admission.expiring:
        ending = Ending(Cause.DISRUPTED, draft.now, message=f"{admission.runner} vanished while no operator ran")
        results.settle(draft, needs, job, admission, ending, None)
    elif isinstance(need := needs.of(job), Need) and not admission.warm and job.uid not in draft.snapshot.unreadable:
        draft.do(Start(launches.for_job(draft, job, admission, need.profile)))
    else:
        results.take_back(draft, job, None)


def _has_started(job: Job, admission: Admission, workload: Workload) -> bool:
    if workload.started_at is None or workload.tag.job_uid != job.uid:
        return False
    return not admission.warm or workload.handed_over or workload.state is State.ENDED


def _started(draft: Draft, job: Job, admission: Admission, workload: Workload) -> tuple[Job, Admission]:
    at = max(workload.started_at or draft.now, admission.at)
    admission = admission.but(started_at=at)
    job = statuses.moved(
        job,
        Phase.RUNNING,
        Reason.STARTED,
        _running_message(workload),
        draft.now,
        admission=admission,
        started_at=job.status.started_at or at,
        log_file=workload.log_file,
    )
    if pool := draft.snapshot.pools.get((job.namespace, admission.pool or "")):
        backoff.served(draft, pool, at)
    return draft.commit(job), admission


def _running_message(workload: Workload) -> str:
    return f"Running as {workload.name}" + (f" on {workload.machine}." if workload.machine else ".")


def _starting(draft: Draft, needs: Needs, job: Job, admission: Admission, workload: Workload) -> None:
    problem, limit = workload.problem, draft.policy(job).start_timeout
    pool = draft.snapshot.pools.get((job.namespace, admission.pool or ""))
    if pool and problem and problem.reason is Reason.IMAGE_PULL and workload.tag.revision:
        backoff.failed(draft, pool, f"a runner cannot start: {problem.message}")

    if draft.reached(admission.at + limit):
        if problem and problem.reason is Reason.UNSCHEDULABLE:
            results.take_back(draft, job, workload, (Reason.BACKOFF, f"Its Pod was unschedulable: {problem.message}"))
        else:
            reason = problem.reason if problem else Reason.IMAGE_PULL if workload.pulling else Reason.START_ERROR
            words = problem.message if problem else "still pulling its image" if workload.pulling else "no cause given"
            draft.finish(job, endings.could_not_start(reason, words, limit), Remove(workload))
    elif problem:
        need = needs.of(job)
        job = draft.say(job, problem.reason, problem.message)
        if expiry.outcome(draft, job, need if isinstance(need, Need) else None, Wait(problem.reason, problem.message)):
            # It expires once it is certain that the command never ran.
            draft.commit(job.with_status(admission=admission.but(expiring=True)), Stop(workload))
    elif admission.warm and not workload.handed_over:
        profile = draft.snapshot.profiles.get((job.namespace, admission.profile or ""))
        draft.do(HandOver(launches.for_job(draft, job, admission, profile)))
    elif workload.pulling:
        draft.say(job, Reason.PULLING_IMAGE, f"The image of {workload.name} is being pulled.")
    elif job.status.reason is not Reason.ADMITTED:
        draft.say(job, Reason.ADMITTED, f"Starting as {workload.name}.")


def _running(draft: Draft, job: Job, admission: Admission, workload: Workload) -> None:
    timeout = results.timeout_of(draft, job)
    if timeout and admission.started_at and draft.reached(admission.started_at + timeout):
        draft.commit(job.with_status(admission=admission.but(timed_out=True)), Stop(workload))
    else:
        draft.say(job, Reason.STARTED, _running_message(workload))


def _note_usage(draft: Draft) -> None:
    """Each change is a write, so only a large one is noted, and not often."""
    due = draft.now >= draft.plan.carry.usage_noted_at + _USAGE_EVERY
    if due:
        draft.plan.carry.usage_noted_at = draft.now
    for key in draft.active:
        job = draft.live[key]
        admission, noted = job.status.admission, job.status.usage or NOTHING
        site = admission and draft.snapshot.sites.get(admission.backend)
        use = site.sample.uses.get(admission.runner) if admission and site else None
        if use and (due or not noted):
            usage = {name: rounded_up(name, amount) for name, amount in Run(use.memory, use.cpu).known().items()}
            if any(abs(amount - noted.get(name, 0)) > amount / 4 for name, amount in usage.items()):
                draft.note(job.with_status(usage=Resources(usage)))
