"""One planning pass. `Pass.run` is the list of its steps."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from operator import attrgetter

from qex.api.base import Key
from qex.api.pool import Pool
from qex.planner import sources, topics
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.decisions import Plan
from qex.planner.driver import review
from qex.planner.driver.dormancy import Dormancy
from qex.planner.driver.draft import Draft
from qex.planner.driver.explainer import Explainer
from qex.planner.driver.requests import Requests
from qex.planner.forecast import refresh as forecast
from qex.planner.forecast.play import Play
from qex.planner.index.index import Review
from qex.planner.index.tracker import Changes, Tracker, Workloads
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.lifecycle import retries, tidying, usage
from qex.planner.pools import backoff, caches, health, runners, warm_target, warmth
from qex.planner.releases import targets
from qex.planner.reports import pools, queues
from qex.planner.reports import targets as target_reports
from qex.planner.scheduling import autoscaling, node_probes, occupancy, order, reservation, starts
from qex.planner.scheduling.autoscaling import Growth
from qex.planner.scheduling.order import Contender
from qex.planner.scheduling.scheduler import Schedule, Scheduler
from qex.planner.scheduling.walk import Walk
from qex.planner.status import pauses
from qex.planner.view import View
from qex.planner.waits.base import EXACT_DEPTH

_PASSES_KEPT = 2000
"""After this many passes a new ledger is built, which forgets unused locks, teams and namespaces."""


class SharedByPasses:
    """What passes share until `topics.CAPACITY` changes. It is only derived, like the index."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.catalog = Catalog(snapshot)
        self.ledger = Ledger(self.catalog.scopes, snapshot.sites)
        self.dormancy = Dormancy(snapshot)
        self.passes = 0


