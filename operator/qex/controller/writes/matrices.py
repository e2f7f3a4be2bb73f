"""Creates the jobs of a matrix. Their names are deterministic, so the work can be interrupted and repeated safely."""

from collections import Counter
from functools import partial
from http import HTTPStatus

from pydantic import ValidationError

from qex.api import matrix_jobs
from qex.api.base import Key
from qex.api.errors import describe_error
from qex.api.job import Job
from qex.api.names import GROUP
from qex.api.quantities import parse_quantity
from qex.api.reasons import FINAL
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import ApiCall, Steps, create_or_find, deletion, reference_to
from qex.kube.client import QUOTAS, ApiError, Endpoint
from qex.state.store import Store

_JOB_COUNT = f"count/{Job.plural}.{GROUP}"
_LIMIT_REACHED = (
    "the operator has reached its limit of matrix jobs (half of --max-jobs). These jobs will be created"
    " when other jobs finish, or when finished jobs are deleted"
)


class Matrices:
    def __init__(self, store: Store, queue: WriteQueue, max_jobs: float) -> None:
        self.refused: dict[str, str] = {}
        """By the matrix's UID: why one of its jobs cannot be created."""
        self.max_jobs = max_jobs
        self._store = store
        self._queue = queue
        self._unfinished: Counter[str] = Counter()
        """The number of unfinished matrix jobs, by namespace.

        A matrix that is being created counts with all its jobs.
        """
        self._next: dict[str, dict[str, Job]] = {}
        """For each namespace in which a matrix is being created: the matrices that wait their turn, by UID."""
        store.jobs.indexers.append(self._count)

    def make(self, parent: Job) -> None:
        # A rejected matrix keeps its retry delay, however often the planner asks for it.
        if (key := ("matrix", parent.uid)) not in self._queue:
            self._queue.add(key, parent.namespace, Lane.PROMPT, partial(self._make, parent))

    def _count(self, old: Job | None, new: Job | None) -> None:
        for job, sign in ((old, -1), (new, 1)):
            if job and job.spec.matrix_of and job.status.phase not in FINAL:
                self._add(job.namespace, sign)

    def _add(self, namespace: str, count: int) -> None:
        self._unfinished[namespace] += count
        if not self._unfinished[namespace]:
            del self._unfinished[namespace]

    def _can_take_more(self, namespace: str, count: int) -> bool:
        """Limit matrix jobs, so that a few small manifests cannot fill memory. Every namespace may have one matrix."""
        fits = self._unfinished.total() + count <= self.max_jobs / 2 or namespace not in self._unfinished
        return fits and len(self._store.jobs.objects) < 2 * self.max_jobs

    def _make(self, parent: Job) -> Steps:
        """Create one matrix at a time in a namespace.

        Two could each take part of a quota, and then neither would run.
        """
        if (waiting := self._next.get(parent.namespace)) is not None:
            waiting[parent.uid] = parent
            return
        self._next[parent.namespace] = {}
        try:
            yield from self._make_now(parent)
        finally:
            for other in self._next.pop(parent.namespace).values():
                self.make(other)

    def _make_now(self, parent: Job) -> Steps:
        if not self._unmade(parent):
            return self._set_refusal(parent, None)
        keys = matrix_jobs.keys_of(parent)
        is_begun = any(key in self._store.jobs.objects for key in keys)
        if not (is_begun or self._can_take_more(parent.namespace, len(keys))):
            self._set_refusal(parent, _LIMIT_REACHED)
            raise ApiError(HTTPStatus.FORBIDDEN, _LIMIT_REACHED)
        self._add(parent.namespace, len(keys))
        try:
            yield from self._check_quota(parent, keys)
            yield from self._create_all(parent, keys)
        except ApiError as error:
            self._set_refusal(parent, str(error))
            raise
        finally:
            self._add(parent.namespace, -len(keys))

    def _unmade(self, parent: Job) -> Job | None:
        """The latest state of the matrix, or None if its jobs no longer need to be created."""
        now = self._store.current(parent)
        if now is None or now.is_withdrawn or now.status.phase in FINAL:
            return None
        return now if now.status.matrix and not now.status.matrix.made else None

    def _check_quota(self, parent: Job, keys: list[Key]) -> Steps:
        """Raise if a ResourceQuota is too small for all the jobs. Jobs that were already created are then deleted."""
        quotas = yield ApiCall("GET", QUOTAS.path(parent.namespace))
        made = [job for job in map(self._store.jobs.objects.get, keys) if job and job.spec.matrix_of]
        for quota in quotas["items"]:
            allowed, used = (quota.get("status", {}).get(part, {}).get(_JOB_COUNT) for part in ("hard", "used"))
            if allowed is None or used is None or len(made) == len(keys):
                continue
            if parse_quantity(_JOB_COUNT, used) - len(made) + len(keys) > parse_quantity(_JOB_COUNT, allowed):
                for job in made:
                    if self._unmade(parent):
                        yield deletion(Endpoint.of(Job).path(*job.key), uid=job.uid)
                cause = f"ResourceQuota {quota['metadata']['name']} allows {allowed} QexJobs, and too few are unused"
                raise ApiError(HTTPStatus.FORBIDDEN, f"{cause}. Run `qex clean`, or ask for a larger quota")

    def _create_all(self, parent: Job, keys: list[Key]) -> Steps:
        for number, key in enumerate(keys):
            if (now := self._unmade(parent)) is None:
                break
            if key not in self._store.jobs.objects:
                yield from self._create(now, number, key)
                self._set_refusal(parent, None)
            if (existing := self._store.jobs.objects.get(key)) and not existing.spec.matrix_of:
                raise ApiError(HTTPStatus.CONFLICT, f"a job named {existing.name} already exists: delete that job")
        self._set_refusal(parent, None)

    def _create(self, parent: Job, number: int, key: Key) -> Steps:
        try:
            job = matrix_jobs.job_for(parent, number, key[1])
        except ValidationError as error:
            raise ApiError(HTTPStatus.UNPROCESSABLE_ENTITY, f"in job {key[1]}, {describe_error(error)}") from error
        metadata = {
            "name": job.name,
            "labels": job.metadata.labels,
            "annotations": job.metadata.annotations,
            "ownerReferences": [reference_to(parent) | {"controller": True}],
        }
        yield from create_or_find(self._store.jobs.stored, job.namespace, metadata, job.spec)

    def _set_refusal(self, parent: Job, refusal: str | None) -> None:
        if self.refused.get(parent.uid) != refusal:
            self.refused.pop(parent.uid, None)
            self.refused |= {parent.uid: refusal} if refusal else {}
            self._store.jobs.touch(parent.key)
