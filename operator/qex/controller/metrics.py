"""The metrics. Gauges are worked out when they are scraped, and no label ever names a job."""

import logging
import time
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from qex.api.base import PauseRecord
from qex.api.job import Job
from qex.api.quantities import CPU, MEMORY
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL
from qex.controller.job_tallies import JobTallies
from qex.controller.metering.meter import Meter, has_started, team_of, wait_of
from qex.controller.metering.team_labels import TeamLabels
from qex.controller.overflow import Overflow
from qex.controller.store import Store
from qex.controller.writes.writer import Stage, Writer
from qex.planner.status.pauses import paused_time, queue_time

log = logging.getLogger(__name__)

_WAIT_BUCKETS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
_ERROR_BUCKETS = (0.05, 0.1, 0.15, 0.25, 0.5, 1, 2, 5)
_PLAN_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
_LOG_FAILURES_EVERY = 10
_SHORTEST_JUDGED_WAIT = 60

# name -> labels, help
GAUGES = {
    "qex_leader": ("", "1 on the replica that holds the Lease."),
    "qex_pending_writes": ("", "Statuses, Events and deletions that wait to be written."),
    "qex_namespace_unwritable": ("namespace", "1 while the statuses of its jobs cannot be written."),
    "qex_namespace_slow": ("namespace", "1 while the status of one of its jobs takes over a second to write."),
    "qex_overflow_jobs": ("namespace", "Jobs that wait to be taken in, past `--max-jobs`. `qex_jobs` leaves them out."),
    "qex_jobs": ("queue phase reason", "Jobs that exist."),
    "qex_oldest_wait_seconds": ("queue reason", "The longest wait among the jobs with that reason, pauses left out."),
    "qex_budget": ("queue resource", "The budget, in cores, bytes or units."),
    "qex_used": ("queue resource", "What jobs and runners claim, in cores, bytes or units."),
    "qex_team_claimed": ("queue team resource", "What a team's jobs and runners claim, in cores or bytes."),
    "qex_team_used": ("queue team resource", "What they really use, as last sampled."),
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
COUNTERS = {
    "qex_jobs_finished_total": ("queue phase", "Jobs that have ended."),
    "qex_backfills_total": ("queue", "Attempts that started in room which was kept for an earlier job."),
    "qex_preemptions_total": ("queue", "Attempts that were stopped for a job of higher priority."),
    "qex_object_failures_total": ("stage", "Faults in qex that cost one object, in `read`, `plan`, `write` or `act`."),
}
HISTOGRAMS = {
    "qex_queue_wait_seconds": ("queue", "From creation to the first admission, pauses and release holds left out."),
    "qex_team_wait_seconds": ("queue team", "Until the first start, pauses, release holds and dependencies left out."),
    "qex_estimate_error_ratio": (
        "queue",
        "How far a start was from its first estimate, as a share of the wait, if that took a minute or more.",
    ),
    "qex_plan_duration_seconds": ("", "How long a pass takes to plan."),
}

Reading = tuple[str, tuple[str, ...], float]


class Metrics(Collector):
    def __init__(self, leading: Callable[[], bool]) -> None:
        self.registry = CollectorRegistry()
        self.plan_duration = self._histogram("qex_plan_duration_seconds", _PLAN_BUCKETS)
        self._waits = self._histogram("qex_queue_wait_seconds", _WAIT_BUCKETS)
        self._endings = self._counter("qex_jobs_finished_total")
        self._team_waits = self._histogram("qex_team_wait_seconds", _WAIT_BUCKETS)
        self._estimate_errors = self._histogram("qex_estimate_error_ratio", _ERROR_BUCKETS)
        self._backfills = self._counter("qex_backfills_total")
        self._preemptions = self._counter("qex_preemptions_total")
        self._teams = TeamLabels()
        self._failures = self._counter("qex_object_failures_total")
        for stage in get_args(Stage):
            self._failures.labels(stage)  # from zero, or Prometheus would not see the first increase
        self._logged_at: dict[tuple[Stage, type], float] = {}
        self._leading = leading
        self._store: Store | None = None
        self._leader_readings: Callable[[], Iterator[Reading]] = lambda: iter(())
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def _histogram(self, name: str, buckets: tuple[float, ...]) -> Histogram:
        labels, text = HISTOGRAMS[name]
        return Histogram(name, text, labels.split(), buckets=buckets, registry=self.registry)

    def _counter(self, name: str) -> Counter:
        labels, text = COUNTERS[name]
        return Counter(name, text, labels.split(), registry=self.registry)

    def report_on(self, store: Store, tallies: JobTallies, writer: Writer, overflow: Overflow, meter: Meter) -> None:
        """Once the picture is whole."""
        self._store = store
        self._leader_readings = lambda: chain(
            _of_leader(store, tallies, writer, overflow, time.time()), _of_teams(store, meter, self._teams)
        )

    def failed(self, stage: Stage, what: str, error: Exception) -> None:
        """One fault may strike thousands of objects, so not each is logged."""
        self._failures.labels(stage).inc()
        if self._logged_at.get((stage, type(error)), 0) <= time.monotonic() - _LOG_FAILURES_EVERY:
            self._logged_at[stage, type(error)] = time.monotonic()
            log.error("A fault in qex, which costs only this: %s %s", stage, what, exc_info=error)

    def count(self, before: Job, after: Job) -> None:
        """Notes a change of status that has been stored."""
        assert self._store is not None
        was, phase, admission = before.status.phase, after.status.phase, after.status.admission
        queue = self._store.queues.objects.get(("", after.queue_name))
        if phase in FINAL and was not in FINAL:
            self._endings.labels(_label(queue), phase).inc()
        elif phase in ACTIVE and was not in ACTIVE and (admission is None or admission.number == 1):
            self._waits.labels(_label(queue)).observe(max(queue_time(before, _pauses(queue), time.time()), 0))
        self._backfills.labels(_label(queue)).inc(phase in ACTIVE and was not in ACTIVE and after.status.backfilled)
        self._preemptions.labels(_label(queue)).inc(_is_preempted(after) and not _is_preempted(before))
        if after.status.started_at and has_started(after) and not has_started(before):
            wait = wait_of(after, queue, self._store.jobs.objects)
            self._team_waits.labels(_label(queue), self._teams.of(queue, team_of(after, queue))).observe(wait)
            if (told := after.status.first_estimated_start) and wait >= _SHORTEST_JUDGED_WAIT:
                self._estimate_errors.labels(_label(queue)).observe(abs(after.status.started_at - told) / wait)

    def collect(self) -> Iterable[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(name, text, labels=labels.split()) for name, (labels, text) in GAUGES.items()
        }
        for name, labels, value in self._readings():
            families[name].add_metric(labels, value)
        return families.values()

    def _readings(self) -> Iterator[Reading]:
        yield "qex_leader", (), self._leading()
        if self._leading():
            yield from self._leader_readings()


def _of_leader(store: Store, tallies: JobTallies, writer: Writer, overflow: Overflow, now: float) -> Iterator[Reading]:
    yield "qex_pending_writes", (), len(writer.queue)
    for namespace in writer.health.unwritable_namespaces:
        yield "qex_namespace_unwritable", (namespace,), 1
    for namespace in writer.health.slow_namespaces:
        yield "qex_namespace_slow", (namespace,), 1
    for namespace, count in overflow.left_out().items():
        yield "qex_overflow_jobs", (namespace,), count
    yield from _of_jobs(store, tallies, now)
    for queue in store.queues.objects.values():
        yield from _of_queue(queue, now)
    yield from _of_pools(store, now)
    yield from _of_targets(store, tallies, now)


def _label(queue: Queue | None) -> str:
    """Jobs may name any Queue, so those that do not exist share one label."""
    return queue.name if queue else ""


def _is_preempted(job: Job) -> bool:
    return bool(job.status.admission and job.status.admission.preempted_by)


def _pauses(queue: Queue | None) -> list[PauseRecord]:
    return [queue.status] if queue else []


def _of_jobs(store: Store, tallies: JobTallies, now: float) -> Iterator[Reading]:
    counts: Tally[tuple[str, ...]] = Tally()
    for name, phase, reason, count in tallies.counts():
        counts[_label(store.queues.objects.get(("", name))), phase, reason] += count
    for labels, count in counts.items():
        yield "qex_jobs", labels, count
    longest: dict[tuple[str, ...], float] = {}
    for name, reason, since in tallies.oldest_waits():
        queue = store.queues.objects.get(("", name))
        waited = now - since - paused_time(_pauses(queue), since, now)
        longest[_label(queue), reason] = max(longest.get((_label(queue), reason), 0), waited)
    for labels, waited in longest.items():
        yield "qex_oldest_wait_seconds", labels, waited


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


def _of_teams(store: Store, meter: Meter, labels: TeamLabels) -> Iterator[Reading]:
    sums: Tally[tuple[str, str, str, str]] = Tally()
    for holding in meter.holdings():
        book, team = holding.team
        team = labels.of(store.queues.objects.get(("", book.name)), team)
        for name, amounts in (("qex_team_claimed", holding.claim), ("qex_team_used", holding.use)):
            sums.update({(name, book.name, team, each): amounts[each] for each in (CPU, MEMORY) if each in amounts})
    for (name, queue, team, resource), amount in sums.items():
        yield name, (queue, team, resource), amount / 1000 if resource == CPU else amount


def _of_pools(store: Store, now: float) -> Iterator[Reading]:
    for key, pool in store.pools.objects.items():
        status = pool.status
        for state, count in (("idle", status.idle), ("busy", status.busy), ("starting", status.starting)):
            yield "qex_pool_runners", (*key, state), count or 0
        yield "qex_pool_queued", key, status.queued or 0
        yield "qex_pool_backoff", key, bool(status.backoff and status.backoff.until)
        yield "qex_pool_paused_seconds", key, now - (status.paused_since or now)


def _of_targets(store: Store, tallies: JobTallies, now: float) -> Iterator[Reading]:
    for key, target in store.targets.objects.items():
        status = target.status
        yield "qex_release_waiting", key, status.waiting or 0
        yield "qex_probe_failing_seconds", key, now - (status.failing_since or now) if status.waiting else 0
    longest: dict[tuple[str, str, str], float] = {}
    for namespace, name, awaited, since in tallies.oldest_holds():
        labels = namespace, name if (namespace, name) in store.targets.objects else "", awaited
        longest[labels] = max(longest.get(labels, 0), now - since)
    for labels, waited in longest.items():
        yield "qex_release_wait_seconds", labels, waited
