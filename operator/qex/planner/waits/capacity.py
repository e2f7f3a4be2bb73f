"""Waits for capacity. Their amounts include only the resources that are short."""

from dataclasses import dataclass, replace
from functools import lru_cache

from qex.api.base import Key
from qex.api.durations import format_duration
from qex.api.quantities import MEMORY, Resources, readable
from qex.api.reasons import Reason
from qex.planner.waits.base import (
    Blockers,
    CapacityLine,
    Line,
    OnQueue,
    QuotaLine,
    TeamLine,
    Wait,
    Wrapped,
    job_blockers,
    listed,
    named,
    objects,
    queue_blockers,
)

_MAX_NAMED = 3


def _names(jobs: tuple[Key, ...], seen_from: str) -> str:
    return listed((named(key, seen_from) for key in jobs), _MAX_NAMED)


def _later_jobs(count: int) -> str:
    return "1 later job" if count == 1 else f"{count} later jobs"


_line_of = lru_cache(maxsize=1024)(CapacityLine)


@dataclass(frozen=True)
class ForCapacity(OnQueue):
    @property
    def reason(self) -> Reason:
        return Reason.CAPACITY

    @property
    def line(self) -> CapacityLine:
        return _line_of(self.queue)


@dataclass(frozen=True)
class QuotaFull(ForCapacity):
    namespace: str
    quota: str
    claim: Resources
    hard: Resources
    reason = Reason.QUOTA

    @property
    def message(self) -> str:
        if any(amount > self.hard[name] for name, amount in self.claim.items()):
            cause = f"ResourceQuota {self.quota} allows only {self.hard} in total"
        else:
            cause = f"other Pods in the namespace use too much of ResourceQuota {self.quota} ({self.hard})"
        return f"Needs {self.claim}, but {cause}. Request less, or ask an administrator to raise the quota."

    @property
    def line(self) -> QuotaLine:
        return QuotaLine(self.queue, self.namespace)

    def blocked_by(self, namespace: str) -> Blockers:
        return objects("ResourceQuota", self.namespace, self.quota)


@dataclass(frozen=True)
class BudgetTaken(ForCapacity):
    claim: Resources
    budget: Resources

    @property
    def message(self) -> str:
        return f"Needs {self.claim}, but running jobs use too much of Queue {self.queue}'s budget ({self.budget})."


@dataclass(frozen=True)
class NodesTaken(ForCapacity):
    claim: Resources
    pods: int

    @property
    def message(self) -> str:
        where = "on one node" if self.pods == 1 else f"for {self.pods} Pods at once"
        return f"Needs {self.claim} {where}, but running jobs of Queue {self.queue} leave too little free on each node."


@dataclass(frozen=True)
class BudgetInUse(ForCapacity):
    budget: Resources

    @property
    def message(self) -> str:
        return (
            f"The measured usage of running jobs is over 90% of Queue {self.queue}'s budget ({self.budget})."
            " More jobs start when it drops."
        )


@dataclass(frozen=True)
class ForcedJobRuns(ForCapacity):
    @property
    def message(self) -> str:
        return f"A job that is larger than Queue {self.queue}'s budget is running alone. Other jobs start after it."


@dataclass(frozen=True)
class BehindEndless(ForCapacity):
    """The job is blocked by workloads that are not meant to end, such as a Deployment's Pods."""

    claim: Resources
    endless: tuple[Key, ...]
    seen_from: str
    oversized: bool

    @property
    def reason(self) -> Reason:
        return Reason.WAITS_FOR_IDLE if self.oversized else Reason.CAPACITY

    @property
    def message(self) -> str:
        needs = f"Needs {self.claim}"
        if self.oversized:
            needs += f", which is more than the budget of Queue {self.queue}, so this job must run alone"
        return (
            f"{needs}. Workloads that never end ({_names(self.endless, self.seen_from)}) block this job,"
            " so no capacity is reserved for it. Request less, stop those workloads, or add capacity."
        )

    @property
    def blockers(self) -> tuple[Key, ...]:
        return self.endless

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(*self.endless[:_MAX_NAMED])


@dataclass(frozen=True)
class MakingWay(ForCapacity):
    by_jobs: bool = False

    @property
    def message(self) -> str:
        stopping = "Other jobs" if self.by_jobs else "Idle runners"
        return f"{stopping} are being stopped to free capacity for this job in Queue {self.queue}."


@dataclass(frozen=True)
class BehindAnotherTeam(ForCapacity):
    team: str
    reason = Reason.FAIR_SHARE

    @property
    def message(self) -> str:
        return (
            f"Fair share in Queue {self.queue} puts a later job of another team ahead of this job of team {self.team}."
            " Run `qex why` to compare the teams' usage."
        )


@dataclass(frozen=True)
class TeamLimit(ForCapacity):
    team: str
    limit: Resources
    is_too_large: bool
    reason = Reason.TEAM_LIMIT

    @property
    def message(self) -> str:
        limit = f"limit in Queue {self.queue} ({self.limit})"
        if self.is_too_large:
            return (
                f"Needs more than team {self.team}'s {limit}. Request less, or ask an administrator to raise the limit."
            )
        return f"Waiting for earlier jobs of team {self.team} to finish, so that the team stays within its {limit}."

    @property
    def line(self) -> TeamLine:
        return TeamLine(self.queue, self.team)

    def blocked_by(self, namespace: str) -> Blockers:
        return (*objects("Team", "", self.team), *queue_blockers(self.queue))


