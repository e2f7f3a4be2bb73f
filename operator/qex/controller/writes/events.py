"""Posts Events."""

from collections import Counter
from functools import partial

from qex.controller.counts import lower
from qex.controller.writes.health import Clock
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import ApiCall, Steps, reference_to, unless_rejected
from qex.kube.client import EVENTS
from qex.kube.events import event_body
from qex.planner.decisions import Event

_MAX_UNWRITTEN = 2000
"""The limit for one namespace. Further Events are dropped, since the status has the same information."""


class Events:
    def __init__(self, queue: WriteQueue, clock: Clock) -> None:
        self._queue = queue
        self._clock = clock
        self._last_stamp = 0
        self._unwritten: Counter[str] = Counter()

    def post(self, event: Event) -> None:
        namespace = event.subject.namespace
        if self._unwritten[namespace] < _MAX_UNWRITTEN:
            self._unwritten[namespace] += 1
            stamp = self._last_stamp = max(self._last_stamp + 1, int(self._clock.time() * 1e9))
            self._queue.add(("event", stamp), namespace, Lane.EVENTS, partial(self._post, event, stamp))

    def _post(self, event: Event, stamp: int) -> Steps:
        subject = event.subject
        reference = reference_to(subject) | {"namespace": subject.namespace}
        body = event_body(reference, event.reason, event.message, stamp, warning=event.warning)
        # A rejection usually means that the namespace is being deleted.
        yield from unless_rejected(ApiCall("POST", EVENTS.path(subject.namespace or "default"), body))
        lower(self._unwritten, subject.namespace)
