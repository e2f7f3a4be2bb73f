"""Samples a backend, and remembers each workload's peak memory and average CPU."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from qex.backends.interface import Backend
from qex.planner.inputs.history import Measurement
from qex.planner.inputs.workloads import Role, Sample, Use
from qex.waking import sleep_until_set

_BUSY_INTERVAL = 1
_IDLE_INTERVAL = 10
_KEPT_FOR = 600
"""Seconds to keep a measurement. GitHub may report that a job finished long after its runner is gone."""


@dataclass(slots=True)
class _Tally:
    seen_at: float = 0
    peak_memory: int = 0
    cpu_sum: int = 0
    cpu_samples: int = 0

    def add(self, use: Use, now: float) -> Measurement:
        self.seen_at = now
        self.peak_memory = max(self.peak_memory, use.memory or 0, use.peak_memory or 0)
        if use.cpu is not None:
            self.cpu_sum += use.cpu
            self.cpu_samples += 1
        cpu = max(self.cpu_sum // self.cpu_samples, 1) if self.cpu_samples else None
        return Measurement(self.peak_memory or None, cpu)


class Sampler:
    def __init__(self, backend: Backend, measured: dict[str, Measurement], changed: Callable[[], None]) -> None:
        self.sample = Sample()
        self._backend = backend
        self._measured = measured
        self._changed = changed
        self._tallies: dict[str, _Tally] = {}
        self._wanted = asyncio.Event()
        self._sampled = asyncio.Event()

    def want(self) -> None:
        """Ask for frequent samples, because jobs are running or waiting."""
        self._wanted.set()

    async def first_sample(self) -> None:
        """Wait briefly for the first sample, so that a restart does not change statuses for the lack of one."""
        await sleep_until_set(self._sampled, 2)

    async def run(self) -> None:
        while True:
            began = time.monotonic()
            self._wanted.clear()
            await self._take_sample()
            # The longer a sample takes, the longer the pause before the next one.
            await asyncio.sleep(min(max(_BUSY_INTERVAL, 5 * (time.monotonic() - began)), 2 * _IDLE_INTERVAL))
            await sleep_until_set(self._wanted, _IDLE_INTERVAL)

    async def _take_sample(self) -> None:
        self.sample = await self._backend.sample()
        now, workloads = time.monotonic(), self._backend.site().workloads
        for name, use in self.sample.uses.items():
            workload = workloads.get(name)
            if workload and (workload.tag.role is Role.JOB or workload.tag.github):
                self._measured[name] = self._tallies.setdefault(name, _Tally()).add(use, now)
        for name in [name for name, tally in self._tallies.items() if now - tally.seen_at > _KEPT_FOR]:
            del self._tallies[name], self._measured[name]
        self._sampled.set()
        self._changed()
