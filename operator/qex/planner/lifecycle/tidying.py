"""Stops workloads that no job owns, and deletes finished jobs when their time to live is over."""

from collections.abc import Iterable
from itertools import chain

from qex.api.job import Job
from qex.api.reasons import ACTIVE
from qex.planner.decisions import Delete, Notify, Remove, Stop
from qex.planner.inputs.workloads import Cause, Role, Workload
from qex.planner.lifecycle import retention
from qex.planner.steps import Decisions, Note, WakeAt, WakeOn
from qex.planner.view import View


def _owner(view: View, workload: Workload) -> Job | None:
    job = view.job((workload.tag.namespace, workload.tag.job or ""))
    return job if job and job.uid == workload.tag.job_uid else None


def stop_strays(view: View, workloads: Iterable[Workload]) -> Decisions:
    for workload in workloads:
        if workload.tag.role is Role.JOB and not workload.stopping:
            job = _owner(view, workload)
            if job is None:
                yield Remove(workload)
            elif _has_moved_on(view, job, workload):
                yield Stop(workload)


def remove_orphans(view: View, ended: Iterable[Workload]) -> Decisions:
    for workload in ended:
        job = _owner(view, workload)
        # A Pod that was taken back has no log. It is kept only until its job's status no longer needs it.
        if job is None or (_was_taken_back(workload) and _has_moved_on(view, job, workload)):
            yield Remove(workload)


def _has_moved_on(view: View, job: Job, workload: Workload) -> bool:
    return (job.status.phase not in ACTIVE or job.status.runner != workload.name) and view.is_stored(job.key)


def _was_taken_back(workload: Workload) -> bool:
    return workload.ending is not None and workload.ending.cause is Cause.TAKEN_BACK


def dispose(view: View, job: Job) -> Decisions:
    """Notifies the Queue's `onStop` of a finished job, and deletes the job once nothing needs it."""
    if not view.is_stored(job.key):
        return
    if job.status.notify:
        yield Notify(job)
        return
    if job.status.observed_generation not in (None, job.metadata.generation):
        # Flux and Helm treat a job as unfinished until an edit has been observed.
        yield Note(job.with_status(observed_generation=job.metadata.generation))
        return
    own = retention.kept_by_ttl(view, job)
    for kept in chain([own], retention.needed(view, job), retention.kept_with_run(view, job)):
        if view.now < kept.until:
            yield from map(WakeOn, kept.ended_by)
            yield WakeAt(kept.until)
            return
    queue = view.queue(job.queue_name)
    yield from map(WakeOn, own.ended_by)
    yield Delete(job, (job, queue) if queue and job.spec.ttl_after_finished is None else (job,))
