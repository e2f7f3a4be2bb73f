"""Removes the cache volumes of deleted Profiles, and the workspaces that no job refers to any more."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator

from qex.api.base import Key
from qex.api.job import Job
from qex.api.profile import Profile
from qex.backends.interface import Backend
from qex.controller.counts import lower
from qex.state.store import Store
from qex.waking import sleep_until_set

log = logging.getLogger(__name__)

# A volume cannot be removed while a terminating container still mounts it, so each sweep is repeated.
_INTERVALS = (1, 10, 60)
_MAX_INTERVAL = 600
_MIN_INTERVAL = 1


class CacheSweeper:
    def __init__(self, store: Store, backends: Collection[Backend]) -> None:
        self._store = store
        self._backends = backends
        self._profiles: dict[str, Key] = {}
        """By UID: the Profiles that exist, and deleted Profiles whose jobs are still running."""
        self._deleted = asyncio.Event()
        self._forgotten = asyncio.Event()
        store.profiles.indexers.append(self._track)

    def _track(self, old: Profile | None, new: Profile | None) -> None:
        """Record a Profile immediately, so that a sweep in progress does not remove its cache."""
        if new:
            self._profiles[new.uid] = new.key
        if old and (new is None or new.uid != old.uid):
            self._deleted.set()

    async def _forget_deleted(self) -> None:
        """Forget each deleted Profile once its last job has finished.

        Workloads that start later belong to a new Profile of the same name, and do not count.
        """
        users: dict[str, set[str]] = {}
        while await self._deleted.wait():
            deleted = self._profiles.keys() - {profile.uid for profile in self._store.profiles.objects.values()}
            for uid in deleted:
                running = self._workloads_of(self._profiles[uid])
                users[uid] = running & users.get(uid, running)
                if not users[uid]:
                    del self._profiles[uid], users[uid]
                    self._forgotten.set()
            if deleted & self._profiles.keys():
                await asyncio.sleep(1)
            else:
                self._deleted.clear()

    def _workloads_of(self, profile: Key) -> set[str]:
        workloads = (each for backend in self._backends for each in backend.site().workloads.values())
        return {
            each.name for each in workloads if not each.ending and (each.tag.namespace, each.tag.profile) == profile
        }

    async def run(self) -> None:
        sweeping = _sweep("caches", self._backends, lambda each: each.prune_caches(self._profiles), self._forgotten)
        await asyncio.gather(self._forget_deleted(), sweeping)


class WorkspaceSweeper:
    """Removes unused workspaces.

    A job's status names a workspace before it is created, so a new one is never removed.
    """

    def __init__(self, store: Store, backends: Collection[Backend]) -> None:
        """Must be created before the store is filled, so that it counts every job."""
        self._backends = backends
        self._named: Counter[str] = Counter()
        self._freed = asyncio.Event()
        store.jobs.indexers.append(self._count)

    def _count(self, old: Job | None, new: Job | None) -> None:
        if new and (name := new.status.workspace):
            self._named[name] += 1
        if old and (name := old.status.workspace):
            lower(self._named, name)
            if name not in self._named:
                self._freed.set()

    async def run(self) -> None:
        """Sweep forever. Call this only after all jobs have been listed."""
        await _sweep("workspaces", self._backends, lambda each: each.prune_workspaces(self._named), self._freed)


async def _sweep(
    what: str, backends: Collection[Backend], prune: Callable[[Backend], Awaitable[None]], freed: asyncio.Event
) -> None:
    """Prune at the start and whenever `freed` is set, and repeat at growing intervals."""
    intervals: Iterator[int] = iter(_INTERVALS)
    while True:
        for backend in backends:
            try:
                await prune(backend)
            except Exception as error:  # each backend raises its own errors, and none of them may stop the operator
                log.warning("Cannot remove old %s on the %s backend, and will try again: %s", what, backend.name, error)
        await asyncio.sleep(_MIN_INTERVAL)
        if await sleep_until_set(freed, next(intervals, _MAX_INTERVAL)):
            freed.clear()
            intervals = iter(_INTERVALS)
