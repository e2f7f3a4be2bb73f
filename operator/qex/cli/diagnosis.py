"""What holds a job back: its exact wait, its place in line, who has what it needs, and the job behind it all."""

from collections.abc import Iterator
from dataclasses import dataclass

from qex.api.base import Key
from qex.api.job import Job
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL, WAITING, Reason
from qex.cli.replay import Picture
from qex.planner.waits import Line, Lock, QuotaLine, RoomLine, SlotLine, Wait

_OTHER_JOBS = (Reason.DEPENDENCY, Reason.DUPLICATE)
_OF_MACHINES = (Reason.PEER, Reason.MACHINE, Reason.PRESSURE)
_OF_ROOM = (Reason.CAPACITY, Reason.WAITS_FOR_IDLE, Reason.BEHIND_HEAD, Reason.BEHIND_START)


@dataclass(frozen=True)
class Place:
    number: int
    of: int
    line: str


@dataclass(frozen=True)
class Finding:
    job: Job
    reason: Reason | None
    message: str
    place: Place | None = None
    holders: tuple[Job, ...] = ()


class Diagnosis:
    """The operator knows more than can be seen from here, so what it wrote stands if it is current and exact."""

    def __init__(self, picture: Picture, now: float, *, operator_runs: bool) -> None:
        self._jobs = picture.store.jobs.objects
        self._queues = picture.store.queues.objects
        self._operator_runs = operator_runs
        self._plan, self._waits = picture.replay(now)

    def queue_of(self, job: Job) -> Queue | None:
        return self._queues.get(("", job.queue_name))

    def is_vague(self, job: Job) -> bool:
        """Whether the status of a queued job leaves the answer to the planner."""
        status, wait = job.status, self._waits.get(job.key)
        if status.phase not in WAITING or status.reason is Reason.RELEASE or not self.queue_of(job):
            return False
        vague = None, RoomLine(job.queue_name).far_back, wait and wait.line and wait.line.far_back
        return not self._operator_runs or job.current_message in vague

    def chain(self, key: Key) -> list[Job]:
        """From this job to the one that it really waits for. One that is stuck counts before one that runs."""
        came_from: dict[Key, Job | None] = {key: None}
        reached, ends = [self._jobs[key]], []
        for job in reached:
            awaited = list(self._awaited(job))
            ends += [job] * (not awaited)
            for other in awaited:
                if other.key not in came_from:
                    came_from[other.key] = job
                    reached.append(other)
        chain = [min(ends or reached, key=lambda job: job.status.phase in ACTIVE)]
        while earlier := came_from[chain[0].key]:
            chain.insert(0, earlier)
        return chain

    def finding(self, job: Job) -> Finding:
        if job.status.phase not in WAITING:
            return Finding(job, job.status.reason, job.status.message)
        reason, message = self._said(job)
        return Finding(job, reason, message, self._place(job), tuple(self._holders(job, reason)))

    def _awaited(self, job: Job) -> Iterator[Job]:
        if job.status.phase in WAITING and self._said(job)[0] in _OTHER_JOBS:
            ended = {link.name for link in job.status.dependencies if link.phase}
            twin = job.status.duplicate_of
            for name in (*job.spec.depends_on, *([twin.name] if twin else [])):
                other = self._jobs.get((job.namespace, name))
                if other and name not in ended and other.status.phase not in FINAL:
                    yield other

    def _said(self, job: Job) -> tuple[Reason | None, str]:
        if not self.is_vague(job):
            return job.status.reason, job.status.message
        wait = self._waits.get(job.key)
        if (wait is None or wait.reason in _OF_ROOM) and (earlier := self._held_by_a_machine(job)):
            return earlier.status.reason, f"As for earlier job {earlier.name}: {earlier.status.message}"
        if wait:
            wait = wait.lasting
            return wait.reason, wait.message
        decided = self._plan.updates.get(job.key)
        if decided and decided.job.status.phase in FINAL:
            return decided.job.status.reason, f"It is about to end. {decided.job.status.message}"
        return None, "There is room for it, so it starts " + (
            "now." if self._operator_runs else "once an operator runs."
        )

    def _held_by_a_machine(self, job: Job) -> Job | None:
        """A job that would have room by all that can be seen from here, but which the operator holds back."""
        for key, update in self._plan.updates.items() if self._operator_runs else ():
            other = self._jobs.get(key)
            held = other and other.queue_name == job.queue_name and other.status.reason in _OF_MACHINES
            if held and key != job.key and update.job.status.phase in ACTIVE:
                return other
        return None

    def _line_of(self, job: Job) -> Line | None:
        if wait := self._waits.get(job.key):
            return wait.line or (RoomLine(job.queue_name) if wait.reason is Reason.WAITS_FOR_IDLE else None)
        return RoomLine(job.queue_name) if job.status.reason in _OF_MACHINES else None

    def _place(self, job: Job) -> Place | None:
        if not (line := self._line_of(job)):
            return None
        others = [each for each in self._jobs.values() if each.status.phase in WAITING and self._line_of(each) == line]
        ahead = sum(each.rank < job.rank for each in others)
        match line:
            case Lock(name):
                what = f"lock {name}"
            case SlotLine(_, profile):
                what = f"a slot of Profile {profile[1]}"
            case QuotaLine(_, namespace):
                what = f"the quota of namespace {namespace}"
            case _:
                what = f"room in Queue {line.queue}"
        return Place(ahead + 1, len(others), what)

    def _holders(self, job: Job, reason: Reason | None) -> Iterator[Job]:
        wait = self._waits.get(job.key)
        for other in self._jobs.values():
            if (other.status.phase in ACTIVE or other.status.keeps_locks) and _is_in_the_way(other, job, reason, wait):
                yield other


def _is_in_the_way(other: Job, job: Job, reason: Reason | None, wait: Wait | None) -> bool:
    admission, line = other.status.admission, wait.line if wait else None
    if isinstance(line, Lock):
        return line.name in other.spec.locks and (line.queue == other.queue_name or line.namespace == other.namespace)
    if other.status.phase not in ACTIVE or admission is None:
        return False
    if isinstance(line, SlotLine):
        return (other.namespace, admission.profile) == line.profile
    same_queue = other.queue_name == job.queue_name
    return same_queue if reason in _OF_ROOM else reason is Reason.PEER and not same_queue
