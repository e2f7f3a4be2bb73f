"""Runs the release probes that the planner asks for, in the background, with one fetch per target and interval."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from qex.api.durations import format_duration
from qex.api.quantities import CPU, MEMORY, MIB, Resources
from qex.api.queue import BackendName, QueueSpec
from qex.api.release_target import Probe, ReleaseTarget
from qex.backends.interface import Backend
from qex.kube.client import ApiError
from qex.planner.decisions import ProbeWish
from qex.planner.inputs.pod_rules import PodRules
from qex.planner.inputs.probes import Observation
from qex.planner.inputs.workloads import Cause, Ending, Role, Tag
from qex.planner.launch import Launch
from qex.releases import answers, turns
from qex.releases.probes import Probes
from qex.state.store import Store

_MIN_INTERVAL = 1
_MEMORY_LIMIT = 256 * MIB


@dataclass(slots=True)
class _TargetState:
    generation: int
    namespace: str
    began: float = -math.inf
    fetch: asyncio.Task[None] | None = None
    queue: QueueSpec | None = None
    """The Queue as it was when the last fetch began."""


class Prober:
    def __init__(
        self,
        probes: Probes,
        store: Store,
        backends: Mapping[BackendName, Backend],
        tasks: asyncio.TaskGroup,
        changed: Callable[[], None],
        failed: Callable[[str, Exception], None],
    ) -> None:
        self._probes = probes
        self._store = store
        self._backends = backends
        self._tasks = tasks
        self._changed = changed
        self._failed = failed
        self._targets: dict[str, _TargetState] = {}
        self._seen: dict[str, Observation] = {}

    def sweep(self) -> None:
        """Remove the probe workloads that an earlier operator left running."""
        for backend in self._backends.values():
            for workload in [each for each in backend.site().workloads.values() if each.tag.role is Role.PROBE]:
                backend.remove(workload.name)

    def observations(self) -> Mapping[str, Observation]:
        """The latest result for each target. Results for targets that were edited or deleted since are dropped."""
        generations = {target.uid: target.metadata.generation for target in self._store.targets.objects.values()}
        for uid, state in list(self._targets.items()):
            if generations.get(uid) != state.generation:
                if state.fetch:
                    state.fetch.cancel()
                del self._targets[uid]
                self._seen.pop(uid, None)
                self._probes.forget(uid)
        return self._seen

    def start_due(self, wishes: Mapping[str, ProbeWish], now: float) -> float | None:
        """Start the fetches that are due, and return when the next one is due. A finished fetch requests a pass."""
        later, waiting = [], []
        for uid, wish in wishes.items():
            state = self._targets.setdefault(uid, _TargetState(wish.target.metadata.generation, wish.target.namespace))
            if state.fetch or wish.target.spec.probe is None:
                continue
            due = self._due(wish, wish.target.spec.probe, state)
            if due <= now:
                # A baseline is urgent: if it is fetched late, it may already include the release.
                urgent = wish.fresh_after is not None and state.began < wish.fresh_after
                waiting.append(turns.Waiter(not urgent, due, uid, state.namespace))
            elif due < math.inf:
                later.append(due)
        if waiting:
            for uid in turns.choose(waiting, [state.namespace for state in self._targets.values() if state.fetch]):
                state = self._targets[uid]
                state.began, state.fetch = now, self._tasks.create_task(self._fetch(wishes[uid], state))
                state.queue = self._queue_of(wishes[uid])
        return min(later, default=None)

    def _due(self, wish: ProbeWish, probe: Probe, state: _TargetState) -> float:
        gaps = [probe.interval] if wish.awaited else []
        seen = self._seen.get(wish.target.uid)
        if wish.awaited and probe.job and seen and seen.problem and self._queue_of(wish) is not state.queue:
            gaps.append(0)  # the Queue has been created or edited, which may have been the remedy
        if wish.fresh_after is not None:
            failed_since = seen and seen.problem and seen.at >= wish.fresh_after
            gaps.append(probe.interval / 4 if failed_since else 0)
        return state.began + max(min(gaps), _MIN_INTERVAL) if gaps else math.inf

    def _queue_of(self, wish: ProbeWish) -> QueueSpec | None:
        queue = self._store.queues.objects.get(("", wish.queue))
        return queue.spec if queue else None

    async def _fetch(self, wish: ProbeWish, state: _TargetState) -> None:
        at, target, probe = time.time(), wish.target, wish.target.spec.probe
        assert probe is not None
        try:
            seen = await (self._run_job(wish, probe) if probe.job else self._probes.fetch(target, wish.questions))
        except Exception as error:
            self._failed(f"the probe of {'/'.join(target.key)}", error)
            seen = Observation(at, "qex failed to run the probe: see the operator's log")
        self._seen[target.uid], state.fetch = seen, None
        self._changed()

    async def _run_job(self, wish: ProbeWish, probe: Probe) -> Observation:
        at, target = time.time(), wish.target
        backend, queue = self._backends.get(wish.backend), self._queue_of(wish)
        if backend is None or queue is None:
            return Observation(at, f"the probe needs Queue {wish.queue}, which is missing or has no usable backend")
        if not queue.is_open_to(target.namespace):
            return Observation(at, f"the probe runs on Queue {wish.queue}, which this namespace may not use")
        launch = _launch(target, probe, wish.backend, queue, backend.site().rules_of(target.namespace), at)
        if not launch.image and wish.backend is not BackendName.PROCESS:
            return Observation(at, f"the {wish.backend} backend needs an image: set probe.job.image")
        backend.launch(launch)
        try:
            async with asyncio.timeout(probe.timeout):
                return await _answer(backend, launch, probe, at)
        except TimeoutError:
            workload = backend.site().workloads.get(launch.name)
            cause = (
                workload.problem.message if workload and workload.problem else "raise the timeout if it needs longer"
            )
            return Observation(at, f"no answer within {format_duration(probe.timeout)}: {cause}")
        except (ApiError, OSError) as error:
            return Observation(at, f"the command's output cannot be read: {error}")
        finally:
            backend.remove(launch.name)


def _launch(
    target: ReleaseTarget, probe: Probe, backend: BackendName, queue: QueueSpec, rules: PodRules, at: float
) -> Launch:
    """Describe the probe's workload. It requests the namespace's minimum, so that it fits even on a full node."""
    assert probe.job is not None
    least, maxima = rules.size_range.container_min, (rules.size_range.container_max, rules.size_range.pod_max)
    memory_limit = min(_MEMORY_LIMIT, *(each.get(MEMORY, _MEMORY_LIMIT) for each in maxima))
    return Launch(
        name=f"qex-probe-{target.uid[:8]}-{int(at * 1000):x}",
        backend=backend,
        tag=Tag(role=Role.PROBE, namespace=target.namespace),
        argv=probe.job.command,
        request=Resources({CPU: least.get(CPU, 0), MEMORY: least.get(MEMORY, 0)}),
        memory_limit=max(memory_limit, least.get(MEMORY, 0)),
        image=probe.job.image,
        node_selector=queue.node_selector,
        tolerations=queue.tolerations,
    )


async def _ending(backend: Backend, name: str) -> Ending | None:
    """Wait for the command to end. Return None as soon as it prints too much, since that could fill a disk."""
    while True:
        for _ in range(20):
            if (workload := backend.site().workloads.get(name)) and workload.ending:
                return workload.ending
            await asyncio.sleep(0.1)
        with suppress(ApiError, OSError):
            if len(await backend.read_log(name, answers.MAX_TEXT + 1)) > answers.MAX_TEXT:
                return None


async def _answer(backend: Backend, launch: Launch, probe: Probe, at: float) -> Observation:
    ending = await _ending(backend, launch.name)
    if ending is None:
        return Observation(at, answers.TOO_LONG)
    if ending.cause is Cause.OUT_OF_MEMORY:
        return Observation(at, f"the command exceeded the probe's memory limit of {launch.memory_limit // MIB}Mi")
    if ending.cause is not Cause.EXITED or ending.exit_code is None:
        return Observation(at, f"the command did not finish: {ending.message}")
    output = await backend.read_log(launch.name, answers.MAX_TEXT + 1)
    return answers.from_output(output, ending.exit_code, probe, at)
