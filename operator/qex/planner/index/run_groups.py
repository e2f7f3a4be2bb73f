"""The groups that connect a run's jobs, and which jobs a change to a group affects.

Thousands of jobs may share an `inOrder` or a `supersede` group, so none of them watches the group. A change wakes only
the one job that it can affect. If that job leaves the group, the next one is woken.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import cast

from qex.api.base import Key
from qex.api.job import Job
from qex.api.names import WORKSPACE_ATTEMPT_ANNOTATION
from qex.api.reasons import ACTIVE, FAILURES, FINAL, WAITING, Phase, Reason
from qex.planner.index.lines import Place
from qex.planner.topics import Topic

_IN_ORDER = "in order"
_HAVING_THEIR_TURN = "having their turn"
_HAD_THEIR_TURN = "had their turn"
_EVER_IN_ORDER = "ever in order"
_ENDED = "ended"
_RIVALS = "rivals"
_SUPERSEDABLE = "supersedable"
_COMBINATIONS = "combinations"
_LIVE_COMBINATIONS = "live combinations"

_BY_RUN = frozenset({_IN_ORDER, _HAD_THEIR_TURN, _EVER_IN_ORDER, _RIVALS, _SUPERSEDABLE})
_WAKES_THE_FIRST_OF: dict[Hashable, str] = {
    _HAVING_THEIR_TURN: _IN_ORDER,
    _HAD_THEIR_TURN: _IN_ORDER,
    _RIVALS: _SUPERSEDABLE,
    _SUPERSEDABLE: _SUPERSEDABLE,
}


def run(job: Job) -> Topic:
    return "run", job.namespace, job.spec.pipeline


def dated(job: Job) -> Topic:
    """The jobs of the run that have recorded the run's age."""
    return "dated", job.namespace, job.spec.pipeline


def unfinished(job: Job) -> Topic:
    return "unfinished", job.namespace, job.spec.pipeline


def ended(job: Job) -> Topic:
    """The finished jobs of its run. A place here is the time of the ending, the time of submission and the key."""
    return _ENDED, job.namespace, job.spec.pipeline


def reruns(job: Job) -> Topic:
    return "reruns", job.namespace, job.spec.pipeline


def failures(job: Job) -> Topic:
    return "failures", job.namespace, job.spec.pipeline


def unposted(job: Job) -> Topic:
    """The jobs of the run whose `commitStatus` has not received the run's result yet."""
    return "unposted", job.namespace, job.spec.pipeline


def in_order(job: Job) -> Topic:
    """The line of its `inOrder`. A job stands in it until its ending is stored."""
    return _IN_ORDER, job.namespace, job.spec.in_order


def having_their_turn(job: Job) -> Topic:
    return _HAVING_THEIR_TURN, job.namespace, job.spec.in_order


def had_their_turn(job: Job) -> Topic:
    return _HAD_THEIR_TURN, job.namespace, job.spec.in_order


def ever_in_order(job: Job) -> Topic:
    return _EVER_IN_ORDER, job.namespace, job.spec.in_order


def rivals(job: Job) -> Topic:
    """All the jobs of its `supersede` group."""
    return _RIVALS, job.namespace, job.spec.supersede_group


def supersedable(job: Job) -> Topic:
    """The jobs of the `supersede` group that a newer run would stop."""
    return _SUPERSEDABLE, job.namespace, job.spec.supersede_group


def is_supersedable(job: Job) -> bool:
    supersede, phase = job.spec.supersede, job.status.phase
    # Only the group's first job is reviewed, so one that is being taken back must make way for the next.
    is_taken_back = job.status.admission is not None and job.status.admission.taken_back
    waits = phase in WAITING or (job.status.awaits_a_node and not is_taken_back)
    may_stop = supersede is not None and (waits or (supersede.running and phase not in FINAL))
    return may_stop and not (job.is_withdrawn or job.goes_back_by_force)


def combinations(parent: Key, token: str) -> Topic:
    return _COMBINATIONS, parent, token


def live_combinations(parent: Key, token: str) -> Topic:
    return _LIVE_COMBINATIONS, parent, token


def made(parent: Key) -> Topic:
    """The matrix itself, once all its jobs exist."""
    return "made", parent


def being_made(namespace: str) -> Topic:
    """The matrices whose jobs do not all exist yet."""
    return "being made", namespace


