"""Turns a cluster's finished jobs into a trace."""

from collections import defaultdict
from collections.abc import Collection

from qex.api.job import Job
from qex.api.quantities import CPU, MEMORY, NOTHING, Resources
from qex.api.reasons import FINAL, Phase
from qex.planner.inputs.history import Measurement
from qex.simulation.work import Task, Trace


def trace_of(jobs: Collection[Job]) -> Trace:
    """A trace of the last attempt of each job that ran. Time 0 is the first submission."""
    ran = sorted(filter(_ran, jobs), key=lambda job: job.submitted)
    matrices = {(job.namespace, job.status.matrix.token): job for job in jobs if job.status.matrix}

    def stage(job: Job) -> Job:
        """The job that has this job's dependencies, and that other jobs depend on: its matrix, or itself."""
        return matrices.get((job.namespace, job.spec.matrix_of.token), job) if job.spec.matrix_of else job

    positions: dict[str, list[int]] = defaultdict(list)
    for position, job in enumerate(ran):
        for uid in {job.uid, stage(job).uid}:
            positions[uid].append(position)
    for job in jobs:
        if job.status.duplicate_of and not _ran(job):
            positions[job.uid] = positions[job.status.duplicate_of.uid]

    def after(job: Job) -> tuple[int, ...]:
        return tuple(position for link in stage(job).status.dependencies for position in positions[link.uid])

    return Trace([_task(job, ran[0].submitted[0], after(job)) for job in ran])


def _ran(job: Job) -> bool:
    status = job.status
    return bool(status.phase in FINAL and status.started_at and status.finished_at and status.claim)


def _task(job: Job, began: float, after: tuple[int, ...]) -> Task:
    spec, status, peak = job.spec, job.status, job.status.peak or NOTHING
    assert status.started_at and status.finished_at and status.claim
    started = (status.admission and status.admission.started_at) or status.started_at
    # Where qex lowered a request, replay the request from the spec, so that the replay predicts the size again.
    stated = {name: amount for name, amount in spec.resources.items() if amount > status.claim.get(name, 0)}
    return Task(
        submitted=job.submitted[0] - began,
        runtime=round(max(status.finished_at - started, 0), 3),
        claim=Resources(status.claim | stated),
        team=status.team or job.namespace,
        learn_key=spec.lineage,
        timeout=spec.timeout,
        priority=spec.priority,
        namespace=job.namespace,
        labels=job.metadata.labels or {},
        after=after,
        succeeds=status.phase is Phase.SUCCEEDED,
        used=Measurement(peak.get(MEMORY), peak.get(CPU)),
        spec={"locks": spec.locks, "preemptible": spec.preemptible, "expected_run_time": spec.expected_run_time},
    )
