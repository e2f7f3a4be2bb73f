"""The operator's own way to cancel a job."""

from collections.abc import Iterable

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import ACTIVE
from qex.api.runs import Withdrawal
from qex.planner.status import endings
from qex.planner.status.jobs import finish
from qex.planner.steps import Commit
from qex.planner.view import View


def withdraw(view: View, job: Job, withdrawal: Withdrawal, *, rests_on: Iterable[Key] = ()) -> Commit:
    """One that has started is stopped once this is stored, and then ends as `cancel` would end it."""
    job = job.with_status(withdrawal=withdrawal, caused_by=withdrawal.by)
    if job.status.phase in ACTIVE:
        return Commit(job, rests_on=rests_on)
    return finish(view, job, endings.cancelled(job), rests_on=rests_on)
