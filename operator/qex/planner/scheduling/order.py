"""Which line's first job is next. Another order is another class with these two methods, chosen in `orders.py`."""

from dataclasses import dataclass, field
from typing import Protocol

from qex.planner.capacity.request import Request
from qex.planner.index.lines import JobLine, Place
from qex.planner.waits import Wait

Rank = tuple[int, float, float, int]
"""Lower goes first."""


@dataclass(slots=True, eq=False)
class Contender:
    """A line whose jobs want room."""

    line: JobLine
    request: Request
    places: list[Place]
    priority: int = field(init=False)

    def __post_init__(self) -> None:
        self.priority = self.request.team.priority(self.line.likeness.priority)


class Order(Protocol):
    """Of one Queue, for one walk."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        """It may rise as the walk goes on, but never fall."""

    def found_waiting(self, contender: Contender, place: Place, wait: Wait) -> Wait:
        """The job's wait, in other words if the order is its cause."""


class BySubmission:
    """Higher priority first, then earlier submission."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        return -contender.priority, 0, place[0], place[1]

    def found_waiting(self, contender: Contender, place: Place, wait: Wait) -> Wait:
        return wait
