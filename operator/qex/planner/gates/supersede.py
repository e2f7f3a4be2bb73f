"""Implements `supersede`, and records the age of a run, which `supersede` and `inOrder` compare."""

from qex.api.job import Job
from qex.api.runs import RunAge
from qex.planner.index import run_groups
from qex.planner.status import run_endings
from qex.planner.status.jobs import withdraw
from qex.planner.steps import Commit, Decisions
from qex.planner.view import View


def record_run_age(view: View, job: Job) -> Decisions:
    """Records when the job's run was submitted.

    All jobs of a run get the same time. Otherwise two runs that were submitted together could supersede each other.
    """
    if job.status.run or not (job.spec.in_order or job.spec.supersede_group):
        return
    if dated := view.first(run_groups.dated(job)):
        yield Commit(job.with_status(run=dated.status.run), rests_on=[dated.key])
    else:
        submitted, order = (view.first(run_groups.run(job)) or job).submitted
        yield Commit(job.with_status(run=RunAge(submitted=submitted, order=order)))


def is_newer(other: Job, job: Job) -> bool:
    theirs, ours = other.status.run, job.status.run
    return bool(theirs and ours and (theirs.submitted, theirs.order) > (ours.submitted, ours.order))


def cancel_if_superseded(view: View, job: Job) -> Decisions:
    """Cancels the job if a newer run has a job in the same `supersede` group."""
    if not (job.spec.supersede and job.spec.supersede_group and run_groups.is_supersedable(job)):
        return
    newest, admission = view.last(run_groups.rivals(job)), job.status.admission
    if not (newest and is_newer(newest, job)):
        return
    if job.spec.supersede.running or not (admission and job.status.awaits_a_node):
        yield withdraw(view, job, run_endings.superseded(newest), rests_on=[newest.key])
    elif (pod := view.workload_of(job)) and pod.machine is None:
        # The job is cancelled once it is queued again. If its Pod is bound first, it has started, and must run on.
        yield Commit(job.with_status(admission=admission.but(taken_back=True)), rests_on=[newest.key])
