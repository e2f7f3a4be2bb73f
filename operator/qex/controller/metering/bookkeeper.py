"""Loads the usage records, saves them periodically, and deletes old ones. Jobs never wait for any of this."""

import asyncio
import logging
import time
from datetime import date
from functools import partial

from qex.api import usage
from qex.api.job import Job
from qex.api.names import API_VERSION
from qex.api.waiting_time import has_run
from qex.controller.metering import books
from qex.controller.metering.books import Books
from qex.controller.metering.meter import Meter
from qex.controller.replica.installation import patiently
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import ApiCall, Steps, server_side_apply, unless_rejected
from qex.kube.client import ApiError, Endpoint, Kube, Raw
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.plan import Pass
from qex.state.store import Store

log = logging.getLogger(__name__)

_SAVE_INTERVAL = 30
_IDLE_SAVE_INTERVAL = 300


class Bookkeeper:
    def __init__(self, kube: Kube, store: Store, queue: WriteQueue) -> None:
        self._books = Books()
        self.meter = Meter(self._books)
        self._kube = kube
        self._store = store
        self._queue = queue
        self._loaded = False
        self._snapshot: Snapshot | None = None
        """The latest pass's snapshot, whose maps are live views. None until metering has begun."""
        self._saved_at = 0.0

    async def run(self) -> None:
        await patiently("read the usage records", self._load)
        self._store.changed()
        swept_on = None
        while True:
            if (first := books.first_kept_day(time.time())) != swept_on:
                await self._delete_before(swept_on := first)
            await asyncio.sleep(_SAVE_INTERVAL)
            if self.meter.eventful or time.time() - self._saved_at >= _IDLE_SAVE_INTERVAL:
                self.save()

    def follow(self, done: Pass) -> None:
        """Meter the result of a pass. Call this after the writer has accepted the plan."""
        if self._loaded:
            view, is_first = done.view, self._snapshot is None
            self._snapshot = view.snapshot
            self.meter.follow(view.snapshot, done.ledger.allocations, view.active_jobs(), view.now)
            if is_first:
                self.meter.recover(view.snapshot, self._store.jobs.stored.objects, view.now)

    def count(self, before: Job, after: Job) -> None:
        """Count the job if this stored status change is its first start."""
        if self._snapshot and has_run(after) and not has_run(before):
            self.meter.note_start(self._snapshot, after, time.time())

    def save(self) -> None:
        now = self._saved_at = time.time()
        self.meter.catch_up(now)
        for kind, page in self._books.take_changed(now):
            namespace, name = page["metadata"]["namespace"], page["metadata"]["name"]
            path = Endpoint(API_VERSION, kind.plural).path(namespace, name)
            write = partial(_ignoring_rejection, server_side_apply(path, page))
            self._queue.add(path, namespace, Lane.HISTORY, write, delay=0)

    async def _load(self) -> None:
        since = usage.day_label(usage.day_of(books.start_of_yesterday(time.time()) - 1))
        for kind in usage.KINDS:
            for page in await self._pages(kind, f">{since}"):
                self._books.inherit(kind, page)
        self._loaded = True

    async def _delete_before(self, first: date) -> None:
        for kind in usage.KINDS:
            try:
                for page in await self._pages(kind, f"<{usage.day_label(first)}"):
                    meta = page["metadata"]
                    path = Endpoint(API_VERSION, kind.plural).path(meta.get("namespace"), meta["name"])
                    delete = partial(_ignoring_rejection, ApiCall("DELETE", path))
                    self._queue.add(path, meta.get("namespace", ""), Lane.HISTORY, delete)
            except ApiError as error:
                log.warning("Cannot delete old %s, and will try again tomorrow: %s", kind.plural, error)

    async def _pages(self, kind: usage.Kind, days: str) -> list[Raw]:
        return await self._kube.items(Endpoint(API_VERSION, kind.plural).path(), labelSelector=usage.DAY_LABEL + days)


def _ignoring_rejection(request: ApiCall) -> Steps:
    """Send the request, and only log a rejection.

    The namespace may have been deleted. If it was not, the page's next change writes the whole page again.
    """
    if isinstance(answer := (yield from unless_rejected(request)), ApiError):
        log.warning("The API server rejected a usage record: %s", answer)
