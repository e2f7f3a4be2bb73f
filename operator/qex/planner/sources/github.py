"""Shows GitHub Actions jobs as QexJobs. qex starts a runner for each, and GitHub reports when and how it ends."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from qex.api.base import Meta
from qex.api.hosted_labels import is_hosted
from qex.api.job import GitHubJob, Job, JobSpec, digest
from qex.api.pool import GitHubSource, Pool
from qex.api.reasons import FINAL, Phase, Reason
from qex.api.text import one_line
from qex.planner import timing, topics
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.decisions import Create, Delete
from qex.planner.index import groups
from qex.planner.inputs.github import WorkflowJob
from qex.planner.inputs.history import Measurement, Past
from qex.planner.lifecycle import results
from qex.planner.pools import launches, matching
from qex.planner.pools.runners import polled
from qex.planner.sources.interface import Turn
from qex.planner.status import endings
from qex.planner.status.jobs import finish, first_start, with_phase
from qex.planner.steps import Commit, Decisions, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import Wait

EXPIRES = False
_MOVED = endings.Outcome(
    Phase.CANCELLED, Reason.NO_POOL, "A Pool in another namespace serves this job, so its QexJob has moved there."
)

Repository = tuple[str, str]


def owns(job: Job) -> bool:
    return job.spec.github is not None


def _repository_of(source: GitHubSource | GitHubJob) -> Repository:
    return source.api_url.rstrip("/").lower(), (source.repository or "").lower()


def _polled_by(pool: Pool) -> Repository | None:
    source = pool.spec.github
    return _repository_of(source) if source and not source.has_scale_set else None


def _serves(pool: Pool, job: GitHubJob) -> bool:
    return _polled_by(pool) == _repository_of(job)


def _by_age_of_poll(view: View, pools: Iterable[Pool]) -> list[Pool]:
    return sorted(pools, key=lambda pool: polled(view, pool).polled_at or 0)


def discover(view: View) -> Decisions:
    pools: defaultdict[Repository, list[Pool]] = defaultdict(list)
    for pool in pools_to_look_at(view):
        if repository := _polled_by(pool):
            pools[repository].append(pool)
    for repository, its_pools in pools.items():
        if has_news(view, its_pools):
            yield from _add_new_jobs(view, repository, its_pools)


def pools_to_look_at(view: View) -> list[Pool]:
    """Returns all Pools if anything about GitHub has changed, and none otherwise."""
    if not any(topic == groups.OF_GITHUB or topics.is_github(topic) for topic in view.index.changed):
        return []
    return [pool for _, pool in sorted(view.snapshot.pools.items())]


def has_news(view: View, pools: Iterable[Pool]) -> bool:
    return not {groups.OF_GITHUB, *(topics.github(pool.namespace) for pool in pools)}.isdisjoint(view.index.changed)


def job_for(view: View, name: str, seen: WorkflowJob, pool: Pool) -> Job:
    # Copy only the team labels. With some other labels, a GitOps tool would consider the job its own and prune it.
    teams = {key: value for key, value in (pool.metadata.labels or {}).items() if key in view.snapshot.team_labels()}
    labels = tuple(one_line(label, 128) or "?" for label in seen.labels[:32])
    spec = JobSpec(github=seen.ref, runs_on=labels, queue=pool.spec.queue, priority=pool.spec.priority)
    return Job(metadata=Meta(name=name, namespace=pool.namespace, labels=teams or None), spec=spec)


def _add_new_jobs(view: View, repository: Repository, pools: list[Pool]) -> Decisions:
    # A namespace may see a repository's jobs only if its own credentials can read them.
    entitled = {pool.namespace for pool in pools if polled(view, pool).polled_at is not None}
    pools = [pool for pool in pools if pool.namespace in entitled and pool.metadata.deletion_timestamp is None]
    seen = {number: job for pool in _by_age_of_poll(view, pools) for number, job in polled(view, pool).jobs.items()}
    ours = {workload.name for workload in view.workloads}
    prefix = f"gh-{digest(repository)[:6]}"
    for job in sorted(seen.values(), key=lambda job: (job.created_at, job.ref.job_id)):
        for_us = job.status == "queued" or (job.status == "in_progress" and job.runner in ours)
        if is_hosted(job.labels) or not for_us:
            continue
        name = f"{prefix}-{job.ref.job_id}"
        existing = next(filter(None, (view.snapshot.jobs.get((namespace, name)) for namespace in entitled)), None)
        if existing and existing.status.reason is not Reason.NO_POOL:
            continue
        pool = matching.best(pools, job.labels)
        if existing is None:
            yield Create(job_for(view, name, job, pool or pools[0]))
        elif job.status == "queued" and pool and _is_misplaced(existing, pool):
            if existing.status.phase not in FINAL:  # only a finished job can be deleted
                yield finish(view, existing, _MOVED)
            yield Delete(existing, (existing,))


def _is_misplaced(job: Job, pool: Pool) -> bool:
    """True if the QexJob must be recreated in the namespace of the Pool that can now serve it."""
    return job.status.phase is Phase.CANCELLED or job.namespace != pool.namespace


def review(view: View, job: Job) -> Decisions:
    ref = job.spec.github
    assert ref is not None
    yield WakeOn(topics.github(job.namespace))
    pools = [pool for pool in view.snapshot.pools.values() if pool.namespace == job.namespace and _serves(pool, ref)]
    sightings = [seen for pool in _by_age_of_poll(view, pools) if (seen := polled(view, pool).jobs.get(ref.id))]
    if not pools:
        yield finish(view, job, endings.unserved(ref.repository or ""))
    elif sightings:
        yield from mirror(view, job, sightings[-1])


def mirror(view: View, job: Job, seen: WorkflowJob) -> Decisions:
    """Copies the state that GitHub reports to the job's status."""
    runner = one_line(seen.runner) if seen.runner else None
    started_at = job.status.started_at or (seen.started_at if runner else None)
    pool = next((each.tag.pool for each in view.workloads if each.name == runner), seen.ref.pool) if runner else None
    if seen.status == "completed":
        outcome, run = (
            endings.on_github(seen.conclusion, seen.ref.url),
            view.snapshot.measured.get(runner or "", Measurement()),
        )
        seconds = max((seen.ended_at or view.now) - started_at, 0) if started_at else None
        learn = [results.learn_from_success(job, run, seconds)] if outcome.phase is Phase.SUCCEEDED else []
        fields: dict[str, Any] = {"runner": runner, "attempts": int(bool(runner))} | first_start(
            view, job, started_at, pool
        )
        yield finish(view, job, outcome, *learn, peak=results.peak_of(run), **fields)
    elif seen.status == "in_progress" and job.status.phase is not Phase.RUNNING:
        message = one_line(f"GitHub gave this job to runner {runner}. {seen.ref.url}", 900)
        claim = next((each.tag.claim for each in view.workloads if each.name == runner), job.status.claim)
        started_at = started_at or view.now
        fields = {"runner": runner, "attempts": 1} | first_start(view, job, started_at, pool)
        fields["estimated_end"] = timing.end_of(view, job, started_at)
        yield Commit(with_phase(job, Phase.RUNNING, Reason.STARTED, message, view.now, claim=claim, **fields))


