"""Removes the caches of Profiles that are gone."""

import asyncio
import contextlib
import logging
from collections.abc import Collection, Iterator

from qex.backends.interface import Backend
from qex.controller.store import Store

log = logging.getLogger(__name__)

# A cache cannot be removed while a job still uses it, so the sweep is repeated.
_GAPS = (2, 10, 60)
_LONGEST_GAP = 600


class CacheSweeper:
    def __init__(self, store: Store, backends: Collection[Backend]) -> None:
        self._store = store
        self._backends = backends
        self._profiles: set[str] = set()
        self._deleted = asyncio.Event()

    def follow(self) -> None:
        """Called before a pass, so that a sweep under way knows of every Profile that can have a cache."""
        present = {profile.uid for profile in self._store.profiles.objects.values()}
        if self._profiles - present:
            self._deleted.set()
        self._profiles.clear()
        self._profiles |= present

    async def run(self) -> None:
        self.follow()
        gaps: Iterator[int] = iter(())
        while True:
            if self._deleted.is_set():
                gaps = iter(_GAPS)
                self._deleted.clear()
            for backend in self._backends:
                try:
                    await backend.prune_caches(self._profiles)
                except Exception as error:  # each backend has errors of its own, and none may end the operator
                    log.warning("Old caches on the %s backend stay for now: %s", backend.name, error)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._deleted.wait(), next(gaps, _LONGEST_GAP))
