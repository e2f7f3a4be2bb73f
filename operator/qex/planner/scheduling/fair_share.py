"""Among equal priorities, the next job is from the team with the least recent use for its weight."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from qex.api.base import Key
from qex.api.teams import MOST_TEAMS, TeamStatus
from qex.planner.capacity.ledger import QueueUsage
from qex.planner.capacity.request import Request
from qex.planner.capacity.teams import dominant_share
from qex.planner.index.lines import Place
from qex.planner.scheduling.order import Contender, Rank
from qex.planner.waits import Wait
from qex.planner.waits.room import BehindHead, BudgetTaken, FairShare, MachinesTaken

_FORGOTTEN = 1e-4


class ByFairShare:
    def __init__(self, usage: QueueUsage, teams: Iterable[TeamStatus], kept: Key | None, now: float) -> None:
        """`kept` is the job for which room is kept, which stays the head whatever use does meanwhile."""
        assert usage.scope.spec.fair_share is not None
        half_life = usage.scope.spec.fair_share.half_life
        self._usage = usage
        self._kept = kept
        self._use: dict[str | None, float] = defaultdict(
            float, {each.name: each.use_at(now, half_life) for each in teams}
        )
        self._youngest: dict[int, tuple[Place, str | None]] = {}
        """By priority, of the jobs that have been found waiting for room."""

    def rank(self, contender: Contender, place: Place) -> Rank:
        team, usage = contender.request.team, self._usage
        had = self._use[team.name] + dominant_share(usage.of_team[team.name], usage.scope.budget)
        return -contender.priority, -inf if place[2] == self._kept else had / team.weight, place[0], place[1]

    def found_waiting(self, contender: Contender, place: Place, wait: Wait) -> Wait:
        if not isinstance(wait, BudgetTaken | MachinesTaken | BehindHead):
            return wait
        request: Request = contender.request
        team = request.team.name
        # It will have its turn before its team's next job does, so the teams' jobs alternate in line.
        self._use[team] += dominant_share(request.claim, request.scope.budget)
        youngest = self._youngest[contender.priority] = max(
            self._youngest.get(contender.priority, (place, team)), (place, team)
        )
        return FairShare(request.scope.name, team or "") if youngest[1] != team else wait


def recorded(usage: QueueUsage, teams: Iterable[TeamStatus], now: float) -> tuple[TeamStatus, ...]:
    """A team's record changes only when its share does, so a Queue at rest costs no write."""
    if usage.scope.spec.fair_share is None:
        return ()
    half_life, now = usage.scope.spec.fair_share.half_life, round(now, 3)
    known = {each.name: each for each in teams}
    shares = {
        name: round(dominant_share(claimed, usage.scope.budget), 6) for name, claimed in usage.of_team.items() if name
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
    heaviest = sorted(weighed, key=lambda entry: -entry[0])[: 2 * MOST_TEAMS]
    return tuple(sorted((each for _, each in heaviest), key=lambda each: each.name))
