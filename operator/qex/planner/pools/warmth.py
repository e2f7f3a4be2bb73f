"""Keeps runners warm with the capacity that no job wants, and stops those that have idled too long."""

import heapq
from collections.abc import Generator, Mapping
from typing import NamedTuple

from qex.api import waiting_time
from qex.api.base import Key
from qex.api.names import DRAIN_FINALIZER
from qex.api.pool import Pool
from qex.planner.capacity import fitting, limits, refusals
from qex.planner.capacity.catalog import Catalog, revision_of
from qex.planner.capacity.fitting import Shortage
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.decisions import SetFinalizer
from qex.planner.pools import backoff, caches, health, launches, runners, warm_target
from qex.planner.status import pauses
from qex.planner.steps import Decision, Decisions, SetStatus, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import Wait

_ASKED_AT_ONCE = 4
"""How many runner Pods one namespace creates at once, so that filling a large Pool delays no job's start."""


class Shortfall(NamedTuple):
    """A Pool has fewer idle runners than it should, and may start more."""

    spare: int
    wanted: int
    request: Request


Shortfalls = dict[Key, Shortfall]
"""By Pool."""


def review(
    view: View, catalog: Catalog, ledger: Ledger, pool: Pool, about_to_be_free: int, shortfalls: Shortfalls
) -> Decisions:
    """Stops the Pool's surplus runners, and keeps its entry in `shortfalls` up to date."""
    shortfalls.pop(pool.key, None)
    request = catalog.runner(pool)
    if isinstance(request, Wait) or pool.uid in view.snapshot.unreadable:
        return
    idle = runners.spare(ledger, pool)
    wanted = yield from _wanted(view, ledger, pool, request, about_to_be_free)
    making_way = request.profile is not None and caches.is_due(view, request.profile)
    yield WakeAt(caches.next_upkeep(view.current(request.profile)) if request.profile else None)
    for runner in idle if making_way else idle[wanted:]:
        yield from _idle_out(view, runner, 0 if making_way else pool.spec.idle_timeout)
    if wanted > len(idle) and not making_way and _may_warm(view, pool, request):
        shortfalls[pool.key] = Shortfall(len(idle), wanted, request)
        if refused := refusals.of_pods(view, ledger, request):
            yield WakeAt(refused.until)


def fill(view: View, ledger: Ledger, shortfalls: Shortfalls, blocked: Mapping[Request, Shortage]) -> Decisions:
    """Starts one runner at a time, for the Pool that has the fewest, so that scarce capacity is shared in turn.

    `blocked` are the jobs that wait for capacity.
    """
    queues = ledger.queues
    due = [
        (spare, key)
        for key, (spare, _, request) in shortfalls.items()
        if queues[request.scope.name].has_left(request.claim)
    ]
    heapq.heapify(due)
    while due:
        spare, key = heapq.heappop(due)
        _, wanted, request = shortfalls[key]
        if (yield from _start_one(view, ledger, request, blocked)) and spare + 1 < wanted:
            heapq.heappush(due, (spare + 1, key))


def _wanted(
    view: View, ledger: Ledger, pool: Pool, request: Request, about_to_be_free: int
) -> Generator[Decision, None, int]:
    cold = pool.status.cold
    if cold and request.profile and cold.revision == revision_of(request.profile, request.scope.spec):
        yield SetStatus(pool, warm_target=None)
        return 0
    yield SetStatus(pool, cold=None)
    least = pool.spec.warm
    if pool.spec.warm_for is not None and all(runner.idle for runner in ledger.of_pool[pool.key]):
        yield WakeAt(cools_at := (pool.status.last_job_at or pool.metadata.creation_timestamp) + pool.spec.warm_for)
        least = 0 if cools_at <= view.now else least
    return (yield from warm_target.review(view, ledger, pool, least, about_to_be_free))


def _idle_out(view: View, runner: Allocation, timeout: float) -> Decisions:
    if runner.workload:
        yield WakeAt(limit := (runner.workload.started_at or runner.workload.created_at) + timeout)
        if limit <= view.now or not timeout:
            yield from health.retire(view, runner)


def _may_warm(view: View, pool: Pool, request: Request) -> bool:
    seen = runners.polled(view, pool)
    first_poll_pending = pool.spec.github is not None and seen.polled_at is None and seen.problem is None
    return not (
        pool.metadata.deletion_timestamp
        or first_poll_pending
        or request.over
        or waiting_time.is_paused(pauses.records_of(view, request.scope.name, pool))
        or backoff.current_wait(view, pool)
    )


def _start_one(
    view: View, ledger: Ledger, request: Request, blocked: Mapping[Request, Shortage]
) -> Generator[Decision, None, bool]:
    if runners.profile_wait(view, ledger, request) or refusals.of_pods(view, ledger, request):
        return False
    if len(ledger.unborn[request.namespace]) >= _ASKED_AT_ONCE or refusals.in_flight(view, ledger, request):
        return False
    # Where the autoscaler has refused a node, any that it could still add is left for jobs.
    find = fitting.fit if ledger.queues[request.scope.name].node_refusals else fitting.fit_or_ask
    if limits.reached(ledger, request) or (fit := find(ledger, request, view.now)) is None:
        return False
    # A runner's Pod is created before that of a job which has just been admitted, and could be bound to the job's node.
    if fit.asks_for_a_node and any(not each.idle for unborn in ledger.unborn.values() for each in unborn):
        return False
    if any(fitting.would_deprive(ledger, kept, shortage, request) for kept, shortage in blocked.items()):
        return False
    allocation = Allocation.of(request, fit.packing, limits.free_slot(ledger, request))
    allocation.idle, allocation.unborn_since, allocation.unbound = True, view.now, fit.asks_for_a_node
    ledger.add(allocation)
    yield from launches.start_runner(view, request, allocation)
    return True


def guard_deletion(view: View, ledger: Ledger, pool: Pool) -> Decisions:
    """A GitHub Pool outlives its idle runners and its scale set, since removing them takes its credentials."""
    guarded, deleted = DRAIN_FINALIZER in pool.metadata.finalizers, pool.metadata.deletion_timestamp
    if deleted is None:
        if pool.spec.github and not guarded:
            yield SetFinalizer(pool, present=True)
        return
    yield WakeAt(limit := deleted + health.DRAIN_LIMIT)
    unsettled = any(each.idle or each.name in view.snapshot.unretirable for each in ledger.of_pool[pool.key])
    scale_set = runners.polled(view, pool).scale_set
    if guarded and (not unsettled or limit <= view.now) and (scale_set is None or scale_set.removed):
        yield SetFinalizer(pool, present=False)
