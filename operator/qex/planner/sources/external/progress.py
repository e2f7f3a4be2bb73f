"""Follows the Pods of a resumed external workload: whether they start, and what happens if they do not.

Pods that have not started within the Queue's `startTimeout` hold no capacity. Beyond that, a started Pod is never
stopped for the sake of one that has not, unless the workload asked that they start together.
"""

from typing import Any

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.reasons import Phase, Reason
from qex.planner import timing
from qex.planner.capacity.request import Request
from qex.planner.inputs.external import ExternalWorkload, Obstacle
from qex.planner.lifecycle import expiry, new_nodes
from qex.planner.sources.external import capacity, wording
from qex.planner.sources.external.actions import Investigate, Suspend
from qex.planner.status.jobs import first_start, set_reason, with_phase
from qex.planner.steps import Commit, Decisions, Note, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import VerbatimWait


def follow(
    view: View, job: Job, admission: Admission, workload: ExternalWorkload, request: Request | None
) -> Decisions:
    known = job.status.external
    assert known is not None
    if admission.started_at is None and _has_started(workload, workload.pods_ended - known.pods_ended):
        at = max([admission.at, *(pod.started_at or 0 for pod in workload.pods)])
        fields: dict[str, Any] = {
            "admission": (admission := admission.but(started_at=at)),
            **first_start(view, job, at, None),
            "estimated_start": None,
            "estimated_end": timing.end_of(view, job, at),
        }
        message = wording.running(job, workload)
        yield from new_nodes.note_start(view, job, admission)
        yield Commit(job := with_phase(job, Phase.RUNNING, Reason.STARTED, message, view.now, **fields))

    since, limit = capacity.stalled_since(view, admission, workload), view.policy(job).start_timeout
    overdue = since is not None and since + limit <= view.now
    if admission.started_at or overdue:
        in_use = capacity.in_use(view, job.queue_name, workload, overdue=overdue)
        # A service's Pod stays marked as one while it stops, so that its lifetime is not learned as a running time.
        endless = workload.endless or (known.endless and all(pod.stopping for pod in workload.pods))
        if (in_use, endless) != (job.status.claim, known.endless):
            yield Note(job := job.with_status(claim=in_use, external=known.but(endless=endless)))

    problem, group = _problem(view, workload, overdue), capacity.node_coming_for(view, admission, workload)
    if group is not None and admission.started_at is None:
        yield new_nodes.say_coming(view, job, admission, group)
    elif problem:
        yield set_reason(view, job, *problem)
    elif admission.started_at:
        yield set_reason(view, job, Reason.STARTED, wording.running(job, workload))
    elif known.unqueued:
        yield set_reason(view, job, Reason.ADMITTED, wording.unqueued(workload))
    elif admission.at + timing.SLOW_START <= view.now or job.status.reason is not Reason.ADMITTED:
        yield set_reason(view, job, Reason.ADMITTED, wording.starting(workload))
    status = view.latest(job).status
    if status.awaits_a_node and status.reason and not (known.unqueued or any(pod.machine for pod in workload.pods)):
        yield WakeAt(expiry.deadline(view, job, request))
        if expiry.outcome(view, job, request, VerbatimWait(status.reason, status.message)):
            yield Commit(view.latest(job).with_status(admission=admission.but(expiring=True)))
            return
    if since is None:
        return

    yield from (WakeAt(since + limit), WakeAt(slow_at := since + min(timing.SLOW_START, limit / 2)))
    if slow_at <= view.now and not (workload.suspended or workload.warning) and _missing(workload):
        yield Investigate(workload.key)
    if not known.unqueued:
        yield from _enforce_deadlines(view, view.latest(job), admission, workload, request, problem, overdue)


def _has_started(workload: ExternalWorkload, ended: int) -> bool:
    """`ended` counts the Pods that have ended since the admission."""
    if workload.suspended or not (workload.pods_started or ended > 0):
        return False
    return not workload.together or workload.pods_started == workload.pods_expected


def _missing(workload: ExternalWorkload) -> int:
    return workload.pods_expected - len(workload.pods)


def _problem(view: View, workload: ExternalWorkload, overdue: bool) -> Obstacle | None:
    if workload.refusal:
        return Obstacle(Reason.START_ERROR, wording.refused(workload))
    if node := next((pod.machine for pod in workload.pods if capacity.is_unreachable(view, pod)), None):
        return Obstacle(Reason.MACHINE_LOST, wording.node_lost(workload, node))
    if workload.lacks_a_node and (answer := workload.answer) and not answer.is_yes:
        return Obstacle(answer.reason, wording.held_up(workload, wording.no_new_node(answer.words)))
    found = next((pod.problem for pod in workload.pods if pod.problem), None)
    if found is None and _missing(workload) and (workload.warning or overdue):
        found = Obstacle(Reason.START_ERROR, wording.not_created(workload))
    elif found is None and overdue:
        found = Obstacle(Reason.START_ERROR, wording.NO_CAUSE)
    return found and Obstacle(found.reason, wording.held_up(workload, found.words))


def _enforce_deadlines(
    view: View,
    job: Job,
    admission: Admission,
    workload: ExternalWorkload,
    request: Request | None,
    problem: Obstacle | None,
    overdue: bool,
) -> Decisions:
    # Suspending a Job would restart the clock of its activeDeadlineSeconds, which then could never fail it.
    if workload.can_be_suspended and not workload.terms.timeout:
        if overdue and not workload.pods_started:
            yield Commit(job.with_status(admission=admission.but(timed_out=True)), Suspend(workload.key, job))
    elif problem and admission.started_at is None:
        yield WakeAt(expiry.deadline(view, job, request))
        # The started Pods of an incomplete group would wait for the others for ever.
        if (overdue and workload.pods_started) or expiry.outcome(view, job, request, VerbatimWait(*problem)):
            yield Commit(job.with_status(admission=admission.but(expiring=True)))
