"""The one loop: take a snapshot, plan, make the plan true, and sleep until something changes or is due."""

import asyncio
import contextlib
import time
from collections.abc import Mapping

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import ACTIVE
from qex.controller.backlog import Backlog, Lane
from qex.controller.leadership import Leadership
from qex.controller.metrics import Metrics
from qex.controller.world import World
from qex.planner import statuses
from qex.planner.decisions import Plan, Update
from qex.planner.plan import plan
from qex.planner.snapshot import Carry

# So that ten thousand expiries or explanations cannot hold up a start. The next pass decides the rest again.
_MOST_UNHURRIED = 100
_MOST_EXPLANATIONS = 2000
_WRITES_AT_ONCE = 32
_HEAD_START = 0.02


class Loop:
    def __init__(
        self, world: World, backlog: Backlog, leadership: Leadership, metrics: Metrics, changed: asyncio.Event
    ) -> None:
        self.passes = 0
        self.progressed_at: float | None = None
        """When the pass under way began, or last stored something."""
        self._world = world
        self._backlog = backlog
        self._leadership = leadership
        self._metrics = metrics
        self._changed = changed
        self._turns = asyncio.Semaphore(_WRITES_AT_ONCE)
        self._carry = Carry()

    async def run(self) -> None:
        while True:
            while not self._leadership.leading:
                await asyncio.sleep(0.1)
            self._changed.clear()
            self.progressed_at = time.monotonic()
            wake_at, rested_at = await self._pass()
            self.progressed_at = None
            self.passes += 1
            await asyncio.sleep(rested_at - time.monotonic())
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wake_at and wake_at - time.time()):
                    await self._changed.wait()

    async def _pass(self) -> tuple[float | None, float]:
        """Returns the next deadline, and when the rest of the process has had as much time as the pass took."""
        world, began, now = self._world, time.monotonic(), time.time()
        retry_at = world.statuses.forget_refusals(now)
        snapshot = world.snapshot(self._carry)
        decided = plan(snapshot, now)
        self._metrics.plan_duration.observe(time.monotonic() - began)
        self._carry = decided.carry
        seen = {key: snapshot.jobs[key] for key in decided.updates}

        for resource in decided.statuses.values():
            world.statuses.note(resource, Lane.SUMMARY)
        for action in decided.actions:
            world.perform(action)
        probe_at = world.prober.follow(decided.probes, now)
        self._explain(decided, now)
        self._want_samples()
        rested_at = 2 * time.monotonic() - began

        if decided.updates:
            await self._update(decided.updates, seen)
            self._changed.set()
        return min(filter(None, (decided.wake_at, probe_at, retry_at)), default=None), rested_at

    def _explain(self, decided: Plan, now: float) -> None:
        for explanation in decided.explanations[:_MOST_EXPLANATIONS]:
            lane = Lane.NEW_REASON if explanation.job.status.phase else Lane.FIRST_REASON
            self._world.statuses.note(statuses.explained(explanation, now), lane)
        if len(decided.explanations) > _MOST_EXPLANATIONS:
            self._changed.set()

    def _want_samples(self) -> None:
        for queue in self._world.store.queues.objects.values():
            status = queue.status
            sampler = status.backend and self._world.samplers.get(status.backend)
            if sampler and (status.head or status.starting or status.running):
                sampler.want()

    async def _update(self, updates: Mapping[Key, Update], seen: Mapping[Key, Job]) -> None:
        binding = _first_things(updates, seen)
        with self._backlog.giving_way():
            stored: set[Key] = set()
            while ready := [key for key, update in binding.items() if update.rests_on <= stored]:
                starts, began = [key for key in ready if _is_start(seen[key], binding[key])], time.monotonic()
                batch = starts or ready
                results = await asyncio.gather(*(self._commit(seen[key], binding.pop(key)) for key in batch))
                stored |= {key for key, succeeded in zip(batch, results, strict=True) if succeeded}
                if starts and binding:  # their Pods, which take about as long, also go before the other writes
                    await asyncio.sleep(min(time.monotonic() - began, _HEAD_START))
        for key, update in updates.items():
            if not update.binding and self._world.statuses.is_current(seen[key]):
                self._world.statuses.note(update.job)
                self._follow_up(update)

    async def _commit(self, seen: Job, update: Update) -> bool:
        async with self._turns:
            if not await self._world.statuses.commit(seen, update.job):
                return False
        self.progressed_at = time.monotonic()
        self._follow_up(update)
        self._metrics.count(seen, update.job, time.time())
        return True

    def _follow_up(self, update: Update) -> None:
        for action in update.then:
            self._world.perform(action)


def _is_start(seen: Job, update: Update) -> bool:
    return seen.status.phase not in ACTIVE and update.job.status.phase in ACTIVE


def _first_things(updates: Mapping[Key, Update], seen: Mapping[Key, Job]) -> dict[Key, Update]:
    """The binding updates for this pass: starts, then all else about running jobs, then some of the rest."""
    binding = {key: update for key, update in updates.items() if update.binding}
    causes = {cause for update in binding.values() for cause in update.rests_on}
    starts, urgent, rest = [], [], []
    for key, update in binding.items():
        before, after = seen[key].status, update.job.status
        if _is_start(seen[key], update):
            starts.append(key)
        elif before.phase in ACTIVE or before.passed_by != after.passed_by or key in causes:
            urgent.append(key)
        else:
            rest.append(key)
    return {key: binding[key] for key in (*starts, *urgent, *rest[:_MOST_UNHURRIED])}
