"""Writes statuses. A binding update is sent as soon as possible, and any other status in the background."""

import logging
from collections.abc import Callable, Generator
from functools import partial
from http import HTTPStatus
from typing import Any

from qex.api.base import Key, Model, Resource
from qex.api.errors import INTERNAL_ERROR
from qex.api.job import Job
from qex.controller.writes.commits import BindingUpdate, Commits
from qex.controller.writes.health import WriteHealth
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import OUTDATED, ApiCall, Steps, reread, status_write
from qex.kube.client import ApiError, Raw
from qex.state.cache import ResourceCache
from qex.state.store import Store

log = logging.getLogger(__name__)

_MAX_SENDS = 8
"""How often a commit is sent despite server errors. It is limited because the commit holds capacity meanwhile."""
_AFTER_REFUSAL = 1


class Statuses:
    def __init__(
        self, store: Store, queue: WriteQueue, health: WriteHealth, stored: Callable[[BindingUpdate], None]
    ) -> None:
        self.commits = Commits(store.jobs, self._queue_commit, stored)
        self._store = store
        self._queue = queue
        self._health = health
        for cache in store.caches:
            cache.writers.append(partial(self._review, cache))

    def hold(self, resource: Resource, lane: Lane) -> None:
        """Put the resource's status into effect now, and write it later."""
        cache = self._store.cache_of(resource)
        cache.hold(resource)
        self._enqueue(cache, resource.key, lane)

    def _enqueue(self, cache: ResourceCache[Any], key: Key, lane: Lane, delay: float | None = None) -> None:
        self._queue.add((cache.kind.kind, key), key[0], lane, partial(self._write, cache, key), delay)

    def _queue_commit(self, commit: BindingUpdate) -> None:
        delay = _AFTER_REFUSAL if commit.after.uid in self._health.unwritable else None
        self._enqueue(self._store.jobs, commit.key, commit.lane, delay)

    def _review(self, cache: ResourceCache[Any], key: Key) -> None:
        if cache is self._store.jobs:
            self.commits.review(key)
        if cache.unwritten(key):
            self._enqueue(cache, key, Lane.NEW_REASON)

    def _write(self, cache: ResourceCache[Any], key: Key) -> Steps:
        if cache is self._store.jobs and (commit := self.commits.sendable(key)):
            yield from self._write_commit(commit)
        elif status := cache.unwritten(key):
            stored = cache.stored.objects[key]
            # In an unwritable namespace, even an unchanged status is sent, to find out whether writes work again.
            if stored.status.wire() == status.wire() and key[0] not in self._health.unwritable_namespaces:
                cache.settle(key, status)
            else:
                yield from self._put(cache, stored, status)

    def _write_commit(self, commit: BindingUpdate) -> Steps:
        jobs, key = self._store.jobs, commit.key
        commit.sends += 1
        commit.awaits_answer = True
        try:
            yield from self._put(jobs, commit.after, commit.after.status)
        except ApiError as error:
            if _is_refusal(error) or (_is_server_error(error) and commit.sends >= _MAX_SENDS):
                log.warning("The API server rejected the status of job %s/%s: %s", *key, error)
                self._give_up(commit, str(error))
            else:
                raise
        except Exception:
            self._give_up(commit, INTERNAL_ERROR)
            raise
        else:
            if self.commits.sendable(key) is commit:  # the job had a newer version, perhaps only a new label
                self._queue_commit(commit)
        finally:
            commit.awaits_answer = False
            self._review(jobs, key)

    def _give_up(self, commit: BindingUpdate, error: str) -> None:
        self._health.hold_back(commit.after, error)
        self.commits.fail(commit)

    def _put(self, cache: ResourceCache[Any], resource: Resource, status: Model) -> Steps:
        """Write a status with the cached resourceVersion as precondition, to settle races with a cancel or another
        leader.
        """
        key, stored, wire = resource.key, cache.stored, status.wire()
        version = stored.version(key)
        request = status_write(stored.endpoint.path(*key, "status"), resource, version, wire)
        first_try = cache.expect(key, wire, status)
        try:
            answer = yield from self._timed(resource, request)
        except ApiError as error:
            if first_try and _is_refusal(error):
                cache.stop_expecting(key, status)
            if error.status in OUTDATED:
                yield from reread(stored, key)
                if stored.version(key) != version:
                    return
            if isinstance(resource, Job) and _is_refusal(error):
                self._health.refused(resource, str(error), namespace_wide=_is_webhook_down(error))
            raise
        if isinstance(resource, Job):
            self._health.accepted(resource)
        new_version = int(answer["metadata"]["resourceVersion"])
        if stored.version(key) == version and key in stored.objects:
            cache.stop_expecting(key, status)
            cache.expect(key, answer.get("status") or {}, status)
            stored.observe(answer)
        if stored.version(key) == new_version and key in stored.objects:
            cache.settle(key, status)

    def _timed(self, resource: Resource, request: ApiCall) -> Generator[ApiCall, Raw, Raw]:
        if not isinstance(resource, Job):
            return (yield request)
        self._health.sent(resource)
        try:
            return (yield request)
        finally:
            self._health.answered(resource)


def _is_webhook_down(error: ApiError) -> bool:
    return "failed calling webhook" in str(error)


def _is_refusal(error: ApiError) -> bool:
    """True if the write was certainly not stored, and the cause is not a general outage of the server."""
    return not error.transient or _is_webhook_down(error)


def _is_server_error(error: ApiError) -> bool:
    return error.status >= HTTPStatus.INTERNAL_SERVER_ERROR
