"""The usage and running times of a job's past attempts, and the predictions made from them."""

import math
from functools import cached_property
from statistics import median
from typing import NamedTuple

from qex.api.base import Record
from qex.api.job_status import Prediction
from qex.api.quantities import CPU, MEMORY, MIB, Resources

KEPT_RUNS = 20
_RECENT_RUNS = 5
_CAUTIOUS_RUNS = 4
_SHORTEST_TIME = 0.001
_LEAST_LEARNED_MEMORY = 64 * MIB
_STEP = {CPU: 10, MEMORY: MIB}


class Measurement(NamedTuple):
    """An attempt's peak memory and average CPU. None means "not sampled", which is different from zero."""

    memory: int | None = None
    cpu: int | None = None

    def known(self) -> dict[str, int]:
        return {name: amount for name, amount in ((CPU, self.cpu), (MEMORY, self.memory)) if amount}

    def rounded(self) -> Resources:
        return Resources({name: rounded_up(name, amount) for name, amount in self.known().items()})


def rounded_up(resource: str, amount: float) -> int:
    return math.ceil(amount / _STEP[resource]) * _STEP[resource]


class Past(Record):
    """The history that the jobs of one lineage share."""

    runs: tuple[Measurement, ...] = ()
    """The usage of the successful attempts, oldest first."""
    floor: int = 0
    """The minimum memory to request, as set by the last out-of-memory kill."""
    runs_since_kill: int = 0
    times: tuple[float, ...] = ()
    """The running times of the successful attempts in seconds, including those too short to be sampled."""

    @cached_property
    def run_time(self) -> Prediction | None:
        if not self.times:
            return None
        return Prediction(
            likely=round(median(self.times), 3), longest=max(self.times[-_CAUTIOUS_RUNS:]), basis="History"
        )

    @cached_property
    def affects_size(self) -> bool:
        return any(self.learned(name) or self.predicted(name) for name in (CPU, MEMORY))

    def after_success(self, run: Measurement, seconds: float | None) -> "Past":
        since = self.runs_since_kill + 1
        runs = (*self.runs, run)[-KEPT_RUNS:] if run.known() else self.runs
        floor = self.floor if since < KEPT_RUNS else 0
        times = self.times if seconds is None else (*self.times, max(round(seconds, 3), _SHORTEST_TIME))[-KEPT_RUNS:]
        return Past(runs=runs, floor=floor, runs_since_kill=since if floor else 0, times=times)

    def after_kill(self, floor: int) -> "Past":
        return Past(runs=self.runs, floor=max(floor, self.floor), times=self.times)

    def learned(self, resource: str) -> int | None:
        """Returns the request for a job that does not state one."""
        samples = self._samples(resource)[-_RECENT_RUNS:]
        size = rounded_up(resource, 1.5 * max(samples, default=0))
        if resource == MEMORY and (size or self.floor):
            return max(size, self.floor, _LEAST_LEARNED_MEMORY)
        return size or None

    def predicted(self, resource: str) -> int | None:
        """Returns the expected usage of the next attempt, for Queues with `admission: Measured`."""
        samples = sorted(self._samples(resource))
        if len(samples) < 2 or (self.floor and self.runs_since_kill < _RECENT_RUNS):
            return None
        rank = math.ceil(0.95 * len(samples)) if len(samples) >= 10 else len(samples)
        return rounded_up(resource, samples[rank - 1] * 115 / 100)

    def _samples(self, resource: str) -> list[int]:
        return [amount for run in self.runs if (amount := run.memory if resource == MEMORY else run.cpu)]
