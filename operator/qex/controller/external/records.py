"""The QexJobs of external workloads, and the Events that those workloads get."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus

from qex.api.base import Key
from qex.api.job import Job, digest
from qex.api.job_rules import FOLLOW_THE_WORKLOAD
from qex.api.names import GROUP
from qex.api.reasons import ACTIVE, FINAL, FOR_CAPACITY, WAITING, Phase, Reason
from qex.controller.writes.health import Clock
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import (
    OUTDATED,
    WATCH_CATCHES_UP,
    ApiCall,
    Steps,
    creation,
    deletion,
    unless_rejected,
)
from qex.integrations.registry import Registry
from qex.kube.client import EVENTS, MERGE_PATCH, ApiError, Raw
from qex.kube.events import event_body
from qex.planner.inputs.external import ExternalWorkload
from qex.planner.sources.external import wording
from qex.planner.sources.external.pairing import is_outdated, key_of
from qex.state.store import Store

_COPIED = f"{GROUP}/copied"
"""On a QexJob: a digest of what was last copied from its workload, so that an edit of either one holds."""
_UNOWNED = "/unowned"
"""Ends that annotation. A QexJob without it comes from release 0.2.0, and must lose its owner reference."""
_NOT_FOR_ARGO_CD = {
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    "argocd.argoproj.io/sync-options": "Prune=false",
}
"""A QexJob has its workload's labels, by which Argo CD may take it for a leftover of the same application."""
_EDITABLE = ("priority", "maxQueueTime", "expectedRunTime")
_NAME = re.compile(r"(?=.{1,63}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_NAMESPACE_IS_GOING = "because it is being terminated"
_CREATED_AT_ONCE = 4
_TELL_AFTER = 2
"""Seconds. A shorter wait is not worth an Event."""
_MOST_TOLD = 8
"""How many Pods of one group get its Events."""
_ORDINARY = (Reason.CAPACITY, Reason.LOCK, Reason.PAUSED, Reason.GROUP_INCOMPLETE, Phase.CANCELLED)


def names_for(workload: ExternalWorkload) -> Iterator[str]:
    """Yields the workload's own name, and then one that nothing else has."""
    name = workload.ref.name
    if _NAME.fullmatch(name):
        yield name
    stem = re.sub("[^a-z0-9]+", "-", name.lower())[:54].strip("-")
    yield f"{stem}-{digest(workload.ref.uid)[:8]}"


def _news(job: Job) -> str | None:
    """Returns the reason of the Event that the job's workload should get. Kubernetes itself reports its start."""
    status = job.status
    if status.external is None or status.reason is None:
        return None
    if status.external.unqueued and status.phase is not Phase.QUEUED:
        return wording.UNQUEUED
    if status.phase in (Phase.EXPIRED, Phase.CANCELLED) or status.reason is Reason.OVERSIZED:
        return status.phase
    if status.phase is Phase.QUEUED or status.reason is Reason.START_ERROR:
        return Reason.CAPACITY if status.reason in FOR_CAPACITY else status.reason
    return None


class Records:
    def __init__(self, store: Store, registry: Registry, queue: WriteQueue, clock: Clock) -> None:
        self._store = store
        self._registry = registry
        self._queue = queue
        self._clock = clock
        self._told: dict[str, str | None] = {}
        """The last news that each workload got, by the UID of its QexJob."""
        self._to_create: dict[str, OrderedDict[Key, None]] = {}
        self._creating: set[Key] = set()
        self._refused: set[Key] = set()
        store.jobs.indexers.append(self._job_changed)

    def create(self, workload: ExternalWorkload) -> None:
        self._to_create.setdefault(workload.namespace, OrderedDict())[workload.key] = None
        self._create_next(workload.namespace)

    def update(self, job: Job, workload: ExternalWorkload) -> None:
        if _patch(job, workload):
            self._queue_update(job)

    def discard(self, job: Job) -> None:
        self._queue.add(("discard", job.uid), job.namespace, Lane.PROMPT, partial(self._discard, job))

    def decline(self, workload: ExternalWorkload) -> None:
        assert workload.obstacle is not None
        write = partial(self._tell, workload, "NotQueued", workload.obstacle.words)
        self._queue.add(("decline", workload.key), workload.namespace, Lane.EVENTS, write)

    def _current(self, key: Key) -> ExternalWorkload | None:
        workload = self._registry.workloads.by_key.get(key)
        return workload if workload and not workload.gone else None

    def _create_next(self, namespace: str) -> None:
        """A workload cannot start without its QexJob, so these writes are urgent. The limit lets endings through."""
        waiting = self._to_create.pop(namespace, None)
        while waiting and sum(key[0] == namespace for key in self._creating) < _CREATED_AT_ONCE:
            self._creating.add(key := waiting.popitem(last=False)[0])
            self._queue_creation(key)
        if waiting:
            self._to_create[namespace] = waiting

    def _queue_creation(self, key: Key, delay: float | None = None) -> None:
        self._queue.add(("record", key), key[0], Lane.URGENT, partial(self._create, key), delay)

    def _create(self, key: Key) -> Steps:
        try:
            if workload := self._current(key):
                yield from self._create_under_a_free_name(workload)
        except ApiError as error:
            if _NAMESPACE_IS_GOING in str(error):  # the workload is being deleted too
                return
            if workload and not (error.transient or error.contended) and key not in self._refused:
                self._refused.add(key)
                yield from self._tell(workload, "NoQexJob", f"qex cannot create the QexJob that queues it: {error}")
            raise
        finally:
            self._creating.discard(key)
            self._create_next(key[0])
        self._refused.discard(key)

    def _create_under_a_free_name(self, workload: ExternalWorkload) -> Steps:
        cache, namespace, ours = self._store.jobs.stored, workload.namespace, workload.ref
        metadata = {"labels": dict(workload.labels), "annotations": _annotations(workload)}
        for name in names_for(workload):
            if namesake := cache.objects.get((namespace, name)):
                ref, status = namesake.spec.external, namesake.status
                if ref and ref.identity == ours.identity and (status.external or status.phase not in FINAL):
                    return
                if not (ref and (ref.kind, ref.name) == (ours.kind, ours.name)):
                    continue
                # The namesake belongs to an earlier object of this name, whose Pods still count once it is deleted.
                earlier = self._registry.workloads.by_key.get(key_of(namesake))
                if status.phase not in FINAL and not (earlier and earlier.pods and not earlier.result):
                    return self._queue_creation(workload.key, WATCH_CATCHES_UP)  # its result is about to be stored
                yield from self._delete(namesake)
            try:
                cache.observe((yield creation(namespace, metadata | {"name": name}, workload.spec)))
            except ApiError as error:
                if not error.exists:
                    raise
                cache.observe(raw := (yield ApiCall("GET", cache.endpoint.path(namespace, name))))
                if "deletionTimestamp" in raw["metadata"]:
                    continue
                if (namespace, name) in cache.objects:
                    self.create(workload)
                elif raw["spec"].get("external") != ours.wire():
                    continue  # otherwise it is this workload's, and the operator's cache is too full to hold it yet
            return
        raise ApiError(HTTPStatus.CONFLICT, f"other QexJobs have the names {' and '.join(names_for(workload))}")

    def _queue_update(self, job: Job, delay: float | None = None) -> None:
        self._queue.add(("update", job.uid), job.namespace, Lane.PROMPT, partial(self._update, job), delay)

    def _update(self, job: Job) -> Steps:
        current, workload, cache = self._store.current(job), self._current(key_of(job)), self._store.jobs.stored
        if not (current and workload and (body := _patch(current, workload))):
            return
        body["metadata"]["resourceVersion"] = str(cache.version(job.key))  # the job may be starting just now
        try:
            cache.observe((yield ApiCall("PATCH", cache.endpoint.path(*job.key), body, content_type=MERGE_PATCH)))
        except ApiError as error:
            if error.status not in OUTDATED:
                raise
            self._queue_update(job, WATCH_CATCHES_UP)

    def _discard(self, job: Job) -> Steps:
        if (current := self._store.current(job)) and current.status.phase not in ACTIVE:
            yield from self._delete(job)

    def _delete(self, job: Job) -> Steps:
        cache = self._store.jobs.stored
        version = cache.version(job.key)
        try:
            yield deletion(cache.endpoint.path(*job.key), uid=job.uid)
        except ApiError as error:
            if error.status not in OUTDATED:
                raise
        cache.drop(job.key, version)

    def _job_changed(self, old: Job | None, new: Job | None) -> None:
        if old and old.spec.external and (new is None or new.uid != old.uid):
            self._told.pop(old.uid, None)
            self._registry.workloads.touch(key_of(old))  # the job may have come and gone between two passes
        if new is None or new.spec.external is None:
            return
        # An earlier operator has sent the Event for the state in which a job is first seen.
        if self._told.setdefault(new.uid, news := _news(new)) != news and news:
            lane = Lane.EVENTS if self._told[new.uid] else Lane.FIRST_REASON
            self._queue.add(("tell", new.uid), new.namespace, lane, partial(self._tell_of, new), _TELL_AFTER)

    def _tell_of(self, job: Job) -> Steps:
        current = self._store.current(job)
        if current and (news := _news(current)) not in (None, self._told.get(job.uid)):
            if workload := self._current(key_of(job)):
                message = wording.unqueued(workload) if news == wording.UNQUEUED else current.status.message
                yield from self._tell(workload, str(news), wording.from_job(job, message))
            if job.uid in self._told:
                self._told[job.uid] = news

    def _tell(self, workload: ExternalWorkload, reason: str, message: str) -> Steps:
        found = self._registry.find(workload.key)
        for reference in found[0].references(found[1])[:_MOST_TOLD] if found else ():
            subject, stamp = reference | {"namespace": workload.namespace}, int(self._clock.time() * 1e9)
            body = event_body(subject, reason, message, stamp, warning=reason not in _ORDINARY)
            yield from unless_rejected(ApiCall("POST", EVENTS.path(workload.namespace), body))


def _digest(workload: ExternalWorkload) -> str:
    """The inputs are those of release 0.2.0, so that an upgrade is not taken for an edit."""
    terms, labels = workload.terms, sorted(workload.labels.items())
    return digest(terms.priority, terms.max_queue_time, terms.expected_run_time, labels, True)


def _annotations(workload: ExternalWorkload) -> dict[str, str]:
    return _NOT_FOR_ARGO_CD | {_COPIED: f"{_digest(workload)}{_UNOWNED}"}


def _patch(job: Job, workload: ExternalWorkload) -> Raw | None:
    """Returns the merge patch that brings a QexJob up to date with its workload, if it needs one."""
    copied = (job.metadata.annotations or {}).get(_COPIED, "")
    is_edited = copied.removesuffix(_UNOWNED) != _digest(workload)
    fields = list(_EDITABLE) if is_edited else []
    if job.status.phase in WAITING and is_outdated(job, workload):
        fields += FOLLOW_THE_WORKLOAD
    if job.status.phase in FINAL or (not fields and copied.endswith(_UNOWNED)):
        return None
    metadata: Raw = {"annotations": _annotations(workload), "ownerReferences": None}
    if is_edited:
        metadata["labels"] = dict(workload.labels)
    stated = workload.terms.wire()
    return {"metadata": metadata, "spec": {field: stated.get(field) for field in fields}}