def shape(job: Job) -> Hashable:
    return job.spec.shape


def request(view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
    ref = job.spec.github
    assert ref is not None
    pool = matching.pool_for(view.snapshot, job, lambda each: _serves(each, ref), f"repository {ref.repository}")
    if isinstance(pool, Wait):
        return pool
    found = request_in(catalog, job, pool, past)
    if isinstance(found, Wait):
        return found
    labels = {label.lower() for label in job.spec.runs_on}
    rivals = (each for each in view.snapshot.pools.values() if _serves(each, ref) and labels <= each.spec.served_labels)
    return replace(found, via_runner=frozenset(each.key for each in rivals))


def request_in(catalog: Catalog, job: Job, pool: Pool, past: Past | None) -> Request | Wait:
    # GitHub may give a runner any job, so use one job's history only if the Queue predicts sizes.
    scope = catalog.scopes.get(pool.spec.queue)
    return catalog.one_pod(job, pool, past if scope and scope.predicts else None)


def start(view: View, turn: Turn) -> Decisions:
    yield from launches.start_runner(view, turn.request, turn.allocation)


def advance(view: View, job: Job, request: Request | None) -> Decisions:
    yield from ()


def allocation(view: View, job: Job) -> Allocation | None:
    """Returns None, because the job's runner holds the capacity."""
    return None
