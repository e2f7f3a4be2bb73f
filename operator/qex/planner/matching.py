"""Which Pool serves a job."""

from collections.abc import Iterable

from qex.api.job import GitHubJob, Job
from qex.api.pool import GitHubSource, Pool
from qex.planner import waits
from qex.planner.draft import Draft
from qex.planner.waits import Wait

Repository = tuple[str, str]


def repository_of(source: GitHubSource | GitHubJob) -> Repository:
    return source.api_url.rstrip("/").lower(), source.repository.lower()


def best(pools: Iterable[Pool], labels: Iterable[str]) -> Pool | None:
    """Of those that have all the labels, the one with the fewest, then by name."""
    wanted = {label.lower() for label in labels}
    return min(
        (pool for pool in pools if wanted <= pool.spec.served_labels and pool.metadata.deletion_timestamp is None),
        key=lambda pool: (len(pool.spec.served_labels), pool.name, pool.namespace),
        default=None,
    )


def pool_for(draft: Draft, job: Job) -> Pool | Wait:
    github = job.spec.github
    wanted = github and repository_of(github)
    pools = (
        pool
        for pool in draft.snapshot.pools.values()
        if pool.namespace == job.namespace
        and (pool.spec.github and repository_of(pool.spec.github)) == wanted
        and pool.uid not in draft.snapshot.unreadable
    )
    where = f"repository {github.repository}" if github else f"namespace {job.namespace}"
    return best(pools, job.spec.runs_on) or waits.no_pool(job.spec.runs_on, where)
