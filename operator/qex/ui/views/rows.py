"""The short form of a job, which tables, graphs and lists of links show."""

from collections.abc import Iterator, Sequence

from qex.api.job import Job
from qex.api.job_status import Blocker
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.quantities import NOTHING, readable
from qex.api.queue import Queue
from qex.api.reasons import FAILURES, FINAL
from qex.api.release_target import ReleaseTarget
from qex.client import logs, marks
from qex.explain.diagnosis import Explanation, as_stated
from qex.explain.outlook import Outlook, Outlooks
from qex.kube.client import Raw
from qex.ui.views.screen import Screen

MOST_LINKS = 12


def outlook_of(outlooks: Outlooks | None, job: Job) -> Outlook | None:
    """Falls back on the estimates in the job's status while there is no forecast yet."""
    if outlooks:
        return outlooks.of(job)
    return None if job.status.phase in FINAL else Outlook(job.status.estimated_start, job.status.estimated_end)


def named(job: Job) -> Raw:
    return {"namespace": job.namespace, "name": job.name, "uid": job.uid}


def matrix_values(job: Job) -> str:
    return " ".join(f"{name}={value}" for name, value in marks.matrix_values(job).items())


def row(screen: Screen, job: Job, outlooks: Outlooks | None = None, explanation: Explanation | None = None) -> Raw:
    status, outlook, explanation = job.status, outlook_of(outlooks, job), explanation or as_stated(job)
    return named(job) | {
        "title": screen.title(job),
        "values": matrix_values(job),
        "team": screen.visible.team_of(job),
        "run": job.spec.pipeline,
        "phase": status.phase or "New",
        "reason": explanation.reason,
        "message": explanation.message,
        "blockers": list(_blocker_links(screen, explanation)),
        "attempts": status.attempts,
        "request": {name: readable(name, amount) for name, amount in (status.claim or NOTHING).items()},
        "submitted": job.metadata.creation_timestamp,
        "started": status.started_at,
        "finished": status.finished_at,
        "underWay": status.is_under_way,
        "estimatedStart": outlook and outlook.start,
        "estimatedEnd": outlook and outlook.end,
    }


def links(screen: Screen, jobs: Sequence[Job]) -> Raw:
    return {"jobs": [row(screen, job) for job in jobs[:MOST_LINKS]], "total": len(jobs)}


def failure(screen: Screen, job: Job) -> Raw:
    """The row of a job that did not succeed, with the number of the attempt whose last lines show why."""
    attempts = logs.attempts_of(job) if job.status.phase in FAILURES else []
    return row(screen, job) | {"lastAttempt": attempts[-1].number if attempts else None}


def _blocker_links(screen: Screen, explanation: Explanation) -> Iterator[Raw]:
    """Links to what the job waits for, or to the job that caused its result. Only what the page can show is linked."""
    job, blockers = explanation.job, explanation.blocked_by
    if job.status.phase in FINAL and job.status.caused_by:
        blockers = (Blocker(kind=Job.kind, namespace=job.namespace, name=job.status.caused_by),)
    for each in blockers:
        if each.kind == Job.kind and (other := screen.feed.jobs.get((each.namespace, each.name))):
            text = f"{screen.title(other)} {matrix_values(other)}".strip()
            yield {"text": text, "view": "job", "params": {"namespace": other.namespace, "name": other.name}}
        elif each.kind == Queue.kind and each.name != job.queue_name:
            yield {"text": f"Queue {each.name}", "view": "queue", "params": {"queue": each.name}}
        elif each.kind == "Team":
            yield {"text": f"Team {each.name}", "view": "teams", "params": {"queue": job.queue_name}}
        elif each.kind in (Pool.kind, Profile.kind, ReleaseTarget.kind):
            yield {"text": f"{each.kind} {each.name}", "view": "pools", "params": {}}
