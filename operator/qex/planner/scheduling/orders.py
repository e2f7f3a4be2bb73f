"""Each Queue's order."""

from collections.abc import Mapping
from dataclasses import dataclass

from qex.api.base import Key
from qex.api.teams import TeamStatus
from qex.planner.capacity.ledger import Ledger
from qex.planner.scheduling.fair_share import ByFairShare
from qex.planner.scheduling.order import BySubmission, Order
from qex.planner.view import View


@dataclass(frozen=True, slots=True)
class Memory:
    """What a Queue's order knows of the past."""

    teams: tuple[TeamStatus, ...]
    kept: Key | None


def remembered(view: View) -> dict[str, Memory]:
    found = {}
    for queue in view.snapshot.queues.values():
        head = queue.status.protected or queue.status.head
        found[queue.name] = Memory(queue.status.teams, (head.namespace, head.name) if head and head.reserved else None)
    return found


def of(ledger: Ledger, memories: Mapping[str, Memory], now: float) -> dict[str, Order]:
    return {
        name: ByFairShare(usage, memories[name].teams, memories[name].kept, now)
        if usage.scope.spec.fair_share
        else BySubmission()
        for name, usage in ledger.queues.items()
    }
