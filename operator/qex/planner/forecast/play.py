"""Simulates the queue from one predicted ending to the next."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import count

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import Reason
from qex.planner import sources, timing
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.capacity.teams import dominant_share
from qex.planner.forecast.gated import GatedJobs
from qex.planner.forecast.matrices import UnopenedMatrices
from qex.planner.index.lines import JobLine
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.scheduling import occupancy, order, reservation
from qex.planner.scheduling.order import Contender
from qex.planner.scheduling.scheduler import Schedule, Scheduler
from qex.planner.scheduling.walk import Waits, Walk
from qex.planner.view import View
from qex.planner.waits.base import FarBack, VerbatimWait, Wait
from qex.planner.waits.capacity import ForCapacity


@dataclass(frozen=True, slots=True)
class Estimate:
    start: float | None = None
    """None if it depends on something unknown."""
    end: float | None = None
    """None if the start or the job's running time is unknown."""
    backfilled: bool = False
    after: tuple[Key, ...] = ()
    """The jobs whose ending lets it start."""
    unknown_jobs: tuple[Key, ...] = ()
    """If there is no start: the jobs in its way whose running time is unknown."""
    unknown_wait: Wait | None = None
    """If there is no start and no such job: what it waits for, such as an approval or a release."""


@dataclass(frozen=True, slots=True)
class Reservation:
    """A period in which capacity is reserved for a job."""

    job: Key
    begin: float
    end: float


_DOUBTFUL_SHARE = 0.25
"""Once jobs of unknown length hold this much of a budget, no start that waits for an ending there is predicted."""
_NO_NODE_YET = VerbatimWait(
    Reason.NODE_COMING, "The job needs a new node, and qex does not know yet when one will arrive."
)


def _prompt(snapshot: Snapshot) -> Snapshot:
    """Returns a snapshot in which the API server answers at once, because estimates ignore its delays."""
    sites = {
        backend: replace(
            site,
            rules={namespace: replace(rules, prompt=True) for namespace, rules in site.rules.items()},
            default_rules=replace(site.default_rules, prompt=True),
        )
        for backend, site in snapshot.sites.items()
    }
    return replace(snapshot, sites=sites, slow_namespaces=())


