"""Reviews a job when it, or a topic that it watches, has changed. Add a new precondition to `_QUEUED`."""

from collections.abc import Callable

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import ACTIVE, FINAL, WAITING, Phase
from qex.planner import sources, topics
from qex.planner.capacity import workspaces
from qex.planner.capacity.request import Request
from qex.planner.driver.draft import Draft
from qex.planner.driver.requests import Requests
from qex.planner.gates import (
    approval,
    cycles,
    dedupe,
    dependencies,
    in_order,
    membership,
    outputs,
    readable,
    restore,
    retry,
    supersede,
)
from qex.planner.index.index import WOKEN_AT_ONCE, Review
from qex.planner.index.lines import JobLine
from qex.planner.lifecycle import tidying
from qex.planner.pools import caches
from qex.planner.releases import holds, landing, rows
from qex.planner.sources import external, matrix
from qex.planner.steps import Decisions, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import Wait

Step = Callable[[View, Job], Decisions]

_BATCH = 8
"""Small, because an ending waits for the pass that is under way, and the start then waits for its own pass."""


def _by_its_source(view: View, job: Job) -> Decisions:
    yield from sources.of(job).review(view, job)


def _watch_its_line(view: View, job: Job) -> Decisions:
    """Watches for the changes that move the job to another line: a first history, or a new team label."""
    if job.metadata.labels:
        yield WakeOn(topics.TEAM_LABELS)
    if job.lineage not in view.snapshot.history:
        yield WakeOn(topics.history(job.lineage))


_QUEUED: tuple[Step, ...] = (
    # Steps that end the job or update its records, regardless of what it waits for.
    _by_its_source,
    readable.fail_unless_editable,
    caches.fail_if_forged,
    restore.rebind,
    membership.cancel_with_matrix,
    supersede.record_run_age,
    supersede.cancel_if_superseded,
    in_order.cancel_if_overtaken,
    approval.record,
    workspaces.bind,
    dependencies.bind,
    rows.refresh,
    _watch_its_line,
    # The preconditions. The review stops at the first one that yields a wait.
    readable.gate,
    membership.gate,
    dependencies.gate,
    outputs.check,
    holds.gate,
    approval.gate,
    in_order.gate,
    dedupe.gate,
    retry.gate,
    matrix.open_up,
)

_STEPS: dict[Phase | None, tuple[Step, ...]] = {
    **dict.fromkeys(WAITING, _QUEUED),
    **dict.fromkeys(
        ACTIVE,
        (
            _by_its_source,
            membership.cancel_with_matrix,
            supersede.cancel_if_superseded,
            rows.refresh,
            holds.update_running_job,
            matrix.follow,
        ),
    ),
    Phase.AWAITING_RELEASE: (
        _by_its_source,
        supersede.cancel_if_superseded,
        restore.rebind,
        rows.refresh,
        holds.await_pins,
    ),
    **dict.fromkeys(FINAL, (landing.record, tidying.dispose, external.tidy)),
}


def changed_jobs(view: View, draft: Draft) -> None:
    """Reviews the changed jobs in submission order. Jobs that the operator has seen before go first."""
    index = view.index
    draft.update_index()
    while index.unreviewed:
        draft.apply(cycles.fail_members(view, sorted(index.unreviewed)))
        draft.update_index()
        entries = filter(None, map(index.entries.get, index.unreviewed))
        index.unreviewed = set()
        for entry in sorted(entries, key=lambda each: (each.job.status.phase is None, each.place)):
            _review(view, draft, entry.job.key)


def woken_jobs(view: View, draft: Draft, requests: Requests) -> None:
    """Reviews a batch of the jobs that were woken in large numbers, and more batches while more jobs could start.

    The remaining jobs are newer and can wait for a later pass. This way, the reviews do not delay the next start.
    """
    index = view.index
    for _ in range(WOKEN_AT_ONCE // _BATCH):
        keys = index.admit_woken(_BATCH)
        changed_jobs(view, draft)
        entries = filter(None, map(index.entries.get, keys))
        lines = {entry.line for entry in entries if entry.line is not None and entry.wait is None}
        if not any(_could_all_run(line, requests.of_line(line)) for line in lines):
            return


def _could_all_run(line: JobLine, request: Request | Wait) -> bool:
    if isinstance(request, Wait):
        return False
    budget = request.scope.budget
    return all(amount * len(line.ready) < budget[name] for name, amount in request.claim.items() if name in budget)


def _steps_of_its_phase(view: View, job: Job, result: Review) -> Decisions:
    """Takes the steps in order, until one of them makes the job wait or changes its phase."""
    phase = job.status.phase
    for step in _STEPS[phase]:
        for decision in step(view, job):
            yield decision
            job = view.latest(job)
        if result.wait or job.status.phase is not phase:
            return


def _review(view: View, draft: Draft, key: Key) -> None:
    job, result = view.job(key), Review()
    assert job is not None
    phase = job.status.phase
    result.wait = draft.collect(_steps_of_its_phase(view, job, result), result, job) or result.wait
    job = view.latest(job)
    if job.status.phase not in FINAL and phase in WAITING:
        draft.collect(holds.inherit_hold(view, job, result.wait), result, job)
        job = view.latest(job)
    draft.file(key, result, sources.likeness(view, job) if job.status.phase in WAITING else None)
