"""The statuses of Pools and Profiles."""

from collections.abc import Iterable

from qex.api.durations import format_time
from qex.api.pool import MAX_LISTED_RUNNERS, Pool, RunnerStatus, ScaleSetStatus
from qex.api.profile import Profile
from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.planner.capacity import growth, limits, refusals
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.pools.runners import is_pulling, polled
from qex.planner.pools.warmth import Shortfall
from qex.planner.reports import conditions
from qex.planner.reports.conditions import READY, Verdict
from qex.planner.reports.queues import Queued
from qex.planner.steps import Decisions, SetStatus
from qex.planner.view import View
from qex.planner.waits.base import Wait


def report(
    view: View, catalog: Catalog, ledger: Ledger, pool: Pool, queued: Queued, shortfall: Shortfall | None
) -> Decisions:
    runners = sorted(_present(ledger.of_pool[pool.key]), key=lambda each: (each.slot or 0, each.name))
    idle, busy = sum(each.idle and each.up for each in runners), sum(not each.idle for each in runners)
    jobs_starting = sum(bool(each.job) and not each.idle and each.starting for each in runners)
    profile = view.profile(pool.namespace, pool.spec.profile)
    listed, seen = runners[:MAX_LISTED_RUNNERS], polled(view, pool)
    verdicts = {
        "Ready": _readiness(view, catalog, ledger, pool, shortfall),
        "Paused": conditions.paused(pool, jobs_starting),
    }
    yield SetStatus(
        pool,
        runners=tuple(map(_runner_status, listed)),
        idle=idle,
        starting=len(runners) - idle - busy,
        busy=busy,
        queued=queued[pool.kind, pool.key],
        slots=profile.spec.slots if profile else None,
        claim=None if isinstance(request := catalog.runner(pool), Wait) else request.claim,
        rate_limited_until=seen.rate_limited_until,
        scale_set=(own := seen.scale_set) and ScaleSetStatus(name=own.name, id=own.id, capacity=own.capacity),
        check=seen.check or pool.status.check,
        observed_generation=pool.metadata.generation,
        conditions=conditions.updated(pool.status.conditions, view.now, **verdicts),
    )


def report_profile(view: View, ledger: Ledger, profile: Profile, queued: Queued) -> Decisions:
    holders, cache, ready = _present(ledger.of_profile[profile.key]), profile.status.cache, READY
    if unreadable := view.snapshot.unreadable.get(profile.uid):
        ready = conditions.invalid(unreadable)
    elif cache and cache.round:
        ready = False, "Upkeep", "The caches are being maintained (upkeep or reseed)."
    elif any(map(is_pulling, holders)):
        ready = False, "PullingImage", "The image is being pulled."
    elif cache and cache.failure:
        ready = True, "UpkeepFailed", cache.failure
    yield SetStatus(
        profile,
        idle=sum(each.idle and each.up for each in holders),
        busy=sum(not each.idle for each in holders),
        queued=queued[profile.kind, profile.key],
        observed_generation=profile.metadata.generation,
        conditions=conditions.updated(profile.status.conditions, view.now, Ready=ready),
    )


def _runner_status(runner: Allocation) -> RunnerStatus:
    since = int(runner.workload.created_at) if runner.idle and runner.up and runner.workload else None
    return RunnerStatus(name=runner.name, slot=runner.slot, busy=not runner.idle, since=since)


def _present(allocations: Iterable[Allocation]) -> list[Allocation]:
    return [each for each in allocations if not (each.phantom or (each.idle and each.leaving))]


def _readiness(view: View, catalog: Catalog, ledger: Ledger, pool: Pool, shortfall: Shortfall | None) -> Verdict:
    status, seen = pool.status, polled(view, pool)
    if unreadable := view.snapshot.unreadable.get(pool.uid):
        return conditions.invalid(unreadable)
    if pool.metadata.deletion_timestamp:
        return False, "Draining", "The Pool is being deleted. Idle runners stop, and busy ones finish their jobs."
    request = catalog.runner(pool)
    if isinstance(request, Wait):
        return False, request.reason, request.message
    if seen.problem:
        return False, "RateLimited" if seen.rate_limited_until else "GitHubUnanswered", seen.problem
    if status.backoff and status.backoff.until:
        return False, "Backoff", f"Backing off until {format_time(status.backoff.until)}: {status.backoff.cause}."
    if request.hopeless and not growth.may_ask(ledger, request):
        return False, request.hopeless.reason, request.hopeless.message
    idle = [each for each in ledger.of_pool[pool.key] if each.idle]
    stuck = (each.workload for each in idle if each.workload and each.key not in view.carry.nodes_coming)
    if problem := next(filter(None, (each.problem for each in stuck)), None):
        return False, problem.reason, f"A runner cannot start: {problem.message}"
    if (scale_set := seen.scale_set) and scale_set.missing_labels:
        dropped = (
            f"GitHub did not add these labels to the scale set: {one_line(', '.join(scale_set.missing_labels), 900)}"
        )
        return True, "LabelsDropped", f"{dropped}. Write `runs-on: {scale_set.name}`, or recreate the Pool."
    if status.cold:
        return True, "ColdStart", f"No runner is kept warm: {status.cold.cause}."
    wanted = shortfall.wanted if shortfall else 0
    wait = len(idle) < wanted and (refusals.of_pods(view, ledger, request) or limits.reached(ledger, request))
    if wait and wait.reason is not Reason.NO_SLOT:
        return True, wait.reason, f"The Pool has too few warm runners. {wait.message}"
    return READY
