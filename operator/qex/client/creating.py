"""Creates jobs. If one of several cannot be created, the others are deleted again."""

import asyncio
from collections.abc import Sequence

from qex.api.names import (
    API_VERSION,
    FORCE_ANNOTATION,
    LONGEST_NAME,
    RELEASED_FOR_TARGET_PREFIX,
    RERUN_OF_ANNOTATION,
    WORKSPACE_ATTEMPT_ANNOTATION,
)
from qex.client import marks
from qex.client.endpoints import JOBS
from qex.kube.client import ApiError, Kube, Raw

_DRY_RUN_CONCURRENCY = 16
_SET_BY_THE_SERVER = {"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "selfLink"}
_EARLIER_RUN_ANNOTATIONS = (
    "kubectl.kubernetes.io/last-applied-configuration",
    RELEASED_FOR_TARGET_PREFIX,
    RERUN_OF_ANNOTATION,
    marks.RUN_ATTEMPT,
    marks.ATTEMPT_SIZE,
    marks.KEPT,
    WORKSPACE_ATTEMPT_ANNOTATION,
    FORCE_ANNOTATION,
)


class NotCreated(ApiError):
    """The API server's error, together with the job that it is about."""

    def __init__(self, job: Raw, error: ApiError) -> None:
        super().__init__(error.status, str(error), error.reason)
        self.job = job


def suffixed(name: str, suffix: str) -> str:
    """Append the suffix, and shorten the name if the result would be too long for a job."""
    return name[: LONGEST_NAME - len(suffix)].rstrip(".-") + suffix


def new_job(job: Raw, name: str, spec: Raw, annotations: dict[str, str]) -> Raw:
    """Copy a job's manifest under a new name, without its status or anything else left by an earlier run."""
    meta = {key: value for key, value in job["metadata"].items() if key not in {*_SET_BY_THE_SERVER, "generateName"}}
    if isinstance(stated := meta.get("annotations", {}), dict):
        meta["annotations"] = {
            key: text for key, text in stated.items() if not key.startswith(_EARLIER_RUN_ANNOTATIONS)
        }
        meta["annotations"] |= annotations
    spec = {key: value for key, value in spec.items() if key != "cancel"}
    rest = {key: value for key, value in job.items() if key != "status"}
    return rest | {"apiVersion": API_VERSION, "kind": "QexJob", "metadata": meta | {"name": name}, "spec": spec}


async def create(kube: Kube, namespace: str, job: Raw, *, dry_run: bool = False) -> Raw:
    params = {"fieldValidation": "Strict", "fieldManager": "qex-cli"} | ({"dryRun": "All"} if dry_run else {})
    try:
        return await kube.create(JOBS.path(namespace), job, **params)
    except ApiError as error:
        raise NotCreated(job, error) from error


async def check_all(kube: Kube, namespace: str, jobs: Sequence[Raw]) -> list[Raw]:
    """Create the jobs as a dry run, and return them as they would be stored. Raises for the first invalid job."""
    checked = []
    for start in range(0, len(jobs), _DRY_RUN_CONCURRENCY):
        tries = (create(kube, namespace, job, dry_run=True) for job in jobs[start : start + _DRY_RUN_CONCURRENCY])
        for answer in await asyncio.gather(*tries, return_exceptions=True):
            if isinstance(answer, BaseException):
                raise answer
            checked.append(answer)
    return checked


async def create_all(kube: Kube, namespace: str, jobs: Sequence[Raw]) -> list[Raw]:
    """Create the jobs. If one fails, delete the others, and add a note to the error that says whether that worked."""
    created: list[Raw] = []
    try:
        for job in jobs:  # one at a time, because jobs queue in the order of their creation
            created.append(await create(kube, namespace, job))
    except BaseException as error:
        # If the response may have been lost, delete the failed job too. After a rejection, a job with that name is
        # someone else's.
        refused = isinstance(error, ApiError) and not error.may_have_happened
        try:
            for job in reversed(jobs[: len(created) + (not refused)]):
                await kube.delete(JOBS.path(namespace, job["metadata"]["name"]))
        except ApiError:
            pipeline = jobs[0]["spec"]["pipeline"]
            error.add_note(f"Part of the run may exist: run `qex cancel -n {namespace} --pipeline {pipeline}`.")
        else:
            if created:
                error.add_note("The run could not be created completely, so its other jobs were deleted again.")
        raise
    return created
