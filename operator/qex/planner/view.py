"""What a step can read: the snapshot, with this pass's decisions so far applied to it."""

from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass
from typing import TypeVar

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.api.job_status import Link
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.queue import JobDefaults, Queue, QueueSpec
from qex.planner.decisions import Plan
from qex.planner.index.index import Index
from qex.planner.inputs.snapshot import Carry, Snapshot
from qex.planner.inputs.workloads import Tag, Workload
from qex.planner.topics import Topic

R = TypeVar("R", bound=Resource)

_DEFAULT_QUEUE_SPEC = QueueSpec()


@dataclass(slots=True)
class View:
    snapshot: Snapshot
    now: float
    index: Index
    workloads: Collection[Workload]
    """The running workloads, and the runners that have ended."""
    running_for: Container[str]
    """The UIDs of the jobs that have a running workload."""
    _plan: Plan

    @property
    def carry(self) -> Carry:
        return self._plan.carry

    def job(self, key: Key) -> Job | None:
        update = self._plan.updates.get(key)
        return update.job if update else self.snapshot.jobs.get(key)

    def latest(self, job: Job) -> Job:
        return self.job(job.key) or job

    def linked(self, job: Job, link: Link) -> Job | None:
        """Returns the job that `link` refers to, or None if it was deleted or replaced."""
        other = self.job((job.namespace, link.name))
        return other if other and other.uid == link.uid else None

    def is_stored(self, job: Key) -> bool:
        """True if the job has no binding update that could still be lost."""
        update = self._plan.updates.get(job)
        return job not in self.snapshot.writing and not (update and update.binding)

    def waits_for_other_writes(self, job: Key) -> bool:
        """True if this pass has updated the job in a way that rests on the update of another job."""
        update = self._plan.updates.get(job)
        return bool(update and update.rests_on)

    def members(self, group: Topic) -> Iterator[Job]:
        """Returns the jobs of an index group, in the group's order."""
        return filter(None, (self.job(place[2]) for place in self.index.members(group)))

    def first(self, group: Topic) -> Job | None:
        return next(self.members(group), None)

    def last(self, group: Topic) -> Job | None:
        members = self.index.members(group)
        return self.job(members[-1][2]) if members else None

    def matrix_of(self, job: Job) -> Job | None:
        """Returns the matrix job that created this job, or None if there is none or it is gone."""
        member = job.spec.matrix_of
        parent = self.job((job.namespace, member.job)) if member else None
        return (
            parent
            if member and parent and parent.status.matrix and parent.status.matrix.token == member.token
            else None
        )

    def active_jobs(self) -> list[Job]:
        return list(filter(None, map(self.job, sorted(self.index.active))))

    def current(self, resource: R) -> R:
        """Returns a Queue, Profile, Pool or ReleaseTarget with this pass's status changes applied."""
        if decided := self._plan.statuses.get(resource.uid):
            return decided  # type: ignore[return-value]
        return self.snapshot.of_kind(resource).get(resource.key, resource)

    def queue(self, name: str) -> Queue | None:
        queue = self.snapshot.queues.get(("", name))
        return queue and self.current(queue)

    def pool(self, namespace: str, name: str | None) -> Pool | None:
        pool = self.snapshot.pools.get((namespace, name)) if name else None
        return pool and self.current(pool)

    def profile(self, namespace: str, name: str | None) -> Profile | None:
        profile = self.snapshot.profiles.get((namespace, name)) if name else None
        return profile and self.current(profile)

    def policy(self, job: Job) -> QueueSpec:
        """Returns the spec of the job's Queue, or a default spec if the Queue is missing."""
        queue = self.snapshot.queues.get(("", job.queue_name))
        return queue.spec if queue else _DEFAULT_QUEUE_SPEC

    def defaults(self, job: Job) -> JobDefaults:
        return self.policy(job).defaults

    def still_running(self, matches: Callable[[Tag], bool]) -> Tag | None:
        """Returns the tag of a matching workload that is still running, even if its job has finished or is gone."""
        return next((each.tag for each in self.workloads if not each.ending and matches(each.tag)), None)

    def workload_of(self, job: Job) -> Workload | None:
        admission = job.status.admission
        site = admission and self.snapshot.sites.get(admission.backend)
        workload = site.workloads.get(admission.runner) if admission and site else None
        return workload if workload and workload.tag.namespace == job.namespace else None
