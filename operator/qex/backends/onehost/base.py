"""The base of the Docker and process backends.

Each command returns at once, and is retried in order until it succeeds.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from pydantic import ValidationError

from qex.api.errors import describe_error
from qex.api.queue import BackendName
from qex.backends.interface import Context
from qex.backends.onehost.errors import Later, NotYet, Refused
from qex.kube.cache import ObjectCache
from qex.planner.inputs.workloads import Cause, Ending, Machine, Role, Site, State, Tag, Workload
from qex.planner.launch import NO_RELEASES, Launch
from qex.planner.tracked import Tracked
from qex.waking import sleep_until_set

log = logging.getLogger(__name__)

_FIRST_RETRY = 0.25
_SLOWEST_RETRY = 4


class Step(Enum):
    CREATE = auto()
    HAND_OVER = auto()
    RELEASES = auto()
    STOP = auto()
    TIDY = auto()
    REMOVE = auto()


@dataclass
class _WorkQueue:
    steps: dict[Step, Callable[[], Awaitable[None]]] = field(default_factory=dict)
    nudge: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None


def read_tag(name: str, stored: object) -> Tag | None:
    """Reads a tag from JSON text or a dict. Returns None for a damaged one, so that the others are still found."""
    try:
        return Tag.model_validate_json(stored) if isinstance(stored, str) else Tag.model_validate(stored)
    except ValidationError as error:
        log.warning("Ignoring %s, because its tag cannot be read: %s", name, describe_error(error))
        return None


class OneHostBackend(ABC):
    name: BackendName
    watched: Sequence[ObjectCache[Any]] = ()

    def __init__(self, context: Context) -> None:
        self._context = context
        self._machines: dict[str, Machine] = {}
        self._workloads: Tracked[str, Workload] = Tracked()
        self._problem: str | None = None
        self._listed = asyncio.Event()
        self._queues: dict[str, _WorkQueue] = {}
        self._releases: dict[str, str] = {}

    async def run(self) -> None:
        try:
            await self._watch()
        finally:
            for queue in self._queues.values():
                if queue.task:
                    queue.task.cancel()

    async def listed(self) -> None:
        await self._listed.wait()

    def site(self) -> Site:
        return Site(self._machines, self._workloads, self._problem)

    def launch(self, launch: Launch) -> None:
        if launch.name not in self._workloads:
            machine = next(iter(self._machines), None)
            self._report(Workload(launch.name, self.name, launch.tag, State.STARTING, time.time(), machine=machine))
            self._releases[launch.name] = launch.releases or NO_RELEASES
            self._enqueue(launch.name, Step.CREATE, lambda: self._create(launch))

    def hand_over(self, launch: Launch) -> None:
        runner = self._workloads.get(launch.name)
        if not runner or runner.ending or runner.stopping or self._pending(launch.name, Step.HAND_OVER):
            return
        # A hand-over that an earlier operator began has left the job's tag, but perhaps not the job.
        unfinished = (runner.tag.job_uid, runner.state) == (launch.tag.job_uid, State.STARTING)
        if runner.tag.role is Role.RUNNER or unfinished:
            self._update(launch.name, tag=launch.tag, state=State.STARTING, started_at=None)
            self._enqueue(launch.name, Step.HAND_OVER, lambda: self._hand_over(launch))

    def set_releases(self, name: str, text: str) -> None:
        workload = self._workloads.get(name)
        if workload and not workload.ending and self._releases.get(name) != text:
            self._releases[name] = text
            self._enqueue(name, Step.RELEASES, lambda: self._write_releases(name, text))

    def protect(self, name: str) -> None:  # noqa: B027
        """Does nothing, because nobody drains this host."""

    def stop(self, name: str) -> None:
        workload = self._workloads.get(name)
        if workload and not (workload.ending or workload.stopping):
            self._update(name, stopping=True)
            self._drop(name, Step.CREATE, Step.HAND_OVER, Step.RELEASES)
            self._enqueue(name, Step.STOP, lambda: self._stop(name))

    def remove(self, name: str) -> None:
        if name in self._workloads and not self._pending(name, Step.REMOVE):
            self.stop(name)
            self._enqueue(name, Step.REMOVE, lambda: self._remove(name))

    @abstractmethod
    async def _watch(self) -> None:
        """Lists the existing workloads, sets `_listed`, and then follows them for ever."""

    @abstractmethod
    async def _create(self, launch: Launch) -> None: ...

    @abstractmethod
    async def _hand_over(self, launch: Launch) -> None: ...

    @abstractmethod
    async def _write_releases(self, name: str, text: str) -> None: ...

    @abstractmethod
    async def _stop(self, name: str) -> None:
        """Makes sure that the workload ends, even if it was never created."""

    @abstractmethod
    async def _delete(self, name: str) -> None:
        """Deletes what is left of a workload that has ended, if anything is."""

    async def _is_leftover(self, name: str) -> bool:
        """Checks once more, just before a sweep deletes the workload."""
        return True

    def _sweep(self, name: str) -> None:
        """Deletes whatever an interrupted creation or removal left under this name."""

        async def sweep() -> None:
            if name not in self._workloads and await self._is_leftover(name):
                await self._delete(name)

        self._enqueue(name, Step.TIDY, sweep)

    def _report(self, workload: Workload) -> None:
        if self._workloads.get(workload.name) != workload:
            self._workloads[workload.name] = workload
            self._context.changed()

    def _update(self, name: str, **changes: Any) -> None:
        """Changes a workload, unless it has ended."""
        if (workload := self._workloads.get(name)) and not workload.ending:
            self._report(replace(workload, **changes))

    def _end(self, name: str, ending: Ending, **changes: Any) -> None:
        self._update(name, state=State.ENDED, ending=ending, problem=None, pulling=False, **changes)
        self._releases.pop(name, None)
        self._drop(name, Step.CREATE, Step.HAND_OVER, Step.RELEASES, Step.STOP)

    def _disrupt(self, name: str, message: str) -> None:
        self._end(name, Ending(Cause.DISRUPTED, time.time(), message=message))

    def _set_problem(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._context.changed()

    async def _remove(self, name: str) -> None:
        if not self._workloads[name].ending:
            raise Later
        await self._delete(name)
        del self._workloads[name]
        self._context.changed()

    def _pending(self, name: str, step: Step) -> bool:
        return name in self._queues and step in self._queues[name].steps

    def _enqueue(self, name: str, step: Step, act: Callable[[], Awaitable[None]]) -> None:
        queue = self._queues.setdefault(name, _WorkQueue())
        queue.steps[step] = act
        queue.nudge.set()
        queue.task = queue.task or asyncio.create_task(self._carry_out(name, queue))

    def _drop(self, name: str, *steps: Step) -> None:
        if queue := self._queues.get(name):
            for step in steps:
                queue.steps.pop(step, None)
            queue.nudge.set()

    def _nudge_all(self) -> None:
        for queue in self._queues.values():
            queue.nudge.set()

    async def _carry_out(self, name: str, queue: _WorkQueue) -> None:
        await self._listed.wait()
        delay = _FIRST_RETRY
        while queue.steps:
            queue.nudge.clear()
            step = min(queue.steps, key=lambda each: each.value)
            act = queue.steps[step]
            pause = await self._take(name, step, act, delay)
            if pause is None:
                delay = _FIRST_RETRY
                if queue.steps.get(step) is act:
                    del queue.steps[step]
            else:
                await sleep_until_set(queue.nudge, pause)
                delay = min(delay * 2, _SLOWEST_RETRY)
        del self._queues[name]

    async def _take(self, name: str, step: Step, act: Callable[[], Awaitable[None]], delay: float) -> float | None:
        """Tries one step. Returns None if the step is over, or else the seconds until the next try."""
        try:
            self._context.kube.fence()
            await act()
            return None
        except Refused as refusal:
            self._end(name, Ending(Cause.REFUSED, time.time(), refusal.exit_code, str(refusal)), started_at=None)
            return None
        except NotYet as obstacle:
            self._update(name, problem=obstacle.problem, pulling=False)
        except Later as later:
            return later.seconds or delay
        # No error may end the loop, be it a full disk, an unreachable engine or a lost Lease.
        except Exception as error:
            log.warning("%s of %s failed, and will be tried again: %r", step.name.lower(), name, error)
            if step in (Step.CREATE, Step.HAND_OVER):
                self._update(name, problem=NotYet(str(error) or type(error).__name__).problem)
        return delay
