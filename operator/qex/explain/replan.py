"""Runs the planner on what a user may read, to get a forecast and the exact reason of a job far back in a line.

Each Replan starts from nothing, so its answers depend only on what is stored now. To stay quick in a long queue, it
keeps only the first few of each group of similar waiting jobs. If the forecast reaches the last job that was kept, the
omitted jobs could matter, so the queue is planned again with more of them.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from sys import maxsize

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import ACTIVE, FINAL, FOR_CAPACITY, WAITING, Reason
from qex.client import marks
from qex.explain import inferred
from qex.explain.diagnosis import Explanation, likeness
from qex.explain.visible import Visible
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.inputs.unreadable import Unreadable
from qex.planner.plan import Planner
from qex.planner.tracked import Tracked
from qex.planner.waits.base import EXACT_DEPTH

_DEPTHS = (2 * EXACT_DEPTH, 16 * EXACT_DEPTH, maxsize)
"""How many similar jobs are kept, in each try."""


class Replan:
    def __init__(self, visible: Visible, wanted: Collection[Key], now: float) -> None:
        """The forecast goes on until the `wanted` jobs have started."""
        jobs = visible.jobs
        unfinished = _jobs_to_forecast(visible, wanted)
        needed, crowds = _split(visible, unfinished)
        for depth in _DEPTHS:
            kept = [*needed, *(job for crowd in crowds for job in crowd[:depth])]
            planner = Planner(estimates=False)
            plan = planner.plan(_snapshot(visible, kept), now)
            self.forecast = planner.forecast(unfinished)
            reached = {key for key, estimate in self.forecast.estimates.items() if estimate.start is not None}
            if reached.isdisjoint(crowd[depth - 1].key for crowd in crowds if len(crowd) > depth):
                break
        self._index = planner.index
        self._last_kept = {_crowd_of(crowd[0]): crowd[depth - 1].key for crowd in crowds if len(crowd) > depth}
        started = (jobs.get(key) for key, update in plan.updates.items() if update.job.status.phase in ACTIVE)
        self.could_start = [job for job in started if job and job.status.phase in WAITING]
        """The waiting jobs that nothing blocks, as far as the user can see."""

    def refine(self, explanation: Explanation) -> Explanation:
        """Gives a job far back in line its exact reason, unless that contradicts the operator, which sees more."""
        job = explanation.job
        if not explanation.is_general:
            return explanation
        key = job.key if job.key in self._index.entries else self._last_kept.get(_crowd_of(job))
        if key is None or (wait := self._index.exact_wait(key)) is None:
            return explanation
        wait = wait.lasting
        if wait.reason is explanation.reason or {wait.reason, explanation.reason} <= FOR_CAPACITY:
            return Explanation(job, wait.reason, wait.message, wait.blocked_by(job.namespace))
        return explanation


def _jobs_to_forecast(visible: Visible, wanted: Collection[Key]) -> list[Key]:
    """The unfinished jobs among `wanted`. A matrix that has its jobs is replaced by those."""
    diagnosis = visible.diagnosis()
    jobs = (job for job in map(visible.jobs.get, wanted) if job and job.status.phase not in FINAL)
    return [each.key for job in jobs for each in (diagnosis.awaited(job) if job.status.matrix else [job])]


def _split(visible: Visible, wanted: Collection[Key]) -> tuple[list[Job], list[list[Job]]]:
    """The jobs that every plan needs, and the groups of similar waiting jobs, each in order of submission."""
    jobs = [job for job in visible.jobs.values() if not job.metadata.deletion_timestamp]
    unfinished = {job.key: job for job in jobs if job.status.phase not in FINAL}
    named = {(job.namespace, name) for job in unfinished.values() for name in _named_by(job)}.union(wanted)
    needed, crowds = [], defaultdict(list)
    for job in jobs:
        if job.status.phase in FINAL:
            if job.key in named or (job.namespace, marks.parent_of(job)) in unfinished:
                needed.append(job)
        elif job.key in named or not (crowd := _crowd_of(job)):
            needed.append(job)
        else:
            crowds[crowd].append(job)
    return needed, [sorted(crowd, key=lambda job: job.submitted) for crowd in crowds.values()]


def _crowd_of(job: Job) -> Hashable | None:
    """Equal for waiting jobs that will start one after another. None if other jobs may depend on this one."""
    spec, status = job.spec, job.status
    affects_others = spec.dedupe_key or spec.in_order or spec.supersede or spec.matrix or spec.matrix_of
    if status.phase not in WAITING or status.admission or affects_others:
        return None
    preconditions = status.reason, spec.depends_on, spec.when, spec.approval, spec.awaits
    return likeness(job), preconditions, spec.timeout, spec.expected_run_time, status.prediction


def _named_by(job: Job) -> tuple[str, ...]:
    original = job.status.duplicate_of
    return (*job.spec.depends_on, original.name) if original else job.spec.depends_on


def _snapshot(visible: Visible, kept: Iterable[Job]) -> Snapshot:
    store, jobs = visible.store, Tracked[Key, Job]()
    jobs.update((job.key, job) for job in sorted(kept, key=lambda job: (job.submitted, job.key)))
    unplanned = (job for job in jobs.values() if job.status.reason in (Reason.INVALID, Reason.OVERLOADED))
    return replace(
        store.snapshot(
            inferred.sites(visible, jobs.values()),
            history=inferred.history(jobs.values(), store.profiles.objects, store.queues.objects),
        ),
        jobs=jobs,
        queues={key: inferred.as_testable(queue, visible) for key, queue in store.queues.objects.items()},
        nodes_unseen={each.name for each in store.queues.objects.values() if inferred.has_unseen_nodes(each, visible)},
        unreadable=store.unreadable | {job.uid: Unreadable(job.status.message) for job in unplanned},
    )
