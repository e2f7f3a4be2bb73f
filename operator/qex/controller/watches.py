"""Feeds the mirrors: kopf delivers the events, and an audit catches what a watch can miss.

Each kind is listed here, and kopf only watches from that listing's version. Its own listing would cost fifteen times
as much, with no events meanwhile, and would not report what was deleted while a watch was down. kopf also retries in
silence, so each kind is counted now and then.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import aiohttp
import kopf
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory

from qex.kube.client import ApiError, Kube
from qex.kube.mirror import Mirror

log = logging.getLogger(__name__)

_COUNT_EVERY = 10
_RELIST_EVERY = 600
_CONFIRM_AFTER = 1
_STALE_AFTER = 45
_SILENT_LISTINGS = 3
_ADVICE = {404: ": apply the CRDs", 403: ": upgrade the chart, whose ClusterRole has this right"}


class _Feed:
    def __init__(self, kube: Kube, mirror: Mirror[Any]) -> None:
        self.mirror = mirror
        self.trouble = "it has not been listed yet"
        self.checked_at = time.monotonic()
        self.silent_listings = 0
        self._kube = kube
        self._events = 0
        self._watched = False

    async def handle(self, event: Any, **_: object) -> None:
        self._events += 1
        if event["type"] == "DELETED":
            self.mirror.observe_deletion(event["object"])
        else:
            self.mirror.observe(event["object"])

    async def version_to_watch_from(self) -> int:
        """For a watch that has no version of its own: the first, or one after a gap."""
        if self._watched:
            await self.mirror.relist(self._kube)
        self._watched = True
        return self.mirror.listed_at

    async def audit(self, listed: asyncio.Event) -> None:
        listed_at = time.monotonic()
        while True:
            events = self._events
            try:
                due = not self.mirror.listed or time.monotonic() - listed_at > _RELIST_EVERY
                if due or await self._miscounted():
                    missed = await self.mirror.relist(self._kube)
                    listed_at = time.monotonic()
                    silent = missed and listed.is_set() and events == self._events
                    self.silent_listings = self.silent_listings + 1 if silent else 0
                self.checked_at = time.monotonic()
                self.trouble = ""
                listed.set()
            except ApiError as error:
                advice = _ADVICE.get(error.status, "")
                if (trouble := f"{error}{advice}") != self.trouble:
                    log.warning("Cannot list %s: %s", self.mirror.endpoint.plural, trouble)
                self.trouble = trouble
                await asyncio.sleep(1)
                continue
            await asyncio.sleep(_COUNT_EVERY)
            if events != self._events:
                self.silent_listings = 0

    async def _miscounted(self) -> bool:
        """Whether the server's count differs from ours by the same amount twice: lag would vary."""
        if not (first := await self._surplus()):
            return False
        events = self._events
        await asyncio.sleep(_CONFIRM_AFTER)
        second = await self._surplus()
        return first == second or (events == self._events and second != 0)

    async def _surplus(self) -> int:
        page = await self._kube.get(self.mirror.endpoint.path(), limit="1")
        return len(self.mirror) - len(page["items"]) - int(page["metadata"].get("remainingItemCount", 0))


class Watches:
    def __init__(
        self, kube: Kube, mirrors: Sequence[Mirror[Any]], after_kopf_starts: Callable[[], None] = lambda: None
    ) -> None:
        """kopf takes SIGTERM and SIGINT for itself each time that it starts, so the caller gets to take them back."""
        self._kube = kube
        self._after_kopf_starts = after_kopf_starts
        self._feeds = {_Feed(kube, mirror): asyncio.Event() for mirror in mirrors}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for feed, listed in self._feeds.items():
                tasks.create_task(feed.audit(listed))
            await self.listed()
            await self._run_kopf()

    async def listed(self) -> None:
        for listed in self._feeds.values():
            await listed.wait()

    def problem(self) -> str | None:
        """Why the picture cannot be trusted, if it cannot."""
        for feed in self._feeds:
            plural = feed.mirror.endpoint.plural
            if not feed.mirror.listed or (feed.trouble and time.monotonic() - feed.checked_at > _STALE_AFTER):
                return f"the picture of {plural} is not current: {feed.trouble}"
            if feed.silent_listings >= _SILENT_LISTINGS:
                return f"the watch on {plural} is stale: listings show changes that it did not deliver"
        return None

    async def _list_for_kopf(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Turns kopf's request for all objects and then their changes into one for the changes since our listing."""
        feed = next((feed for feed in self._feeds if request.url.path.endswith(feed.mirror.endpoint.path())), None)
        if feed and "sendInitialEvents" in request.url.query:
            try:
                version = await feed.version_to_watch_from()
            except ApiError as error:
                raise aiohttp.ClientConnectionError(error) from error
            watch = request.url.without_query_params("sendInitialEvents", "resourceVersionMatch")
            request.url = watch.update_query(resourceVersion=version)
        return await send(request)

    async def _run_kopf(self) -> None:
        registry = kopf.OperatorRegistry()

        @kopf.on.login(registry=registry)
        async def log_in(**_: object) -> kopf.AiohttpSession:
            session = self._kube.new_session(self._list_for_kopf)
            return kopf.AiohttpSession(server=self._kube.server, aiohttp_session=session)

        for feed in self._feeds:
            endpoint = feed.mirror.endpoint
            kopf.on.event(endpoint.api_version, endpoint.plural, registry=registry)(feed.handle)

        # kopf gives up on a watch after a run of errors, and ends. The next listing makes up for the gap.
        # `kopf.operator` is not used because, as it ends, it cancels every younger task in the process.
        while True:
            tasks = await kopf.spawn_tasks(
                registry=registry, settings=_settings(), memories=_NoMemories(), standalone=True, clusterwide=True
            )
            self._after_kopf_starts()
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
            errors = [task.exception() for task in ended if not task.cancelled()]
            log.warning("The watches broke, and start again: %s", next(filter(None, errors), "kopf ended"))
            await asyncio.sleep(1)


class _NoMemories(ResourceMemories):
    """No handler here needs what kopf would remember of every object, at a kilobyte each."""

    async def recall(self, *_: Any, **__: Any) -> ResourceMemory:
        return ResourceMemory()


class _NoDiffs(kopf.DiffBaseStorage):
    """No handler here looks at differences, but kopf would copy every object several times to find them."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    settings.scanning.disabled = True
    settings.watching.initial_streaming = True
    settings.watching.connect_timeout = 10
    settings.queueing.idle_timeout = 0.05  # kopf keeps a task for each object this long after its last event
    settings.queueing.exit_timeout = 0.1
    settings.networking.error_backoffs = (0.5,) * 8 + (1,) * 16
    settings.process.ultimate_exiting_timeout = None
    return settings
