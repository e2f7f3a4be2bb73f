"""Follows an admitted external workload until it ends, or is suspended again."""

from typing import Any

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.reasons import Phase, Reason
from qex.planner.capacity.request import Request
from qex.planner.decisions import Event
from qex.planner.inputs.external import ExternalResult, ExternalWorkload
from qex.planner.inputs.history import Measurement
from qex.planner.lifecycle import expiry, new_nodes, results, retries
from qex.planner.sources.external import capacity, progress, wording
from qex.planner.sources.external.actions import Abandon, KeepSuspended, Recall, Resume, Suspend
from qex.planner.sources.external.pairing import key_of, workload_of
from qex.planner.status import endings
from qex.planner.status.endings import Outcome
from qex.planner.status.jobs import finish, first_start, set_reason, without_its_attempt
from qex.planner.steps import Commit, Decisions
from qex.planner.view import View
from qex.planner.waits.base import VerbatimWait


def advance(view: View, job: Job, request: Request | None) -> Decisions:
    if view.snapshot.external is None:
        return
    workload, admission = workload_of(view, job), job.status.admission
    if admission is None or job.status.external is None:
        yield finish(view, job, wording.FORGED)
    elif workload is None:
        yield Recall(job)
    elif job.spec.cancel or admission.expiring or (admission.preempted_by and not workload.can_be_suspended):
        yield from _give_up(view, job, admission, workload, request)
    elif _has_ended(view, workload):
        yield conclude(view, job, workload.result)
    elif workload.result:
        return  # the Pod watch has not yet shown that its last Pods have ended
    elif workload.gone and all(pod.stopping for pod in workload.pods):
        yield set_reason(view, job, Reason.STOPPING, wording.stopping(workload, f"{workload.ref} was deleted"))
    elif workload.can_be_suspended and (admission.preempted_by or admission.timed_out):
        yield from _take_back(view, job, admission, workload)
    elif admission.taken_back:
        yield from _take_back_for_lack_of_a_node(view, job, admission, workload)
    elif workload.suspended and not workload.gone:
        yield from _while_suspended(view, job, admission, workload, request)
    elif workload.pods or workload.wanted:  # otherwise it is about to end
        if workload.partly_resumed:
            yield Resume(workload.key, capacity.welcoming_queue(view, job), job)
        yield from progress.follow(view, job, admission, workload, request)


def _has_ended(view: View, workload: ExternalWorkload) -> bool:
    return workload.is_over and (workload.exempt or all(capacity.is_lost(view, pod) for pod in workload.pods))


def conclude(view: View, job: Job, result: ExternalResult | None) -> Commit:
    """Ends the job as its workload ended. A result of None means that the workload was deleted."""
    admission, known = job.status.admission, job.status.external
    is_an_earlier_groups = result and known and result.created_at and result.created_at < known.created_at
    if result is None or is_an_earlier_groups:
        return finish(view, job, wording.gone(job))
    began = (admission and admission.started_at) or result.started_at
    at = min(max(result.at or view.now, began or 0), view.now)
    fields: dict[str, Any] = {
        **first_start(view, job, began, None),
        "finished_at": at,
        "exit_code": result.exit_code,
    }
    outcome = Outcome(result.phase, result.reason, result.words)
    if result.phase is not Phase.SUCCEEDED and result.reason is not Reason.DELETED:
        return finish(view, job, outcome, **fields)
    # A running time is learned only from an attempt that qex saw from its start.
    is_whole = admission and known and not (known.unqueued or known.pods_ended or known.endless)
    learn = [results.learn_from_success(job, Measurement(), at - began)] if is_whole and began else []
    done = finish(view, job, outcome, *learn, **fields)
    return Commit(done.job, *(each for each in done.then if not isinstance(each, Event)))  # its owner reports it


def abandon(job: Job) -> Abandon:
    admission = job.status.admission
    if job.spec.cancel or admission is None:
        return Abandon(key_of(job), Reason.CANCELLED, wording.from_job(job, endings.cancelled(job).message))
    reason = Reason.MAX_QUEUE_TIME if admission.expiring else Reason.PREEMPTED
    return Abandon(key_of(job), reason, wording.from_job(job, job.status.message))


