"""A run is the jobs of one namespace that share a `pipeline`. This module derives the run's state from those jobs."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from qex.api.durations import format_time
from qex.api.job import Job
from qex.api.names import GROUP, Key
from qex.api.order import run_submitted
from qex.api.reasons import ACTIVE, FINAL, Phase, Reason, ended_well
from qex.client import marks
from qex.client.endpoints import equals, list_jobs
from qex.kube.client import Kube, Raw


class RunState(StrEnum):
    QUEUED = "Queued"
    RUNNING = "Running"
    AWAITING_APPROVAL = "AwaitingApproval"
    FAILING = "Failing"
    """A job has failed, and others go on."""
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"
    SUPERSEDED = "Superseded"
    INCOMPLETE = "Incomplete"
    """No remaining job failed, but a job was deleted and its result is not known."""


def first_failure(jobs: Iterable[Job]) -> Job | None:
    """The finished job that caused the failure. A job that its `when` has skipped is no failure."""

    def rank(job: Job) -> tuple[bool, bool, float, bool]:
        # Skips, failed matrices and `failFast` are results of another failure, even if their times are earlier.
        phase = job.status.phase
        follows = job.status.reason in (Reason.MATRIX_FAILED, Reason.FAIL_FAST)
        return phase == Phase.SKIPPED, follows, job.ended_at, phase == Phase.CANCELLED

    return min(filter(is_failure, jobs), key=rank, default=None)


def is_failure(job: Job) -> bool:
    return job.status.phase in FINAL and not ended_well(job.status.phase, job.status.reason)


def _state_after(failure: Job) -> RunState:
    if failure.status.reason == Reason.SUPERSEDED:
        return RunState.SUPERSEDED
    return RunState.CANCELLED if failure.status.phase == Phase.CANCELLED else RunState.FAILED


@dataclass(frozen=True)
class Run:
    namespace: str
    name: str
    records: list[Job]
    """The jobs of every attempt, in order of submission."""

    @cached_property
    def stages(self) -> list[Job]:
        """The latest attempt at each job that was submitted."""
        latest: dict[str, Job] = {}
        for job in self.records:
            name = marks.first_name(job)
            if not marks.parent_of(job) and marks.run_attempt(job) >= marks.run_attempt(latest.get(name, job)):
                latest[name] = job
        return list(latest.values())

    @cached_property
    def _children(self) -> dict[str | None, list[Job]]:
        children = defaultdict(list)
        for job in self.records:
            children[marks.parent_of(job)].append(job)
        return children

    def children(self, stage: Job) -> list[Job]:
        """A matrix's jobs, with those of earlier attempts that `rerun --failed` kept."""
        kept, earlier = marks.kept_combinations(stage), {}
        for attempt in self.attempts_at(stage) if kept else ():
            for child in self._children.get(attempt.name, ()):
                if (values := marks.matrix_values(child)) in kept:
                    earlier[kept.index(values)] = child
        return [*earlier.values(), *self._children.get(stage.name, ())]

    def attempts_at(self, job: Job) -> list[Job]:
        """The same job in each attempt of the run. A matrix's jobs match by values, since a rerun renumbers them."""
        if (parent := marks.parent_of(job)) is None:
            return [each for each in self._children[None] if marks.first_name(each) == marks.first_name(job)]
        matrices = (
            attempt for each in self._children[None] if each.name == parent for attempt in self.attempts_at(each)
        )
        values = marks.matrix_values(job)
        return [
            each
            for matrix in matrices
            for each in self._children.get(matrix.name, ())
            if marks.matrix_values(each) == values
        ]

    @cached_property
    def jobs(self) -> list[Job]:
        """The jobs that count for the run's result."""
        return [job for stage in self.stages for job in (stage, *self.children(stage))]

    @cached_property
    def work(self) -> list[Job]:
        """The jobs that count, with each matrix replaced by its jobs."""
        return [job for stage in self.stages for job in self.children(stage) or [stage]]

    @cached_property
    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs if job.status.phase not in FINAL]

    @property
    def work_ended(self) -> int:
        return sum(job.status.phase in FINAL for job in self.work)

    @cached_property
    def failure(self) -> Job | None:
        """The first job that failed. For a matrix it is one of its jobs, unless the whole matrix was cancelled."""
        stopped = {job.name for job in self.stages if job.status.phase == Phase.CANCELLED}
        return first_failure(
            job for job in self.jobs if marks.parent_of(job) not in stopped or job.status.phase != Phase.CANCELLED
        )

    def missing(self, *, even_if_succeeded: bool = False) -> int:
        """How many submitted jobs are gone, other than those that a later job has recorded as succeeded."""
        known: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        for job in self.stages:
            if batch := re.fullmatch(r"(\w+)/(\d{1,9})", marks.annotation(job, marks.BATCH), re.ASCII):
                links = () if even_if_succeeded else job.status.dependencies
                names = [marks.first_name(job), *(each.name for each in links if each.phase is Phase.SUCCEEDED)]
                known[batch[1], int(batch[2])].update(name for name in names if name.endswith(f"-{batch[1]}"))
        lost = sum(max(size - len(names), 0) for (_, size), names in known.items())
        # An earlier attempt's success must not stand in for a job that is gone from the latest.
        attempt = self.attempt
        latest = [marks.number(job, marks.ATTEMPT_SIZE) for job in self.stages if marks.run_attempt(job) == attempt]
        return max(lost, max(latest, default=0) - len(latest))

    @cached_property
    def state(self) -> RunState:
        after_failure = _state_after(self.failure) if self.failure else None
        if not self.unfinished:
            return after_failure or (RunState.INCOMPLETE if self.missing() or not self.stages else RunState.SUCCEEDED)
        if after_failure is RunState.FAILED:
            return RunState.FAILING
        if any(job.status.is_under_way for job in self.work):
            return RunState.RUNNING
        awaits_approval = any(job.status.reason is Reason.APPROVAL for job in self.unfinished)
        return RunState.AWAITING_APPROVAL if awaits_approval else RunState.QUEUED

    @cached_property
    def focus(self) -> Job | None:
        """The job that best explains the run's state: one that failed, else one that is stuck, else one that runs."""

        def rank(job: Job) -> tuple[bool, bool, bool]:
            follows = job.status.reason == Reason.DEPENDENCY or bool(self.children(job))
            return follows, job.status.reason is not Reason.APPROVAL, job.status.phase in ACTIVE

        return self.failure or min(self.unfinished, key=rank, default=None)

    @property
    def attempt(self) -> int:
        return max(map(marks.run_attempt, self.records))

    @property
    def submitted(self) -> tuple[float, int]:
        """A rerun keeps its run's place among the runs."""
        return min(map(run_submitted, self.records))

    @property
    def attempted_at(self) -> float:
        """When the latest attempt began."""
        attempt = self.attempt
        return next(job for job in self.records if marks.run_attempt(job) == attempt).metadata.creation_timestamp

    @property
    def finished_at(self) -> float | None:
        return None if self.unfinished else max(job.ended_at for job in self.records)

    @property
    def labels(self) -> dict[str, str]:
        """The labels that all its jobs share."""
        first, *others = (job.metadata.labels or {} for job in self.stages or self.records)
        shared = {key: value for key, value in first.items() if all(each.get(key) == value for each in others)}
        return {key: value for key, value in shared.items() if not key.startswith(f"{GROUP}/")}

    @property
    def params(self) -> dict[str, str]:
        """The run's parameters, by the names of their variables in lower case."""
        given = (each for each in self.records[0].spec.env if each.name.startswith(marks.PARAM_PREFIX))
        return {each.name.removeprefix(marks.PARAM_PREFIX).lower(): each.value or "" for each in given}

    def summary(self) -> Raw:
        """What `-o json` prints of the run."""
        return {
            "namespace": self.namespace,
            "name": self.name,
            "state": self.state,
            "attempt": self.attempt,
            "submittedAt": format_time(self.submitted[0]),
            "finishedAt": self.finished_at and format_time(self.finished_at),
            "labels": self.labels,
            "params": self.params,
            "firstFailure": self.failure and self.failure.name,
            "jobs": [
                {"name": job.name, "parent": marks.parent_of(job)}
                | {"phase": job.status.phase, "reason": job.status.reason, "message": job.status.message or None}
                for job in self.jobs
            ],
        }