class Planner:
    """Decides everything that should happen now. In a snapshot, it only clears the record of changes."""

    def __init__(self, *, estimates: bool = True, reasons: bool = True) -> None:
        """With `estimates`, passes keep `estimatedStart` for the jobs at the front. That changes no job's start.

        Without `reasons`, they do not say why a job waits, and so reject and expire none. That is only for replays.
        """
        self._estimates = estimates
        self._reasons = reasons
        self._last: Pass | None = None
        self._tracker = Tracker()
        self._kept: SharedByPasses | None = None
        self.index = self._tracker.index

    def plan(self, snapshot: Snapshot, now: float) -> Plan:
        return self.begin(snapshot, now, Changes.taken_from(snapshot)).run()

    def begin(self, snapshot: Snapshot, now: float, changes: Changes) -> "Pass":
        decided = Plan(carry=snapshot.carry)
        jobs, names = self._tracker.catch_up(snapshot, now, changes, decided)
        if self._kept is None or topics.CAPACITY in self.index.changed or self._kept.passes >= _PASSES_KEPT:
            self._kept = SharedByPasses(snapshot)
        self._kept.passes += 1
        workloads = self._tracker.workloads
        view = View(snapshot, now, self.index, workloads.current.values(), workloads.running_for, decided)
        self._kept.dormancy.wake_for_changes(view, jobs, names)
        self._last = Pass(view, self._kept, decided, workloads, estimates=self._estimates, reasons=self._reasons)
        return self._last

    def forecast(self, wanted: Collection[Key]) -> Play:
        """Simulates all queued jobs until the wanted ones have started. The last pass's snapshot must be current."""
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
    def __init__(
        self, view: View, kept: SharedByPasses, decided: Plan, workloads: Workloads, *, estimates: bool, reasons: bool
    ) -> None:
        self.view = view
        self.catalog = kept.catalog
        self.ledger = kept.ledger
        """Valid until the next pass runs."""
        self._dormancy = kept.dormancy
        self._plan = decided
        self._draft = Draft(view, decided)
        self._workloads = workloads
        self._estimates = estimates
        self._reasons = reasons
        self._requests = Requests(view, self.catalog, self._draft)
        self._explainer = Explainer(view, self._draft, decided, self._requests)

    def run(self) -> Plan:
        standings = reservation.standings(self.view)  # before any job that passed another is seen to have ended
        self.keep_time()
        self.follow_work()
        self.review_jobs()
        self.review_woken_jobs()
        entered = self.count_capacity()
        schedule = self.give_out_capacity(standings, self.hear_autoscalers(entered))
        self.estimate_starts(schedule)
        self.explain_waits()
        self.use_spare_capacity(schedule)
        self.report(schedule)
        return self._finish()

    def keep_time(self) -> None:
        """Starts and ends pauses, and the backoff of Pools."""
        view, apply = self.view, self._draft.apply
        for queue in view.snapshot.queues.values():
            apply(pauses.record(view, queue), subject=queue)
        for pool in self._awake().pools(view):
            apply(pauses.record(view, pool), subject=pool)
            apply(backoff.review(view, pool), subject=pool)

    def follow_work(self) -> None:
        """Follows what runs. Endings free capacity, and wake the jobs that waited for them."""
        view, apply = self.view, self._draft.apply
        for job in self._dormancy.jobs(view):
            if view.is_stored(job.key):
                apply(sources.of(job).advance(view, job, self._requests.of_active(job)), subject=job)
        self._draft.update_index()
        for source in sources.ALL:
            apply(source.discover(view))
        view.index.changed.clear()
        apply(usage.note(view, self._dormancy.jobs(view)))
        apply(tidying.stop_strays(view, self._dormancy.workloads(self._workloads.current)))
        apply(tidying.remove_orphans(view, self._workloads.take_doubted()))

    def review_jobs(self) -> None:
        """Takes each changed or woken job through its gates, until no further job is woken."""
        review.changed_jobs(self.view, self._draft)

    def review_woken_jobs(self) -> None:
        if self.view.index.woken:
            review.woken_jobs(self.view, self._draft, self._requests)

    def count_capacity(self) -> list[Allocation]:
        """Updates the ledger, and removes unwanted runners. Returns the allocations that it has entered."""
        view, apply, ledger, dormancy = self.view, self._draft.apply, self.ledger, self._awake()
        dormancy.wake_owners(ledger.changed)
        dormancy.wake_owners(ledger.opened.keys() - dormancy.allocations)
        ledger.reopen(view.snapshot.sites, keeping=dormancy.allocations)
        workloads = dormancy.workloads(self._workloads.current)
        apply(occupancy.count(view, ledger, dormancy.jobs(view), workloads))
        entered = sorted(ledger.opened.keys() - dormancy.allocations, key=attrgetter("key"))
        dormancy.wake_owners(entered)
        for runner in workloads:
            if runner.ending:
                apply(health.reap(view, runner, runner.ending), subject=runners.pool_of(view, runner))
        for held, runner in runners.among(entered):
            apply(health.review(view, self.catalog, held, runner), subject=runners.pool_of(view, runner))
        apply(health.forget_the_gone(view))
        return entered

    def hear_autoscalers(self, entered: list[Allocation]) -> dict[str, Growth]:
        """Takes back the Pods for which no node comes. Returns the state of each elastic Queue."""
        view, ledger, coming = self.view, self.ledger, self.view.carry.nodes_coming
        growing = {name: Growth(view, ledger, usage) for name, usage in ledger.queues.items() if usage.scope.grows}
        for each in growing.values():
            self._draft.apply(each.hear(self._requests.of_allocation, entered))
        self._draft.apply(node_probes.remove_finished(view))
        self._draft.apply(autoscaling.remember(view, growing.values()))
        self._plan.more |= coming != view.carry.nodes_coming  # the jobs have been followed already
        return growing

    def give_out_capacity(self, standings: reservation.Standings, growing: dict[str, Growth]) -> Schedule:
        """Walks the queue in order. Each job that gets capacity is started by its source."""
        view, apply, requests = self.view, self._draft.apply, self._requests.of_all_lines()
        known = {line: request for line, request in requests.items() if isinstance(request, Request)}
        as_runner = runners.runner_requests(self.catalog, known.values())
        contenders = [Contender(line, as_runner.get(request, request), line.ready) for line, request in known.items()]
        scheduler = Scheduler(view, self.ledger, standings, growing)
        its_orders = order.of_queues(self.ledger, order.remembered(view), view.now)
        depth = EXACT_DEPTH if self._reasons or any(each.affects_others_while_waiting for each in contenders) else 0
        waits = Walk(view, scheduler, its_orders, depth).through(contenders)
        schedule = scheduler.schedule
        for turn in schedule.turns:
            if fault := apply(sources.of(turn.job).start(view, turn), subject=turn.job):
                view.index.file(turn.job.key, Review(fault), sources.likeness(view, turn.job))
                self._plan.more = True
        apply(starts.make_way(view, schedule))
        apply(starts.record(view, schedule))
        for name, each in growing.items():
            apply(each.record(schedule.postponed[name]))
            asked = each.asked + [turn.request.pods[0].demand for turn in schedule.turns if turn.allocation.unbound]
            apply(node_probes.ask_for_the_head(view, schedule.fronts[name], asked))
        for job, request in schedule.asking_without_budget:
            apply(node_probes.ask(view, job, request))
        if self._reasons:
            self._explainer.file(requests, waits)
        else:
            self._explainer.discard(waits)
        apply(retries.give_up_locks(view))
        return schedule

    def estimate_starts(self, schedule: Schedule) -> None:
        self.review_jobs()  # those that the walk has changed
        if self._estimates:
            self._draft.apply(forecast.refresh(self.view, self.catalog, busy=bool(schedule.turns)))

    def explain_waits(self) -> None:
        """Explains or expires the jobs that could not start. Jobs that need an expired job are skipped at once."""
        if self._reasons:
            self._explainer.explain()
            self.review_jobs()

    def use_spare_capacity(self, schedule: Schedule) -> None:
        """Gives the capacity that no job wants to upkeep, and then to warm runners."""
        view, apply, ledger, dormancy = self.view, self._draft.apply, self.ledger, self._dormancy
        if not (view.snapshot.pools or view.snapshot.profiles):
            return
        about_to_be_free: Counter[Key] = Counter()
        if rivals := self.catalog.pools_beside_max_warm:
            apply(warm_target.count_about_to_be_free(view, rivals, about_to_be_free))
        dormancy.wake_in_demand([*self._queued, *((Pool.kind, key) for key in about_to_be_free)])
        dormancy.wake_owners([*ledger.changed, *schedule.stopped])
        for profile in self._awake().profiles(view):
            apply(
                caches.maintain(view, ledger, profile, wanted=profile.key in schedule.wanted_profiles), subject=profile
            )
        for pool in self._awake().pools(view):
            apply(warmth.guard_deletion(view, ledger, pool), subject=pool)
            soon = about_to_be_free[pool.key]
            apply(warmth.review(view, self.catalog, ledger, pool, soon, dormancy.shortfalls), subject=pool)
        if dormancy.shortfalls:
            apply(warmth.fill(view, ledger, dormancy.shortfalls, schedule.short_of_capacity))
            dormancy.wake_owners(ledger.changed)

    def report(self, schedule: Schedule) -> None:
        view, apply, ledger, dormancy = self.view, self._draft.apply, self.ledger, self._dormancy
        for queue in map(view.current, view.snapshot.queues.values()):
            if self._reasons or queue.spec.fair_share:  # fair share keeps the teams' usage in the status
                apply(queues.report(view, ledger, queue, schedule.fronts[queue.name], self._queued), subject=queue)
        for pool in dormancy.pools(view):
            shortfall = dormancy.shortfalls.get(pool.key)
            apply(pools.report(view, self.catalog, ledger, pool, self._queued, shortfall), subject=pool)
        for profile in dormancy.profiles(view):
            apply(pools.report_profile(view, ledger, profile, self._queued), subject=profile)
        for target in view.snapshot.targets.values():
            apply(target_reports.report(view, target), subject=target)

    @cached_property
    def _queued(self) -> queues.Queued:
        """Use it only after `explain_waits`, which is the last step that changes the lines."""
        return queues.count_queued(self._requests.of_all_lines())

    def _awake(self) -> Dormancy:
        """Wakes whatever the decisions so far concern."""
        self._dormancy.wake_for_decisions(self.view, self._plan)
        return self._dormancy

    def _finish(self) -> Plan:
        index = self.view.index
        self._dormancy.let_rest(self.view, self.ledger, self._plan, self._draft)
        self._draft.wake_at(self._dormancy.next_due)
        index.drop_empty_lines()
        self._draft.wake_at(index.reviews.next)
        self._draft.wake_at(index.expiries.next)
        self._plan.probes = targets.probe_requests(self.view)
        self._plan.more |= bool(index.unexplained or index.woken)
        return self._plan
