"""Deals with runners that have ended, are stuck, or are no longer wanted."""

from qex.api import waiting_time
from qex.api.pool import ColdStart, Pool
from qex.api.reasons import Reason
from qex.planner.capacity import refusals
from qex.planner.capacity.catalog import Catalog, revision_of
from qex.planner.capacity.ledger import Allocation
from qex.planner.decisions import Event, PollSoon, Protect, Remove
from qex.planner.inputs.workloads import Cause, Ending, Workload
from qex.planner.pools import backoff, caches, kinds, runners
from qex.planner.status import pauses
from qex.planner.steps import Decisions, Remember, SetStatus, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import Wait

DRAIN_LIMIT = 60
"""Seconds that a deleted Pool waits for GitHub before its idle runners are removed without deregistering."""
_ORPHAN_LIMIT = 5 * 86400
"""GitHub's own limit for a job on a self-hosted runner."""
_START_LIMIT = 600
_SPENT_LIMIT = 60
"""Seconds for which a GitHub runner may outlive its job."""


def is_in_doubt(view: View, runner: Workload) -> bool:
    """True if the runner has ended, and may have run a job that GitHub's last answer still lists as queued."""
    pool = runners.pool_of(view, runner)
    if not (runner.ending and pool) or _is_dismissed(runner, pool):
        return False
    return kinds.of(runner).may_have_served_unseen(view, runner, pool, runner.ending)


def reap(view: View, runner: Workload, ending: Ending) -> Decisions:
    pool = runners.pool_of(view, runner)
    if pool and is_in_doubt(view, runner):
        yield PollSoon(pool, ending.at)
        return
    if pool and not _is_dismissed(runner, pool):
        yield from _judge_ending(view, runner, ending, pool)
    yield Remove(runner)


def _is_dismissed(runner: Workload, pool: Pool) -> bool:
    return runner.stopping or pool.metadata.deletion_timestamp is not None


def _judge_ending(view: View, runner: Workload, ending: Ending, pool: Pool) -> Decisions:
    kind = kinds.of(runner)
    if kind.has_served(view, runner, pool):
        yield from backoff.served(view, pool, ending.at)
        yield from caches.record_use(view, runner.tag)
    elif kind.is_unregistered(view, runner, pool):
        message = f"Runner {runner.name} was removed from GitHub before it took a job."
        yield Event(pool, "RunnerUnregistered", message, warning=True)
    elif ending.cause in (Cause.QUOTA, Cause.TURNED_AWAY):
        yield refusals.note(view, runner, ending)
    elif kind.lacks_a_shell(ending):
        cause = "the image lacks /bin/sh or the tools for passing a job to a runner, so every job starts cold"
        yield SetStatus(pool, cold=ColdStart(revision=runner.tag.revision or "", cause=cause))
        yield Event(pool, "ColdStart", f"No runner is kept warm: {cause}.", warning=True)
    elif ending.cause not in (Cause.DISRUPTED, Cause.DEADLINE):
        ran = runner.started_at is not None
        words = f"exited with code {ending.exit_code} before it took a job" if ran else "cannot start"
        words += f": {ending.message}" if ending.message else ""
        yield from backoff.failed(view, pool, f"a runner {words}{kind.advice(ending)}")


def review(view: View, catalog: Catalog, runner: Allocation, workload: Workload) -> Decisions:
    pool = runners.pool_of(view, workload)
    deleted = pool.metadata.deletion_timestamp if pool else None
    if pool is None:
        yield WakeAt(limit := workload.created_at + _ORPHAN_LIMIT)
        if runner.idle or limit <= view.now:
            yield from retire(view, runner)
    elif deleted and deleted + DRAIN_LIMIT <= view.now:
        registration = runners.polled(view, pool).runners.get(runner.name)
        if not (registration and registration.busy):
            yield Remove(workload)
    elif not runner.idle:
        if runner.name not in view.snapshot.unretirable:
            yield from _at_work(view, workload, pool)
    elif deleted or workload.lost_since or _is_unwanted(view, catalog, workload, pool):
        yield from retire(view, runner)
    elif not runner.up:
        yield from _coming_up(view, runner, workload, pool)


def retire(view: View, runner: Allocation) -> Decisions:
    if workload := runner.workload:
        yield kinds.of(workload).removal(workload, runners.pool_of(view, workload))
    runner.leaving = True


def forget_the_gone(view: View) -> Decisions:
    if view.carry.spent_since:
        names = {workload.name for workload in view.workloads}
        yield Remember(spent_since={name: at for name, at in view.carry.spent_since.items() if name in names})


def _at_work(view: View, runner: Workload, pool: Pool) -> Decisions:
    seen, spent = runners.polled(view, pool), dict(view.carry.spent_since)
    registration, job = seen.runners.get(runner.name), seen.jobs_by_runner.get(runner.name)
    if job or (registration and registration.busy):  # else an administrator may have deleted its registration
        yield from backoff.served(view, pool, runner.started_at or runner.created_at)
    if (job.status != "completed") if job else (registration and registration.busy):
        spent.pop(runner.name, None)
        yield Protect(runner)
    elif (seen.polled_at or 0) >= spent.setdefault(runner.name, view.now) + _SPENT_LIMIT:
        message = f"Runner {runner.name} kept running after its job or registration ended, so qex removes it."
        yield Event(pool, "RunnerHung", message, warning=True)
        yield Remove(runner)
    if spent != view.carry.spent_since:
        yield Remember(spent_since=spent)


def _is_unwanted(view: View, catalog: Catalog, runner: Workload, pool: Pool) -> bool:
    request, tag = catalog.runner(pool), runner.tag
    if isinstance(request, Wait) or request.profile is None:
        return True
    slots = request.profile.spec.slots
    return (
        waiting_time.is_paused(pauses.records_of(view, request.scope.name, pool))
        or (tag.revision, tag.queue) != (revision_of(request.profile, request.scope.spec), request.scope.name)
        or not kinds.of(runner).is_the_size_for(runner, request)
        or (slots is not None and (tag.slot is None or tag.slot > slots))
        or caches.is_in_maintenance(view, request.profile)
    )


def _coming_up(view: View, runner: Allocation, workload: Workload, pool: Pool) -> Decisions:
    problem, queue = workload.problem, view.queue(runner.queue)
    if workload.machine is None and (runner.key in view.carry.nodes_coming or (runner.answer and runner.answer.is_yes)):
        return
    since = max(workload.created_at, workload.bound_at or 0)
    yield WakeAt(limit := since + (queue.spec.start_timeout if queue else _START_LIMIT))
    if limit <= view.now or (problem and problem.reason is Reason.IMAGE_PULL):
        trouble = f"a runner cannot start: {problem.message}" if problem else "a runner did not become ready in time"
        yield from backoff.failed(view, pool, trouble)
        yield from retire(view, runner)
