"""A pass in progress: the snapshot as its decisions so far would leave it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.api.queue import BackendName, JobDefaults, Queue, QueueSpec
from qex.api.reasons import ACTIVE, FINAL, Phase, Reason
from qex.planner import statuses
from qex.planner.decisions import Action, Event, Notify, Plan, Update
from qex.planner.endings import Outcome
from qex.planner.snapshot import Snapshot
from qex.planner.waits import Wait
from qex.planner.workloads import Role, Workload

R = TypeVar("R", bound=Resource)

_PLAIN_QUEUE = QueueSpec()
_RUNNER = Role.RUNNER  # looking up a member costs more than the rest of the test
_FEW = 100
_SWEEP_AT_LEAST_EVERY = 10


def _unfinished(snapshot: Snapshot) -> dict[Key, Job]:
    if snapshot.unfinished is not None:
        return dict(snapshot.unfinished)
    return {key: job for key, job in snapshot.jobs.items() if job.status.phase not in FINAL}


class Draft:
    def __init__(self, snapshot: Snapshot, now: float) -> None:
        self.snapshot = snapshot
        self.now = now
        self.plan = Plan(carry=replace(snapshot.carry, idle_since={}, landing=set()))
        self.live = _unfinished(snapshot)
        """The unfinished jobs."""
        special = [(key, job) for key, job in self.live.items() if not job.only_queues]
        self.involved = [key for key, job in special if not job.spec.is_simple]
        """Those that have something of their own to wait for."""
        self.active = {key for key, job in special if job.status.phase in ACTIVE}
        self.gates: dict[Key, Wait] = {}
        """What jobs wait for before locks and room come into it."""
        self.workloads = [
            workload
            for site in snapshot.sites.values()
            for workload in site.workloads.values()
            if workload.ending is None or workload.tag.role is _RUNNER
        ]
        """Those that run, and the runners that have ended."""
        self.sweeping = self._is_time_to_sweep()
        """Whether this pass reads every finished job."""
        self._causes: dict[Key, set[Key]] = {}

    def _is_time_to_sweep(self) -> bool:
        """Nothing about a finished job is urgent, so the more there are, the less often they are read."""
        finished, carry = len(self.snapshot.jobs) - len(self.live), self.plan.carry
        if finished > _FEW and not self.reached(carry.tidied_at + min(finished / 2000, _SWEEP_AT_LEAST_EVERY)):
            return False
        carry.tidied_at = self.now
        return True

    def job(self, key: Key) -> Job | None:
        update = self.plan.updates.get(key)
        return update.job if update else self.snapshot.jobs.get(key)

    def involved_jobs(self) -> list[Job]:
        return list(filter(None, map(self.live.get, self.involved)))

    def awaiting_release(self) -> list[Job]:
        phase = Phase.AWAITING_RELEASE
        return [job for job in self.involved_jobs() if job.status.phase is phase]

    def current(self, resource: R) -> R:
        """A Queue, Profile, Pool or ReleaseTarget with the status that this pass has given it."""
        changed = self.plan.statuses.get(resource.uid)
        return changed if isinstance(changed, type(resource)) else resource

    def queue(self, name: str) -> Queue | None:
        queue = self.snapshot.queues.get(("", name))
        return queue and self.current(queue)

    def policy(self, job: Job) -> QueueSpec:
        queue = self.snapshot.queues.get(("", job.queue_name))
        return queue.spec if queue else _PLAIN_QUEUE

    def defaults(self, job: Job) -> JobDefaults:
        return self.policy(job).defaults

    def backend_of(self, queue: Queue | None) -> BackendName:
        return (queue and (queue.spec.backend or queue.status.backend)) or self.snapshot.default_backend

    def workload_of(self, job: Job) -> Workload | None:
        admission = job.status.admission
        site = admission and self.snapshot.sites.get(admission.backend)
        workload = site.workloads.get(admission.runner) if admission and site else None
        return workload if workload and workload.tag.namespace == job.namespace else None

    def reached(self, deadline: float) -> bool:
        """Whether it is time. If not, the loop will wake when it is."""
        if deadline <= self.now:
            return True
        if self.plan.wake_at is None or deadline < self.plan.wake_at:
            self.plan.wake_at = deadline
        return False

    def do(self, action: Action) -> None:
        self.plan.actions.append(action)

    def note(self, job: Job, *then: Action) -> Job:
        """A change that nothing irreversible depends on."""
        key = job.key
        update = self.plan.updates.setdefault(key, Update(job))
        update.job = job
        update.then += then
        if job.status.phase in FINAL:
            self.live.pop(key, None)
        else:
            self.live[key] = job
        if job.status.phase in ACTIVE:
            self.active.add(key)
        else:
            self.active.discard(key)
        return job

    def commit(self, job: Job, *then: Action) -> Job:
        """A change that must be stored before anything follows from it."""
        self.note(job, *then)
        update = self.plan.updates[job.key]
        update.binding = True
        update.rests_on = self._causes.setdefault(job.key, set())
        return job

    def rest_on(self, job: Key, causes: Iterable[Key]) -> None:
        """What is decided for `job` holds only if these jobs' changes in this pass are stored."""
        for cause in causes:
            update = self.plan.updates.get(cause)
            if update and update.binding and cause != job:
                self._causes.setdefault(job, set()).update(update.rests_on or {cause})

    def say(self, job: Job, reason: Reason, message: str) -> Job:
        status = job.status
        said = (status.reason, status.message, status.observed_generation)
        if status.phase is None or said == (reason, message, job.metadata.generation):
            return job
        return self.note(statuses.moved(job, status.phase, reason, message, self.now))

    def finish(self, job: Job, outcome: Outcome, *then: Action, **fields: Any) -> Job:
        hook = self.policy(job).on_stop
        notify = hook is not None and (not hook.phases or outcome.phase in hook.phases)
        job = statuses.ended(job, outcome, self.now, notify=notify, **fields)
        warning = outcome.phase not in (Phase.SUCCEEDED, Phase.CANCELLED)
        return self.commit(job, Event(job, outcome.phase, outcome.message, warning), *then, *[Notify(job)] * notify)

    def set_status(self, resource: R, **changes: Any) -> R:
        resource = self.current(resource)
        # Times are stored to the millisecond. A finer one would differ from the stored one for ever.
        changes = {name: round(value, 3) if isinstance(value, float) else value for name, value in changes.items()}
        if any(getattr(resource.status, name) != value for name, value in changes.items()):
            resource = self.plan.statuses[resource.uid] = resource.with_status(**changes)
        return resource
