"""While room is kept for a job, a later one may still start if that should not delay it.

Both ends are judged cautiously. Since predictions can be wrong, backfill past one job stops for good once it has
waited twice as long as was first foreseen.
"""

from dataclasses import dataclass
from operator import itemgetter

from qex.api.quantities import Resources
from qex.planner.capacity import room
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.capacity.room import Shortage
from qex.planner.scheduling import ends
from qex.planner.view import View

PATIENCE = 2


@dataclass(slots=True)
class Window:
    """The time until a job for which room is kept could start."""

    kept: Request
    closes_at: float
    ending: list[Allocation]
    """What should have ended by then."""

    def admits(self, ledger: Ledger, shortage: Shortage, request: Request, ends_at: float) -> bool:
        """It ends in time, or takes only what the kept job will not need."""
        if ends_at <= self.closes_at:
            return True
        if request.profile and self.kept.profile and request.profile.key == self.kept.profile.key:
            return False  # it may take the last slot
        ending = [each for each in self.ending if each in ledger.allocations]
        usage, freed = ledger.queues[self.kept.scope.name], Resources.total(each.claim for each in ending)
        shared = request.claim.keys() & self.kept.claim.keys() & usage.scope.budget.keys()
        if any(usage.left(name) + freed.get(name, 0) < request.claim[name] + self.kept.claim[name] for name in shared):
            return False  # most often so, and far cheaper to find than by a trial
        with ledger.trial(without=ending):
            return not room.would_deprive(ledger, self.kept, shortage, request)


def window(view: View, ledger: Ledger, kept: Request) -> Window | None:
    """None if the start rests on a job whose time is unknown."""
    own = (each for each in ledger.allocations if each.queue == kept.scope.name and each.claim)
    known = sorted(((end, each) for each in own if (end := ends.of(view, each, cautious=True))), key=itemgetter(0))
    usage, closes_at = ledger.queues[kept.scope.name], None
    with ledger.trial():
        for end, allocation in known:
            ledger.remove(allocation)
            if (not any(usage.used.values())) if kept.over else room.fit(ledger, kept, end):
                closes_at = end
                break
    return Window(kept, closes_at, [each for end, each in known if end <= closes_at]) if closes_at else None
