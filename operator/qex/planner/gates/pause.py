"""What stops a whole line of jobs, even with free capacity: a pause, a person's hold, or a problem in the namespace."""

from qex.api.job import Job
from qex.planner.capacity import refusals
from qex.planner.capacity.request import Request
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.delays import Paused
from qex.planner.waits.jobs import LockHeldByPerson


def of_line(view: View, job: Job, request: Request) -> Wait | None:
    scope, pool = request.scope, request.pool
    if not job.status.keeps_locks:  # the present holder finishes, retries included
        for hold in scope.spec.holds:
            if hold.lock in job.spec.locks and hold.holds_at(view.now):
                return LockHeldByPerson(hold, scope.name)
    if job.spec.is_nested:  # A pause lets running jobs finish, and this one is part of a running job.
        return None
    if scope.spec.pause and scope.spec.pause.holds_at(view.now):
        return Paused("Queue", scope.name, scope.spec.pause)
    if pool and pool.spec.pause and pool.spec.pause.holds_at(view.now):
        return Paused("Pool", pool.name, pool.spec.pause)
    return refusals.of_statuses(view, request.namespace)
