"""Runs the planner at each submission, job completion and deadline. Jobs start and stop instantly."""

from collections import deque
from collections.abc import Callable, Sequence
from math import inf

from qex.api.base import Key, Meta, Resource
from qex.api.job import Job, JobSpec
from qex.api.job_status import JobStatus
from qex.api.quantities import Resources
from qex.api.queue import BackendName, Queue, QueueSpec
from qex.api.reasons import ACTIVE, FINAL, WAITING, Phase
from qex.planner.inputs.pasts import Pasts
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.plan import Planner
from qex.simulation import setting
from qex.simulation.instant_node import InstantNode
from qex.simulation.interpreter import Interpreter
from qex.simulation.work import SimulatedJob, Task

_EPOCH = 1_000_000_000
"""The planner's time at the first submission."""


def replay(
    tasks: Sequence[Task],
    spec: QueueSpec,
    budget: Resources,
    *,
    estimates: bool = True,
    progress: Callable[[int], None] = lambda submitted: None,
) -> list[SimulatedJob]:
    """Return the outcome of each task, in the order of `tasks`."""
    outcomes = [SimulatedJob(task, setting.team_of(spec, task), task.submitted) for task in tasks]
    arrivals = deque(sorted((task.submitted, number) for number, task in enumerate(tasks) if task.runtime is not None))
    cluster = _Cluster(outcomes, spec, budget, began=arrivals[0][0] if arrivals else 0)
    while (now := min(arrivals[0][0] if arrivals else inf, cluster.next_event)) < inf:
        cluster.advance(now)
        submitted = {}
        while arrivals and arrivals[0][0] <= now:
            _, number = arrivals.popleft()
            submitted[cluster.submit(number)] = outcomes[number]
        cluster.settle()
        if estimates:
            cluster.record_estimates(submitted)
        progress(len(submitted))
    cluster.record_never_started()
    return outcomes


def _name(number: int) -> str:
    return f"job-{number + 1}"


class _Cluster(Interpreter):
    """The Queue and its jobs, on a clock that jumps from one event to the next."""

    def __init__(self, outcomes: list[SimulatedJob], spec: QueueSpec, budget: Resources, began: float) -> None:
        self._outcomes = outcomes
        self._offset = _EPOCH - began
        self._now: float = _EPOCH
        self._wake_at: float | None = None
        may_end_while_waiting = spec.oversized == "Reject" or bool(spec.defaults.max_queue_time)
        self._planner = Planner(estimates=False, reasons=may_end_while_waiting)
        self._replans_after_each_start = may_end_while_waiting or spec.fair_share is not None
        self._waiting: set[Key] = set()
        self._finished: set[int] = set()
        self._blank = JobSpec(command=("work",), image="work", ttl_after_finished=0), JobStatus()
        queue, machine = setting.queue_for(spec, budget), setting.machine_for(budget, spec, (o.task for o in outcomes))
        self._queues = {queue.key: queue}
        self._node = InstantNode(machine, outcomes, self._offset, spec.defaults.timeout, lambda: self._now)
        pasts = Pasts()
        snapshot = Snapshot(
            queues=self._queues,
            sites={BackendName.KUBERNETES: self._node.site},
            history=pasts.by_lineage,
            measured=self._node.measured,
        )
        super().__init__(snapshot, self._node, pasts)

    @property
    def next_event(self) -> float:
        ending = self._node.next_ending
        return min(ending, self._wake_at or inf) - self._offset if ending < inf or self._waiting else inf

    def advance(self, to: float) -> None:
        self._now = round(to + self._offset, 3)
        if self._wake_at and abs(self._wake_at - self._now) < 0.001:
            # otherwise rounding could stop the clock just before the deadline
            self._now = max(self._now, self._wake_at)
        self._node.end_what_is_due()

    def submit(self, number: int) -> Key:
        outcome, (spec, status) = self._outcomes[number], self._blank
        task = outcome.task
        metadata = Meta(name=_name(number), namespace=task.namespace, uid=str(number)).but(
            creation_timestamp=self._now, labels={setting.TEAM_LABEL: outcome.team}
        )
        spec = spec.but(
            resources=task.claim,
            learn_key=task.learn_key or None,
            timeout=task.timeout,
            priority=task.priority,
            after=tuple(_name(other) for other in task.after if other not in self._finished),
            **task.spec,
        )
        job = Job(metadata=metadata, spec=spec, status=status.but(order=number + 1))
        self.snapshot.jobs[job.key] = job
        self._waiting.add(job.key)
        return job.key

    def settle(self) -> None:
        while self._pass():
            pass

    def record_estimates(self, submitted: dict[Key, SimulatedJob]) -> None:
        waiting = [key for key in submitted if key in self._waiting]
        estimated = self._planner.forecast(waiting).estimates if waiting else {}
        for key, outcome in submitted.items():
            start = estimated[key].start if key in self._waiting and key in estimated else None
            outcome.estimated = outcome.started if start is None else round(start - self._offset, 3)

    def record_never_started(self) -> None:
        self._planner = Planner(estimates=False)  # this one says why they wait
        self.settle()
        for key in self._waiting:
            job = self.snapshot.jobs[key]
            self._outcomes[int(job.uid)].why_never_started = job.status.message

    def _pass(self) -> bool:
        """Run one pass, and return whether another could change anything.

        To save time, no further pass is run just to mark a job as running.
        """
        plan = self._planner.plan(self.snapshot, self._now)
        for _, error in plan.failures:
            raise error
        self._wake_at, self._node.needs_pass = plan.wake_at, False
        self.apply_plan(plan)
        has_changes = any(each.binding and self._concerns_waiting_jobs(each.job) for each in plan.updates.values())
        return plan.more or self._node.needs_pass or (has_changes and bool(self._waiting))

    def _concerns_waiting_jobs(self, changed: Job) -> bool:
        status = changed.status
        if status.phase not in ACTIVE or (status.admission and status.admission.preempted_by):
            return True
        if status.phase is Phase.RUNNING:
            return False
        # The next pass would set a timer for when a backfilled job is late, which matters only if it will be.
        longest = status.prediction.longest if status.backfilled and status.prediction else inf
        return self._replans_after_each_start or (self._outcomes[int(changed.uid)].task.runtime or 0) > longest

    def store(self, resource: Resource) -> None:
        if isinstance(resource, Queue):
            self._queues[resource.key] = resource
        elif isinstance(resource, Job):
            self.snapshot.jobs[resource.key] = resource
            self._record_status(resource)

    def _record_status(self, job: Job) -> None:
        outcome, status = self._outcomes[int(job.uid)], job.status
        if status.phase in WAITING:
            self._waiting.add(job.key)
            return
        self._waiting.discard(job.key)
        if status.phase not in FINAL:
            outcome.backfilled = status.backfilled
        elif int(job.uid) not in self._finished:
            self._finished.add(int(job.uid))
            outcome.timed_out = bool(status.admission and status.admission.timed_out)
            outcome.preemptions = status.retries.preemption if status.retries else 0
            outcome.why_never_started = "" if status.started_at else status.message
