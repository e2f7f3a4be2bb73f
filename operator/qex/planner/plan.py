"""One pass."""

from collections.abc import Collection, Iterable

from qex.api.base import Key
from qex.api.reasons import WAITING
from qex.planner import review, sources, topics
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Ledger
from qex.planner.capacity.request import Request
from qex.planner.decisions import Plan
from qex.planner.draft import Draft, fault_of
from qex.planner.forecast import front as forecast
from qex.planner.forecast.play import Play
from qex.planner.gates import cycles
from qex.planner.index.index import Review
from qex.planner.index.lines import JobLine
from qex.planner.index.updates import Changes, Tracker
from qex.planner.lifecycle import tidying, usage
from qex.planner.pools import backoff, caches, health, runners, warmth
from qex.planner.pools import sizing as runner_sizing
from qex.planner.releases import targets
from qex.planner.reports import demand, pools, queues
from qex.planner.reports import targets as target_reports
from qex.planner.scheduling import explaining, front, occupancy, orders, starts
from qex.planner.scheduling.order import Contender
from qex.planner.scheduling.scheduler import Schedule, Scheduler
from qex.planner.scheduling.walk import Waits, Walk
from qex.planner.snapshot import Snapshot
from qex.planner.status import pauses
from qex.planner.steps import WakeAt
from qex.planner.view import View
from qex.planner.waits import Wait
from qex.planner.workloads import Role, Workload

# So that ten thousand new reasons or expiries cannot hold up a start. The next pass does more.
_MOST_EXPLAINED = 200
_MOST_EXAMINED = 1000


class Planner:
    """Decides all that should happen now. It changes nothing in a snapshot but its record of changes."""

    def __init__(self, *, estimates: bool = True) -> None:
        """With `estimates`, passes keep `estimatedStart` for the jobs at the front."""
        self._estimates = estimates
        self._last: Pass | None = None
        self._tracker = Tracker()
        self._catalog: Catalog | None = None
        self.index = self._tracker.index

    def plan(self, snapshot: Snapshot, now: float) -> Plan:
        return self.begin(snapshot, now, Changes.taken_from(snapshot)).run()

    def begin(self, snapshot: Snapshot, now: float, changes: Changes) -> "Pass":
        decided = Plan(carry=snapshot.carry)
        workloads = self._tracker.catch_up(snapshot, now, changes, decided)
        if self._catalog is None or topics.CAPACITY in self.index.changed:
            self._catalog = Catalog(snapshot)
        running_for = frozenset(each.tag.job_uid for each in workloads if not each.ending)
        view = View(snapshot, now, self.index, workloads, running_for, decided)
        self._last = Pass(view, self._catalog, decided, self._tracker.workloads.take_doubted(), self._estimates)
        return self._last

    def forecast(self, wanted: Collection[Key]) -> Play:
        """With every queued job, until the wanted ones have started. The last pass's snapshot must still be current."""
        assert self._last is not None
        play = Play(
            self._last.view,
            self._last.catalog,
            [key for key, each in self.index.entries.items() if each.line is not None],
        )
        play.run(wanted)
        return play


def plan(snapshot: Snapshot, now: float) -> Plan:
    """With an index built afresh. The snapshot is not changed."""
    return Planner().begin(snapshot, now, Changes()).run()


