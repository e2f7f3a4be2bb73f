"""Gives up on jobs that have not started by their maxQueueTime."""

from qex.api.base import PauseRecord
from qex.api.job import Job
from qex.api.reasons import Reason
from qex.planner import endings
from qex.planner.draft import Draft
from qex.planner.endings import Outcome
from qex.planner.needs import Need
from qex.planner.pauses import queue_time
from qex.planner.waits import Wait


def outcome(draft: Draft, job: Job, need: Need | None, wait: Wait) -> Outcome | None:
    """The job's expiry, if it is due."""
    limit = job.spec.max_queue_time
    if limit is None:
        limit = (need.account.spec.defaults if need else draft.defaults(job)).max_queue_time
    if not limit or job.status.started_at is not None or job.spec.github or wait.reason is Reason.RELEASE:
        return None
    queue = need.account.queue if need else draft.queue(job.queue_name)
    records: list[PauseRecord] = [queue.status] if queue else []
    if need and need.pool:
        records.append(draft.current(need.pool).status)
    if any(record.paused_since is not None for record in records):
        return None
    waited = queue_time(job, records, draft.now)
    # Less a millisecond, so that rounding cannot put off a deadline that the loop has woken for.
    return endings.expired(waited, limit, wait) if draft.reached(draft.now + limit - waited - 0.001) else None
