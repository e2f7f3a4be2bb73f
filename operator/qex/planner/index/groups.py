"""The index groups that a job belongs to, based on its own fields.

Each group is sorted by submission time. A group is also a topic, which changes when a job joins or leaves.
"""

from collections.abc import Iterator
from typing import cast

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import ACTIVE, FINAL, Phase
from qex.planner.index import run_groups
from qex.planner.topics import Topic, external

UNFINISHED: Topic = ("unfinished",)
BETWEEN_ATTEMPTS: Topic = ("between attempts",)
"""The jobs that hold their locks while they wait for a retry."""
PASSERS: Topic = ("passers",)
"""The active jobs that bypassed a head."""
OF_GITHUB: Topic = ("of GitHub",)


def dependants(job: Key) -> Topic:
    """The jobs that depend on this job or duplicate it. Each stays here until its own result is stored."""
    return "dependants", job


def consumers(job: Key) -> Topic:
    """The jobs that name this job in `consumes`."""
    return "consumers", job


def awaiting(target: Key) -> Topic:
    """The jobs that wait for a release of this ReleaseTarget."""
    return "awaiting", target


def possible_originals(job: Job) -> Topic:
    """The unfinished jobs with this job's `dedupeKey` that are not duplicates themselves."""
    return "possible originals", job.namespace, job.spec.dedupe_key


def successes(job: Job) -> Topic:
    """The jobs with this job's `dedupeKey` that ran and succeeded."""
    return "successes", job.namespace, job.spec.dedupe_key


def subject(group: Topic) -> Key | None:
    """Returns the job that the group is about, if any. That job is reviewed when the group changes."""
    return cast(Key, group[1]) if group[0] in ("dependants", "consumers") else None


def of(job: Job, *, stored: bool) -> Iterator[Topic]:
    spec, status, namespace = job.spec, job.status, job.namespace
    live = status.phase not in FINAL
    if live or not stored:
        for name in {*spec.depends_on, status.duplicate_of.name} if status.duplicate_of else spec.depends_on:
            yield dependants((namespace, name))
    if spec.external:
        yield external((namespace, spec.external.identity))
    if spec.github:
        yield OF_GITHUB
    yield from run_groups.of(job, stored=stored)
    if spec.own_dedupe_key and not status.duplicate_of:
        if live:
            yield possible_originals(job)
        elif status.phase is Phase.SUCCEEDED:
            yield successes(job)
    if live:
        yield UNFINISHED
        if status.phase in ACTIVE and status.admission and status.admission.passed:
            yield PASSERS
        if status.keeps_locks:
            yield BETWEEN_ATTEMPTS
        for name in spec.consumes or ():
            yield consumers((namespace, name))
        for target in {row.target for row in status.unreleased}:
            yield awaiting((namespace, target))
