"""The counters and histograms, and the Prometheus registry that serves them together with the gauges."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from qex.api.job import Job
from qex.api.order import counted_phase
from qex.api.reasons import ACTIVE, FINAL
from qex.api.waiting_time import has_run, queue_time, wait_for_start
from qex.controller.metering.meter import Meter, team_of
from qex.controller.metrics.gauges import Reading, of_leader, of_policies, of_teams, queue_label
from qex.controller.metrics.job_tallies import JobTallies
from qex.controller.metrics.names import COUNTERS, GAUGES, HISTOGRAMS
from qex.controller.metrics.team_labels import TeamLabels
from qex.controller.overflow import Overflow
from qex.controller.policies import PolicyCheck
from qex.controller.writes.writer import Stage, Writer
from qex.state.pauses import pauses_of
from qex.state.store import Store

log = logging.getLogger(__name__)

_WAIT_BUCKETS = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
_ERROR_BUCKETS = (0.05, 0.1, 0.15, 0.25, 0.5, 1, 2, 5)
_PLAN_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
_LOG_FAILURES_EVERY = 10
_MIN_WAIT_FOR_ESTIMATE_ERROR = 60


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
            self._failures.labels(stage)  # export a zero, so that Prometheus sees the first increase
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

    def report_on(
        self, store: Store, tallies: JobTallies, writer: Writer, overflow: Overflow, meter: Meter, policies: PolicyCheck
    ) -> None:
        """Start reporting the leader's gauges. Call this once the caches are filled."""
        self._store = store
        self._leader_readings = lambda: chain(
            of_leader(store, tallies, writer, overflow, time.time()),
            of_teams(store, meter, self._teams),
            of_policies(policies),
        )

    def failed(self, stage: Stage, what: str, error: Exception) -> None:
        """Count an internal error. Logging is rate-limited, because one bug may affect thousands of objects."""
        self._failures.labels(stage).inc()
        if self._logged_at.get((stage, type(error)), 0) <= time.monotonic() - _LOG_FAILURES_EVERY:
            self._logged_at[stage, type(error)] = time.monotonic()
            log.error("Internal error in stage %s, which affects only %s", stage, what, exc_info=error)

    def count(self, before: Job, after: Job) -> None:
        """Update the counters and histograms for a status change that has been stored."""
        assert self._store is not None
        was, phase, admission = before.status.phase, counted_phase(after), after.status.admission
        queue = self._store.queues.objects.get(("", after.queue_name))
        pauses = pauses_of(after, self._store.queues.objects, self._store.pools.objects)
        is_elastic = queue is not None and queue.spec.elastic  # there, an admission may be only a request for a node
        if phase and phase in FINAL and was not in FINAL:
            self._endings.labels(queue_label(queue), phase).inc()
        elif phase in ACTIVE and was not in ACTIVE and (admission is None or admission.number == 1) and not is_elastic:
            self._waits.labels(queue_label(queue)).observe(queue_time(before, pauses, time.time()))
        self._backfills.labels(queue_label(queue)).inc(
            phase in ACTIVE and was not in ACTIVE and after.status.backfilled
        )
        self._preemptions.labels(queue_label(queue)).inc(_is_preempted(after) and not _is_preempted(before))
        if after.status.started_at and has_run(after) and not has_run(before):
            if is_elastic:
                self._waits.labels(queue_label(queue)).observe(queue_time(after, pauses, after.status.started_at))
            wait = wait_for_start(after, pauses, self._store.jobs.objects)
            self._team_waits.labels(queue_label(queue), self._teams.of(queue, team_of(after, queue))).observe(wait)
            if (estimate := after.status.first_estimated_start) and wait >= _MIN_WAIT_FOR_ESTIMATE_ERROR:
                self._estimate_errors.labels(queue_label(queue)).observe(abs(after.status.started_at - estimate) / wait)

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


def _is_preempted(job: Job) -> bool:
    return bool(job.status.admission and job.status.admission.preempted_by)
