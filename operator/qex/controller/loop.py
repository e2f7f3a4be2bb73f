"""The one loop: take a snapshot, plan, hand the plan over, and sleep until something changes or is due."""

import asyncio
import time

from qex.api.reasons import Phase
from qex.controller.dispatch import Dispatcher
from qex.controller.metering.bookkeeper import Bookkeeper
from qex.controller.metrics.registry import Metrics
from qex.controller.overflow import Overflow
from qex.controller.pace import Pace
from qex.controller.replica.leadership import Leadership
from qex.controller.writes.writer import Writer
from qex.planner.decisions import Update
from qex.planner.index.tracker import Changes
from qex.planner.inputs.snapshot import Carry
from qex.planner.plan import Planner
from qex.waking import sleep_until_set


class Loop:
    def __init__(
        self,
        dispatcher: Dispatcher,
        writer: Writer,
        overflow: Overflow,
        leadership: Leadership,
        metrics: Metrics,
        bookkeeper: Bookkeeper,
        changed: asyncio.Event,
    ) -> None:
        self.passes = 0
        self._dispatcher = dispatcher
        self._writer = writer
        self._overflow = overflow
        self._leadership = leadership
        self._metrics = metrics
        self._bookkeeper = bookkeeper
        self._changed = changed
        self._planner = Planner()
        self._carry = Carry()
        self._pace = Pace()

    async def run(self) -> None:
        while True:
            while not self._leadership.leading:
                await asyncio.sleep(0.1)
            self._changed.clear()
            began = time.monotonic()
            wake_at, starts = self._pass()
            self.passes += 1
            backlog = bool(self._planner.index.woken)
            await asyncio.sleep(self._pace.rest_after(began, time.monotonic(), starts=starts, backlog=backlog))
            await sleep_until_set(self._changed, wake_at and wake_at - time.time())

    def _pass(self) -> tuple[float | None, bool]:
        """Returns the next deadline, and whether a job starts. It awaits nothing, so a slow write delays no pass."""
        dispatcher, writer, store = self._dispatcher, self._writer, self._dispatcher.store
        began, now = time.monotonic(), time.time()
        for reported in dispatcher.notifier.take_done():
            if job := store.current(reported):
                writer.update(Update(job.with_status(notify=False)))
        overload = self._overflow.review()
        snapshot = store.snapshot(**dispatcher.facts(), **writer.facts(), overload=overload, carry=self._carry)
        this_pass = self._planner.begin(snapshot, now, Changes.taken_from(snapshot))
        plan = this_pass.run()
        self._metrics.plan_duration.observe(time.monotonic() - began)

        self._carry = plan.carry
        writer.accept(plan)
        self._bookkeeper.follow(this_pass)
        probe_at = dispatcher.prober.start_due(plan.probes, now)
        dispatcher.want_samples()
        dispatcher.nodes.tolerations.find_out(this_pass.catalog.pods_in_doubt())
        if plan.more or plan.updates:
            self._changed.set()
        starts = any(each.binding and each.job.status.phase is Phase.STARTING for each in plan.updates.values())
        return min(filter(None, (plan.wake_at, probe_at)), default=None), starts
