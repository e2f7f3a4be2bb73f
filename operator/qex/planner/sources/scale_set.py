"""The jobs that GitHub assigns to a Pool's scale set. They are like polled jobs, but appear and end differently."""

from dataclasses import replace

from qex.api.job import GitHubJob, Job, digest
from qex.api.pool import Pool
from qex.api.reasons import Phase, Reason
from qex.planner import topics
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.request import Request
from qex.planner.decisions import Create, Discard
from qex.planner.inputs.github import UNHEARD, WITHDRAWN, WorkflowJob
from qex.planner.inputs.history import Past
from qex.planner.pools.runners import polled
from qex.planner.sources import github
from qex.planner.sources.github import EXPIRES as EXPIRES
from qex.planner.sources.github import advance as advance
from qex.planner.sources.github import allocation as allocation
from qex.planner.sources.github import shape as shape
from qex.planner.sources.github import start as start
from qex.planner.status import endings
from qex.planner.status.endings import Outcome
from qex.planner.status.jobs import finish
from qex.planner.steps import Decisions, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.pools import Draining

_WITHOUT_RESULT = {
    WITHDRAWN: "GitHub withdrew this job before it had a runner. It was cancelled, or GitHub will assign it again.",
    UNHEARD: "GitHub no longer lists this job, and qex did not hear how it ended. See the result on GitHub.",
}


def owns(job: Job) -> bool:
    return job.spec.github is not None and job.spec.github.pool is not None


def _pool_of(view: View, job: Job) -> Pool | None:
    assert job.spec.github is not None
    pool = view.pool(job.namespace, job.spec.github.pool)
    return pool if pool and pool.spec.github and pool.spec.github.has_scale_set else None


def _name(ref: GitHubJob) -> str:
    return f"gh-{digest(ref.pool)[:6]}-{ref.id if ref.unnamed else digest(ref.id)[:12]}"


def discover(view: View) -> Decisions:
    for pool in github.pools_to_look_at(view):
        heard = polled(view, pool)
        if heard.scale_set and pool.metadata.deletion_timestamp is None and github.has_news(view, [pool]):
            for seen in heard.jobs.values():
                existing = view.snapshot.jobs.get((pool.namespace, name := _name(seen.ref)))
                if existing is None:
                    yield Create(github.job_for(view, name, seen, pool))
                elif _has_come_back(existing, seen):
                    yield Discard(existing)


def _has_come_back(job: Job, seen: WorkflowJob) -> bool:
    """True if GitHub has assigned a cancelled job again. A final phase never changes, so the QexJob is recreated."""
    return job.status.phase is Phase.CANCELLED and seen.conclusion not in ("cancelled", *_WITHOUT_RESULT)


def review(view: View, job: Job) -> Decisions:
    ref, pool = job.spec.github, _pool_of(view, job)
    assert ref is not None
    yield WakeOn(topics.github(job.namespace))
    heard = polled(view, pool)
    seen = heard.jobs.get(ref.id)
    if ref.unnamed:
        if pool is None or (heard.polled_at and seen is None):
            yield Discard(job)  # a placeholder has no result to keep
    elif pool is None:
        yield finish(view, job, endings.unserved(f"the scale set of Pool {ref.pool}"))
    elif seen and (words := _WITHOUT_RESULT.get(seen.conclusion or "")):
        yield finish(view, job, Outcome(Phase.CANCELLED, Reason.CANCELLED, f"{words} {ref.url}".strip()))
    elif seen:
        yield from github.mirror(view, job, seen)


def request(view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
    """Returns the request in the assigned Pool. GitHub has already matched the labels."""
    assert job.spec.github is not None
    pool = _pool_of(view, job)
    if pool is None or pool.metadata.deletion_timestamp:
        return Draining(job.spec.github.pool or "")
    found = github.request_in(catalog, job, pool, past)
    return found if isinstance(found, Wait) else replace(found, via_runner=frozenset([pool.key]))
