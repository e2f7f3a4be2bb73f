"""The writes that are not statuses: Events, the operator's own jobs, deletions and a Pool's finalizer."""

import time
from functools import partial
from http import HTTPStatus

from qex.api.base import Resource
from qex.api.durations import format_time
from qex.api.job import Job
from qex.api.names import API_VERSION, DRAIN_FINALIZER
from qex.api.pool import Pool
from qex.api.text import one_line
from qex.controller.backlog import Backlog, Lane
from qex.controller.store import Store
from qex.kube.client import EVENTS, ApiError, Kube, Raw
from qex.planner.decisions import Event

_MOST_EVENTS = 2000
"""Beyond this many unwritten ones, Events are dropped: the status has the same facts."""


def _reference(resource: Resource) -> Raw:
    return {"apiVersion": API_VERSION, "kind": resource.kind, "name": resource.name, "uid": resource.uid}


class Chores:
    def __init__(self, kube: Kube, store: Store, backlog: Backlog) -> None:
        self._kube = kube
        self._store = store
        self._backlog = backlog
        self._last_event = 0

    def announce(self, event: Event) -> None:
        if self._backlog.waiting_in(Lane.EVENTS) < _MOST_EVENTS:
            self._last_event = max(self._last_event + 1, time.time_ns())
            self._backlog.add(Lane.EVENTS, self._last_event, partial(self._announce, event, self._last_event))

    def create(self, job: Job, owner: Resource | None) -> None:
        self._backlog.add(Lane.PROMPT, ("create", job.key), partial(self._create, job, owner))

    def delete(self, job: Job) -> None:
        self._backlog.add(Lane.TIDYING, ("delete", job.uid), partial(self._delete, job))

    def set_finalizer(self, pool: Pool, present: bool) -> None:
        self._backlog.add(Lane.PROMPT, ("finalizer", pool.uid), partial(self._set_finalizer, pool, present))

    async def _announce(self, event: Event, stamp: int) -> None:
        subject, at = event.subject, format_time(stamp / 1e9)
        body = {
            "metadata": {"name": f"{subject.name[:200]}.{stamp:x}"},
            "involvedObject": _reference(subject) | {"namespace": subject.namespace},
            "type": "Warning" if event.warning else "Normal",
            "reason": event.reason,
            "message": one_line(event.message, 1000),
            "source": {"component": "qex"},
            "firstTimestamp": at,
            "lastTimestamp": at,
            "count": 1,
        }
        try:
            await self._kube.create(EVENTS.path(subject.namespace or "default"), body)
        except ApiError as error:
            if error.transient:  # any other refusal most often means that the namespace is being deleted
                raise

    async def _create(self, job: Job, owner: Resource | None) -> None:
        mirror = self._store.jobs.mirror
        metadata = {"name": job.name, "ownerReferences": [_reference(owner)] if owner else None}
        body = {"apiVersion": API_VERSION, "kind": job.kind, "metadata": metadata, "spec": job.spec.wire()}
        try:
            mirror.observe(await self._kube.create(mirror.endpoint.path(job.namespace), body, fieldManager="qex"))
        except ApiError as error:
            if error.status == HTTPStatus.CONFLICT:
                await mirror.refresh(self._kube, job.key)
            elif any(each.namespace == job.namespace for each in self._store.profiles.objects.values()):
                raise

    async def _delete(self, job: Job) -> None:
        mirror = self._store.jobs.mirror
        stored = mirror.objects.get(job.key)
        if stored is None or stored.uid != job.uid:
            return
        version = stored.metadata.resource_version
        try:
            # By version, in case its ttlAfterFinished has just been raised.
            await self._kube.delete(mirror.endpoint.path(*job.key), preconditions={"resourceVersion": version})
            mirror.drop(job.key, int(version))
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            await mirror.refresh(self._kube, job.key)

    async def _set_finalizer(self, pool: Pool, present: bool) -> None:
        mirror = self._store.pools.mirror
        while (stored := mirror.objects.get(pool.key)) and stored.uid == pool.uid:
            meta = stored.metadata
            if (DRAIN_FINALIZER in meta.finalizers) == present or (present and meta.deletion_timestamp):
                return
            finalizers = [name for name in meta.finalizers if name != DRAIN_FINALIZER] + [DRAIN_FINALIZER] * present
            patch = {"metadata": {"finalizers": finalizers, "resourceVersion": meta.resource_version}}
            try:
                await self._kube.patch(mirror.endpoint.path(*pool.key), patch)
            except ApiError as error:
                if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                    raise
            await mirror.refresh(self._kube, pool.key)
