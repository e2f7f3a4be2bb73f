"""Ends what should not be queued, stops what no job owns, and deletes finished jobs in their time."""

from collections import Counter, defaultdict
from math import inf

from qex.api.base import Key
from qex.api.job import Job
from qex.api.queue import JobDefaults
from qex.api.reasons import ACTIVE, FINAL, Phase
from qex.planner import endings
from qex.planner.decisions import Delete, Notify, Remove, Stop
from qex.planner.draft import Draft
from qex.planner.workloads import Role, Workload

_DEFAULT_TTL = JobDefaults().ttl_after_finished


def end_withdrawn(draft: Draft) -> None:
    """Jobs that are not running and were cancelled, or that can never be read."""
    unreadable = draft.snapshot.unreadable
    for job in list(draft.live.values()) if unreadable else draft.involved_jobs():
        if not (job.spec.cancel or job.metadata.uid in unreadable) or job.status.phase in ACTIVE or job.spec.github:
            continue
        if job.spec.cancel:
            draft.finish(job, endings.cancelled(job))
        elif (problem := unreadable.get(job.uid)) and not problem.editable:
            draft.finish(job, endings.invalid(problem.error))


def _owner(draft: Draft, workload: Workload) -> Job | None:
    job = draft.snapshot.jobs.get((workload.tag.namespace, workload.tag.job or ""))
    return job if job and job.metadata.uid == workload.tag.job_uid else None


def stop_strays(draft: Draft) -> None:
    for workload in draft.workloads:
        if workload.tag.role is Role.JOB and not workload.stopping:
            job = _owner(draft, workload)
            if job is None:
                draft.do(Remove(workload))
            elif job.status.phase not in ACTIVE or job.status.runner != workload.name:
                draft.do(Stop(workload))


def tidy(draft: Draft) -> None:
    if not draft.sweeping:
        return
    for site in draft.snapshot.sites.values():
        for workload in site.workloads.values():
            if workload.ending and workload.tag.role is Role.JOB and _owner(draft, workload) is None:
                draft.do(Remove(workload))

    due, unreadable = [], draft.snapshot.unreadable
    # An unreadable Queue may well ask for longer than the default.
    ttls = {
        queue.name: inf if queue.uid in unreadable else queue.spec.defaults.ttl_after_finished
        for queue in draft.snapshot.queues.values()
    }
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, job in draft.snapshot.jobs.items():
        if not job.only_queues and (phase := job.status.phase) and phase in FINAL:
            counts[job.queue_name][phase] += 1
            if job.status.notify:
                draft.do(Notify(job))
            elif (until := _kept_until(job, ttls)) < inf and draft.reached(until) and key not in draft.plan.updates:
                due.append(job)
    depended_on = _depended_on(draft) if due else set()
    draft.plan.actions += [Delete(job) for job in due if job.key not in depended_on]
    for queue in draft.snapshot.queues.values():
        draft.set_status(queue, finished=dict(counts[queue.name]) or None)


def _depended_on(draft: Draft) -> set[Key]:
    """By jobs whose ending is not stored yet."""
    keys = set()
    for key in draft.involved:
        job = draft.job(key)
        assert job is not None
        original = [job.status.duplicate_of.name] if job.status.duplicate_of else []
        keys |= {(key[0], name) for name in (*job.spec.depends_on, *original)}
    return keys


def _kept_until(job: Job, ttls: dict[str, float]) -> float:
    ttl = job.spec.ttl_after_finished
    if ttl is None:
        ttl = ttls.get(job.queue_name, _DEFAULT_TTL)
    window = job.spec.dedupe_window if job.status.phase is Phase.SUCCEEDED and not job.status.duplicate_of else None
    return (job.status.finished_at or job.metadata.creation_timestamp) + max(ttl, window or 0)
