"""Expires jobs that have not started within their `maxQueueTime`."""

from qex.api import waiting_time
from qex.api.base import PauseRecord
from qex.api.job import Job
from qex.planner.capacity.request import Request
from qex.planner.status import endings, pauses
from qex.planner.status.endings import Outcome
from qex.planner.view import View
from qex.planner.waits.base import Wait


def terms(view: View, job: Job, request: Request | None) -> tuple[float | None, bool]:
    """Returns the inputs of `deadline` other than the job: the Queue's default limit, and whether a pause is on."""
    return _default_limit(view, job, request), waiting_time.is_paused(_records(view, job, request))


def deadline(view: View, job: Job, request: Request | None) -> float | None:
    limit, status = _limit(view, job, request), job.status
    if not limit or status.started_at is not None or waiting_time.held_since(job):
        return None
    records = _records(view, job, request)
    if waiting_time.is_paused(records):
        return None
    # Rounded, so that every pass calculates the same deadline.
    return round(view.now + limit - waiting_time.queue_time(job, records, view.now), 3)


def outcome(view: View, job: Job, request: Request | None, wait: Wait) -> Outcome | None:
    """Returns the outcome Expired if the job's deadline has passed, else None."""
    due = deadline(view, job, request)
    if due is None or view.now < due:
        return None
    limit = _limit(view, job, request) or 0
    return endings.expired(limit + view.now - due, limit, wait)


def _limit(view: View, job: Job, request: Request | None) -> float | None:
    if job.spec.max_queue_time is not None:
        return job.spec.max_queue_time
    return _default_limit(view, job, request)


def _default_limit(view: View, job: Job, request: Request | None) -> float | None:
    return (request.scope.spec.defaults if request else view.defaults(job)).max_queue_time


def _records(view: View, job: Job, request: Request | None) -> list[PauseRecord]:
    return pauses.records_of(view, request.scope.name if request else job.queue_name, request.pool if request else None)