class Pass:
    def __init__(self, view: View, catalog: Catalog, decided: Plan, ended: Iterable[Workload], estimates: bool) -> None:
        self.view = view
        self.catalog = catalog
        self.ledger = Ledger(catalog.scopes, view.snapshot.sites)
        self._plan = decided
        self._draft = Draft(view, decided)
        self._ended = ended
        self._estimates = estimates
        self._faults: dict[JobLine, Wait] = {}

    def run(self) -> Plan:
        standings = front.standings(self.view)  # before any job that passed another is seen to have ended
        self.keep_time()
        self.follow_work()
        self.review_jobs()
        self.count_room()
        schedule = self.give_out_room(standings)
        self.estimate_starts(schedule)
        self.explain_waits()
        self.use_spare_room(schedule)
        self.report(schedule)
        return self._finish()

    def keep_time(self) -> None:
        """Pauses and Pools' holds begin and end."""
        view, apply = self.view, self._draft.apply
        for queue in view.snapshot.queues.values():
            apply(pauses.record(view, queue), subject=queue)
        for pool in view.snapshot.pools.values():
            apply(pauses.record(view, pool), subject=pool)
            apply(backoff.review(view, pool), subject=pool)

    def follow_work(self) -> None:
        """What runs. Its endings free room, and wake the jobs that waited for them."""
        view, apply = self.view, self._draft.apply
        for job in view.active_jobs():
            if view.is_stored(job.key):
                request = self._request(JobLine(sources.likeness(view, job), job))
                known = request if isinstance(request, Request) else None
                apply(sources.of(job).advance(view, job, known), subject=job)
        self._draft.update_index()
        for source in sources.ALL:
            apply(source.discover(view))
        view.index.changed.clear()
        apply(usage.note(view))
        apply(tidying.stop_strays(view))
        apply(tidying.remove_orphans(view, self._ended))

    def review_jobs(self) -> None:
        """Each job that has changed, or has been woken, goes through its gates, until that wakes no other."""
        view, index = self.view, self.view.index
        self._draft.update_index()
        while index.unreviewed:
            self._draft.apply(cycles.fail(view, sorted(index.unreviewed)))
            self._draft.update_index()
            entries = filter(None, map(index.entries.get, index.unreviewed))
            index.unreviewed = set()
            for entry in sorted(entries, key=lambda each: (each.job.status.phase is None, each.place)):
                self._review(entry.job.key)

    def count_room(self) -> None:
        """The ledger, and the runners that should be in it no longer."""
        view, apply = self.view, self._draft.apply
        apply(occupancy.count(view, self.ledger))
        for runner in view.workloads:
            if runner.ending:
                apply(health.bury(view, runner, runner.ending), subject=runners.pool_of(view, runner))
        for held in list(self.ledger.allocations):
            is_handed_over = held.job and held.job.status.admission
            if held.workload and held.workload.tag.role is Role.RUNNER and not (is_handed_over or held.leaving):
                apply(
                    health.review(view, self.catalog, held, held.workload), subject=runners.pool_of(view, held.workload)
                )
        apply(health.forget_the_gone(view))

    def give_out_room(self, standings: front.Standings) -> Schedule:
        """In order. Each job that is given room is started by its source."""
        view, apply, requests = self.view, self._draft.apply, self._requests()
        known = {line: request for line, request in requests.items() if isinstance(request, Request)}
        as_runner = runner_sizing.of_runners(self.catalog, known.values())
        contenders = [Contender(line, as_runner.get(request, request), line.ready) for line, request in known.items()]
        scheduler = Scheduler(view, self.ledger, standings)
        waits = Walk(view, scheduler, orders.of(self.ledger, orders.remembered(view), view.now)).through(contenders)
        schedule = scheduler.schedule
        for turn in schedule.turns:
            if fault := apply(sources.of(turn.job).start(view, turn), subject=turn.job):
                view.index.file(turn.job.key, Review(fault), sources.likeness(view, turn.job))
                self._plan.more = True
        apply(starts.make_way(view, schedule))
        apply(starts.record(view, schedule))
        self._file_waits(requests, waits)
        return schedule

    def estimate_starts(self, schedule: Schedule) -> None:
        self.review_jobs()
        if self._estimates:
            self._draft.apply(forecast.refresh(self.view, self.catalog, busy=bool(schedule.turns)))

    def explain_waits(self) -> None:
        """Only a job that could not start can expire. What needed it is skipped in the same pass."""
        index, plan = self.view.index, self._plan
        later = [key for key in list(plan.updates) if not self._explain(key)]  # these are written anyway
        most = len(plan.updates) + _MOST_EXPLAINED
        for _ in range(min(len(index.unexplained), _MOST_EXAMINED)):
            if len(plan.explanations) + len(plan.updates) >= most:
                break
            key, _ = index.unexplained.popitem()
            if key not in plan.updates and not self._explain(key):
                later.append(key)
        index.explain_again(later)
        self.review_jobs()

    def use_spare_room(self, schedule: Schedule) -> None:
        """What no job wants goes to upkeep, then to warm runners."""
        view, apply = self.view, self._draft.apply
        for key, profile in view.snapshot.profiles.items():
            wanted = key in schedule.wanted_profiles
            apply(caches.tend(view, self.ledger, view.current(profile), wanted=wanted), subject=profile)
        for pool in view.snapshot.pools.values():
            apply(warmth.guard_deletion(view, self.ledger, pool), subject=pool)
        apply(warmth.keep(view, self.catalog, self.ledger, schedule.short_of_room))

    def report(self, schedule: Schedule) -> None:
        view, apply, ledger = self.view, self._draft.apply, self.ledger
        queued = demand.count(self._requests())
        for queue in view.snapshot.queues.values():
            apply(queues.report(view, ledger, view.current(queue), schedule.fronts[queue.name], queued), subject=queue)
        for pool in view.snapshot.pools.values():
            apply(pools.report(view, self.catalog, ledger, view.current(pool), queued), subject=pool)
        for profile in view.snapshot.profiles.values():
            apply(pools.report_profile(view, ledger, view.current(profile), queued), subject=profile)
        for target in view.snapshot.targets.values():
            apply(target_reports.report(view, target), subject=target)

    def _finish(self) -> Plan:
        index = self.view.index
        index.drop_empty_lines()
        self._draft.wake_at(index.reviews.next)
        self._draft.wake_at(index.expiries.next)
        self._plan.probes = targets.wishes(self.view)
        self._plan.more |= bool(index.unexplained or index.woken)
        return self._plan

    def _file_waits(self, requests: dict[JobLine, Request | Wait], waits: Waits) -> None:
        view = self.view
        for line, job, error in waits.failures:
            self._plan.failures.append((job, error))
            waits.rest[line] = fault_of(error)
        for line, request in requests.items():
            line.wait = request if isinstance(request, Wait) else waits.rest.get(line)
            shared = explaining.shared_wait(view, line, request) if line.gated else None
            view.index.set_terms(line, *explaining.terms(view, line, request, shared))
            for wait in filter(None, (line.wait, shared)):
                self._draft.wake_at(wait.until)
        view.index.set_front(waits.front)
        self._draft.apply(WakeAt(wait.until) for wait in waits.front.values())

    def _review(self, key: Key) -> None:
        view, result = self.view, Review()
        job = view.job(key)
        assert job is not None
        phase = job.status.phase
        for step in review.STEPS[phase]:
            result.wait = self._draft.collect(step(view, job), result, job) or result.wait
            job = view.latest(job)
            if result.wait or job.status.phase is not phase:
                break
        self._draft.file(key, result, sources.likeness(view, job) if job.status.phase in WAITING else None)

    def _explain(self, key: Key) -> bool:
        """False if that must be left to the next pass."""
        view, entry, job = self.view, self.view.index.entries.get(key), self.view.job(key)
        if not (entry and job and entry.line is not None) or (
            key in view.snapshot.writing and key not in self._plan.updates
        ):
            return True
        request = self._request(entry.line)
        if (wait := explaining.wait_of(view, job, entry.line, request)) is None:
            return False
        result = Review()
        self._draft.collect(
            explaining.explain(view, job, request if isinstance(request, Request) else None, wait), result, job
        )
        view.index.expiries.set(key, result.wake_at)
        return True

    def _requests(self) -> dict[JobLine, Request | Wait]:
        return {line: self._request(line) for line in self.view.index.lines.values() if line}

    def _request(self, line: JobLine) -> Request | Wait:
        try:
            return self._faults.get(line) or sources.request(self.view, self.catalog, line.sample, line.likeness)
        except Exception as error:
            self._plan.failures.append((line.sample, error))
            return self._faults.setdefault(line, fault_of(error))
