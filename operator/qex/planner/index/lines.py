"""Lines of queued jobs that are alike in all that decides a start. A pass judges only the first job of each line."""

from bisect import bisect_left, insort
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import Reason
from qex.planner.waits.base import Wait

Place = tuple[float, int, Key]
"""Sorts in order of submission."""


def place_of(job: Job) -> Place:
    return *job.submitted, job.key


class Likeness(NamedTuple):
    namespace: str
    shape: Hashable
    """All that the job's source reads to make its request."""
    lineage: Key | None
    """The key of the job's history, if it has one. Most jobs without a history are alike, whatever they run."""
    team_labels: tuple[tuple[str, str], ...]
    run_time: Hashable
    """The fields that predict the running time, apart from the history."""
    priority: int
    locks: tuple[str, ...]
    keeps_locks: bool
    workspace: Key | None = None
    """Set only while the workspace may decide where the job runs."""


@dataclass(slots=True, eq=False)
class JobLine:
    likeness: Likeness
    sample: Job
    """Any job that has been in this line."""
    ready: list[Place] = field(default_factory=list)
    """The jobs whose own preconditions are met."""
    gated: set[Key] = field(default_factory=set)
    wait: Wait | None = None
    """The wait of the ready jobs that the last pass did not reach."""
    recent_reasons: dict[Reason, float] = field(default_factory=dict)
    """The reasons that jobs far back have had lately, and until when they may keep each."""
    ready_terms: object = None
    gated_terms: object = None

    def __len__(self) -> int:
        return len(self.ready) + len(self.gated)

    def add(self, place: Place, *, ready: bool) -> None:
        insort(self.ready, place) if ready else self.gated.add(place[2])

    def remove(self, place: Place) -> None:
        if place[2] in self.gated:
            self.gated.remove(place[2])
        else:
            del self.ready[bisect_left(self.ready, place)]
