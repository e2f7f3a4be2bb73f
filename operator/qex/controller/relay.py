"""A Service sends GitHub's deliveries to any replica, and GitHub never repeats one. So a standby passes them on."""

import asyncio
import logging
import time

from qex.api.durations import format_time
from qex.api.names import POLL_ANNOTATION
from qex.api.pool import Pool
from qex.kube.client import ApiError, Endpoint, Kube
from qex.kube.mirror import key_of

log = logging.getLogger(__name__)

_POOLS = Endpoint.of(Pool)
_SHORTEST_GAP = 1


class Relay:
    """It annotates the repository's Pools, which the leader watches."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._repositories: set[str] = set()
        self._delivered = asyncio.Event()

    def pass_on(self, repository: str) -> None:
        self._repositories.add(repository.lower())
        self._delivered.set()

    async def run(self) -> None:
        while await self._delivered.wait():
            self._delivered.clear()
            repositories, self._repositories = self._repositories, set()
            try:
                await self._annotate(repositories)
            except ApiError as error:
                log.warning("A delivery from GitHub was not passed on, so its job waits for the next poll: %s", error)
            await asyncio.sleep(_SHORTEST_GAP)

    async def _annotate(self, repositories: set[str]) -> None:
        patch = {"metadata": {"annotations": {POLL_ANNOTATION: format_time(time.time())}}}
        for pool in await self._kube.items(_POOLS.path()):
            if pool.get("spec", {}).get("github", {}).get("repository", "").lower() in repositories:
                await self._kube.patch(_POOLS.path(*key_of(pool)), patch)
