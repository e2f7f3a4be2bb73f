"""The decisions that a step of a pass can yield.

A step is a generator that reads a `View` and yields decisions, without changing anything itself. The pass applies each
decision immediately, so the view always includes everything decided so far.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.planner.decisions import Action
from qex.planner.topics import Topic
from qex.planner.waits.base import Wait


class Commit:
    """A new job status that must be stored before the actions in `then` run.

    It is written only after the updates of the jobs in `rests_on` are stored.
    """

    def __init__(self, job: Job, *then: Action, rests_on: Iterable[Key] = ()) -> None:
        self.job = job
        self.then = then
        self.rests_on = tuple(rests_on)


class Note:
    """A new job status that nothing irreversible depends on, so it takes effect before it is stored."""

    def __init__(self, job: Job, *then: Action) -> None:
        self.job = job
        self.then = then


@dataclass(frozen=True, slots=True)
class Explain:
    """A new job status that changes only the explanation of why the job waits."""

    job: Job


class SetStatus:
    """Changes status fields of a Queue, Profile, Pool or ReleaseTarget. Unchanged values cause no write."""

    def __init__(self, resource: Resource, **changes: Any) -> None:
        self.resource = resource
        self.changes = changes


class Remember:
    """Sets fields of the `Carry`, for the next pass to read."""

    def __init__(self, **changes: Any) -> None:
        self.changes = changes


@dataclass(slots=True)
class WakeAt:
    """Run this step again at the given time. None, infinity and times in the past are ignored."""

    at: float | None


@dataclass(slots=True)
class WakeOn:
    """Review this job again when the topic changes."""

    topic: Topic


@dataclass(frozen=True, slots=True)
class Ask:
    """A job's request to a ReleaseTarget's probe. It stays in effect until the job's next review."""

    target: Key
    queue: str
    """The job's Queue, in which a `job` probe runs."""
    commit: str = ""
    change: str = ""
    fresh_after: float | None = None
    """If set, asks for a single fetch after this time, instead of one every interval."""


Decision = Commit | Note | Explain | SetStatus | Remember | WakeAt | WakeOn | Ask | Wait | Action
Decisions = Iterator[Decision]
