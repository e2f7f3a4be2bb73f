"""A runner that someone else gives its job may get any that it could serve, so it is as large as the largest."""

from collections.abc import Collection
from dataclasses import replace

from qex.planner.capacity.catalog import Catalog, resized
from qex.planner.capacity.request import Request


def of_runners(catalog: Catalog, waiting: Collection[Request]) -> dict[Request, Request]:
    """For each request that is started as a larger one, that one. Sizes differ only where they are predictions."""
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
