"""The metrics. Gauges are worked out when they are scraped, and no label ever names a job."""

import time
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from qex.api.base import PauseRecord
from qex.api.job import Job
from qex.api.quantities import CPU
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL, Answer, Phase, Reason
from qex.controller.store import Store
from qex.planner.pauses import paused_time, queue_time

_WAIT_BUCKETS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
_PLAN_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)

# name -> labels, help
GAUGES = {
    "qex_leader": ("", "1 on the replica that holds the Lease."),
    "qex_pending_writes": ("", "Explanations, Events and deletions that wait to be written."),
    "qex_jobs": ("queue phase reason", "Jobs that exist."),
    "qex_oldest_wait_seconds": ("queue reason", "The longest wait among the jobs with that reason, pauses left out."),
    "qex_budget": ("queue resource", "The budget, in cores, bytes or units."),
    "qex_used": ("queue resource", "What jobs and runners claim, in cores, bytes or units."),
    "qex_head_blocked_seconds": ("queue reason", "How long the head has been blocked, pauses left out."),
    "qex_protected_blocked_seconds": ("queue reason", "The same for the job that is protected in the head's place."),
    "qex_head_passed_by": ("queue", "How many jobs have passed the head."),
    "qex_head_reserved": ("queue", "1 while room is kept for the head."),
    "qex_queue_ready": ("queue", "1 if the Queue can start jobs."),
    "qex_queue_paused": ("queue", "1 while the Queue is paused."),
    "qex_queue_paused_seconds": ("queue", "How long the present pause has lasted."),
    "qex_last_start_timestamp_seconds": ("queue", "When a job was last admitted."),
    "qex_pool_runners": ("namespace pool state", "Runners that are idle, busy or starting."),
    "qex_pool_queued": ("namespace pool", "Jobs that wait for the Pool."),
    "qex_pool_backoff": ("namespace pool", "1 while the Pool is held because its runners fail."),
    "qex_pool_paused_seconds": ("namespace pool", "How long the present pause has lasted."),
    "qex_probe_failing_seconds": ("namespace target", "How long the probe of an awaited target has been failing."),
    "qex_release_waiting": ("namespace target", "Jobs that await the target."),
    "qex_release_wait_seconds": ("namespace target awaited", "The longest hold, on a machine or on a person."),
}
COUNTERS = {"qex_jobs_finished_total": ("queue phase", "Jobs that have ended.")}
HISTOGRAMS = {
    "qex_queue_wait_seconds": ("queue", "From creation to the first admission, pauses and release holds left out."),
    "qex_plan_duration_seconds": ("", "How long a pass takes to plan."),
}

Reading = tuple[str, tuple[str, ...], float]


class Metrics(Collector):
    def __init__(self, leading: Callable[[], bool]) -> None:
        self.registry = CollectorRegistry()
        self.plan_duration = self._histogram("qex_plan_duration_seconds", _PLAN_BUCKETS)
        self._waits = self._histogram("qex_queue_wait_seconds", _WAIT_BUCKETS)
        labels, text = COUNTERS[name := "qex_jobs_finished_total"]
        self._endings = Counter(name, text, labels.split(), registry=self.registry)
        self._leading = leading
        self._store: Store | None = None
        self._pending: Callable[[], int] = int
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def _histogram(self, name: str, buckets: tuple[float, ...]) -> Histogram:
        labels, text = HISTOGRAMS[name]
        return Histogram(name, text, labels.split(), buckets=buckets, registry=self.registry)

    def follow(self, store: Store, pending: Callable[[], int]) -> None:
        self._store, self._pending = store, pending

    def count(self, before: Job, after: Job, now: float) -> None:
        """Notes a change of status that has been stored."""
        assert self._store is not None
        was, phase, admission = before.status.phase, after.status.phase, after.status.admission
        queue = self._store.queues.objects.get(("", after.queue_name))
        if phase in FINAL and was not in FINAL:
            self._endings.labels(_label(queue), phase).inc()
        elif phase in ACTIVE and was not in ACTIVE and (admission is None or admission.number == 1):
            self._waits.labels(_label(queue)).observe(max(queue_time(before, _pauses(queue), now), 0))

    def collect(self) -> Iterable[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(name, text, labels=labels.split()) for name, (labels, text) in GAUGES.items()
        }
        for name, labels, value in self._readings():
            families[name].add_metric(labels, value)
        return families.values()

    def _readings(self) -> Iterator[Reading]:
        yield "qex_leader", (), self._leading()
        if self._store and self._leading():
            now = time.time()
            yield "qex_pending_writes", (), self._pending()
            yield from _of_jobs(self._store, now)
            for queue in self._store.queues.objects.values():
                yield from _of_queue(queue, now)
            yield from _of_pools(self._store, now)
            yield from _of_targets(self._store, now)