def in_submission_order(jobs: Iterable[Job]) -> list[Job]:
    """A matrix and its jobs share one place, so their names decide among them."""
    return sorted(jobs, key=lambda job: (job.submitted, job.spec.matrix_of is not None, job.name))


def runs_among(jobs: Iterable[Job]) -> list[Run]:
    """The runs that these jobs belong to, the newest first."""
    members: defaultdict[Key, list[Job]] = defaultdict(list)
    for job in in_submission_order(jobs):
        if pipeline := job.spec.pipeline:
            members[job.namespace, pipeline].append(job)
    return sorted((Run(*key, records) for key, records in members.items()), key=lambda run: run.submitted, reverse=True)


async def list_runs(kube: Kube, namespace: str | None, selector: str | None = None) -> list[Run]:
    """With a label selector, the whole of each run that has such a job."""
    fields = "spec.pipeline!="
    runs = runs_among(await list_jobs(kube, namespace, fieldSelector=fields))
    if selector:
        chosen = {job.key for job in await list_jobs(kube, namespace, fieldSelector=fields, labelSelector=selector)}
        return [run for run in runs if not chosen.isdisjoint(job.key for job in run.records)]
    return runs


async def find_run(kube: Kube, namespace: str, name: str) -> Run | None:
    runs = runs_among(await list_jobs(kube, namespace, fieldSelector=equals("spec.pipeline", name)))
    return runs[0] if runs else None
