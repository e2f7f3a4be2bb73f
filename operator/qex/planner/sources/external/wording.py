"""The status messages of an external workload's QexJob."""

from dataclasses import dataclass

from qex.api.base import Key
from qex.api.durations import format_duration
from qex.api.external import POD_GROUP, External
from qex.api.job import Job
from qex.api.job_status import MAX_BLOCKERS
from qex.api.names import QUEUE_GATE, QUEUE_LABEL
from qex.api.reasons import Phase, Reason
from qex.api.text import clause, one_line
from qex.planner.inputs.external import ExternalWorkload
from qex.planner.status.endings import Outcome
from qex.planner.waits.base import Blockers, FarBack, Wait, Wrapped, job_blockers

_FOR_WHAT_OTHERS_HOLD = (Reason.LOCK, Reason.TEAM_LIMIT, Reason.CAPACITY, Reason.PARKED)

UNQUEUED = "Unqueued"
"""The reason of an Event."""

NO_CAUSE = "A Pod has not started, and Kubernetes reports no cause. Its image may be slow to pull, or a volume missing."
GIVEN_UP_EARLIER = "The QexJob was cancelled, expired or was rejected before this Job started."

FORGED = Outcome(
    Phase.FAILED,
    Reason.INVALID,
    "The operator did not create this QexJob, so its spec.external has no effect."
    f" To queue a Job or Pod, give it the label {QUEUE_LABEL}.",
)


def runner(ref: External) -> str:
    """Returns a name such as `job/build`. The slash keeps it apart from the names of qex's own Pods."""
    return f"{'group' if ref.kind == POD_GROUP else ref.kind.lower()}/{ref.name}"


def gone(job: Job) -> Outcome:
    message = f"{job.spec.external} was deleted or lost its queue label before qex saw it finish."
    return Outcome(Phase.CANCELLED, Reason.CANCELLED, message)


def preempted(job: Job, by: str) -> Outcome:
    message = f"{job.spec.external} was deleted because job {by} preempted it. Its owner may create it again."
    return Outcome(Phase.FAILED, Reason.PREEMPTED, message)


def from_job(job: Job, message: str) -> str:
    return f"QexJob {job.name}: {message}"


def being_updated(workload: ExternalWorkload) -> str:
    return f"Waiting for the operator to copy the label and annotations of {workload.ref} to this QexJob."


def being_recalled(job: Job) -> str:
    return f"{job.spec.external} was deleted or lost its queue label. The operator is checking how it ended."


def edited(workload: ExternalWorkload) -> str:
    return f"{workload.ref} was edited just after its admission, so it is queued again."


def suspended(workload: ExternalWorkload) -> str:
    patch = f'kubectl patch -n {workload.namespace} {runner(workload.ref)} -p \'{{"spec":{{"suspend":false}}}}\''
    return (
        f"Someone suspended {workload.ref} after qex had started it, so it stays suspended."
        f" To resume it now, without queueing, run `{patch}`. To fail it, cancel this QexJob."
    )


def applied_again(workload: ExternalWorkload) -> str:
    return (
        f"The manifest of {workload.ref} was applied again, which suspended it and stopped its Pods. It queues again."
        " To prevent this, make the tool that applies the manifest ignore spec.suspend."
    )


def pods_linger(workload: ExternalWorkload) -> str:
    return f"Waiting for the earlier Pods of {workload.ref} to stop."


def selectors_clash(queue: str, label: str) -> str:
    return (
        f"The Pod's nodeSelector and Queue {queue} require different values of the label {label}."
        " Remove the label from the Pod's nodeSelector, or use another Queue."
    )


def unqueued(workload: ExternalWorkload) -> str:
    how = "`suspend: true`" if workload.ref.creates_pods else f"the scheduling gate {QUEUE_GATE}"
    return f"{workload.ref} started without waiting, so qex only counts it. To make it wait, create it with {how}."


def starting(workload: ExternalWorkload) -> str:
    return f"{workload.pods_started} of the {workload.pods_expected} Pods of {workload.ref} have started."


def held_up(workload: ExternalWorkload, cause: str) -> str:
    return cause if workload.pods_expected == 1 else f"{starting(workload)} {cause}"


def no_new_node(words: str) -> str:
    said = f" Its reason: {clause(words, 900)}." if words else ""
    return (
        f"The autoscaler will not add a node.{said}"
        " If no existing node is large enough and eligible, the Pod does not count against the budget meanwhile."
    )


def not_created(workload: ExternalWorkload) -> str:
    cause = workload.warning or f"`kubectl describe -n {workload.namespace} {runner(workload.ref)}` may say why"
    return f"{workload.ref} has not created all of its Pods: {cause.rstrip('.')}."


def node_lost(workload: ExternalWorkload, node: str) -> str:
    return f"Node {node}, which runs a Pod of {workload.ref}, is not ready. The Pod counts until Kubernetes evicts it."


def running(job: Job, workload: ExternalWorkload) -> str:
    if workload.gone:
        return f"{workload.ref} was deleted, but its Pods still run. They keep their capacity and locks until they end."
    known = job.status.external
    return unqueued(workload) if known and known.unqueued else f"Running as {workload.ref}."


def stopping(workload: ExternalWorkload, why: str) -> str:
    return f"Being stopped: {why}." + (f" {refused(workload)}" if workload.refusal else "")


def refused(workload: ExternalWorkload) -> str:
    return f"The API server refuses the change to {workload.ref}: {one_line(workload.refusal or '', 1000).rstrip('.')}."


def not_in_time(workload: ExternalWorkload, limit: float, last_said: str) -> str:
    return f"No Pod of {workload.ref} started within {format_duration(limit)}, so it is suspended again. {last_said}"


@dataclass(frozen=True)
class BehindItsOldPod(Wrapped):
    """The wait of a Pod in a rollout, while the Pod that it will replace holds the capacity or the lock."""

    old: Key

    @property
    def message(self) -> str:
        return (
            f"The rollout stops its old Pod (job {self.old[1]}) only after this Pod has started. Until then the old"
            f" Pod keeps its capacity and locks. Set the rollout's maxSurge to 0. {self.wait.message}"
        )

    def blocked_by(self, namespace: str) -> Blockers:
        return tuple(dict.fromkeys((*job_blockers(self.old), *self.wait.blocked_by(namespace))))[:MAX_BLOCKERS]


def with_rollout(job: Job, wait: Wait) -> Wait:
    old = job.status.external and job.status.external.replaces
    is_for_its_share = wait.reason in _FOR_WHAT_OTHERS_HOLD and not isinstance(wait, FarBack)
    return BehindItsOldPod(wait, (job.namespace, old)) if old and is_for_its_share else wait
