"""Chooses which idle runners or `preemptible` jobs to stop so that a job can start.

A job is preempted for a job of higher priority, or for the head if it was backfilled and is running late. Nothing is
stopped unless that really lets the waiting job start.
"""

from collections.abc import Sequence
from operator import attrgetter

from qex.api.job import Job
from qex.planner.capacity import fitting, growth, limits, teams
from qex.planner.capacity.fitting import Fit
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.decisions import Event
from qex.planner.scheduling import backfill, occupancy
from qex.planner.steps import Commit, Decisions
from qex.planner.view import View
from qex.planner.waits.base import named

MAX_PREEMPTIONS = 3
"""How often one job may be preempted."""
_KEY = attrgetter("key")
"""Breaks ties, so that the result does not depend on the order in which the ledger was filled."""

Choice = tuple[list[Allocation], Fit]


def _may_be_stopped(job: Job, held: Allocation) -> bool:
    is_lost = held.workload and held.workload.lost_since
    times = job.status.retries.preemption if job.status.retries else 0
    return (
        times < MAX_PREEMPTIONS
        and job.status.admission is not None
        and held.unborn_since is None
        and not (held.idle or is_lost)
    )


def _outranks(job: Job, request: Request, victim: Job, held: Allocation) -> bool:
    """Compares the stated priorities within a team, and the capped priorities between teams."""
    if held.owner == request.owner:
        return job.spec.priority > victim.spec.priority
    return request.team.priority(job.spec.priority) > request.scope.team(held.team).priority(victim.spec.priority)


def _must_yield(held: Allocation, job: Job, request: Request, now: float) -> bool:
    if held.job is None or not _may_be_stopped(held.job, held):
        return False
    if _outranks(job, request, held.job, held):
        return True
    priority = request.scope.team(held.team).priority(held.job.spec.priority)
    return priority <= request.team.priority(job.spec.priority) and backfill.has_overrun_past(held, job, now)


def choose(ledger: Ledger, job: Job, request: Request, now: float) -> Choice | None:
    """Chooses the fewest jobs to preempt, and among those choices the one that loses the least work.

    Idle runners and workloads that are already stopping cost nothing.
    """
    scope = request.scope
    lower = [each for each in ledger.queues[scope.name].preemptible if _must_yield(each, job, request, now)]
    if not lower:
        return None
    free = [
        each
        for each in ledger.allocations
        if occupancy.is_stopping(each) or (each.idle and not (each.promised or each.phantom))
    ]
    free.sort(key=_KEY)
    sizes = {each: teams.dominant_share(each.claim, scope.size) for each in sorted(lower, key=_KEY) if each not in free}
    lost = {each: size * (now - (each.started_at or now)) for each, size in sizes.items()}
    cheapest, largest = sorted(lost, key=lost.__getitem__), sorted(lost, key=lambda each: (-sizes[each], lost[each]))
    if (first := fewest(ledger, request, [*free, *cheapest], now)) is None:
        return None

    def cost(choice: Choice) -> tuple[int, float]:
        victims = [each for each in choice[0] if each in lost]
        return len(victims), sum(map(lost.__getitem__, victims))

    if cost(first)[0] <= 1:
        return first
    alone = next(filter(None, (fewest(ledger, request, [*free, each], now) for each in cheapest)), None)
    return min(filter(None, (alone, first, fewest(ledger, request, [*free, *largest], now))), key=cost)


def stop(view: View, held: Allocation, victim: Job, by: Job) -> Decisions:
    """Marks the victim as preempted. Its source stops it once this is stored."""
    victim = view.latest(victim)
    if (admission := victim.status.admission) and not admission.preempted_by:
        name = named(by.key, victim.namespace)
        victim = victim.with_status(admission=admission.but(preempted_by=name))
        if backfill.has_overrun_past(held, by, view.now):
            message = f"Being stopped for job {name}: it was backfilled past that job, and has outlived its prediction."
        else:
            message = f"Being stopped for job {name}, which has a higher priority."
        yield Commit(victim, Event(victim, "Preempted", message, warning=True))


def evictable_runners(ledger: Ledger) -> list[Allocation]:
    return [runner for runner in ledger.idle if not (runner.promised or runner.phantom)]


def of_idle_runners(ledger: Ledger, request: Request, now: float) -> Choice | None:
    """Chooses idle runners to stop. It prefers those already stopping, and then those of the job's own Profile."""
    own = request.namespace, request.profile and request.profile.name
    idle = evictable_runners(ledger)
    idle.sort(key=lambda each: (not each.leaving, (each.namespace, each.profile) != own, -(each.slot or 0), each.key))
    if (found := fewest(ledger, request, idle, now)) or not growth.may_ask(ledger, request):
        return found
    # The job needs a new node in any case, but the runners may hold the budget, team limit or slot that it needs too.
    is_held_back = limits.reached(ledger, request) or fitting.budget_wait(ledger, request, now)
    return fewest(ledger, request, idle, now, on_a_new_node=True) if is_held_back else None


def fewest(
    ledger: Ledger, request: Request, candidates: Sequence[Allocation], now: float, *, on_a_new_node: bool = False
) -> Choice | None:
    """Returns a minimal set of candidates that frees enough capacity, and the resulting fit.

    Earlier ones are preferred.
    """
    find = fitting.fit_or_ask if on_a_new_node else fitting.fit

    def fit() -> Fit | None:
        return None if limits.reached(ledger, request) else find(ledger, request, now)

    if not candidates or (request.hopeless and not on_a_new_node):
        return None
    with ledger.trial(without=candidates):
        if fit() is None:
            return None
    with ledger.trial():
        chosen = []
        for candidate in candidates:
            ledger.remove(candidate)
            chosen.append(candidate)
            if fit():
                break
        # A later, larger candidate may have made an earlier one unnecessary.
        for candidate in reversed(chosen[:-1]):
            ledger.add(candidate)
            if fit():
                chosen.remove(candidate)
            else:
                ledger.remove(candidate)
        found = fit()
    return (chosen, found) if found else None
