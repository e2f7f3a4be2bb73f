"""Holds one cache for each of qex's five kinds."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.queue import BackendName, Queue
from qex.api.release_target import ReleaseTarget
from qex.kube.cache import ObjectCache
from qex.planner.inputs.snapshot import Snapshot, Unreadable
from qex.planner.inputs.workloads import Site
from qex.planner.tracked import Tracked
from qex.state.cache import ResourceCache

R = TypeVar("R", bound=Resource)


class Store:
    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self.changed = changed
        """Requests a planning pass."""
        self.unreadable: dict[str, Unreadable] = {}
        self._jobs: Tracked[Key, Job] = Tracked()
        self.jobs = ResourceCache(Job, self._jobs, self.unreadable, changed)
        self.queues = ResourceCache(Queue, {}, self.unreadable, changed)
        self.profiles = ResourceCache(Profile, {}, self.unreadable, changed)
        self.pools = ResourceCache(Pool, {}, self.unreadable, changed)
        self.targets = ResourceCache(ReleaseTarget, {}, self.unreadable, changed)
        self.caches: list[ResourceCache[Any]] = [self.jobs, self.queues, self.profiles, self.pools, self.targets]

    @property
    def stored(self) -> list[ObjectCache[Any]]:
        return [cache.stored for cache in self.caches]

    def cache_of(self, resource: R) -> ResourceCache[R]:
        return next(cache for cache in self.caches if cache.kind is type(resource))

    def current(self, resource: R) -> R | None:
        """The latest state of the same object (by UID), or None if it was deleted."""
        current = self.cache_of(resource).objects.get(resource.key)
        return current if current and current.uid == resource.uid else None

    def forget_changes(self) -> None:
        """Empties the planner's log of changed jobs. Where no planner reads it, it would only grow."""
        self._jobs.take_changes()

    def snapshot(self, sites: Mapping[BackendName, Site], **more: Any) -> Snapshot:
        """The snapshot's maps are live views of the caches, so it is consistent only until the next `await`."""
        return Snapshot(
            jobs=self._jobs,
            queues=self.queues.objects,
            profiles=self.profiles.objects,
            pools=self.pools.objects,
            targets=self.targets.objects,
            unreadable=self.unreadable,
            sites=sites,
            **more,
        )
