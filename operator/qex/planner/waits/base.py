"""The base class of all waits, and the lines in which jobs wait for the same thing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from qex.api.base import Key, Pause
from qex.api.durations import format_time
from qex.api.job import Job
from qex.api.job_status import MAX_BLOCKERS, Blocker
from qex.api.matrix import lock_terms
from qex.api.quantities import Resources
from qex.api.queue import Queue
from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.planner import topics
from qex.planner.topics import Topic

EXACT_DEPTH = 32
"""How many jobs at the front of a line get their exact blocker in their status. The rest get a general message."""

_PRECEDENCE = {reason: place for place, reason in enumerate(Reason)}


@dataclass(frozen=True)
class CapacityLine:
    """The jobs that wait for a Queue's capacity."""

    queue: str

    @property
    def far_back(self) -> str:
        """The general message for jobs far back in the line. It stays true as the line moves."""
        return f"Waiting behind earlier jobs in Queue {self.queue}. Run `qex why` to see what blocks this job."


@dataclass(frozen=True)
class SlotLine(CapacityLine):
    profile: Key


@dataclass(frozen=True)
class QuotaLine(CapacityLine):
    namespace: str


@dataclass(frozen=True)
class TeamLine(CapacityLine):
    team: str


@dataclass(frozen=True)
class Lock:
    """A lock, and the line of jobs that wait for it.

    It belongs to the Queue if the Queue declares its name, and otherwise to a namespace.
    """

    name: str
    queue: str | None = None
    namespace: str | None = None
    count: int = 1

    @property
    def far_back(self) -> str:
        if terms := lock_terms(self.name):
            return "Waiting for another job of matrix {} to finish, because the matrix has maxParallel {}.".format(
                *terms
            )
        return f"Waiting behind earlier jobs for lock {one_line(self.name)}. Run `qex why` to see who holds it."


Line = CapacityLine | Lock
Blockers = tuple[Blocker, ...]


@lru_cache(maxsize=4096)
def objects(kind: str, namespace: str, *names: str) -> Blockers:
    """Returns entries for `status.blockedBy`. They are cached, so jobs that wait for the same thing share one copy."""
    return tuple(Blocker(kind=kind, namespace=namespace, name=name[:512]) for name in names[:MAX_BLOCKERS])


def queue_blockers(name: str) -> Blockers:
    return objects(Queue.kind, "", name)


def job_blockers(*keys: Key) -> Blockers:
    return tuple(each for key in keys for each in objects(Job.kind, *key))


@dataclass(frozen=True)
class Wait:
    """Why a job cannot start yet. Subclasses provide `reason` and `message`."""

    @property
    def reason(self) -> Reason:
        raise NotImplementedError

    @property
    def message(self) -> str:
        raise NotImplementedError

    def blocked_by(self, namespace: str) -> Blockers:
        """Returns the objects that the message names, for `status.blockedBy` of a job in this namespace."""
        return ()

    @property
    def blockers(self) -> tuple[Key, ...]:
        """All the jobs that the job waits for. The message may name only some of them."""
        return ()

    @property
    def line(self) -> Line | None:
        """The line that the job waits in, if the message changes as that line moves."""
        return None

    @property
    def until(self) -> float | None:
        """The time at which the wait may end, if there is one."""
        return None

    @property
    def ended_by(self) -> tuple[Topic, ...]:
        """The changes that could end the wait.

        A wait of a whole line needs none, because every pass checks it again.
        """
        return ()

    @property
    def then_starts(self) -> bool:
        """For the forecast: True if the job needs capacity once its `blockers` have finished and `until` has passed."""
        return not self.then_ends

    @property
    def then_ends(self) -> bool:
        """For the forecast: True if the job finishes without running once its `blockers` have finished."""
        return False

    @property
    def lasting(self) -> "Wait":
        """The wait that comes next, if this wait lasts only for the current pass. Otherwise this wait itself."""
        return self


@dataclass(frozen=True)
class OnQueue(Wait):
    """A wait whose `blockedBy` is a Queue."""

    queue: str

    def blocked_by(self, namespace: str) -> Blockers:
        return queue_blockers(self.queue)


@dataclass(frozen=True)
class OnJob(Wait):
    """A wait that ends when one other job finishes."""

    job: Key

    @property
    def blockers(self) -> tuple[Key, ...]:
        return (self.job,)

    @property
    def ended_by(self) -> tuple[Topic, ...]:
        return (topics.job(self.job),)

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(self.job)


@dataclass(frozen=True)
class Wrapped(Wait):
    """Adds to the message of another wait."""

    wait: Wait

    @property
    def reason(self) -> Reason:
        return self.wait.reason

    def blocked_by(self, namespace: str) -> Blockers:
        return self.wait.blocked_by(namespace)


@dataclass(frozen=True)
class FarBack(Wait):
    """Replaces the exact wait of a job far back in a line, so that one start does not rewrite thousands of statuses."""

    exact: Wait

    @property
    def reason(self) -> Reason:
        """BehindHead and FairShare can change with every start, so both are shown as Capacity."""
        reason = self.exact.reason
        return Reason.CAPACITY if reason in (Reason.BEHIND_HEAD, Reason.FAIR_SHARE) else reason

    @property
    def message(self) -> str:
        assert self.exact.line is not None
        return self.exact.line.far_back


@dataclass(frozen=True)
class VerbatimWait(Wait):
    """A wait with a ready-made message, such as a backend's."""

    code: Reason
    words: str
    naming: Blockers = ()

    @property
    def reason(self) -> Reason:
        return self.code

    @property
    def message(self) -> str:
        return self.words

    def blocked_by(self, namespace: str) -> Blockers:
        return self.naming


def first_of(*waits: Wait | None) -> Wait | None:
    """Returns the wait to show when several apply."""
    return min(filter(None, waits), key=lambda wait: _PRECEDENCE[wait.reason], default=None)


def listed(names: Iterable[str], most: int = 5) -> str:
    """Joins the first `most` names, and counts the rest."""
    texts = [one_line(name, 130) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def named(job: Key, seen_from: str) -> str:
    """Returns a job's name, with its namespace if that differs from `seen_from`."""
    return job[1] if job[0] == seen_from else f"{job[0]}/{job[1]}"


def part(resources: Mapping[str, int], names: Iterable[str]) -> Resources:
    """Returns only the named resources."""
    return Resources({name: resources.get(name, 0) for name in names})


def pause_details(pause: Pause) -> str:
    """Returns the end and the reason of a pause, as text to follow "is paused"."""
    until = f" until {format_time(pause.until)}" if pause.until else ""
    return until + (f" ({one_line(pause.reason)})" if pause.reason else "")
