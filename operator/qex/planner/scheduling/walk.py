"""Walks the lines of jobs in order.

In each line it visits only the jobs that start, and those near enough to the front to be told their exact blocker. Then
it visits the jobs that could be backfilled, the shortest first.
"""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import Reason
from qex.planner.index.lines import JobLine
from qex.planner.scheduling.order import Contender, Order, Rank, apply_priority_caps
from qex.planner.scheduling.scheduler import Held, Scheduler
from qex.planner.view import View
from qex.planner.waits.base import CapacityLine, FarBack, Line, Wait
from qex.planner.waits.capacity import BehindHead


@dataclass(slots=True)
class Waits:
    front: dict[Key, Wait] = field(default_factory=dict)
    """The waits of the jobs that were visited and stay queued, in order."""
    rest: dict[JobLine, Wait] = field(default_factory=dict)
    """The wait of each line's other jobs."""
    failures: list[tuple[JobLine, Job, Exception]] = field(default_factory=list)


class _Next(NamedTuple):
    """A line's next job."""

    backfill_time: float
    """0 until the job has had its turn in the normal order."""
    rank: Rank
    number: int
    position: int


class Walk:
    def __init__(self, view: View, scheduler: Scheduler, orders: Mapping[str, Order], depth: int) -> None:
        """`orders` are by Queue. The first `depth` jobs that wait for the same thing are visited one by one."""
        self._view = view
        self._scheduler = scheduler
        self._orders = orders
        self._depth = depth
        self._waits = Waits()
        self._standing: Counter[Line] = Counter()

    def through(self, contenders: Sequence[Contender]) -> Waits:
        apply_priority_caps(contenders)
        heap = [_Next(0, self._rank(each, 0), number, 0) for number, each in enumerate(contenders) if each.places]
        heapq.heapify(heap)
        while heap:
            due = heapq.heappop(heap)
            contender = contenders[due.number]
            if self._stays_far_back(contender):
                continue
            # Only a team's use can move a rank during the walk.
            if contender.request.team.name and (rank := self._rank(contender, due.position)) > due.rank:
                heapq.heappush(heap, due._replace(rank=rank))
            elif following := self._visit(contender, due):
                heapq.heappush(heap, following)
        self._word_fronts()
        return self._waits

    def _rank(self, contender: Contender, position: int) -> Rank:
        return self._orders[contender.request.scope.name].rank(contender, contender.places[position])

    def _stays_far_back(self, contender: Contender) -> bool:
        """True if the line need not be visited, which holds for most lines of a deep queue in most passes."""
        wait = contender.line.wait
        if self._depth:
            line = wait.exact.line if isinstance(wait, FarBack) and wait.reason is Reason.CAPACITY else None
            if type(line) is not CapacityLine or self._standing[line] <= self._depth:
                return False
        if not self._scheduler.is_out_of_reach(contender.request):
            return False
        if wait and self._depth:
            self._waits.rest[contender.line] = wait
        return True

    def _visit(self, contender: Contender, due: _Next) -> _Next | None:
        job, request = self._view.job(contender.places[due.position][2]), contender.request
        assert job is not None
        front = self._scheduler.schedule.fronts[request.scope.name]
        try:
            backfill = bool(due.backfill_time and front.backfill_time(job, request))
            held = self._scheduler.consider(job, request, backfill=backfill)
            is_behind = held and isinstance(held.wait, BehindHead) and not due.backfill_time
            if is_behind and (time := front.backfill_time(job, request)):
                return due._replace(backfill_time=time)
        except Exception as error:
            self._waits.failures.append((contender.line, job, error))
            return None
        position = due.position + 1
        if (held and not self._note(contender, job, held, position)) or position == len(contender.places):
            return None
        return _Next(0, self._rank(contender, position), due.number, position)

    def _note(self, contender: Contender, job: Job, held: Held, visited: int) -> bool:
        """Records the job's wait. Returns True if the next job of its line must be visited too."""
        request, line = contender.request, held.wait.line
        wait = self._orders[request.scope.name].found_waiting(contender, contender.places[visited - 1], held.wait)
        if line:
            self._standing[line] += 1
        if is_deep := line is not None and self._standing[line] > self._depth:
            wait = FarBack(wait)
        elif self._depth:
            wait = self._scheduler.as_it_happened(request, wait)
        # The next job for the same lock waits for this one, and not for what this one does.
        keeps_a_lock = held.in_line and job.spec.locks and visited < min(len(contender.places), self._depth + 2)
        if held.served or keeps_a_lock or (line and not is_deep):
            self._waits.front[job.key] = wait
            return True
        self._waits.rest[contender.line] = wait
        return False

    def _word_fronts(self) -> None:
        for front in self._scheduler.schedule.fronts.values():
            for blocked in front.members:
                self._waits.front[blocked.job.key] = blocked.shortage.wait
            if (kept := front.protected) and self._depth:
                wait = self._scheduler.as_it_happened(kept.request, kept.shortage.wait)
                self._waits.front[kept.job.key] = front.outlook(kept.job, wait)
