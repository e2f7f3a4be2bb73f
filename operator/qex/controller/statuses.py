"""Writes statuses: a binding one before anything follows from it, any other when there is time."""

import asyncio
import logging
import time
from functools import partial
from http import HTTPStatus
from typing import Any

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.api.names import API_VERSION
from qex.controller.backlog import Backlog, Lane
from qex.controller.store import Shelf, Store
from qex.kube.client import ApiError, Kube
from qex.planner.snapshot import Unwritable

log = logging.getLogger(__name__)

_OUTDATED = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
_PATIENCE = 3
"""Seconds for which a server that answers with errors holds up the loop."""
_REFUSED_FOR = 10


class Statuses:
    def __init__(self, kube: Kube, store: Store, backlog: Backlog) -> None:
        self.unwritable: dict[str, Unwritable] = {}
        self._kube = kube
        self._store = store
        self._backlog = backlog
        self._busy: dict[tuple[str, Key], asyncio.Event] = {}

    def note(self, resource: Resource, lane: Lane = Lane.PROMPT) -> None:
        """The status holds from now on."""
        shelf = self._store.shelf_of(resource)
        if shelf.adopt(resource):
            self._backlog.add(lane, (resource.kind, resource.key), partial(self._flush, shelf, resource.key, lane))

    def is_current(self, seen: Job) -> bool:
        """Whether the job is still as a pass saw it, our own writes aside."""
        job = self._store.jobs.objects.get(seen.key)
        return job is not None and job.status is seen.status and job.metadata.generation == seen.metadata.generation

    async def commit(self, seen: Job, decided: Job) -> bool:
        """Stores the decided status if the job is still as it was seen, and says whether it did.

        It returns only once the answer is certain: a lost answer may hide a stored admission.
        """
        shelf, began = self._store.jobs, time.monotonic()
        await self._take_turn(shelf, seen.key)
        try:
            while self.is_current(seen):
                try:
                    await self._send(shelf, decided)
                except ApiError as error:
                    if error.status and not (error.transient and time.monotonic() - began < _PATIENCE):
                        log.warning("The status of %s/%s was refused: %s", *seen.key, error)
                        self.unwritable[seen.uid] = Unwritable(str(error), time.time() + _REFUSED_FOR)
                        return False
                    await asyncio.sleep(0.2)
                stored = shelf.mirror.objects.get(seen.key)
                if stored and stored.status is decided.status:
                    return shelf.adopt(stored)
            return False
        finally:
            self._end_turn(shelf, seen.key)

    def forget_refusals(self, now: float) -> float | None:
        """Returns when the next one runs out."""
        for uid in [uid for uid, refusal in self.unwritable.items() if refusal.until <= now]:
            del self.unwritable[uid]
        return min((refusal.until for refusal in self.unwritable.values()), default=None)

    async def _flush(self, shelf: Shelf[Any], key: Key, lane: Lane) -> Lane | None:
        await self._take_turn(shelf, key)
        try:
            if resource := shelf.unwritten(key):
                await self._send(shelf, resource, unless_equal=True)
        finally:
            self._end_turn(shelf, key)
        if shelf.unwritten(key):
            return Lane.NEW_REASON if lane is Lane.FIRST_REASON else lane
        return None

    async def _send(self, shelf: Shelf[Any], resource: Resource, *, unless_equal: bool = False) -> None:
        """The stored version is the precondition, which settles any race with a cancel or another leader."""
        key, status = resource.key, resource.status.wire()
        stored = shelf.mirror.objects[key]
        if unless_equal and stored.status.wire() == status:
            shelf.settle(key, resource.status)
            return
        meta = {"name": resource.name, "uid": resource.uid, "resourceVersion": stored.metadata.resource_version}
        body = {"apiVersion": API_VERSION, "kind": resource.kind, "metadata": meta, "status": status}
        shelf.sending[key] = status, resource.status
        try:
            answer = await self._kube.request("PUT", shelf.mirror.endpoint.path(*key, "status"), body)
        except ApiError as error:
            if error.status not in _OUTDATED:
                raise
            await shelf.mirror.refresh(self._kube, key)
            if shelf.mirror.objects.get(key) is stored:
                raise  # not a matter of versions, so trying again at once would not help
            return
        # An older CRD drops the fields that it lacks. They still hold until the next restart.
        shelf.sending[key] = answer.get("status") or {}, resource.status
        shelf.mirror.observe(answer)
        now_stored = shelf.mirror.objects.get(key)
        if now_stored and now_stored.metadata.resource_version == answer["metadata"]["resourceVersion"]:
            shelf.settle(key, resource.status)

    async def _take_turn(self, shelf: Shelf[Any], key: Key) -> None:
        while busy := self._busy.get((shelf.kind.kind, key)):
            await busy.wait()
        self._busy[shelf.kind.kind, key] = asyncio.Event()

    def _end_turn(self, shelf: Shelf[Any], key: Key) -> None:
        shelf.sending.pop(key, None)
        self._busy.pop((shelf.kind.kind, key)).set()
