"""Decides which line's first job is next: by priority, then by fair share if it is on, then by submission time.

To add an order, write a class that implements `Order`, and choose it in `of_queues`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import Protocol

from qex.api.base import Key
from qex.api.teams import MAX_TEAMS, TeamStatus
from qex.planner.capacity import fitting
from qex.planner.capacity.ledger import Ledger, QueueUsage
from qex.planner.capacity.request import Request
from qex.planner.capacity.teams import dominant_share
from qex.planner.index.lines import JobLine, Place
from qex.planner.pools import runners
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.capacity import BehindAnotherTeam, BehindHead, BudgetTaken, NodesTaken
from qex.planner.waits.nodes import NoNewNode

Rank = tuple[int, float, tuple[float, int], int, Place]
"""A sort key. The lowest rank goes first."""


@dataclass(slots=True, eq=False)
class Contender:
    """A line of jobs that compete for capacity."""

    line: JobLine
    request: Request
    places: list[Place]
    priority: int = field(init=False)
    """The priority that counts between teams, capped at the team's `maxPriority`."""
    behind: tuple[float, int] | None = None
    """The submission time of the team's newest job that is ahead of this line only because of a priority above the cap.
    """

    def __post_init__(self) -> None:
        self.priority = self.request.team.priority(self.line.likeness.priority)

    @property
    def affects_others_while_waiting(self) -> bool:
        """True if a job of this line counts as its team's usage, or has locks reserved, although it cannot start."""
        return bool(self.request.team.name or self.line.likeness.locks)

    def rank(self, place: Place, use: float = 0) -> Rank:
        behind = max(place[:2], self.behind) if self.behind else place[:2]
        return -self.priority, use, behind, -self.line.likeness.priority, place


def apply_priority_caps(contenders: Sequence[Contender]) -> None:
    """Applies priorities above the cap within each team.

    The team's other jobs move back behind the urgent job. If the urgent job took an older job's place instead, a team
    could stay ahead of all others forever by leaving one old job waiting.
    """
    at_cap = defaultdict(list)
    for each in contenders:
        each.behind = None
        if each.places and each.priority == each.request.team.max_priority:
            at_cap[each.request.scope.name, each.request.owner].append(each)
    for lines in at_cap.values():
        youngest: tuple[float, int] | None = None
        for _, alike in groupby(sorted(lines, key=_stated_priority, reverse=True), _stated_priority):
            behind = youngest
            for each in alike:
                each.behind = behind
                youngest = max(each.places[-1][:2], youngest or (0, 0))


def _stated_priority(contender: Contender) -> int:
    return contender.line.likeness.priority


class Order(Protocol):
    """The order of one Queue's jobs, for one walk."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        """Returns the job's rank. During a walk, a rank may increase but must never decrease."""

    def found_waiting(self, contender: Contender, place: Place, wait: Wait) -> Wait:
        """Is called for a job that cannot start. Returns its wait, or another wait if the order is the cause."""


class BySubmission:
    """Higher priority first, then earlier submission."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        return contender.rank(place)

    def found_waiting(self, contender: Contender, place: Place, wait: Wait) -> Wait:
        return wait


_FORGOTTEN = 1e-4
"""A team whose recent usage falls below this is dropped from the Queue's status."""


@dataclass(frozen=True, slots=True)
class Memory:
    """What a Queue's order remembers from earlier passes."""

    teams: tuple[TeamStatus, ...]
    kept: Key | None
    """The job for which capacity is reserved."""
    holding: bool
    """True if that reservation has kept a later job from starting."""
    making_way: Collection[Key] = ()
    """The jobs for which other workloads are being stopped."""


