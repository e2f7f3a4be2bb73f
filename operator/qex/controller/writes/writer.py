"""Accepts the decisions of a pass, and makes sure that each is stored before the actions that depend on it run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from graphlib import CycleError, TopologicalSorter
from math import inf
from typing import Any, Literal

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.api.reasons import FINAL
from qex.controller.writes.commits import BindingUpdate
from qex.controller.writes.events import Events
from qex.controller.writes.finalizers import set_finalizer
from qex.controller.writes.health import Clock, WriteHealth
from qex.controller.writes.jobs import JobWrites
from qex.controller.writes.matrices import Matrices
from qex.controller.writes.queue import Exchange, Lane, WriteQueue
from qex.controller.writes.statuses import Statuses
from qex.planner import decisions
from qex.planner.decisions import Action, Plan, Update
from qex.state.store import Store

Stage = Literal["read", "plan", "write", "act"]


class Writer:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        *,
        perform: Callable[[Action], None],
        stored: Callable[[Job, Job], None],
        failed: Callable[[Stage, str, Exception], None],
        stirred: Callable[[], None] = lambda: None,
        max_jobs: float = inf,
    ) -> None:
        """`perform` gets the actions that are not API writes.

        `stored` gets the job before and after each binding update. `stirred` is called when the result of `start_due`
        or `due_at` may have changed.
        """
        self.queue = WriteQueue(clock.monotonic, lambda what, error: failed("write", what, error), stirred)
        self.health = WriteHealth(store, clock)
        self._statuses = Statuses(store, self.queue, self.health, self._follow_up)
        self._commits = self._statuses.commits
        self._events = Events(self.queue, clock)
        self._jobs = JobWrites(store, self.queue, self._commits.writing)
        self.matrices = Matrices(store, self.queue, max_jobs)
        self._store = store
        self._perform = perform
        self._stored = stored
        self._failed = failed

    def facts(self) -> dict[str, Any]:
        """The writer's fields of the planner's snapshot."""
        return {
            "writing": self._commits.writing,
            "unwritable": self.health.unwritable,
            "refused_matrices": self.matrices.refused,
            "unwritable_namespaces": self.health.unwritable_namespaces,
            "slow_namespaces": self.health.slow_namespaces,
        }

    def accept(self, plan: Plan) -> None:
        """Queue the plan's writes and actions. The store must not have changed since the plan's snapshot."""
        for resource, error in plan.failures:
            self._failed("plan", _describe(resource), error)
        for resource in plan.statuses.values():
            self._statuses.hold(resource, Lane.SUMMARY)
        for update in _causes_first(plan.updates):
            self.update(update)
        for job in plan.explanations:
            self.update(Update(job), Lane.NEW_REASON)
        self.do(*plan.actions)

    def update(self, update: Update, lane: Lane = Lane.PROMPT) -> None:
        writing = self._commits.writing
        if update.binding or update.job.key in writing or any(key in writing for key in update.rests_on):
            self._commits.add(update.job, update.rests_on, update.then)
        else:
            first = self._store.jobs.stored.objects[update.job.key].status.phase is None
            self._statuses.hold(update.job, Lane.FIRST_REASON if first else lane)
            self.do(*update.then)

    def do(self, *actions: Action) -> None:
        for action in actions:
            try:
                match action:
                    case decisions.Event():
                        self._events.post(action)
                    case decisions.Create(job, owner):
                        self._jobs.create(job, owner)
                    case decisions.MakeMatrix(job):
                        self.matrices.make(job)
                    case decisions.Delete():
                        self._jobs.delete(action)
                    case decisions.SetFinalizer(pool, present):
                        write = partial(set_finalizer, self._store, pool, present)
                        self.queue.add(("finalizer", pool.uid), pool.namespace, Lane.PROMPT, write)
                    case _:
                        self._perform(action)
            except Exception as error:
                self._failed("act", type(action).__name__, error)

    @property
    def due_at(self) -> float | None:
        """When to call `start_due` again, on the monotonic clock, unless `stirred` is called first."""
        return min(filter(None, (self.queue.due_at, self.health.due_at)), default=None)

    def start_due(self) -> Iterator[Exchange]:
        """Start the writes that are due.

        Send each request, and pass its response to `queue.answer`, until none is left.
        """
        self.health.catch_up()
        return self.queue.start_due(self.health.slow_namespaces)

    def _follow_up(self, commit: BindingUpdate) -> None:
        self.do(*commit.then)
        self._stored(commit.before, commit.after)


def _describe(resource: Resource) -> str:
    return f"{resource.kind} {'/'.join(filter(None, resource.key))}"


def _causes_first(updates: Mapping[Key, Update]) -> list[Update]:
    """Sort updates after those that they depend on.

    An update waits only for earlier ones, so a cycle cannot deadlock. In a cycle the endings go first, because a job
    must not start because of an ending that is then lost.
    """
    if not any(update.rests_on for update in updates.values()):
        return list(updates.values())
    sorter = TopologicalSorter({key: sorted(set(update.rests_on) - {key}) for key, update in updates.items()})
    with suppress(CycleError):
        sorter.prepare()
    order: list[Key] = []
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    order += sorted(updates, key=lambda key: updates[key].job.status.phase not in FINAL)
    return [updates[key] for key in dict.fromkeys(order) if key in updates]
