"""Keeps new jobs out of the cache once it holds `--max-jobs` jobs. Only their names and order stay in memory.

Only a job that the planner has never seen is left out, and a job in the cache is never removed again, so no decision
depends on a missing job. Each job that is left out gets the reason Overloaded. As other jobs finish, these jobs are
taken into the cache, oldest first.
"""

from bisect import bisect_left, insort
from collections import Counter, OrderedDict
from functools import partial

from qex.api.base import Key, with_condition
from qex.api.job import Job
from qex.api.job_rules import SET_BY_THE_OPERATOR
from qex.api.job_status import UNSEEN, JobStatus
from qex.api.reasons import FINAL, Phase, Reason
from qex.controller.counts import lower
from qex.controller.writes.health import Clock
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import OUTDATED, Steps, reread, status_patch
from qex.kube.cache import key_of
from qex.kube.client import ApiError, Raw
from qex.state.store import Store


class _Line:
    """The jobs of one namespace that are left out of the cache."""

    def __init__(self) -> None:
        self.orders: dict[str, int] = {}
        self.names: list[str] = []
        """Oldest first."""
        self.unmarked: OrderedDict[str, None] = OrderedDict()
        """The jobs whose status does not say Overloaded yet."""

    def add(self, name: str, order: int) -> None:
        if name not in self.orders:
            self.orders[name] = order
            insort(self.names, name, key=self._sort_key)

    def remove(self, name: str) -> None:
        del self.names[bisect_left(self.names, self._sort_key(name), key=self._sort_key)]
        del self.orders[name]
        self.unmarked.pop(name, None)

    def _sort_key(self, name: str) -> tuple[int, str]:
        return self.orders[name], name