def halted(parent: Key) -> Topic:
    """The matrix itself, once its jobs should stop."""
    return "halted", parent


def is_halted(parent: Job) -> bool:
    matrix, record = parent.spec.matrix, parent.status.matrix
    # A superseded job has not failed: `supersede.running` alone says whether its siblings stop.
    has_failed = record and record.failure and record.failure.reason is not Reason.SUPERSEDED
    return parent.is_withdrawn or bool(matrix and matrix.fail_fast and has_failed)


def sharing(job: Job) -> Topic:
    """The jobs that have been given the workspace which this job should have."""
    attempt = (job.metadata.annotations or {}).get(WORKSPACE_ATTEMPT_ANNOTATION, "1")
    return "sharing", job.namespace, job.spec.pipeline, attempt


def bystanders(job: Job) -> Topic:
    """The jobs of the run that have no workspace."""
    return "bystanders", job.namespace, job.spec.pipeline


def admitted_to(workspace: Key) -> Topic:
    """The jobs with this workspace that have ever been admitted."""
    return "admitted to", workspace


def mounting(workspace: Key) -> Topic:
    return "mounting", workspace


def started_in(workspace: Key) -> Topic:
    return "started in", workspace


def of(job: Job, *, stored: bool) -> Iterator[Topic]:
    spec, status = job.spec, job.status
    if spec.pipeline:
        yield from _in_its_run(job)
    if status.workspace and status.admission:
        yield admitted_to(workspace := (job.namespace, status.workspace))
        if status.phase in ACTIVE:
            yield mounting(workspace)
        if status.started_at:
            yield started_in(workspace)
    if status.run and not (stored and (status.phase in FINAL or (status.matrix and status.matrix.made))):
        # A matrix holds its run's place in each line until its jobs stand there.
        yield from ((_IN_ORDER, job.namespace, name) for name in spec.in_order_of_its_jobs)
    if status.run and spec.own_in_order:
        yield ever_in_order(job)
        if status.started_at or status.phase is Phase.SUCCEEDED:
            yield had_their_turn(job)
        if status.phase not in FINAL or not stored:
            yield in_order(job)
            if job.has_taken_its_turn or status.matrix:
                yield having_their_turn(job)
    if status.run and spec.supersede_group:
        yield rivals(job)
        if is_supersedable(job):
            yield supersedable(job)
    if member := spec.matrix_of:
        yield combinations((job.namespace, member.job), member.token)
        if status.phase not in FINAL:
            yield live_combinations((job.namespace, member.job), member.token)
    if status.matrix:
        if status.matrix.made:
            yield made(job.key)
        elif status.phase not in FINAL:
            yield being_made(job.namespace)
        if is_halted(job):
            yield halted(job.key)


def _in_its_run(job: Job) -> Iterator[Topic]:
    status = job.status
    yield run(job)
    yield ended(job) if status.phase in FINAL else unfinished(job)
    if job.is_rerun:
        yield reruns(job)
    if status.run:
        yield dated(job)
    if status.phase in FAILURES:
        yield failures(job)
    if job.spec.commit_status and job.owes_commit_status:
        yield unposted(job)
    if not job.spec.workspace:
        yield bystanders(job)
    if status.workspace:
        yield sharing(job)


def place_by_run(job: Job) -> Place:
    """Sorts by the age of the run, and within one as submitted."""
    age = job.status.run
    assert age is not None
    return age.submitted, age.order << 64 | job.submitted[1], job.key


def place_in(group: Topic, job: Job) -> Place | None:
    """The job's place in a group that is not kept in order of submission."""
    if group[0] == _ENDED:
        return job.ended_at, int(job.submitted[0]), job.key
    return place_by_run(job) if group[0] in _BY_RUN else None


def concerned(group: Topic, place: Place, members: Callable[[Topic], Sequence[Place]]) -> list[Key]:
    """The jobs to review when one joins or leaves the group at that place."""
    if group[0] == _IN_ORDER:
        line = members(group)
        behind = bisect_right(line, place)
        return [each[2] for each in line[behind : behind + 1]]
    if waiting := _WAKES_THE_FIRST_OF.get(group[0]):
        return [each[2] for each in members((waiting, *group[1:]))[:1]]
    return [cast(Key, group[1])] if group[0] in (_COMBINATIONS, _LIVE_COMBINATIONS) else []
