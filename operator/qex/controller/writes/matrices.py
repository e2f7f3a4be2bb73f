"""Creates the jobs of a matrix. Their names follow from it, so this can be cut short and repeated at any point."""

from functools import partial
from http import HTTPStatus

from qex.api import matrix_jobs
from qex.api.base import Key
from qex.api.job import Job
from qex.api.names import API_VERSION, OPERATOR_FIELD_MANAGER
from qex.api.reasons import FINAL
from qex.controller.store import Store
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import Request, Steps, reread
from qex.kube.client import ApiError


class Matrices:
    def __init__(self, store: Store, queue: WriteQueue) -> None:
        self.refused: dict[str, str] = {}
        """By a matrix's uid: why one of its jobs cannot be created."""
        self._store = store
        self._queue = queue

    def make(self, parent: Job) -> None:
        # A refused one is tried again in its own time, and not each time that the planner hears of it.
        if (key := ("matrix", parent.uid)) not in self._queue:
            self._queue.add(key, parent.namespace, Lane.PROMPT, partial(self._make, parent))

    def _make(self, parent: Job) -> Steps:
        for number, key in enumerate(matrix_jobs.keys_of(parent)):
            now = self._store.current(parent)
            if (
                not (now and now.status.matrix)
                or now.status.matrix.made
                or now.is_withdrawn
                or now.status.phase in FINAL
            ):
                break
            try:
                if key not in self._store.jobs.objects:
                    yield from self._create(now, number, key)
                    self._note(parent, None)
                if (namesake := self._store.jobs.objects.get(key)) and not namesake.spec.matrix_of:
                    raise ApiError(HTTPStatus.CONFLICT, f"another job has the name {namesake.name}: delete it")
            except ApiError as error:
                self._note(parent, str(error))
                raise
        self._note(parent, None)

    def _create(self, parent: Job, number: int, key: Key) -> Steps:
        mirror, job = self._store.jobs.mirror, matrix_jobs.job_for(parent, number, key[1])
        owner = {"apiVersion": API_VERSION, "kind": parent.kind, "name": parent.name, "uid": parent.uid}
        metadata = {
            "name": job.name,
            "labels": job.metadata.labels,
            "annotations": job.metadata.annotations,
            "ownerReferences": [owner | {"controller": True}],
        }
        body = {"apiVersion": API_VERSION, "kind": job.kind, "metadata": metadata, "spec": job.spec.wire()}
        try:
            params = {"fieldManager": OPERATOR_FIELD_MANAGER}
            mirror.observe((yield Request("POST", mirror.endpoint.path(job.namespace), body, params)))
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            yield from reread(mirror, key)

    def _note(self, parent: Job, refusal: str | None) -> None:
        if self.refused.get(parent.uid) != refusal:
            self.refused.pop(parent.uid, None)
            self.refused |= {parent.uid: refusal} if refusal else {}
            self._store.jobs.touch(parent.key)
