"""Keeps `estimatedStart` current for the jobs at the front of each Queue.

The forecast runs at most every few seconds, and never in a pass that starts a job.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from qex.api.base import Key
from qex.planner.capacity.catalog import Catalog
from qex.planner.forecast.play import Play
from qex.planner.index import groups
from qex.planner.steps import Decisions, Remember, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import EXACT_DEPTH

EVERY = 3
_OVERRUN_NOTICED_AFTER = 60
# These limits bound how long a forecast can delay the next start.
_MAX_FOLLOWERS = 128
_MAX_STEPS = 128


def refresh(view: View, catalog: Catalog, *, busy: bool) -> Decisions:
    carry = view.carry
    if not view.index.front:
        if carry.estimates != {}:
            yield Remember(estimates={})
    elif busy or view.now < carry.forecast_at + EVERY:
        yield WakeAt(carry.forecast_at + EVERY)
    else:
        yield from _play(view, catalog, _first_in_line(view))


def _play(view: View, catalog: Catalog, first: list[Key]) -> Decisions:
    followers = list(islice(_followers(view, [*view.index.active, *first]), _MAX_FOLLOWERS))
    play = Play(view, catalog, [*first, *followers])
    play.run(first, _MAX_STEPS)
    starts = {key: start for key in first if key in play.estimates and (start := play.estimates[key].start)}
    yield Remember(estimates=starts, forecast_at=view.now)
    if starts:
        yield WakeAt(min(starts.values()) + _OVERRUN_NOTICED_AFTER)


def _first_in_line(view: View) -> list[Key]:
    taken: Counter[str] = Counter()
    first = []
    for key in view.index.front:
        entry = view.index.entries.get(key)
        if entry and entry.line is not None and taken[queue := entry.job.queue_name] < EXACT_DEPTH:
            taken[queue] += 1
            first.append(key)
    return first


def _followers(view: View, jobs: list[Key]) -> Iterator[Key]:
    """Yields the jobs that depend on `jobs`, directly or not. Once ready, they may go ahead of the jobs in line."""
    seen = set(jobs)
    for key in jobs:
        for _, _, follower in islice(view.index.members(groups.dependants(key)), _MAX_FOLLOWERS):
            if follower not in seen and view.index.entries[follower].wait:
                seen.add(follower)
                jobs.append(follower)
                yield follower
