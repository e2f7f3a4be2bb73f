"""What a job says while its Pod waits for a new node, and when that node should be there."""

from statistics import median

from qex.api.durations import format_duration
from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.reasons import Phase, Reason
from qex.planner.inputs.autoscaling import NodeAnswer
from qex.planner.status.jobs import with_phase, without_its_attempt
from qex.planner.steps import Decisions, Note, SetStatus
from qex.planner.view import View
from qex.planner.waits.nodes import adding_a_node, the_group

_ARRIVALS_USED = 5


def coming_for(view: View, namespace: str, name: str, answer: NodeAnswer | None) -> str | None:
    """Returns the group that is adding a node for this Pod or for equal ones. It is empty if its name is unknown."""
    return answer.group if answer and answer.is_yes else view.carry.nodes_coming.get((namespace, name))


def time_to_come(view: View, queue_name: str, group: str | None = None) -> float | None:
    """Returns how long a new node of this group takes, or else of any group. None until a node has arrived."""
    queue = view.queue(queue_name)
    arrivals = queue.status.autoscaling.arrivals if queue and queue.status.autoscaling else ()
    times = [each.took for each in arrivals if each.group == group] or [each.took for each in arrivals]
    return median(times[-_ARRIVALS_USED:]) if times else None


def expected_at(view: View, job: Job, admission: Admission, group: str) -> float | None:
    took = time_to_come(view, job.queue_name, group)
    return None if took is None else admission.at + took


def say_coming(view: View, job: Job, admission: Admission, group: str) -> Note:
    at, status = expected_at(view, job, admission, group), job.status
    named = the_group(group)
    is_said = status.reason is Reason.NODE_COMING and status.blocked_by == named and job.current_message
    if is_said and (status.estimated_start or at is None):  # each rewording is a write
        return Note(job)
    message = f"{adding_a_node(group)} for this job."
    message += f" That takes about {format_duration(max(round(at - admission.at), 1))}." if at else ""
    start = round(at) if at else None
    fields = {"estimated_start": start, "first_estimated_start": status.first_estimated_start or start}
    return Note(with_phase(job, Phase.STARTING, Reason.NODE_COMING, message, view.now, blocked_by=named, **fields))


def note_start(view: View, job: Job, admission: Admission) -> Decisions:
    """A job that asked for a node counts as its Queue's last start only now, since the answer could have been no."""
    if admission.machine is None and (queue := view.queue(job.queue_name)) and queue.spec.elastic:
        yield SetStatus(queue, last_start_at=int(view.now))


def requeue(view: View, job: Job, answer: NodeAnswer | None) -> Job:
    """Returns the job in its old place, after its Pod was taken back. It has used no attempt, and holds no lock."""
    message = "The autoscaler will not add a node for this job, so qex took back its Pod and queued the job again."
    reason = answer.reason if answer and not answer.is_yes else Reason.NODE_LIMIT
    return with_phase(
        without_its_attempt(job), Phase.QUEUED, reason, message, view.now, estimated_start=None, keeps_locks=False
    )
