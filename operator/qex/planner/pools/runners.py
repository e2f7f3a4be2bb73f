"""Finds a Pool's spare runners, and works out how large a new runner must be."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from qex.api.pool import Pool
from qex.planner.capacity.amounts import fits
from qex.planner.capacity.catalog import Catalog, resized
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.request import Request
from qex.planner.inputs.github import RepositoryView
from qex.planner.inputs.workloads import Role, Workload
from qex.planner.pools import caches
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.pools import CachesInUpkeep, PullingImage, RunnerResultUnknown, RunnerStarting

_UNPOLLED = RepositoryView()


def pool_of(view: View, workload: Workload) -> Pool | None:
    return view.pool(workload.tag.namespace, workload.tag.pool)


def polled(view: View, pool: Pool | None) -> RepositoryView:
    return view.snapshot.repositories.get(pool.key, _UNPOLLED) if pool else _UNPOLLED


def among(allocations: Iterable[Allocation]) -> list[tuple[Allocation, Workload]]:
    """Returns the runners among the allocations, except those that are stopping or that qex has given a job."""
    return [
        (each, each.workload)
        for each in allocations
        if each.workload
        and each.workload.tag.role is Role.RUNNER
        and not (each.leaving or (each.job and each.job.status.admission))
    ]


def spare(ledger: Ledger, pool: Pool) -> list[Allocation]:
    """Returns the idle runners that are not promised to a job, with the ready ones before those still starting."""
    return sorted(_spare(ledger, pool), key=_usefulness)


def for_job(ledger: Ledger, request: Request) -> Allocation | None:
    """Returns an idle runner, ready or still starting, that could take the job."""
    if request.pool is None or not (request.via_runner or request.warm):
        return None
    able = (each for each in _spare(ledger, request.pool) if request.via_runner or fits(request.claim, each.claim))
    return min(able, key=_usefulness, default=None)


def _spare(ledger: Ledger, pool: Pool) -> Iterator[Allocation]:
    return (each for each in ledger.of_pool[pool.key] if each.idle and not (each.leaving or each.promised))


def _usefulness(runner: Allocation) -> tuple[object, ...]:
    return not runner.phantom, not runner.up, runner.slot or 0, runner.name


def wait_for(view: View, ledger: Ledger, request: Request, runner: Allocation) -> Wait:
    """Returns the wait of a job whose runner cannot take it yet."""
    if runner.phantom:
        return RunnerResultUnknown(runner.pool or "", polled(view, request.pool).problem)
    return profile_wait(view, ledger, request) or RunnerStarting(runner.pool or "", github=bool(request.via_runner))


def is_pulling(allocation: Allocation) -> bool:
    """True if the workload is pulling its Profile's own image."""
    return bool(allocation.workload and allocation.workload.pulling and allocation.workload.tag.revision)


def profile_wait(view: View, ledger: Ledger, request: Request) -> Wait | None:
    if request.profile is None or request.slots:  # only upkeep jobs ask for specific slots
        return None
    if any(map(is_pulling, ledger.of_profile[request.profile.key])):
        return PullingImage(request.profile.name)
    return CachesInUpkeep(request.profile.name) if caches.is_in_maintenance(view, request.profile) else None


def runner_requests(catalog: Catalog, waiting: Collection[Request]) -> dict[Request, Request]:
    """Maps each GitHub job's request to the request of the runner to start for it.

    GitHub may give the runner any job that it can serve, so the runner must fit the largest of them. The two requests
    differ only in Queues with `admission: Measured`.
    """
    found = {}
    largest = {}
    for request in waiting:
        if not (request.via_runner and request.pool and request.scope.predicts):
            continue
        if (pool := request.pool).key not in largest:
            size, full = request.size, catalog.runner(pool)
            for other in (each for each in waiting if pool.key in each.via_runner):
                wanted = (
                    full.size if other.pool and other.pool.key != pool.key and isinstance(full, Request) else other.size
                )
                size = replace(
                    size,
                    claim=size.claim.at_least(wanted.claim),
                    request=size.request.at_least(wanted.request),
                    memory_limit=max(size.memory_limit, wanted.memory_limit),
                )
            largest[pool.key] = resized(request, size)
        found[request] = largest[pool.key]
    return found
