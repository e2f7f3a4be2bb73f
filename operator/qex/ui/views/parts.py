"""Pieces of JSON that several views send."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from qex.api.base import Condition, Pause, find_condition
from qex.api.job import Job
from qex.api.order import counted_phase
from qex.api.quantities import readable
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL, Phase, Reason
from qex.client import approving, marks
from qex.client.endpoints import JOBS
from qex.explain.standing import TeamShare
from qex.kube.client import Raw
from qex.ui.views import rows
from qex.ui.views.screen import Screen


def gauge(resource: str, used: int | None, of: int) -> Raw:
    if used is None:
        return {"name": resource, "part": None, "text": f"{readable(resource, of)} requested"}
    return {
        "name": resource,
        "part": used / (of or 1),
        "text": f"{readable(resource, used)} of {readable(resource, of)}",
    }


def pause(terms: Pause | None, now: float) -> Raw | None:
    """The browser sends `stored` back with Resume, so that it ends no other pause than the one that was shown."""
    if terms and terms.holds_at(now):
        return {"reason": terms.reason, "until": terms.until, "stored": terms.wire()}
    return None


def problem(conditions: Sequence[Condition]) -> str | None:
    ready = find_condition(conditions, "Ready")
    return ready.message or ready.reason if ready and ready.status == "False" else None


def standing(team: TeamShare | None) -> Raw | None:
    return asdict(team) | {"limit": str(team.limit)} if team else None


def autoscaling(queue: Queue | None) -> Raw | None:
    """The node groups of the cluster's autoscaler, as `qex info` shows them."""
    if queue is None or (status := queue.status.autoscaling) is None:
        return None
    return {
        "autoscalers": status.autoscalers,
        "isElastic": queue.spec.elastic,
        "unseen": status.unseen,
        "groups": [each.model_dump(by_alias=True) for each in status.groups],
    }


def counts(jobs: Iterable[Job]) -> Raw:
    phases = Counter(Phase.QUEUED if job.status.awaits_a_node else counted_phase(job) for job in jobs)
    return {
        "running": sum(phases[phase] for phase in ACTIVE),
        "waiting": phases[Phase.QUEUED],
        "awaitingRelease": phases[Phase.AWAITING_RELEASE],
        "ended": sum(phases[phase] for phase in FINAL),
    }


def approval(screen: Screen, job: Job) -> Raw | None:
    if job.spec.approval is None:
        return None
    is_open = approving.can_approve(job)
    return rows.named(job) | {
        "label": marks.name_in_file(job),
        "message": job.spec.approval.message or "",
        "by": approving.approver_of(job),
        "at": job.status.approval and job.status.approval.at,
        "isOpen": is_open,
        "isDue": job.status.reason is Reason.APPROVAL,
        "canApprove": is_open and screen.may("approve", JOBS, job.key) and screen.may("patch", JOBS, job.key),
    }
