"""What the forecast says of one job."""

from dataclasses import dataclass

from qex.api.base import Key
from qex.planner.waits import Wait


@dataclass(frozen=True, slots=True)
class Estimate:
    start: float | None = None
    """None if it rests on something unknown."""
    end: float | None = None
    """None if the start is, or if the job's own running time is unknown."""
    backfilled: bool = False
    after: tuple[Key, ...] = ()
    """The jobs whose ending lets it start."""
    unknown_jobs: tuple[Key, ...] = ()
    """With no start: the jobs in its way whose running time is unknown."""
    unknown_wait: Wait | None = None
    """With no start and no such job: what it waits for, such as a person, a release or another's workload."""


@dataclass(frozen=True, slots=True)
class Reservation:
    """A stretch in which room is kept for a job."""

    job: Key
    begin: float
    end: float
