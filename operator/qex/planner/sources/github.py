"""GitHub's jobs, shown as QexJobs. qex starts a runner for each, and only GitHub's word ends one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from qex.api.base import Meta
from qex.api.hosted_labels import is_hosted_label
from qex.api.job import GitHubJob, Job, JobSpec, digest
from qex.api.pool import GitHubSource, Pool
from qex.api.reasons import Phase, Reason
from qex.api.text import one_line
from qex.planner import topics
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.decisions import Create, Delete
from qex.planner.history import Past, Run
from qex.planner.index import groups
from qex.planner.lifecycle import results
from qex.planner.outside import WorkflowJob
from qex.planner.pools import launches, matching
from qex.planner.pools.runners import polled
from qex.planner.sources.interface import Turn
from qex.planner.status import endings
from qex.planner.status.jobs import finish, moved
from qex.planner.steps import Commit, Decisions, Watch
from qex.planner.view import View
from qex.planner.waits import Wait

EXPIRES = False

Repository = tuple[str, str]


def owns(job: Job) -> bool:
    return job.spec.github is not None


def _repository_of(source: GitHubSource | GitHubJob) -> Repository:
    return source.api_url.rstrip("/").lower(), source.repository.lower()


def _serves(pool: Pool, job: GitHubJob) -> bool:
    return pool.spec.github is not None and _repository_of(pool.spec.github) == _repository_of(job)


def _by_age_of_poll(view: View, pools: Iterable[Pool]) -> list[Pool]:
    return sorted(pools, key=lambda pool: polled(view, pool).polled_at or 0)


def discover(view: View) -> Decisions:
    pools: defaultdict[Repository, list[Pool]] = defaultdict(list)
    for _, pool in sorted(view.snapshot.pools.items()):
        if pool.spec.github:
            pools[_repository_of(pool.spec.github)].append(pool)
    for repository, its_pools in pools.items():
        news = {groups.OF_GITHUB, *(topics.github(pool.namespace) for pool in its_pools)}
        if not news.isdisjoint(view.index.changed):
            yield from _add_new_jobs(view, repository, its_pools)


def _add_new_jobs(view: View, repository: Repository, pools: list[Pool]) -> Decisions:
    # A namespace sees a repository's jobs only if its own credentials can.
    entitled = {pool.namespace for pool in pools if polled(view, pool).polled_at is not None}
    pools = [pool for pool in pools if pool.namespace in entitled and pool.metadata.deletion_timestamp is None]
    seen = {number: job for pool in _by_age_of_poll(view, pools) for number, job in polled(view, pool).jobs.items()}
    ours = {workload.name for workload in view.workloads}
    prefix = f"gh-{digest(repository)[:6]}"
    for job in sorted(seen.values(), key=lambda job: (job.created_at, job.ref.job_id)):
        hosted = len(job.labels) == 1 and is_hosted_label(job.labels[0])
        if hosted or not (job.status == "queued" or (job.status == "in_progress" and job.runner in ours)):
            continue
        name = f"{prefix}-{job.ref.job_id}"
        existing = next(filter(None, (view.snapshot.jobs.get((namespace, name)) for namespace in entitled)), None)
        if existing and existing.status.reason is not Reason.NO_POOL:
            continue
        pool = matching.best(pools, job.labels)
        home = pool or pools[0]
        if existing is None:
            labels = tuple(one_line(label, 128) or "?" for label in job.labels[:32])
            spec = JobSpec(github=job.ref, runs_on=labels, queue=home.spec.queue)
            yield Create(Job(metadata=Meta(name=name, namespace=home.namespace), spec=spec))
        elif job.status == "queued" and pool and _is_misplaced(existing, pool):
            yield Delete(existing, (existing,))


def _is_misplaced(job: Job, pool: Pool) -> bool:
    """It was shown before a Pool could serve it, or after none did. It is made again beside the Pool."""
    return job.status.phase is Phase.CANCELLED or job.namespace != pool.namespace


def review(view: View, job: Job) -> Decisions:
    ref = job.spec.github
    assert ref is not None
    yield Watch(topics.github(job.namespace))
    pools = [pool for pool in view.snapshot.pools.values() if pool.namespace == job.namespace and _serves(pool, ref)]
    sightings = [seen for pool in _by_age_of_poll(view, pools) if (seen := polled(view, pool).jobs.get(ref.job_id))]
    if not pools:
        yield finish(view, job, endings.unserved(ref.repository))
    elif sightings:
        yield from _mirror(view, job, sightings[-1])


def _mirror(view: View, job: Job, seen: WorkflowJob) -> Decisions:
    runner = one_line(seen.runner) if seen.runner else None
    started_at = job.status.started_at or (seen.started_at if runner else None)
    if seen.status == "completed":
        outcome, run = endings.on_github(seen.conclusion, seen.ref.url), view.snapshot.measured.get(runner or "", Run())
        learn = [results.learn_from_success(job, run)] if outcome.phase is Phase.SUCCEEDED else []
        fields: dict[str, Any] = {"runner": runner, "started_at": started_at, "attempts": int(bool(runner))}
        yield finish(view, job, outcome, *learn, peak=results.peak_of(run), **fields)
    elif seen.status == "in_progress" and job.status.phase is not Phase.RUNNING:
        message = one_line(f"GitHub gave it to runner {runner}. {seen.ref.url}", 900)
        claim = next((each.tag.claim for each in view.workloads if each.name == runner), job.status.claim)
        fields = {"runner": runner, "started_at": started_at or view.now, "attempts": 1}
        yield Commit(moved(job, Phase.RUNNING, Reason.STARTED, message, view.now, claim=claim, **fields))


def shape(job: Job) -> Hashable:
    return job.spec.shape


def request(view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
    ref = job.spec.github
    assert ref is not None
    pool = matching.pool_for(view.snapshot, job, lambda each: _serves(each, ref), f"repository {ref.repository}")
    if isinstance(pool, Wait):
        return pool
    # Any job may land on a runner, so none sizes it alone unless sizes are predictions anyway.
    scope = catalog.scopes.get(pool.spec.queue)
    found = catalog.one_pod(job, pool, past if scope and scope.predicts else None)
    if isinstance(found, Wait):
        return found
    labels = {label.lower() for label in job.spec.runs_on}
    rivals = (each for each in view.snapshot.pools.values() if _serves(each, ref) and labels <= each.spec.served_labels)
    return replace(found, via_runner=frozenset(each.key for each in rivals))


def start(view: View, turn: Turn) -> Decisions:
    yield from launches.start_runner(view, turn.request, turn.allocation)


def advance(view: View, job: Job, request: Request | None) -> Decisions:
    yield from ()


def allocation(view: View, job: Job) -> Allocation | None:
    """Its runner holds the room."""
    return None