def _give_up(
    view: View, job: Job, admission: Admission, workload: ExternalWorkload, request: Request | None
) -> Decisions:
    if not _has_ended(view, workload):
        yield abandon(job)
        if not admission.expiring:
            why = "it was cancelled" if job.spec.cancel else f"job {admission.preempted_by} needs its capacity"
            yield set_reason(view, job, Reason.STOPPING, wording.stopping(workload, why))
    elif job.spec.cancel:
        yield finish(view, job, endings.cancelled(job))
    elif workload.result and workload.result.phase is Phase.SUCCEEDED:
        yield conclude(view, job, workload.result)
    elif admission.preempted_by:
        yield finish(view, job, wording.preempted(job, admission.preempted_by))
    else:
        wait = VerbatimWait(job.status.reason or Reason.START_ERROR, job.status.message)
        outcome = expiry.outcome(view, job, request, wait)
        yield finish(view, job, outcome or endings.could_not_start(wait.reason, wait.message))


def _take_back(view: View, job: Job, admission: Admission, workload: ExternalWorkload) -> Decisions:
    if not (admission.preempted_by or workload.suspended) and workload.pods_started:
        yield Commit(job.with_status(admission=admission.but(timed_out=False)))  # a Pod has started after all
    elif not workload.is_quiet:
        yield Suspend(workload.key, job)
        if admission.preempted_by:
            why = f"job {admission.preempted_by} needs its capacity"
            yield set_reason(view, job, Reason.STOPPING, wording.stopping(workload, why))
    elif admission.preempted_by:
        yield retries.after_preemption(view, job)
    else:
        cause = wording.not_in_time(workload, view.policy(job).start_timeout, job.status.message)
        queued = retries.take_back(view, job, None, (Reason.BACKOFF, cause))
        attempts = job.status.attempts if admission.started_at else queued.job.status.attempts
        yield Commit(queued.job.with_status(keeps_locks=False, attempts=attempts), *queued.then)


def _take_back_for_lack_of_a_node(view: View, job: Job, admission: Admission, workload: ExternalWorkload) -> Decisions:
    if workload.is_quiet:
        yield Commit(new_nodes.requeue(view, job, workload.answer))
    elif workload.suspended or capacity.can_be_taken_back(workload):
        yield Suspend(workload.key, job)
    else:  # a Pod has been bound meanwhile
        yield Commit(job.with_status(admission=admission.but(taken_back=False)))


def _while_suspended(
    view: View, job: Job, admission: Admission, workload: ExternalWorkload, request: Request | None
) -> Decisions:
    known = job.status.external
    assert known is not None
    has_run = admission.started_at is not None or known.unqueued
    if has_run and not workload.can_be_suspended:
        yield conclude(view, job, workload.earlier_result)  # these are other Pods with the same group's name
    elif has_run or was_suspended_again(job, workload):
        yield from _suspended_by_another(view, job, workload)
    elif workload.obstacle or workload.wanted != known.pods:
        yield retries.requeue(view, without_its_attempt(job), wording.edited(workload))
    else:
        yield Resume(workload.key, job.queue_name, job)
        yield from progress.follow(view, job, admission, workload, request)


def was_suspended_again(job: Job, workload: ExternalWorkload) -> bool:
    """True if a suspended workload has run since its admission. A resume and a suspension add a generation each."""
    assert job.status.external is not None
    return workload.stays_suspended or workload.generation >= job.status.external.generation + 2


def _suspended_by_another(view: View, job: Job, workload: ExternalWorkload) -> Decisions:
    by_a_person = workload.stays_suspended or not workload.suspended_by_manifest
    if by_a_person and not workload.stays_suspended:
        yield KeepSuspended(workload.key)
    if by_a_person != workload.stays_suspended or not workload.is_quiet:
        why = "someone suspended it" if by_a_person else "applying its manifest suspended it"
        yield set_reason(view, job, Reason.STOPPING, wording.stopping(workload, why))
    elif by_a_person:
        yield retries.requeue(view, job, wording.suspended(workload), reason=Reason.SUSPENDED, keeps_locks=False)
    else:
        yield retries.requeue(view, job, wording.applied_again(workload), keeps_locks=False)
