"""Reads an external workload's Events when its Pods are missing, or when it was deleted while no operator ran."""

from collections.abc import Generator
from functools import partial

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import Phase, Reason
from qex.backends.kubernetes.status import words
from qex.controller.writes.health import Clock
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import ApiCall, Steps, unless_rejected
from qex.integrations.registry import Registry
from qex.kube.client import EVENTS, ApiError, Raw
from qex.kube.events import time_of
from qex.planner.inputs.external import ExternalResult, ExternalWorkload

_ASK_AGAIN_AFTER = 10


class Inquiries:
    def __init__(self, registry: Registry, queue: WriteQueue, clock: Clock) -> None:
        self._registry = registry
        self._queue = queue
        self._clock = clock
        self._asked_at: dict[Key, float] = {}

    def investigate(self, key: Key) -> None:
        now = self._clock.time()
        if self._asked_at.get(key, 0) + _ASK_AGAIN_AFTER <= now:
            self._asked_at = {key: at for key, at in self._asked_at.items() if now < at + _ASK_AGAIN_AFTER} | {key: now}
            self._queue.add(("investigate", key), key[0], Lane.PROMPT, partial(self._investigate, key))

    def recall(self, job: Job) -> None:
        self._queue.add(("recall", job.uid), job.namespace, Lane.PROMPT, partial(self._recall, job))

    def _investigate(self, key: Key) -> Steps:
        events = yield from _events(*key)
        if warnings := [each for each in events if each.get("type") == "Warning" and not _is_ours(each)]:
            self._registry.note(key, warning=words(max(warnings, key=time_of)))
            self._asked_at.pop(key, None)

    def _recall(self, job: Job) -> Steps:
        ref, result = job.spec.external, None
        if ref and (kind := self._registry.kinds.get(ref.kind)):
            for event in (yield from _events(job.namespace, ref.uid)):
                if event.get("reason") == kind.success_event and not _is_ours(event):
                    result = ExternalResult(Phase.SUCCEEDED, Reason.COMPLETED, f"{ref} has completed.", time_of(event))
        self._registry.recall(remembered(job, result))


def remembered(job: Job, result: ExternalResult | None) -> ExternalWorkload:
    """Returns what a QexJob still knows of its workload."""
    assert job.spec.external is not None
    terms, (created_at, order) = job.spec.but(external=None), job.submitted
    return ExternalWorkload(job.namespace, job.spec.external, terms, {}, created_at, order, False, (), result=result)


def _events(namespace: str, uid: str) -> Generator[ApiCall, Raw, list[Raw]]:
    request = ApiCall("GET", EVENTS.path(namespace), params={"fieldSelector": f"involvedObject.uid={uid}"})
    listing = yield from unless_rejected(request)
    return [] if isinstance(listing, ApiError) else list(listing["items"])


def _is_ours(event: Raw) -> bool:
    return bool(event.get("source", {}).get("component") == "qex")
