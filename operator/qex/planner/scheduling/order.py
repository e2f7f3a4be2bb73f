"""Which line's first job is next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from qex.planner.capacity.request import Request
from qex.planner.index.lines import JobLine, Place

Rank = tuple[int, float, float, int]
"""Lower goes first."""


@dataclass(slots=True, eq=False)
class Contender:
    """A line whose jobs want room."""

    line: JobLine
    request: Request
    places: Sequence[Place]


class Order(Protocol):
    def rank(self, contender: Contender, place: Place) -> Rank:
        """Within a walk of the queue it may rise, as room is given out, but never fall."""


class BySubmission:
    """Higher priority first, then earlier submission."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        return -contender.line.likeness.priority, 0, place[0], place[1]