class Overflow:
    def __init__(self, store: Store, queue: WriteQueue, clock: Clock, limit: int) -> None:
        """`limit` is for unfinished jobs. Including finished jobs, the cache may hold twice as many."""
        self._jobs = store.jobs
        self._changed = store.changed
        self._queue = queue
        self._clock = clock
        self._limit = limit
        self._lines: dict[str, _Line] = {}
        self._unfinished: Counter[str] = Counter()
        """The number of unfinished jobs in the cache, by namespace."""
        self._all_unfinished = 0
        self._awaited: Counter[Key] = Counter()
        """The jobs that unfinished jobs in the cache name in `needs` and `after`."""
        self._wanted: dict[Key, None] = {}
        """Jobs that are left out but go first, because they were cancelled or another job depends on them."""
        self._taking_in: Key | None = None
        store.jobs.filters.append(self._belongs_in_cache)
        store.jobs.stored.deletion_listeners.append(self._remove)
        store.jobs.indexers.append(self._count)

    def left_out(self) -> dict[str, int]:
        """How many, by namespace."""
        return {namespace: len(line.orders) for namespace, line in self._lines.items()}

    def review(self) -> str | None:
        """Fetch the jobs that now fit. If any job is left out, return the message for the Queues' condition."""
        if not self._lines:
            return None
        if self._wanted and not self._is_at_ceiling():
            key = next(iter(self._wanted))
            self._queue.add(("take in", ""), key[0], Lane.PROMPT, partial(self._fetch, key))
        namespace = min(self._lines, key=self._unfinished.__getitem__)
        if self._can_take_more(namespace):
            self._queue.add(("take in", namespace), namespace, Lane.PROMPT, partial(self._fetch_first, namespace))
        if self._is_at_ceiling():
            return (
                f"The operator has {2 * self._limit:,} jobs in memory, including finished ones, and cannot load more. "
                "Delete finished jobs, lower ttlAfterFinished, or raise --max-jobs and the operator's memory."
            )
        return (
            f"There are more than {self._limit:,} unfinished jobs. In the namespaces with the most jobs, new jobs "
            "wait until others finish. Delete some jobs, or raise --max-jobs and the operator's memory."
        )

    def bound_to(self) -> set[Key]:
        """Jobs that are left out, although a cached job's status refers to them. Take them in before the first pass."""
        statuses = ((job.namespace, job.status) for job in self._jobs.objects.values()) if self._lines else ()
        links = ((ns, link) for ns, status in statuses for link in (*status.dependencies, status.duplicate_of) if link)
        return {(namespace, link.name) for namespace, link in links if self._is_left_out((namespace, link.name))}

    def take_in(self, raw: Raw) -> None:
        key = self._taking_in = key_of(raw)
        if int(raw["metadata"]["resourceVersion"]) >= self._jobs.stored.version(key):
            self._remove(key)
            self._jobs.stored.observe(raw, again=True)
        self._taking_in = None
        self._changed()

    def _is_at_ceiling(self) -> bool:
        return len(self._jobs.objects) >= 2 * self._limit

    def _can_take_more(self, namespace: str) -> bool:
        """A namespace with few jobs may exceed the limit a little, so that a flood elsewhere does not block it."""
        few = self._unfinished[namespace] <= self._limit // 100
        return self._all_unfinished < self._limit * (1.2 if few else 1) and not self._is_at_ceiling()

    def _is_left_out(self, key: Key) -> bool:
        return key[0] in self._lines and key[1] in self._lines[key[0]].orders

    def _belongs_in_cache(self, raw: Raw) -> bool:
        namespace, name = key = key_of(raw)
        spec, status = raw.get("spec") or {}, raw.get("status") or {}
        is_marked = status.get("reason") == Reason.OVERLOADED
        is_new = is_marked or status in ({}, UNSEEN)
        if key == self._taking_in or not is_new or any(field in spec for field in SET_BY_THE_OPERATOR):
            self._remove(key)
            return True
        if not is_marked and namespace not in self._lines and self._can_take_more(namespace):
            return True
        if namespace not in self._lines:
            self._lines[namespace] = _Line()
            self._changed()
        line = self._lines[namespace]
        line.add(name, status.get("order") or int(raw["metadata"]["resourceVersion"]))
        if spec.get("cancel") or key in self._awaited:
            self._wanted[key] = None
            self._changed()
        if is_marked:
            line.unmarked.pop(name, None)
        else:
            line.unmarked[name] = None
            self._mark_soon(namespace)
        return False

    def _remove(self, key: Key) -> None:
        if self._is_left_out(key):
            line = self._lines[key[0]]
            line.remove(key[1])
            self._wanted.pop(key, None)
            if not line.orders:
                del self._lines[key[0]]
            self._changed()

    def _count(self, old: Job | None, new: Job | None) -> None:
        was, is_now = (job is not None and job.status.phase not in FINAL for job in (old, new))
        if old and new and was == is_now and old.spec is new.spec:
            return
        if old and was:
            self._all_unfinished -= 1
            lower(self._unfinished, old.namespace)
            for name in old.spec.depends_on:
                lower(self._awaited, (old.namespace, name))
        if new and is_now:
            self._all_unfinished += 1
            self._unfinished[new.namespace] += 1
            for name in new.spec.depends_on:
                self._awaited[key := (new.namespace, name)] += 1
                if self._is_left_out(key):
                    self._wanted[key] = None

    def _fetch_first(self, namespace: str) -> Steps:
        if namespace in self._lines and self._can_take_more(namespace):
            yield from self._fetch((namespace, self._lines[namespace].names[0]))

    def _fetch(self, key: Key) -> Steps:
        if self._is_left_out(key):
            yield from reread(self._jobs.stored, key, self.take_in)

    def _mark_soon(self, namespace: str) -> None:
        self._queue.add(("tell", namespace), namespace, Lane.PROMPT, partial(self._mark_next, namespace))

    def _mark_next(self, namespace: str) -> Steps:
        """Mark the next job as Overloaded. The write queue holds one entry for each namespace, not one for each job."""
        line, cache = self._lines.get(namespace), self._jobs.stored
        if line is None or not line.unmarked:
            return
        name, _ = line.unmarked.popitem(last=False)
        key = namespace, name
        status = self._status(line.orders[name]).wire()
        self._mark_soon(namespace)
        try:
            try:
                cache.observe((yield status_patch(cache.endpoint.path(*key, "status"), cache.version(key), status)))
            except ApiError as error:
                if error.status not in OUTDATED:
                    raise
                yield from reread(cache, key)
        except ApiError:
            if name in line.orders:
                line.unmarked[name] = None
            raise

    def _status(self, order: int) -> JobStatus:
        return JobStatus(
            phase=Phase.QUEUED,
            reason=Reason.OVERLOADED,
            message=(
                "The operator has reached its limit of jobs (--max-jobs). This job joins its Queue when other jobs "
                "finish, in order of submission. Its priority and maxQueueTime apply only from then."
            ),
            order=order,
            conditions=with_condition((), "Admitted", False, Reason.OVERLOADED, self._clock.time()),
        )
