"""Checks the cache of one of qex's own kinds against the API server.

kopf does not report the end of its first listing, or a deletion that happened while its watch was broken, and it
retries silently. Each kind is therefore also listed here before the first pass, and counted periodically.
"""

import asyncio
import time
from typing import Any, NoReturn

from qex.kube.cache import ObjectCache
from qex.kube.client import ApiError, Kube
from qex.kube.watch import Watch
from qex.waking import sleep_until_set

_COUNT_EVERY = 10
_LIST_EVERY = 600
_SETTLE = 1
"""Seconds to wait for events that are in transit."""
_MAX_SILENT_LISTINGS = 3


class Audit:
    def __init__(self, kube: Kube, cache: ObjectCache[Any]) -> None:
        self.watch = Watch(kube, cache, survives_restore=False)
        """Used only for listing. kopf does the watching."""
        self._kube = kube
        self._cache = cache
        self._events = 0
        self._silent_listings = 0
        self._list_at = 0.0
        self._in_doubt = asyncio.Event()

    @property
    def is_stale(self) -> bool:
        """True if listings keep showing changes that kopf does not deliver."""
        return self._silent_listings >= _MAX_SILENT_LISTINGS

    @property
    def is_in_doubt(self) -> bool:
        """True if a check is about to begin."""
        return self._in_doubt.is_set()

    def note_event(self, *, from_listing: bool) -> None:
        self._events += 1
        self._silent_listings = 0
        if from_listing:  # kopf restarted its watch, so it may have missed a deletion
            self._in_doubt.set()

    def list_again(self) -> None:
        self._list_at = 0
        self._in_doubt.set()

    async def run(self) -> NoReturn:
        while True:
            self._in_doubt.clear()
            try:
                if time.monotonic() >= self._list_at or await self._is_miscounted():
                    await self._list()
            except ApiError:
                self.list_again()  # the outage may be a restore from a backup, which only a listing detects
            await sleep_until_set(self._in_doubt, _COUNT_EVERY - _SETTLE)
            await asyncio.sleep(_SETTLE)

    async def _list(self) -> None:
        events, is_first = self._events, not self._cache.listed
        self._list_at = time.monotonic() + _LIST_EVERY
        missed = await self.watch.list()
        is_silent = missed and not is_first and events == self._events
        self._silent_listings = self._silent_listings + 1 if is_silent else 0

    async def _is_miscounted(self) -> bool:
        """True if the server's count differs from ours twice, in a way that delayed events do not explain."""
        if not (first := await self._surplus()):
            return False
        events = self._events
        await asyncio.sleep(_SETTLE)
        second = await self._surplus()
        return first == second or (events == self._events and second != 0)

    async def _surplus(self) -> int:
        page = await self._kube.get(self._cache.endpoint.path(), limit="1")
        return len(self._cache) - len(page["items"]) - int(page["metadata"].get("remainingItemCount", 0))
