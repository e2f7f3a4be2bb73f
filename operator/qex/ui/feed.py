"""Keeps a cache of all that the user may read, and tells the page when it changes or may be out of date."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from typing import NoReturn

from qex.api.queue import BackendName
from qex.client.endpoints import JOBS
from qex.client.presence import presence
from qex.explain import nodes
from qex.explain.visible import Visible
from qex.kube.client import NODES, PODS, ApiError, Endpoint, Kube
from qex.kube.watch import Watch
from qex.state.store import Store
from qex.ui.idle_runners import IdleRunners

_PULSE_EVERY = 2
_SILENT_FOR = 5


class Feed:
    def __init__(self, kube: Kube, namespace: str | None, clock: Callable[[], float]) -> None:
        self.kube = kube
        self.namespace = namespace
        """None if the user may read every namespace."""
        self.clock = clock
        store = Store()
        self.jobs = store.jobs.objects
        self.visible = Visible(store, self.jobs, whole=namespace is None)
        self.idle_runners = IdleRunners()
        self.started_at = 0.0
        self.version = 0
        self._watches = [
            Watch(kube, cache.stored, namespace if cache.kind.namespaced else None, changed=self.announce)
            for cache in store.caches
        ]
        """One for each kind, jobs first."""
        self._is_silent = False
        self._news = asyncio.Event()

    @classmethod
    async def open(cls, kube: Kube, fallback: str, clock: Callable[[], float]) -> "Feed":
        """Follows every namespace if the user may read them all, and otherwise `fallback`."""
        if await _may_list(kube, JOBS):
            return cls(kube, None, clock)
        await kube.get(JOBS.path(fallback), limit="1")
        return cls(kube, fallback, clock)

    @property
    def listed(self) -> bool:
        """True once the jobs have been listed, and every other kind that the user may read."""
        return self._watches[0].listed.is_set() and all(map(_has_settled, self._watches))

    @property
    def problem(self) -> str | None:
        """Why the cache may be out of date. Only the jobs are essential: another kind may be forbidden."""
        if self._is_silent:
            return f"the API server at {self.kube.server} does not answer"
        jobs = self._watches[0]
        return next(
            (str(each.error) for each in self._watches if each.error and (each is jobs or each.error.transient)), None
        )

    async def news(self, since: int) -> None:
        if self.version == since:
            await self._news.wait()

    async def run(self) -> None:
        self.started_at = self.clock()
        async with asyncio.TaskGroup() as group:
            for watch in self._watches:
                group.create_task(watch.run())
            group.create_task(self._take_pulse())
            group.create_task(self._follow_nodes(group))

    def announce(self) -> None:
        """Makes every open tab draw its screen again."""
        store = self.visible.store
        self.visible.hidden = {
            cache.kind for cache, watch in zip(store.caches, self._watches, strict=True) if _is_refused(watch)
        }
        store.forget_changes()
        self.version += 1
        self._news.set()
        self._news = asyncio.Event()

    async def _take_pulse(self) -> NoReturn:
        """Reads the operator's Lease. This also notices a dead connection, on which a watch would just stay silent."""
        while True:
            try:
                async with asyncio.timeout(_SILENT_FOR):
                    self.visible.operator_runs = not (await presence(self.kube, self.clock)).absent
                self._is_silent = False
            except TimeoutError:
                self._is_silent = True
            self.idle_runners.note(self.visible, self.clock())
            await asyncio.sleep(_PULSE_EVERY)

    async def _follow_nodes(self, group: asyncio.TaskGroup) -> None:
        """This watches every Pod, so it starts after the first screen, and only if a Queue runs on Kubernetes."""
        queues = self.visible.store.queues.objects
        while not (self.listed and any(each.status.backend is BackendName.KUBERNETES for each in queues.values())):
            await self.news(self.version)
        try:
            if self.namespace or not (await _may_list(self.kube, NODES) and await _may_list(self.kube, PODS)):
                return
        except ApiError:
            return
        backend = nodes.reader(self.kube)
        of_nodes = [Watch(self.kube, cache, changed=self.announce) for cache in backend.watched]
        for watch in of_nodes:
            group.create_task(watch.run())
        while not all(map(_has_settled, of_nodes)):
            await self.news(self.version)
        self.visible.nodes = backend.site


def _has_settled(watch: Watch) -> bool:
    return watch.listed.is_set() or _is_refused(watch)


def _is_refused(watch: Watch) -> bool:
    return not watch.listed.is_set() and watch.error is not None and not watch.error.transient


async def _may_list(kube: Kube, endpoint: Endpoint) -> bool:
    try:
        await kube.get(endpoint.path(), limit="1")
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return False
    return True
