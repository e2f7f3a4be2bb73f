"""Creates the Queue `default`, and undoes edits to the fields that the chart sets."""

import asyncio
import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import NoReturn

import orjson

from qex.api import managed
from qex.api.names import API_VERSION, DEFAULT_QUEUE, GROUP
from qex.api.queue import BackendName, Queue
from qex.autoscalers import Autoscalers
from qex.controller.replica.installation import patiently
from qex.controller.settings import Settings
from qex.kube.client import APPLY_PATCH, ApiError, Endpoint, Kube, Raw
from qex.planner.decisions import Event
from qex.state.store import Store
from qex.waking import sleep_until_set

log = logging.getLogger(__name__)

_KEY = "", DEFAULT_QUEUE
_PATH = Endpoint.of(Queue).path(name=DEFAULT_QUEUE)
_MANAGER = "qex-defaults"
_INITIAL_SETTINGS: Raw = {"backfill": True, "fairShare": {}, "maxPriority": 0}
"""The initial settings of a new Queue. A field also returns to its value here when the chart stops setting it."""
_BEGINS_ELASTIC = f"{GROUP}/begins-elastic"
"""Marks a new Queue until the patch that makes it elastic. Only a new Queue is made elastic, since nodes cost money."""
_RECREATE_AFTER = 5
"""Seconds to wait, so that a tool that deletes the Queue in order to replace it can finish."""
_MIN_INTERVAL = 1
"""Seconds between corrections, in case another controller keeps making the same edit."""


class DefaultQueue:
    def __init__(
        self, kube: Kube, store: Store, settings: Settings, autoscalers: Autoscalers, announce: Callable[[Event], None]
    ) -> None:
        self._kube = kube
        self._store = store
        self._spec = settings.default_queue
        """None if the operator does not manage the Queue."""
        self._backend = settings.backend
        self._autoscalers = autoscalers
        self._announce = announce
        self._edited = asyncio.Event()
        store.queues.indexers.append(self._note_edit)

    async def apply(self) -> None:
        await patiently("create or update the default Queue", self._apply)

    async def keep(self) -> NoReturn:
        while True:
            await sleep_until_set(self._edited, _RECREATE_AFTER)
            if self._edited.is_set() or (self._spec is not None and _KEY not in self._store.queues.objects):
                self._edited.clear()
                await self.apply()
                await asyncio.sleep(_MIN_INTERVAL)

    def _note_edit(self, old: Queue | None, new: Queue | None) -> None:
        if self._spec and new and new.key == _KEY and (old is None or old.metadata is not new.metadata):
            self._edited.set()

    async def _apply(self) -> None:
        before = await self._kube.find(_PATH)
        try:
            if self._spec is not None:
                after = await self._write(self._spec, before)
                self._store.queues.stored.observe(after)
                if before and _recorded(before) == self._spec:
                    self._report_undone(before["spec"], after["spec"])
            elif before and _recorded(before):
                await self._kube.patch(_PATH, {"metadata": {"annotations": {managed.ANNOTATION: None}}})
        except ApiError as error:
            if error.transient or error.status == HTTPStatus.NOT_FOUND:
                raise
            log.error("The default Queue is unchanged, because the API server rejected its settings: %s", error)

    async def _write(self, spec: Raw, before: Raw | None) -> Raw:
        """Apply the chart's fields, and then patch in the initial settings.

        A server-side apply owns only the fields that it sets, so a pause or any other edit is kept. The patch uses
        another field manager, so later applies do not remove its fields. The patch also records the spec in an
        annotation. If the patch is lost, the next try therefore finds the same fields to fill in.
        """
        given = {name: value for name, value in spec.items() if value is not None}
        earlier = _recorded(before) | _applied(before) if before else _INITIAL_SETTINGS
        metadata: Raw = {"name": DEFAULT_QUEUE} | ({} if before else _record(_INITIAL_SETTINGS | spec))
        if begins_elastic := self._begins_elastic(spec, before):
            metadata["annotations"] = metadata.get("annotations", {}) | {_BEGINS_ELASTIC: "true"}
        body = {"apiVersion": API_VERSION, "kind": Queue.kind, "metadata": metadata, "spec": given}
        params = {"fieldManager": _MANAGER, "force": "true"}
        await self._kube.request("PATCH", _PATH, body, params, content_type=APPLY_PATCH)
        returning = {name: value for name, value in _INITIAL_SETTINGS.items() if name in earlier}
        rest = {name: value for name, value in (returning | spec).items() if name not in given}
        patch = {"metadata": _record(spec), "spec": rest}
        if begins_elastic:
            patch["metadata"]["annotations"][_BEGINS_ELASTIC], rest["elastic"] = None, True
        return await self._kube.patch(_PATH, patch, fieldManager="qex-first-settings")

    def _begins_elastic(self, spec: Raw, before: Raw | None) -> bool:
        if "elastic" in spec:
            return False
        if before:
            return _BEGINS_ELASTIC in before["metadata"].get("annotations", ())
        on_nodes = (spec.get("backend") or self._backend) == BackendName.KUBERNETES
        return on_nodes and bool(self._autoscalers.state.autoscalers)

    def _report_undone(self, edited: Raw, restored: Raw) -> None:
        for name in self._spec or ():
            if edited.get(name) != restored.get(name) and (queue := self._store.queues.objects.get(_KEY)):
                message = (
                    f"An edit of spec.{name} was undone, because the chart manages that field."
                    f" Change the chart's value {managed.value_name(name)}, or the operator's --default-queue."
                )
                self._announce(Event(queue, "EditUndone", message, warning=True))


def _record(spec: Raw) -> Raw:
    return {"annotations": {managed.ANNOTATION: orjson.dumps(spec).decode()}}


def _recorded(queue: Raw) -> Raw:
    return managed.managed_spec(queue["metadata"].get("annotations", {}).get(managed.ANNOTATION))


def _applied(queue: Raw) -> Raw:
    """The names of the fields that the last apply set. Release 0.2.0 left no other record of them."""
    ours = (entry for entry in queue["metadata"].get("managedFields", ()) if entry.get("manager") == _MANAGER)
    return {name.removeprefix("f:"): None for entry in ours for name in entry["fieldsV1"].get("f:spec", ())}
