"""Gives each external workload one QexJob, and deletes that QexJob once the workload has gone."""

from typing import cast

from pydantic.alias_generators import to_snake

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_rules import FOLLOW_THE_WORKLOAD
from qex.api.queue import BackendName
from qex.api.reasons import FINAL, Reason
from qex.planner import topics
from qex.planner.decisions import Delete, Discard
from qex.planner.inputs.external import ExternalWorkload
from qex.planner.lifecycle import retention
from qex.planner.sources.external import wording
from qex.planner.sources.external.actions import Abandon, CreateRecord, Decline, Resume, UpdateRecord
from qex.planner.steps import Decisions, WakeAt, WakeOn
from qex.planner.view import View

_OUTLIVES_ITS_WORKLOAD = 30
"""Seconds after its end for which a QexJob stays in any case, so that whoever waits for it sees its result."""
_FOLLOWED = tuple(map(to_snake, FOLLOW_THE_WORKLOAD))


def key_of(job: Job) -> Key:
    assert job.spec.external is not None
    return job.namespace, job.spec.external.identity


def workload_of(view: View, job: Job) -> ExternalWorkload | None:
    workloads = view.snapshot.external
    return workloads.by_key.get(key_of(job)) if workloads else None


def job_of(view: View, key: Key) -> Job | None:
    """Returns the QexJob that the operator has confirmed for a workload, an unfinished one first."""
    confirmed = [job for job in view.members(topics.external(key)) if job.status.external]
    return min(confirmed, key=lambda job: job.status.phase in FINAL, default=None)


def is_outdated(job: Job, workload: ExternalWorkload) -> bool:
    """True if the job's Queue, locks or other terms of its start are not those that its workload states."""
    return any(getattr(job.spec, name) != getattr(workload.terms, name) for name in _FOLLOWED)


def is_given_up(job: Job) -> bool:
    """True if the job was cancelled, has expired or was rejected."""
    return job.spec.cancel or job.status.reason in (Reason.MAX_QUEUE_TIME, Reason.OVERSIZED)


def is_welcome(view: View, name: str, namespace: str) -> bool:
    """True if the Queue exists, runs Pods, and is open to the namespace."""
    queue = view.snapshot.queues.get(("", name))
    if queue is None or view.snapshot.backend_of(queue) is not BackendName.KUBERNETES:
        return False
    return queue.spec.is_open_to(namespace)


def discover(view: View) -> Decisions:
    if (workloads := view.snapshot.external) is None:
        return
    keys: set[Key] = set()
    for kind, *subject in view.index.changed:
        if kind == "external":
            keys.add(cast(Key, subject[0]))
        elif kind == "job" and (job := view.job(cast(Key, subject[0]))) and job.spec.external:
            keys.add(key_of(job))
    news = [each for each in map(workloads.by_key.get, keys) if each and not each.gone]
    for workload in sorted(news, key=lambda each: (each.created_at, each.order)):
        if workload.result:
            if workload.partly_resumed:
                yield Resume(workload.key, None)
        elif workload.exempt:
            yield from _let_pass(view, workload)
        else:
            yield from _pair(view, workload)


def _let_pass(view: View, workload: ExternalWorkload) -> Decisions:
    if workload.obstacle:
        yield Decline(workload)
    elif workload.suspended:
        queue = workload.terms.queue
        yield Resume(workload.key, queue if is_welcome(view, queue, workload.namespace) else None)


def _pair(view: View, workload: ExternalWorkload) -> Decisions:
    job = job_of(view, workload.key)
    if job is None:
        if any(each.status.phase not in FINAL for each in view.members(topics.external(workload.key))):
            return  # its QexJob has yet to be reviewed
        if not workload.stays_suspended:
            yield CreateRecord(workload)
        elif workload.generation == 1:  # never resumed, so release 0.2.0 set the mark when it gave up on the Job
            yield Abandon(workload.key, Reason.CANCELLED, wording.GIVEN_UP_EARLIER)
    elif job.status.phase not in FINAL:
        yield UpdateRecord(job, workload)
    elif view.is_stored(job.key):
        if workload.suspended and is_given_up(job) and _belongs_to(job, workload):
            yield Abandon(
                workload.key, job.status.reason or Reason.CANCELLED, wording.from_job(job, job.status.message)
            )
        else:
            yield Discard(job)  # the workload has come back, and gets a new QexJob


def _belongs_to(job: Job, workload: ExternalWorkload) -> bool:
    """False if the job belongs to an earlier group of the same name."""
    return workload.created_at <= job.submitted[0] or workload.created_at < int(job.status.finished_at or 0)


def tidy(view: View, job: Job) -> Decisions:
    """Deletes a finished QexJob whose workload has gone.

    An owner reference would do that too early: before the result is stored and its dependents have seen it.
    """
    ref, status = job.spec.external, job.status
    if ref is None or view.snapshot.external is None:
        return
    was_stopped = is_given_up(job) or (
        status.admission and (status.admission.expiring or status.admission.preempted_by)
    )
    if was_stopped and not ref.creates_pods:
        return  # qex deleted the Pods, and only this record says why
    workload, due = workload_of(view, job), job.ended_at + _OUTLIVES_ITS_WORKLOAD
    yield WakeOn(topics.external(key_of(job)))
    if workload and not (workload.gone or workload.exempt):
        return
    if view.now < due:
        yield WakeAt(due)
    elif kept := next(retention.needed(view, job), None):
        yield from map(WakeOn, kept.ended_by)
        yield WakeAt(kept.until)
    elif view.is_stored(job.key):
        yield Delete(job, (job,))
