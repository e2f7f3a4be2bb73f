"""Removes the workspaces that no job names any more.

A job's status names its workspace before any volume is made for it, so a volume that none names is never a new one.
"""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Collection, Iterator

from qex.api.job import Job
from qex.backends.interface import Backend
from qex.controller.store import Store

log = logging.getLogger(__name__)

# A volume cannot be removed while a container that is on its way out still mounts it, so the sweep is repeated.
_GAPS = (2, 15, 60)
_LONGEST_GAP = 600
_SHORTEST_GAP = 1


class WorkspaceSweeper:
    def __init__(self, store: Store, backends: Collection[Backend]) -> None:
        """Before the store is filled."""
        self._backends = backends
        self._named: Counter[str] = Counter()
        self._freed = asyncio.Event()
        store.jobs.indexers.append(self._count)

    def _count(self, old: Job | None, new: Job | None) -> None:
        if new and (name := new.status.workspace):
            self._named[name] += 1
        if old and (name := old.status.workspace):
            self._named[name] -= 1
            if not self._named[name]:
                del self._named[name]
                self._freed.set()

    async def run(self) -> None:
        """Only once all jobs have been listed."""
        gaps: Iterator[int] = iter(_GAPS)
        while True:
            for backend in self._backends:
                try:
                    await backend.prune_workspaces(self._named)
                except Exception as error:  # each backend has errors of its own, and none may end the operator
                    log.warning("Old workspaces on the %s backend stay for now: %s", backend.name, error)
            await asyncio.sleep(_SHORTEST_GAP)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._freed.wait(), next(gaps, _LONGEST_GAP))
                self._freed.clear()
                gaps = iter(_GAPS)