class ByFairShare:
    def __init__(self, ledger: Ledger, usage: QueueUsage, memory: Memory, now: float) -> None:
        assert usage.scope.spec.fair_share is not None
        half_life = usage.scope.spec.fair_share.half_life
        self._ledger = ledger
        self._usage = usage
        self._memory = memory
        self._now = now
        self._stays_first: bool | None = None
        self._use: dict[str | None, float] = defaultdict(
            float, {each.name: each.use_at(now, half_life) for each in memory.teams}
        )
        self._youngest: dict[int, tuple[Place, str | None]] = {}
        """For each priority, the newest job that was found waiting for capacity in this walk, and its team."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        team, usage = contender.request.team, self._usage
        if self._has_its_turn(contender, place[2]):
            return contender.rank(place, -inf)
        had = self._use[team.name] + dominant_share(usage.of_team[team.name], usage.scope.size)
        return contender.rank(place, had / team.weight)

    def _has_its_turn(self, contender: Contender, job: Key) -> bool:
        """True if an earlier pass began to make capacity for the job.

        It then stays first, even if usage has changed.
        """
        request = contender.request
        if job in self._memory.making_way or (request.via_runner and runners.for_job(self._ledger, request)):
            return True
        return job == self._memory.kept and contender.behind is None and self._is_owed_its_capacity(request)

    def _is_owed_its_capacity(self, kept: Request) -> bool:
        """True if the job with the reservation stays first, regardless of the teams' current usage.

        The exception is a job that fits now, and whose reservation never blocked another job. The teams' current usage
        then decides who goes next, and not their usage when the job became the head.
        """
        if self._stays_first is None:
            self._stays_first = self._memory.holding or not fitting.fit(self._ledger, kept, self._now)
        return self._stays_first

    def found_waiting(self, contender: Contender, place: Place, wait: Wait) -> Wait:
        if not isinstance(wait, BudgetTaken | NodesTaken | BehindHead | NoNewNode):
            return wait
        request = contender.request
        team = request.team.name
        # Count this job as usage, because it starts before its team's next job. This makes the teams alternate in line.
        self._use[team] += dominant_share(request.claim, request.scope.size)
        if isinstance(wait, NoNewNode):
            return wait
        youngest = self._youngest[contender.priority] = max(
            self._youngest.get(contender.priority, (place, team)), (place, team)
        )
        return BehindAnotherTeam(request.scope.name, team or "") if youngest[1] != team else wait


def team_records(usage: QueueUsage, teams: Iterable[TeamStatus], now: float) -> tuple[TeamStatus, ...]:
    """Returns the teams' usage for the Queue's status.

    A record changes only when the team's share does, so a Queue in a steady state causes no writes.
    """
    if usage.scope.spec.fair_share is None:
        return ()
    half_life, now = usage.scope.spec.fair_share.half_life, round(now, 3)
    known = {each.name: each for each in teams}
    shares = {
        name: round(dominant_share(claimed, usage.scope.size), 6) for name, claimed in usage.of_team.items() if name
    }
    changed = {
        name: TeamStatus(
            name=name, share=share, use=known[name].use_at(now, half_life) if name in known else 0, since=now
        )
        for name in known.keys() | shares.keys()
        if (share := shares.get(name, 0)) != (known[name].share if name in known else 0)
    }
    if not changed:
        return tuple(known.values())
    weighed = [(each.share + each.use_at(now, half_life), each) for each in (known | changed).values()]
    weighed = [entry for entry in weighed if entry[0] > _FORGOTTEN or entry[1].name in changed]
    heaviest = sorted(weighed, key=lambda entry: -entry[0])[: 2 * MAX_TEAMS]
    return tuple(sorted((each for _, each in heaviest), key=lambda each: each.name))


def remembered(view: View) -> dict[str, Memory]:
    found = {}
    for queue in view.snapshot.queues.values():
        head = queue.status.protected or queue.status.head
        kept = (head.namespace, head.name) if head and head.reserved else None
        found[queue.name] = Memory(queue.status.teams, kept, kept in view.carry.holding, view.carry.making_way)
    return found


def of_queues(ledger: Ledger, memories: Mapping[str, Memory], now: float) -> dict[str, Order]:
    return {
        name: ByFairShare(ledger, usage, memories[name], now) if usage.scope.spec.fair_share else BySubmission()
        for name, usage in ledger.queues.items()
    }
