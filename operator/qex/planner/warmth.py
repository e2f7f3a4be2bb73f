"""Keeps runners warm with the room that no job wants, and stops those that have idled too long."""

from qex.api.names import DRAIN_FINALIZER
from qex.api.pool import Pool
from qex.planner import backoff, caches, room
from qex.planner.admission import Admitter
from qex.planner.decisions import SetFinalizer
from qex.planner.draft import Draft
from qex.planner.needs import Need
from qex.planner.runners import DRAIN_LIMIT, is_paused, view_of
from qex.planner.waits import Wait


def keep(draft: Draft, admitter: Admitter) -> None:
    missing: dict[Need, int] = {}
    for pool in sorted(draft.snapshot.pools.values(), key=lambda pool: pool.key):
        pool = draft.current(pool)
        _guard_deletion(draft, admitter, pool)
        need = admitter.needs.of_runner(pool)
        if isinstance(need, Wait) or pool.uid in draft.snapshot.unreadable:
            continue
        working = any(not runner.idle for runner in admitter.runners.of_pool[pool.key])
        wanted, spare = _wanted(draft, pool, need, working=working), admitter.runners.spare(pool)
        for runner in spare[wanted:]:
            idle_since = runner.workload and (runner.workload.started_at or runner.workload.created_at)
            if idle_since and draft.reached(idle_since + pool.spec.idle_timeout):
                admitter.runners.retire(runner)
        lacking = wanted - len(spare) - admitter.runners.undecided(pool)
        if lacking > 0 and _may_warm(draft, admitter, pool, need):
            missing[need] = lacking

    # One at a time, to the Pool that has the fewest, so that scarce room is shared in turn across passes too.
    while missing:
        need = min(missing, key=lambda each: len(admitter.runners.spare(each.pool)) if each.pool else 0)
        missing[need] -= 1
        if not _start_one(draft, admitter, need) or not missing[need]:
            del missing[need]


def _wanted(draft: Draft, pool: Pool, need: Need, *, working: bool) -> int:
    if pool.status.cold and need.profile and pool.status.cold.revision == need.profile.spec.revision:
        return 0
    draft.set_status(pool, cold=None)
    last_job = pool.status.last_job_at or pool.metadata.creation_timestamp
    if pool.spec.warm_for is not None and not working and draft.reached(last_job + pool.spec.warm_for):
        return 0
    return pool.spec.warm


def _may_warm(draft: Draft, admitter: Admitter, pool: Pool, need: Need) -> bool:
    view = view_of(draft, pool)
    first_poll_pending = pool.spec.github is not None and view.polled_at is None and view.problem is None
    return not (
        pool.metadata.deletion_timestamp
        or first_poll_pending
        or need.over
        or is_paused(draft, need)
        or backoff.held(draft, pool)
        or admitter.profile_gate(need)
        or (need.profile and caches.is_due(draft, need.profile))
    )


def _start_one(draft: Draft, admitter: Admitter, need: Need) -> bool:
    slot, verdict = admitter.slot_for(need), room.judge(draft, need)
    if isinstance(slot, Wait) or not isinstance(verdict, room.Fit):
        return False
    blocked = admitter.short_of_room.items()
    if any(room.would_deprive(kept, room.awaited_seats(kept, shortage), need) for kept, shortage in blocked):
        return False
    admitter.start_runner(need, verdict.seat, slot, promised=False)
    return True


def _guard_deletion(draft: Draft, admitter: Admitter, pool: Pool) -> None:
    """A GitHub Pool outlives its idle runners, since deregistering them takes its credentials."""
    guarded, deleted = DRAIN_FINALIZER in pool.metadata.finalizers, pool.metadata.deletion_timestamp
    if deleted is None:
        if pool.spec.github and not guarded:
            draft.do(SetFinalizer(pool, present=True))
    elif guarded:
        unsettled = [
            runner
            for runner in admitter.runners.of_pool[pool.key]
            if runner.idle or runner.name in draft.snapshot.unretirable
        ]
        if not unsettled or draft.reached(deleted + DRAIN_LIMIT):
            draft.do(SetFinalizer(pool, present=False))
