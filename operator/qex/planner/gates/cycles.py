"""Fails jobs that wait for each other in a cycle.

The search is iterative, because a chain can have thousands of jobs.
"""

from collections.abc import Callable, Iterable, Iterator

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import FINAL, WAITING
from qex.planner.gates import in_order
from qex.planner.index import groups, run_groups
from qex.planner.status import endings
from qex.planner.status.jobs import finish
from qex.planner.steps import Decisions
from qex.planner.view import View


def fail_members(view: View, changed: Iterable[Key]) -> Decisions:
    suspects = [key for key in changed if _may_close_a_cycle(view, key)]
    for cycle in _cycles_from(suspects, lambda key: _awaited(view, view.job(key))) if suspects else ():
        outcome = endings.in_cycle(sorted(name for _, name in cycle))
        # A started matrix is left out, because it fails when its job does.
        members = [job for job in map(view.job, cycle) if job and job.status.phase in WAITING]
        yield from (finish(view, job, outcome) for job in members)


def _may_close_a_cycle(view: View, key: Key) -> bool:
    """True if a change of this job could have created a cycle.

    That takes a new dependency of a job that others wait for, or a job that has become first in its `inOrder`.
    """
    if (job := view.job(key)) is None:
        return False
    has_new_links = not view.is_stored(key) or (job.status.matrix and job.spec.in_order_of_its_jobs)
    return (
        bool(has_new_links and view.index.members(groups.dependants(key))) or in_order.first_in_line(view, job) == key
    )


def _awaited(view: View, job: Job | None) -> Iterator[Key]:
    """Yields the jobs that this job waits for."""
    if job and job.status.matrix and job.status.phase not in FINAL:
        # Until `made` is stored, the matrix itself is in its jobs' `inOrder` lines, ahead of them.
        if job.spec.in_order_of_its_jobs and job.status.matrix.made and view.is_stored(job.key):
            live = view.index.members(run_groups.live_combinations(job.key, job.status.matrix.token))
            yield from (place[2] for place in live)
    elif job and job.status.phase in WAITING and not job.has_taken_its_turn:
        for link in (*job.status.dependencies, job.status.duplicate_of):
            if link and link.phase is None and view.linked(job, link):
                yield job.namespace, link.name
        # The job waits for all jobs ahead of it, but following the first is enough: a job in a cycle becomes first in
        # time.
        if (first := in_order.first_in_line(view, job)) and first != job.key:
            yield first


def _cycles_from(roots: Iterable[Key], awaited: Callable[[Key], Iterable[Key]]) -> list[list[Key]]:
    """Returns the strongly connected components that contain a cycle, using Gabow's path-based algorithm."""
    cycles: list[list[Key]] = []
    done: set[Key] = set()
    unassigned: dict[Key, int] = {}
    boundaries: list[int] = []
    self_awaiting: set[Key] = set()
    path: list[tuple[Key | None, Iterator[Key]]] = [(None, iter(roots))]
    while path:
        key, onward = path[-1]
        other = next(onward, None)
        if other is None:
            path.pop()
            if key and boundaries[-1] == unassigned[key]:
                members = [unassigned.popitem()[0] for _ in range(len(unassigned) - boundaries.pop())]
                done.update(members)
                if len(members) > 1 or key in self_awaiting:
                    cycles.append(members)
        elif other in unassigned:
            if other == key:
                self_awaiting.add(other)
            while boundaries[-1] > unassigned[other]:
                boundaries.pop()
        elif other not in done:
            boundaries.append(len(unassigned))
            unassigned[other] = boundaries[-1]
            path.append((other, iter(awaited(other))))
    return cycles
