"""Gives up on jobs that have not started by their maxQueueTime."""

from qex.api.base import PauseRecord
from qex.api.job import Job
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
    status = job.status
    if not limit or status.started_at is not None or job.spec.github or (status.hold and status.hold.since):
        return None
    records = _pause_records(draft, job, need)
    if any(record.paused_since is not None for record in records):
        return None
    waited = queue_time(job, records, draft.now)
    # Rounded, so that every pass arrives at the same deadline.
    return endings.expired(waited, limit, wait) if draft.reached(round(draft.now + limit - waited, 3)) else None


def _pause_records(draft: Draft, job: Job, need: Need | None) -> list[PauseRecord]:
    if need:
        return need.pause_records(draft)
    queue = draft.queue(job.queue_name)
    return [queue.status] if queue else []
