"""Walks the lines in order. Of each it visits only the jobs that start, and those near enough the front to be told
their exact blocker."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qex.api.base import Key
from qex.api.job import Job
from qex.planner.index.lines import JobLine
from qex.planner.scheduling.order import Contender, Order
from qex.planner.scheduling.scheduler import Held, Scheduler
from qex.planner.view import View
from qex.planner.waits import EXACT_DEPTH, FarBack, Line, RoomLine, Wait


@dataclass(slots=True)
class Waits:
    front: dict[Key, Wait] = field(default_factory=dict)
    """Of the jobs that were visited and stay queued, in order."""
    rest: dict[JobLine, Wait] = field(default_factory=dict)
    """Of each line's other jobs."""
    failures: list[tuple[Contender, Job, Exception]] = field(default_factory=list)


def walk(
    view: View,
    scheduler: Scheduler,
    contenders: Sequence[Contender],
    orders: Mapping[str, Order],
    *,
    depth: int = EXACT_DEPTH,
) -> Waits:
    """`orders` are by Queue. The first `depth` jobs that wait for the same thing are visited one by one."""
    waits, standing = Waits(), Counter[Line]()

    def entry(number: int, position: int) -> tuple[tuple[object, ...], int, int]:
        contender = contenders[number]
        return orders[contender.request.scope.name].rank(contender, contender.places[position]), number, position

    heap = [entry(number, 0) for number, contender in enumerate(contenders) if contender.places]
    heapq.heapify(heap)
    while heap:
        _, number, position = popped = heapq.heappop(heap)
        contender = contenders[number]
        request, line = contender.request, contender.line
        if _stays_far_back(line.wait, standing, depth) and scheduler.is_out_of_reach(request):
            waits.rest[line] = line.wait  # type: ignore[assignment]
            continue
        if scheduler.schedule.turns and (again := entry(number, position)) > popped:
            heapq.heappush(heap, again)
            continue
        job = view.job(contender.places[position][2])
        assert job is not None
        try:
            held = scheduler.consider(job, request)
        except Exception as error:
            waits.failures.append((contender, job, error))
            continue
        has_more = position + 1 < len(contender.places)
        if held:
            is_deep = _count(standing, held) > depth
            # The next job for the same lock waits for this one, and not for what this one does.
            goes_on = held.served or (has_more and held.in_line and bool(job.spec.locks) and position < max(depth, 1))
            wait = (
                FarBack(held.wait) if is_deep else scheduler.as_it_happened(request, held.wait) if depth else held.wait
            )
            if not goes_on and (is_deep or held.wait.line is None):
                waits.rest[line] = wait
                continue
            waits.front[job.key] = wait
        if has_more:
            heapq.heappush(heap, entry(number, position + 1))

    for front in scheduler.schedule.fronts.values():
        for blocked in front.members:
            waits.front[blocked.job.key] = blocked.shortage.wait
        if (kept := front.protected) and depth:
            waits.front[kept.job.key] = front.outlook(scheduler.as_it_happened(kept.request, kept.shortage.wait))
    return waits


def _count(standing: Counter[Line], held: Held) -> int:
    """The job's place in the line that it stands in, if any."""
    if (line := held.wait.line) is None:
        return 0
    standing[line] += 1
    return standing[line]


def _stays_far_back(wait: Wait | None, standing: Counter[Line], depth: int) -> bool:
    line = wait.exact.line if isinstance(wait, FarBack) else None
    return type(line) is RoomLine and standing[line] > depth