class Play:
    """One simulation. It has its own ledger and lines, so it changes nothing else."""

    def __init__(self, view: View, catalog: Catalog, queued: Iterable[Key]) -> None:
        """Only the `queued` jobs compete, and those that their endings wake."""
        self.estimates: dict[Key, Estimate] = {}
        self.reservations: list[Reservation] = []
        self._began = view.now
        self._view = replace(view, snapshot=_prompt(view.snapshot))
        self._catalog = catalog
        self._ledger = Ledger(catalog.scopes, self._view.snapshot.sites)
        self._standings = reservation.standings(view)
        self._memories = order.remembered(view)
        self._gated = GatedJobs(view)
        self._matrices = UnopenedMatrices(view)
        self._lines: dict[JobLine, Contender | Wait] = {}
        self._endings: list[tuple[float, int, Key, Allocation | None]] = []
        self._numbers = count()
        self._unknown: dict[Key, Allocation] = {}
        """The allocations whose end is unknown, and which therefore never end in the simulation."""
        self._just_ended: tuple[Key, ...] = ()
        self._in_doubt: dict[str, tuple[Key, ...]] = {}
        """By Queue."""
        self._kept_since: dict[Key, float] = {}
        self._has_newcomers = True
        self._last_waits = Waits()
        self._enter_what_runs()
        for key in queued:
            self._enter(key)

    def run(self, wanted: Collection[Key], most_steps: int = 1_000_000) -> None:
        """Runs until the `wanted` jobs have started, or no further event can be predicted."""
        left = {key for key in wanted if key not in self.estimates}
        for _ in range(most_steps):
            again = self._give_out_capacity(left)
            if not left or not (again or self._advance()):
                break
        else:
            return
        for key in left:
            self.estimates[key] = self._unknown_start(key)

    def _enter_what_runs(self) -> None:
        for _ in occupancy.count(self._view, self._ledger, self._view.active_jobs(), self._view.workloads):
            pass
        for held in list(self._ledger.allocations):
            self._ledger.remove(held)
            start, end = occupancy.start_of(self._view, held), occupancy.end_of(self._view, held)
            if not held.idle:  # an idle runner takes a job or makes way for one, in moments either way
                held = replace(held, workload=None, unborn_since=None, leaving=occupancy.is_stopping(held))
                self._ledger.add(held)
                self._expect(held.holder if held.job is None else held.job.key, held, end)
                if held.job:
                    self.estimates[held.job.key] = Estimate(start, end, unknown_wait=None if start else _NO_NODE_YET)
        for job in self._view.active_jobs():
            if job.status.matrix:
                self._gated.is_free(job.key)  # from now on it is followed, and ends with its last job

    def _expect(self, key: Key, held: Allocation, end: float | None) -> None:
        if end is not None:
            heapq.heappush(self._endings, (end, next(self._numbers), key, held))
        elif held.claim:
            self._unknown[key] = held

    def _enter(self, key: Key) -> None:
        entry = self._view.index.entries[key]
        if (line := entry.line) is None or not self._gated.is_free(key):
            return
        if line not in self._lines:
            self._lines[line] = self._contender(line)
        if isinstance(contender := self._lines[line], Contender):
            for _ in range(self._matrices.places_to_take(entry.job)):
                insort(contender.places, entry.place)
            self._has_newcomers = True

    def _contender(self, line: JobLine) -> Contender | Wait:
        request = sources.request(self._view, self._catalog, line.sample, line.likeness)
        if isinstance(request, Wait):
            return request
        if request.via_runner or request.warm:  # there are no idle runners here, so every job starts cold
            request = replace(request, via_runner=frozenset(), warm=None)
        return Contender(line, request, [])

    def _give_out_capacity(self, left: set[Key]) -> bool:
        """Returns True if it must be repeated at the same simulated time."""
        view, ledger = self._view, self._ledger
        contenders = [each for each in self._lines.values() if isinstance(each, Contender) and each.places]
        if not self._has_newcomers and all(self._is_short_of_budget(each.request) for each in contenders):
            return False
        self._has_newcomers = False
        scheduler = Scheduler(view, ledger, self._standings, {}, forecasting=True)
        walk = Walk(view, scheduler, order.of_queues(ledger, self._memories, view.now), depth=0)
        self._last_waits = walk.through(contenders)
        schedule = scheduler.schedule
        for turn in schedule.turns:
            if is_last := self._matrices.count_start(turn.job.key):
                left.discard(turn.job.key)
            self._start(turn.job, turn.allocation, backfilled=turn.backfilled, is_last=is_last)
        for promise in schedule.promises:
            ledger.remove(promise)
        for victim in schedule.stopped:
            if victim in ledger.allocations:
                ledger.remove(victim)
        self._remember(schedule)
        return bool(schedule.stopped)

    def _is_short_of_budget(self, request: Request) -> bool:
        """True if a walk would only find the same head again. With teams it might not, because usage changes."""
        return request.team.name is None and bool(
            self._ledger.queues[request.scope.name].short_of(request.claim) and not request.over
        )

    def _start(self, job: Job, held: Allocation, *, backfilled: bool, is_last: bool) -> None:
        now, entry = self._view.now, self._view.index.entries[job.key]
        contender = self._lines[entry.line] if entry.line is not None else None
        assert isinstance(contender, Contender)
        del contender.places[bisect_left(contender.places, entry.place)]
        start = held.started_at = occupancy.start_of(self._view, held)
        if job.key in self._kept_since:
            self.reservations.append(Reservation(job.key, self._kept_since[job.key], now))
        end = start and timing.end_of(self._view, job, start)
        self._expect(job.key, held, end)
        if doubted := self._in_doubt.get(held.queue):
            self.estimates[job.key] = Estimate(unknown_jobs=doubted)
        elif start is None:
            self.estimates[job.key] = Estimate(unknown_wait=_NO_NODE_YET)
        else:
            first = self.estimates.get(job.key) or Estimate(start, None, backfilled, self._just_ended)
            self.estimates[job.key] = replace(first, end=end if is_last and first.start else None)

    def _remember(self, schedule: Schedule) -> None:
        now = self._view.now
        for name, its_front in schedule.fronts.items():
            usage, memory = self._ledger.queues[name], self._memories[name]
            kept = its_front.kept
            holding = its_front.has_objected or (memory.holding and kept == memory.kept)
            self._memories[name] = order.Memory(order.team_records(usage, memory.teams, now), kept, holding)
            if kept:
                self._kept_since.setdefault(kept, now)

    def _advance(self) -> bool:
        """Moves the clock to the next ending or deadline. Returns False if there is none."""
        waits = (*self._last_waits.rest.values(), *self._last_waits.front.values())
        deadlines = [wait.until for wait in waits if wait.until and wait.until > self._view.now]
        deadlines += [ending[0] for ending in self._endings[:1]]
        now = min(filter(None, (*deadlines, self._gated.next)), default=None)
        if now is None:
            return False
        self._view = replace(self._view, now=now)
        ended = []
        while self._endings and self._endings[0][0] <= now:
            _, _, key, held = heapq.heappop(self._endings)
            if held in self._ledger.allocations:
                self._ledger.remove(held)
                ended.append(key)
        self._just_ended = tuple(ended)
        self._note_doubt()
        finished = []
        for key in ended:
            if self._matrices.count_ending(key):
                finished.append(key)
            else:
                self._enter(key)
        for key in self._gated.freed(finished, now):
            self._enter(key)
        for key, end in self._gated.take_ended():
            self.estimates[key] = Estimate(self._began, end)
        return True

    def _note_doubt(self) -> None:
        for name, usage in self._ledger.queues.items() if self._unknown else ():
            unknown = {key: held for key, held in self._unknown.items() if held.queue == name}
            share = sum(dominant_share(held.claim, usage.scope.size) for held in unknown.values())
            if share >= _DOUBTFUL_SHARE:
                self._in_doubt.setdefault(name, tuple(unknown))

    def _unknown_start(self, key: Key) -> Estimate:
        key = self._gated.root_of(key)
        if key in self._unknown:
            return Estimate(unknown_jobs=(key,))
        if known := self.estimates.get(key):
            return Estimate(unknown_jobs=known.unknown_jobs or (key,), unknown_wait=known.unknown_wait)
        entry = self._view.index.entries.get(key)
        if entry is None or entry.line is None:
            return Estimate(unknown_jobs=(key,))
        contender = self._lines.get(entry.line)
        wait = entry.wait
        if isinstance(contender, Wait):
            wait = contender
        elif contender and self._gated.is_free(key):
            wait = None
        wait = wait or self._last_waits.front.get(key) or self._last_waits.rest.get(entry.line) or entry.line.wait
        wait = wait.exact if isinstance(wait, FarBack) else wait
        in_the_way = wait.blockers if wait and not isinstance(wait, ForCapacity) else ()
        own_queue = (
            other
            for other, held in self._unknown.items()
            if isinstance(contender, Contender) and held.queue == contender.request.scope.name
        )
        unknown = tuple(other for other in in_the_way if other in self._unknown) or (
            tuple(own_queue) if wait is None or wait.line else ()
        )
        return Estimate(unknown_jobs=unknown, unknown_wait=None if unknown else wait)
