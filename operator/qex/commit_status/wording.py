"""The words of a status's description.

Anyone who can see the commit can read them. So they are built from a job's reason, and never from its message, which
may name nodes and other jobs.
"""

from datetime import UTC, datetime

from qex.api.job import Job
from qex.api.reasons import FOR_A_NODE, FOR_CAPACITY, WITHOUT_A_NODE, Phase, Reason
from qex.api.text import one_line
from qex.state.store import Store

LONGEST = 140
A_RUNNER = "a runner"

_ARCHITECTURE = "kubernetes.io/arch"
_FOR_SOME_NODE = FOR_A_NODE | WITHOUT_A_NODE
_AWAITED = {
    **dict.fromkeys((*FOR_CAPACITY, Reason.NO_SLOT, Reason.WAITS_FOR_IDLE, Reason.OVERLOADED), "capacity"),
    **dict.fromkeys((Reason.QUOTA, Reason.TEAM_LIMIT), "capacity within its team's limits"),
    **dict.fromkeys((Reason.PULLING_IMAGE, Reason.IMAGE_PULL), "its image"),
    **dict.fromkeys((Reason.DEPENDENCY, Reason.DEPENDENCY_MISSING, Reason.MATRIX, Reason.MAX_PARALLEL), "other jobs"),
    **dict.fromkeys(
        (Reason.INVALID, Reason.NO_QUEUE, Reason.NOT_ALLOWED, Reason.NO_PROFILE, Reason.START_ERROR, Reason.PARKED),
        "someone to correct its settings",
    ),
    Reason.NO_POOL: "a Pool that has its labels",
    Reason.RELEASE: "a release",
    Reason.DUPLICATE: "the result of an identical job",
    Reason.APPROVAL: "approval",
    Reason.IN_ORDER: "an earlier run",
    Reason.LOCK: "a lock",
    Reason.PAUSED: "a pause to end",
    Reason.BACKOFF: "another try after a failure",
    Reason.WORKSPACE: "its workspace",
    Reason.UPKEEP: "the upkeep of its cache",
    Reason.RUNNER_STARTING: A_RUNNER,
}
_ENDINGS = {
    Phase.OUT_OF_MEMORY: "ran out of memory",
    Phase.TIMED_OUT: "timed out",
    Phase.EXPIRED: "waited too long to start",
    Phase.SKIPPED: "was skipped, because a job that it needs did not succeed",
}


def awaited(store: Store, job: Job, profile: str | None) -> str:
    """What the job waits for, in words that can follow "waiting for"."""
    if job.status.reason not in _FOR_SOME_NODE:
        return _AWAITED.get(job.status.reason or Reason.GATED, "its start")
    found = store.profiles.objects.get((job.namespace, profile or ""))
    templates = filter(None, (found.spec.pod_template if found else None, job.spec.pod_template))
    selectors = [each.shape.node_selector for each in templates]
    if queue := store.queues.objects.get(("", job.queue_name)):
        selectors.append(queue.spec.node_selector)
    name = next((each[_ARCHITECTURE] for each in reversed(selectors) if _ARCHITECTURE in each), "")
    return f"an {name} node" if name in ("amd64", "arm64") else "a node"


def ending(job: Job) -> str:
    code = job.status.exit_code
    return _ENDINGS.get(job.status.phase or Phase.FAILED) or f"failed{f' with exit code {code}' if code else ''}"


def span(seconds: float) -> str:
    if seconds < 59.5:
        return f"{max(round(seconds), 1)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(filter(None, (f"{hours} h" if hours else "", f"{minutes} min" if minutes else "")))


def with_estimate(text: str, verb: str, at: float | None, now: float) -> str:
    """Appends the estimate. It includes the time of day, because the description is not updated as time passes."""
    clock = at and datetime.fromtimestamp(at, UTC)
    estimate = f"; should {verb} in about {span(max(at - now, 60))} ({clock:%H:%M} UTC)" if at and clock else ""
    return one_line(text, LONGEST - len(estimate)) + estimate
