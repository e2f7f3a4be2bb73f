"""Shows GitHub's jobs as QexJobs, which only GitHub's word ends."""

from collections import defaultdict

from qex.api.base import Meta
from qex.api.hosted_labels import is_hosted_label
from qex.api.job import Job, JobSpec, digest
from qex.api.pool import Pool
from qex.api.reasons import Phase, Reason
from qex.api.text import one_line
from qex.planner import endings, matching, results, statuses
from qex.planner.decisions import Create, Delete
from qex.planner.draft import Draft
from qex.planner.history import Run
from qex.planner.matching import Repository, repository_of
from qex.planner.outside import WorkflowJob
from qex.planner.runners import view_of


def mirror(draft: Draft) -> None:
    pools: defaultdict[Repository, list[Pool]] = defaultdict(list)
    for pool in sorted(draft.snapshot.pools.values(), key=lambda pool: pool.key):
        if pool.spec.github:
            pools[repository_of(pool.spec.github)].append(pool)
    followed: defaultdict[tuple[Repository, str], list[Job]] = defaultdict(list)
    for job in draft.involved_jobs():
        if job.spec.github:
            followed[repository_of(job.spec.github), job.namespace].append(job)
    for (repository, namespace), jobs in followed.items():
        ours = [pool for pool in pools.get(repository, ()) if pool.namespace == namespace]
        seen = _jobs_seen(draft, ours) if ours else None
        for job in jobs:
            _follow(draft, job, seen)
    for repository, its_pools in pools.items():
        _add_new_jobs(draft, repository, its_pools)


def _jobs_seen(draft: Draft, pools: list[Pool]) -> dict[int, WorkflowJob]:
    views = sorted((view_of(draft, pool) for pool in pools), key=lambda view: view.polled_at or 0)
    return {number: job for view in views for number, job in view.jobs.items()}


def _add_new_jobs(draft: Draft, repository: Repository, pools: list[Pool]) -> None:
    # A namespace sees a repository's jobs only if its own credentials can.
    entitled = {pool.namespace for pool in pools if view_of(draft, pool).polled_at is not None}
    pools = [pool for pool in pools if pool.namespace in entitled and pool.metadata.deletion_timestamp is None]
    seen = _jobs_seen(draft, pools)
    ours = {workload.name for workload in draft.workloads} if seen else set()
    prefix = f"gh-{digest(repository)[:6]}"
    for job in sorted(seen.values(), key=lambda job: (job.created_at, job.ref.job_id)):
        hosted = len(job.labels) == 1 and is_hosted_label(job.labels[0])
        if hosted or not (job.status == "queued" or (job.status == "in_progress" and job.runner in ours)):
            continue
        name = f"{prefix}-{job.ref.job_id}"
        existing = next(filter(None, (draft.snapshot.jobs.get((namespace, name)) for namespace in entitled)), None)
        if existing and existing.status.reason is not Reason.NO_POOL:
            continue
        pool = matching.best(pools, job.labels)
        home = pool or pools[0]
        if existing is None:
            labels = tuple(one_line(label, 128) or "?" for label in job.labels[:32])
            spec = JobSpec(github=job.ref, runs_on=labels, queue=home.spec.queue)
            draft.do(Create(Job(metadata=Meta(name=name, namespace=home.namespace), spec=spec)))
        elif job.status == "queued" and pool and _is_misplaced(existing, pool):
            draft.do(Delete(existing))


def _is_misplaced(job: Job, pool: Pool) -> bool:
    """It was shown before a Pool could serve it, or after none did. It is made again beside the Pool."""
    return job.status.phase is Phase.CANCELLED or job.namespace != pool.namespace


def _follow(draft: Draft, job: Job, all_seen: dict[int, WorkflowJob] | None) -> None:
    """With no `all_seen`, no Pool of the job's namespace serves its repository."""
    assert job.spec.github is not None
    if all_seen is None:
        draft.finish(job, endings.unserved(job.spec.github.repository))
        return
    seen = all_seen.get(job.spec.github.job_id)
    if seen is None:
        return
    runner = one_line(seen.runner) if seen.runner else None
    started_at = job.status.started_at or (seen.started_at if runner else None)
    if seen.status == "completed":
        outcome, run = (
            endings.on_github(seen.conclusion, seen.ref.url),
            draft.snapshot.measured.get(runner or "", Run()),
        )
        learn = [results.learn_from_success(job, run)] if outcome.phase is Phase.SUCCEEDED else []
        fields = {"runner": runner, "started_at": started_at, "attempts": int(bool(runner))}
        draft.finish(job, outcome, *learn, peak=results.peak_of(run), **fields)
    elif seen.status == "in_progress" and job.status.phase is not Phase.RUNNING:
        message = one_line(f"GitHub gave it to runner {runner}. {seen.ref.url}", 900)
        claim = next((each.tag.claim for each in draft.workloads if each.name == runner), job.status.claim)
        fields = {"runner": runner, "started_at": started_at or draft.now, "attempts": 1}
        draft.commit(statuses.moved(job, Phase.RUNNING, Reason.STARTED, message, draft.now, claim=claim, **fields))
