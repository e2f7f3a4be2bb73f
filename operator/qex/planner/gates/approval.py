"""`approval`. Who may give one is for the admission policy to judge, which sees the real user."""

from qex.api.job import Job
from qex.api.runs import ApprovalRecord
from qex.api.text import one_line
from qex.planner.decisions import Event
from qex.planner.steps import Commit, Decisions, Note
from qex.planner.view import View
from qex.planner.waits.runs import AwaitsApproval


def record(view: View, job: Job) -> Decisions:
    approver, known = job.spec.approval and job.spec.approval.approved_by, job.status.approval
    if approver and not (known and known.by):
        job = job.with_status(approval=(known or ApprovalRecord()).but(by=approver, at=view.now))
        yield Commit(job, Event(job, "Approved", f"Approved by {one_line(approver)}."))


def gate(view: View, job: Job) -> Decisions:
    if (approval := job.spec.approval) and not approval.approved_by:
        wait = AwaitsApproval(job.name, approval.message)
        if job.status.approval is None or job.status.approval.by:  # a restore leaves the approval out
            job = job.with_status(approval=ApprovalRecord().but(since=view.now))
            yield Note(job, Event(job, "AwaitingApproval", wait.message))
        yield wait
