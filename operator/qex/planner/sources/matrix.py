"""Jobs that have a `matrix`.

Such a job uses no capacity. Once its preconditions are met, it creates a job for each combination and tracks them. It
records each result in its own status, so a job that is deleted later is neither missed nor recreated.
"""

from collections.abc import Hashable

from pydantic import ValidationError

from qex.api import matrix_jobs
from qex.api.errors import describe_error
from qex.api.job import Job, digest
from qex.api.matrix import described, varies
from qex.api.reasons import ACTIVE, Phase, Reason
from qex.api.runs import MatrixRecord
from qex.planner import timing, topics
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.decisions import MakeMatrix
from qex.planner.index import run_groups
from qex.planner.inputs.history import Measurement, Past
from qex.planner.lifecycle import results
from qex.planner.sources import manifest
from qex.planner.sources.interface import Turn
from qex.planner.status import endings, run_endings
from qex.planner.status.jobs import finish, set_wait, with_phase
from qex.planner.steps import Commit, Decisions, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.runs import CreatingMatrix, MatrixRuns

EXPIRES = True


def owns(job: Job) -> bool:
    return job.spec.matrix is not None


def discover(view: View) -> Decisions:
    yield from ()


def review(view: View, job: Job) -> Decisions:
    if job.status.phase not in ACTIVE:
        yield from manifest.review(view, job)


def shape(job: Job) -> Hashable:
    return manifest.shape(job)


def request(view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
    """Returns a request like that of the matrix's jobs, so that a missing Queue or Profile is reported early."""
    if any(map(varies, job.spec.runs_on)):
        job = job.but(spec=job.spec.but(runs_on=()))
    return manifest.request(view, catalog, job, past)


def start(view: View, turn: Turn) -> Decisions:
    raise AssertionError("a matrix starts in `open_up`, and is never given capacity")


def advance(view: View, job: Job, request: Request | None) -> Decisions:
    yield from ()


def allocation(view: View, job: Job) -> Allocation | None:
    return None


def open_up(view: View, job: Job) -> Decisions:
    """Starts a matrix whose preconditions are all met."""
    if (matrix := job.spec.matrix) is None:
        return
    record = MatrixRecord(token=digest(job.uid)[:5], total=len(matrix.combinations))
    opened = job.with_status(matrix=record, started_at=view.now, claim=None, claim_source=None)
    # Validating every combination could take a second. Most errors come from length, so try the shortest and the
    # longest.
    lengths = [sum(len(str(value)) for value in each.values()) for each in matrix.combinations]
    for number in {lengths.index(min(lengths)), lengths.index(max(lengths))}:
        try:
            matrix_jobs.job_for(opened, number, job.name)
        except ValidationError as error:
            values = described(matrix.combinations[number])
            yield finish(view, job, endings.invalid(f"with {values}, {describe_error(error)}"))
            return
    wait, prediction = CreatingMatrix(record.total, None), timing.predict(view, job)
    # The history is of the whole matrix. An expectedRunTime or a timeout is of only one of its jobs.
    end = timing.end_of(view, job, view.now) if prediction and prediction.basis == "History" else None
    yield Commit(
        with_phase(opened, Phase.RUNNING, wait.reason, wait.message, view.now, estimated_start=None, estimated_end=end)
    )


def follow(view: View, job: Job) -> Decisions:
    """Creates the jobs of a started matrix, records their results, and finishes the matrix after the last one."""
    if (record := job.status.matrix) is None:
        return
    existing = view.index.members(run_groups.combinations(job.key, record.token))
    live = tuple(place[2] for place in view.index.members(run_groups.live_combinations(job.key, record.token)))
    if not record.made and len(existing) >= record.total:
        yield Commit(job.with_status(matrix=record.but(made=True)))
    elif not (record.made or job.is_withdrawn):
        if view.is_stored(job.key):
            yield MakeMatrix(job)
        wait = CreatingMatrix(record.total, view.snapshot.refused_matrices.get(job.uid))
        yield from (set_wait(view, job, wait), wait)
        return
    yield from _record_endings(view, view.latest(job), frozenset(live))
    job = view.latest(job)
    record = job.status.matrix or record
    if live:
        runs = MatrixRuns(record.total, live, len(record.unsuccessful), run_groups.is_halted(job))
        yield from (set_wait(view, job, runs), runs)
    elif record.made and len(record.succeeded) + len(record.unsuccessful) < record.total:
        return  # the next pass records the last endings
    elif job.is_withdrawn:
        yield finish(view, job, endings.cancelled(job))
    else:
        outcome = run_endings.of_matrix(record.total, record.failure, len(record.unsuccessful))
        # Before the next such matrix has its jobs, the forecast gives it the time that this whole one took.
        lesson = results.learn_from_success(job, Measurement(), view.now - (job.status.started_at or view.now))
        yield finish(
            view, job, outcome, *[lesson] * (not record.failure), caused_by=record.failure and record.failure.by
        )


def _record_endings(view: View, job: Job, live: frozenset[Hashable]) -> Decisions:
    matrix, record = job.spec.matrix, job.status.matrix
    assert record is not None
    known = {*record.succeeded, *record.unsuccessful}
    if not record.made or len(known) + len(live) == record.total:
        return
    ended = {n: key for n, key in enumerate(matrix_jobs.keys_of(job)) if n not in known and key not in live}
    # Such a write may rest on this matrix's own, which would then be stored first, with an ending that can be lost.
    for number in [number for number, key in ended.items() if view.waits_for_other_writes(key)]:
        yield WakeOn(topics.job(ended[number]))
        del ended[number]
    for number, key in ended.items():
        child = view.job(key)
        child = child if child and child.spec.matrix_of else None
        if child and child.status.phase is Phase.SUCCEEDED:
            record = record.but(succeeded=(*record.succeeded, number))
            continue
        failure = run_endings.matrix_failure(key[1], described(matrix.combinations[number]) if matrix else "", child)
        # Prefer to report a real failure over a superseded job.
        is_first = not record.failure or record.failure.reason is Reason.SUPERSEDED is not failure.reason
        record = record.but(
            unsuccessful=(*record.unsuccessful, number), failure=failure if is_first else record.failure
        )
    if ended:
        yield Commit(job.with_status(matrix=record), rests_on=ended.values())
