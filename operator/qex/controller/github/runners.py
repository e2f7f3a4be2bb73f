"""Registers GitHub runners before they start, and deregisters them before they are removed."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from qex.api.base import Key
from qex.api.errors import INTERNAL_ERROR
from qex.api.job import GitHubJob, Job
from qex.api.names import POLL_ANNOTATION
from qex.api.pool import Pool
from qex.api.queue import BackendName
from qex.api.reasons import FINAL, Reason
from qex.backends.interface import Backend
from qex.controller.github.scale_sets import ScaleSets
from qex.github import GitHubError, runner_log
from qex.github.service import GitHub
from qex.kube.client import ApiError
from qex.planner.inputs.github import RepositoryView
from qex.planner.inputs.workloads import Cause, Ending, State, Workload
from qex.planner.launch import Launch
from qex.planner.tracked import Tracked
from qex.state.store import Store

log = logging.getLogger(__name__)

_CONFIG_VARIABLE = "ACTIONS_RUNNER_INPUT_JITCONFIG"
_RETRY_AFTER = 5
_LOG_TIME = 5


class GitHubRunners:
    def __init__(
        self,
        github: GitHub,
        store: Store,
        backends: Mapping[BackendName, Backend],
        tasks: asyncio.TaskGroup,
        changed: Callable[[], None],
        failed: Callable[[str, Exception], None],
    ) -> None:
        self.retiring: set[str] = set()
        self._github = github
        self._store = store
        self._backends = backends
        self._tasks = tasks
        self._changed = changed
        self._failed = failed
        self._scale_sets = ScaleSets(store)
        self._registering: dict[str, Workload] = {}
        """Placeholders for runners that are being registered, or failed to register. They hold the capacity."""
        self._polls_asked: dict[Key, float] = {}
        self._poll_marks: dict[Key, str | None] = {}
        self._refused: set[str] = set()
        """The runners that could not be deregistered just now."""
        self._inherited: dict[str, Workload] | None = None
        """The runners that an earlier operator started."""
        self._ended: dict[str, Workload] = {}
        """Ended runners, dated when this process saw the end. Only a poll after that time is sure to reflect it."""
        self._tracking = False
        self._runners: dict[str, Workload] = {}
        """The backends' workloads that are GitHub runners."""
        self._unfinished: dict[Key, GitHubJob] = {}
        store.jobs.indexers.append(self._index_job)

    @property
    def workloads(self) -> dict[str, Workload]:
        """The runners that the backends do not have yet, and ended runners with their corrected endings."""
        return self._ended | self._registering

    @property
    def unretirable(self) -> set[str]:
        """The runners that count as busy, because GitHub has not confirmed that they are idle."""
        pools = {name: self._pool_of(runner) for name, runner in (self._inherited or {}).items()}
        unpolled = {name for name, pool in pools.items() if pool and self._github.view(pool).polled_at is None}
        return self._refused | unpolled

    def catch_up(self) -> None:
        """Called before every pass. Tells the service what to poll for."""
        self._index_runners()
        pools = self._pools()
        if not (pools or self._tracking):
            self._inherited = {}
            return
        self._tracking = bool(pools)
        runners = self._runners if pools else {}
        self._ended = {
            name: self._ended.get(name) or self._read_ending(runner, runner.ending)
            for name, runner in runners.items()
            if runner.ending
        }
        everyone = runners | self._registering
        orders = self._scale_sets.orders(pools, everyone.values())
        self._github.track(pools, self._unfinished.values(), everyone, self._ended, orders)
        self._retire_stuck_inherited(runners)
        self._poll_if_marked(pools)

    def views(self) -> dict[Key, RepositoryView]:
        return {pool.key: self._github.view(pool) for pool in self._pools()}

    def poll_soon(self, pool: Pool, after: float) -> None:
        if self._polls_asked.get(pool.key, 0) <= after:
            self._polls_asked[pool.key] = time.time()
            self._github.poll_soon(pool)

    def register(self, pool: Pool, launch: Launch) -> None:
        self._registering[launch.name] = Workload(launch.name, launch.backend, launch.tag, State.STARTING, time.time())
        self._tasks.create_task(self._register(pool, launch))

    def deregister(self, pool: Pool, runner: Workload) -> None:
        if runner.name not in self.retiring:
            self.retiring.add(runner.name)
            self._tasks.create_task(self._deregister(pool, runner))

    def remove(self, runner: Workload) -> None:
        """Removes a runner. If it died, also deletes its registration, which nothing would do once the Pool is gone."""
        pool = self._pool_of(runner)
        listed = pool and self._github.view(pool).runners.get(runner.name)
        if pool and runner.state is State.ENDED and (not listed.busy if listed else pool.metadata.deletion_timestamp):
            self._tasks.create_task(self._try_to_deregister(pool, runner.name))
        if self._registering.pop(runner.name, None):
            self._changed()
        else:
            self._backends[runner.backend].remove(runner.name)

    def _read_ending(self, runner: Workload, ending: Ending) -> Workload:
        """A runner that ended by itself is shown as still running until its log has been read."""
        if runner.started_at is None or runner.stopping:
            return replace(runner, ending=replace(ending, at=time.time()))
        self._tasks.create_task(self._read_log(runner, ending))
        return replace(runner, state=State.RUNNING, ending=None)

    async def _read_log(self, runner: Workload, ending: Ending) -> None:
        try:
            async with asyncio.timeout(_LOG_TIME):
                text = await self._backends[runner.backend].read_log(runner.name, runner_log.MOST_READ)
            ending = runner_log.explained(ending, text)
        except Exception as error:
            log.warning("The log of runner %s could not be read: %r", runner.name, error)
        if runner.name in self._ended:
            self._ended[runner.name] = replace(runner, ending=replace(ending, at=time.time()))
            self._changed()

    def _index_job(self, old: Job | None, new: Job | None) -> None:
        if old and old.spec.github:
            self._unfinished.pop(old.key, None)
        if new and new.spec.github and new.status.phase not in FINAL:
            self._unfinished[new.key] = new.spec.github

    def _index_runners(self) -> None:
        for backend in self._backends.values():
            workloads = backend.site().workloads
            assert isinstance(workloads, Tracked)
            for name in workloads.peek_changes():
                if (workload := workloads.get(name)) and workload.tag.github:
                    self._runners[name] = workload
                else:
                    self._runners.pop(name, None)

    def _pools(self) -> list[Pool]:
        return [pool for pool in self._store.pools.objects.values() if pool.spec.github]

    def _pool_of(self, runner: Workload) -> Pool | None:
        pool = self._store.pools.objects.get((runner.tag.namespace, runner.tag.pool or ""))
        return pool if pool and pool.spec.github else None

    def _retire_stuck_inherited(self, runners: dict[str, Workload]) -> None:
        names = runners if self._inherited is None else self._inherited
        self._inherited = {name: runners[name] for name in names if name in runners}
        for runner in self._inherited.values():
            # The earlier operator may have died before it stored the configuration, which GitHub sends only once.
            stuck = runner.problem and runner.problem.reason is Reason.START_ERROR and not runner.stopping
            if stuck and runner.name not in self._refused and (pool := self._pool_of(runner)):
                self.deregister(pool, runner)

    def _poll_if_marked(self, pools: list[Pool]) -> None:
        marks = {pool.key: (pool.metadata.annotations or {}).get(POLL_ANNOTATION) for pool in pools}
        for pool in pools:
            if self._poll_marks.get(pool.key, marks[pool.key]) != marks[pool.key]:
                self._github.poll_soon(pool)
        self._poll_marks = marks
        self._polls_asked = {key: self._polls_asked.get(key, 0) for key in marks}

    async def _register(self, pool: Pool, launch: Launch) -> None:
        name = launch.name
        try:
            config = await self._register_through_outages(pool, name)
        except Exception as error:
            cause = self._explain(name, error)
            if name in self._registering:
                ending = Ending(Cause.REFUSED, time.time(), message=f"it could not be registered: {cause}")
                self._registering[name] = replace(self._registering[name], state=State.ENDED, ending=ending)
        else:
            if name in self._registering and name not in self.retiring:
                del self._registering[name]
                self._backends[launch.backend].launch(replace(launch, secret_env={_CONFIG_VARIABLE: config}))
        self._changed()

    async def _register_through_outages(self, pool: Pool, name: str) -> str:
        """A late renewal of the Lease, or an API server that is away, is no failure of the Pool."""
        while True:
            try:
                return await self._github.register(pool, name)
            except ApiError as error:
                if not error.transient or name not in self._registering:
                    raise
            await asyncio.sleep(1)

    async def _deregister(self, pool: Pool, runner: Workload) -> None:
        asked_at = time.time()
        gone = await self._try_to_deregister(pool, runner.name)
        self.retiring.discard(runner.name)
        if self._registering.pop(runner.name, None):
            pass  # the runner never started, and the orphan sweep deletes any registration
        elif gone:
            self._backends[runner.backend].remove(runner.name)
        else:
            await self._count_as_busy(pool, runner.name, asked_at)
        self._changed()

    async def _count_as_busy(self, pool: Pool, name: str, since: float) -> None:
        """Treats the runner as busy until a later poll shows what it is doing."""
        self._refused.add(name)
        self.poll_soon(pool, time.time())
        self._changed()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(60):
                await asyncio.sleep(_RETRY_AFTER)
                while (self._github.view(pool).polled_at or 0) <= since:
                    await asyncio.sleep(1)
        self._refused.discard(name)

    async def _try_to_deregister(self, pool: Pool, name: str) -> bool:
        try:
            return await self._github.deregister(pool, name)
        except Exception as error:
            log.warning("Runner %s could not be deregistered: %s", name, self._explain(name, error))
            return False

    def _explain(self, name: str, error: Exception) -> str:
        if isinstance(error, GitHubError | ApiError):
            return str(error)
        self._failed(f"the registration of runner {name}", error)
        return INTERNAL_ERROR