def _label(queue: Queue | None) -> str:
    """Jobs may name any Queue, so those that do not exist share one label."""
    return queue.name if queue else ""


def _pauses(queue: Queue | None) -> list[PauseRecord]:
    return [queue.status] if queue else []


def _of_jobs(store: Store, now: float) -> Iterator[Reading]:
    counts: Tally[tuple[str, ...]] = Tally()
    oldest: dict[tuple[str, str], tuple[float, Queue | None]] = {}
    for job in store.jobs.objects.values():
        status, queue = job.status, store.queues.objects.get(("", job.queue_name))
        phase, reason = status.phase or Phase.QUEUED, status.reason or ""
        counts[_label(queue), phase, reason] += 1
        if reason and phase in (Phase.QUEUED, Phase.STARTING, Phase.AWAITING_RELEASE):
            since = _waiting_since(job)
            if since < oldest.get((_label(queue), reason), (now + 1, None))[0]:
                oldest[_label(queue), reason] = since, queue
    for labels, count in counts.items():
        yield "qex_jobs", labels, count
    for labels, (since, queue) in oldest.items():
        yield "qex_oldest_wait_seconds", labels, max(now - since - paused_time(_pauses(queue), since, now), 0)


def _waiting_since(job: Job) -> float:
    """A job that has run waits anew. A release hold counts only while it is the reason."""
    status = job.status
    if status.started_at:
        return status.requeued_at or (status.hold and status.hold.since) or status.started_at
    held = status.hold.earlier if status.hold and status.reason is not Reason.RELEASE else 0
    return job.metadata.creation_timestamp + held


def _amounts(name: str, queue: str, amounts: Mapping[str, int] | None) -> Iterator[Reading]:
    for resource, amount in (amounts or {}).items():
        yield name, (queue, resource), amount / 1000 if resource == CPU else amount


def _of_queue(queue: Queue, now: float) -> Iterator[Reading]:
    status, labels = queue.status, (queue.name,)
    yield from _amounts("qex_budget", queue.name, status.budget)
    yield from _amounts("qex_used", queue.name, status.used)
    yield "qex_queue_ready", labels, any(each.type == "Ready" and each.status == "True" for each in status.conditions)
    yield "qex_queue_paused", labels, status.paused_since is not None
    yield "qex_queue_paused_seconds", labels, now - (status.paused_since or now)
    if status.last_start_at:
        yield "qex_last_start_timestamp_seconds", labels, status.last_start_at
    yield "qex_head_passed_by", labels, status.head.passed_by if status.head else 0
    yield "qex_head_reserved", labels, bool(status.head and status.head.reserved)
    for name, head in (("qex_head_blocked_seconds", status.head), ("qex_protected_blocked_seconds", status.protected)):
        if head and head.blocked_since and status.paused_since is None:
            blocked = now - head.blocked_since - paused_time([status], head.blocked_since, now)
            yield name, (queue.name, head.reason), blocked


def _of_pools(store: Store, now: float) -> Iterator[Reading]:
    for key, pool in store.pools.objects.items():
        status = pool.status
        for state, count in (("idle", status.idle), ("busy", status.busy), ("starting", status.starting)):
            yield "qex_pool_runners", (*key, state), count or 0
        yield "qex_pool_queued", key, status.queued or 0
        yield "qex_pool_backoff", key, bool(status.backoff and status.backoff.until)
        yield "qex_pool_paused_seconds", key, now - (status.paused_since or now)


def _of_targets(store: Store, now: float) -> Iterator[Reading]:
    for key, target in store.targets.objects.items():
        status = target.status
        yield "qex_release_waiting", key, status.waiting or 0
        yield "qex_probe_failing_seconds", key, now - (status.failing_since or now) if status.waiting else 0
    longest: dict[tuple[str, str, str], float] = {}
    for job in store.jobs.objects.values():
        if job.status.reason is Reason.RELEASE and job.status.phase not in FINAL:
            for row in job.status.releases:
                if row.answer is not Answer.RELEASED:
                    known = (job.namespace, row.target) in store.targets.objects
                    awaited = "person" if row.answer is Answer.AWAITING_HUMAN_STEP else "machine"
                    labels = job.namespace, row.target if known else "", awaited
                    longest[labels] = max(longest.get(labels, 0), now - (row.since or now))
    for labels, waited in longest.items():
        yield "qex_release_wait_seconds", labels, waited