@dataclass(frozen=True)
class Preempted(Wrapped):
    """Wraps the wait of a job that was preempted and is queued again."""

    by: str
    reason = Reason.PREEMPTED

    @property
    def message(self) -> str:
        return f"This job was stopped to free capacity for job {self.by}, and is queued again. {self.wait.message}"


@dataclass(frozen=True)
class Peer(ForCapacity):
    claim: Resources
    peers: tuple[str, ...]
    reason = Reason.PEER

    @property
    def message(self) -> str:
        return (
            f"Needs {self.claim} on one node, but jobs of other Queues ({listed(self.peers)}) use that capacity."
            " qex cannot predict when it will be free."
        )

    def blocked_by(self, namespace: str) -> Blockers:
        return objects("QexQueue", "", *self.peers[:5])


@dataclass(frozen=True)
class NodeTaken(ForCapacity):
    claim: Resources
    machine: str
    left: Resources
    reason = Reason.MACHINE

    @property
    def message(self) -> str:
        return (
            f"Needs {self.claim} on one node, but workloads outside qex leave at most {self.left} free"
            f" (on {self.machine}). Request less, or free capacity on that node."
        )

    def blocked_by(self, namespace: str) -> Blockers:
        return objects("Node", "", self.machine)


@dataclass(frozen=True)
class OthersLeaveTooLittle(ForCapacity):
    claim: Resources
    pods: int
    reason = Reason.MACHINE

    @property
    def message(self) -> str:
        return (
            f"Needs {self.claim} for {self.pods} Pods at once, but other workloads and Queues leave too little free on"
            f" the nodes of Queue {self.queue}. Run fewer Pods at a time, or free capacity on those nodes."
        )


@dataclass(frozen=True)
class NodeShortOfMemory(ForCapacity):
    memory: int
    machine: str
    free: int
    reserve: int
    reason = Reason.MACHINE

    @property
    def message(self) -> str:
        # Round up to a power of two, because the exact figure would change the message with every sample.
        bound = readable(MEMORY, 1 << max(self.free, 2**26).bit_length())
        needs = f"Needs memory {readable(MEMORY, self.memory)}"
        advice = "free memory there"
        if self.reserve:
            needs += f", and {readable(MEMORY, self.reserve)} more must stay free"
            advice = "lower the Queue's machine.reserveMemory"
        return f"{needs}, but {self.machine} has too little free memory (under {bound}). Request less, or {advice}."

    def blocked_by(self, namespace: str) -> Blockers:
        return objects("Node", "", self.machine)


@dataclass(frozen=True)
class Pressure(ForCapacity):
    machine: str
    limit: float
    reason = Reason.PRESSURE

    @property
    def message(self) -> str:
        return (
            f"{self.machine} is under memory pressure (the Queue's machine.maxPressure is {self.limit:g}%)."
            " Jobs start when the pressure drops."
        )

    def blocked_by(self, namespace: str) -> Blockers:
        return objects("Node", "", self.machine)


@dataclass(frozen=True)
class BehindHead(ForCapacity):
    head: Key
    seen_from: str
    max_bypass: int
    waited: float | None
    """The Queue's `reserveAfter` if that caused the reservation, or None if `maxBypass` did."""
    reason = Reason.BEHIND_HEAD

    @property
    def message(self) -> str:
        if self.waited is not None:
            why = f"has been blocked for more than {format_duration(self.waited)}"
        elif self.max_bypass:
            why = f"{_later_jobs(self.max_bypass)} already bypassed"
        else:
            why = "no job may bypass (maxBypass is 0)"
        return f"Capacity is reserved for the earlier job {named(self.head, self.seen_from)}, which {why}."

    @property
    def blockers(self) -> tuple[Key, ...]:
        return (self.head,)

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(self.head)


@dataclass(frozen=True)
class BehindStart(ForCapacity):
    """An earlier job takes the capacity in this pass. After that, the wait is `then`."""

    starting: Key
    seen_from: str
    then: Wait | None = None
    reason = Reason.BEHIND_START

    @property
    def message(self) -> str:
        return f"The earlier job {named(self.starting, self.seen_from)} is starting, and takes the free capacity."

    @property
    def blockers(self) -> tuple[Key, ...]:
        return (self.starting,)

    @property
    def lasting(self) -> Wait:
        return self.then or self

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(self.starting)


@dataclass(frozen=True)
class AtTheHead(Wrapped):
    """Wraps the wait of the job for which capacity is, or will be, reserved."""

    reserved: bool
    max_bypass: int
    overrunning: tuple[Key, ...] = ()
    """The jobs that were backfilled ahead of this job, and are running longer than predicted."""
    seen_from: str = ""

    @property
    def message(self) -> str:
        if self.reserved:
            outlook = "Capacity is reserved for this job."
        else:
            outlook = f"At most {_later_jobs(self.max_bypass)} may bypass this job before capacity is reserved for it."
        if self.overrunning:
            names = _names(self.overrunning, self.seen_from)
            outlook += f" These jobs were backfilled into that capacity, and run longer than predicted: {names}."
        return f"{self.wait.message} {outlook}"

    @property
    def blockers(self) -> tuple[Key, ...]:
        return *self.wait.blockers, *self.overrunning

    @property
    def line(self) -> Line | None:
        return self.wait.line

    @property
    def until(self) -> float | None:
        return self.wait.until

    @property
    def lasting(self) -> Wait:
        return self if self.wait.lasting is self.wait else replace(self, wait=self.wait.lasting)

    def blocked_by(self, namespace: str) -> Blockers:
        return *self.wait.blocked_by(namespace), *job_blockers(*self.overrunning[:_MAX_NAMED])
