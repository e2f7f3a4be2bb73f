"""The five kinds as the operator knows them: what is stored, under the statuses that it has yet to write."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from qex.api.base import Key, Meta, Model, Resource
from qex.api.job import Job
from qex.api.job_status import JobStatus
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.queue import BackendName, Queue
from qex.api.reasons import FINAL
from qex.api.release_target import ReleaseTarget
from qex.controller.parsing import assemble, read_spec, read_status
from qex.kube.client import Endpoint, Raw
from qex.kube.mirror import Mirror
from qex.planner.snapshot import Snapshot, Unreadable
from qex.planner.workloads import Site

R = TypeVar("R", bound=Resource)


class Shelf(Generic[R]):
    """One kind. A status that is our own keeps its identity when it comes back, so `is` tells ours from news."""

    def __init__(self, kind: type[R], unreadable: dict[str, Unreadable], changed: Callable[[], None]) -> None:
        self.kind = kind
        self.mirror = Mirror(Endpoint.of(kind), self._parse, self._follow)
        self.objects: dict[Key, R] = {}
        self.unfinished: dict[Key, R] = {}
        """Those of `objects` that are not finished jobs, of which there may be a day's worth."""
        self.sending: dict[Key, tuple[Raw, Model]] = {}
        """Statuses that are on their way to the server, as sent and as held."""
        self._unreadable = unreadable
        self._changed = changed

    def adopt(self, resource: R) -> bool:
        """Takes the object's status as its own from now on, unless the object has gone."""
        current = self.objects.get(resource.key)
        if current is None or current.uid != resource.uid:
            return False
        same_version = current.metadata is resource.metadata
        self._put(resource if same_version else current.but(status=resource.status))
        return True

    def unwritten(self, key: Key) -> R | None:
        current = self.objects.get(key)
        return current if current and current.status is not self.mirror.objects[key].status else None

    def settle(self, key: Key, status: Model) -> None:
        """The server is known to hold this status."""
        if (stored := self.mirror.objects.get(key)) and stored.status is not status:
            current = self.objects[key]
            self.mirror.objects[key] = current if current.status is status else stored.but(status=status)

    def _put(self, resource: R) -> None:
        key = resource.key
        self.objects[key] = resource
        if isinstance(resource, Job) and resource.status.phase in FINAL:
            self.unfinished.pop(key, None)
        else:
            self.unfinished[key] = resource

    def _parse(self, raw: Raw, previous: R | None) -> R | None:
        meta = Meta.model_validate(raw["metadata"])
        if self.kind is Job and meta.deletion_timestamp:
            return None  # someone else's finalizer may keep it, but it must not run
        if previous and previous.uid != meta.uid:
            previous = None
        if previous and previous.metadata.generation == meta.generation:
            spec = previous.spec
        else:
            spec, problem = read_spec(self.kind, raw)
            self._unreadable.pop(meta.uid, None)
            if problem:
                self._unreadable[meta.uid] = problem
        return assemble(self.kind, meta, spec, self._status(raw, meta, previous))

    def _status(self, raw: Raw, meta: Meta, previous: R | None) -> Any:
        sent = self.sending.get((meta.namespace, meta.name))
        if sent and previous and sent[0] == raw.get("status"):
            return sent[1]
        if self.kind is Job and not raw.get("status"):
            # Its place in line is the version at which it was first seen.
            known = previous and isinstance(previous.status, JobStatus) and previous.status.phase is None
            return previous.status if previous and known else JobStatus(order=int(meta.resource_version))
        status, problem = read_status(self.kind, raw)
        if problem:
            self._unreadable[meta.uid] = problem
        return previous.status if previous and previous.status.wire() == raw.get("status") else status

    def _follow(self, old: R | None, new: R | None, _: Raw | None) -> None:
        if old and (new is None or new.uid != old.uid):
            self._unreadable.pop(old.uid, None)
            del self.objects[old.key]
            self.unfinished.pop(old.key, None)
        if new is not None:
            seen = self.objects.get(new.key)
            sent = self.sending.get(new.key)
            if old and seen and (new.status is old.status or (sent and new.status is sent[1])):
                self._put(new if seen.status is new.status else new.but(status=seen.status))
                if _same_but_for_status(old, new):
                    return
            else:
                self._put(new)
        self._changed()


def _same_but_for_status(old: Resource, new: Resource) -> bool:
    one, other = old.metadata, new.metadata
    return (one.generation, one.annotations, one.finalizers) == (other.generation, other.annotations, other.finalizers)


class Store:
    def __init__(self, changed: Callable[[], None] = lambda: None) -> None:
        self.unreadable: dict[str, Unreadable] = {}
        self.jobs = Shelf(Job, self.unreadable, changed)
        self.queues = Shelf(Queue, self.unreadable, changed)
        self.profiles = Shelf(Profile, self.unreadable, changed)
        self.pools = Shelf(Pool, self.unreadable, changed)
        self.targets = Shelf(ReleaseTarget, self.unreadable, changed)
        self.shelves: list[Shelf[Any]] = [self.jobs, self.queues, self.profiles, self.pools, self.targets]

    @property
    def mirrors(self) -> list[Mirror[Any]]:
        return [shelf.mirror for shelf in self.shelves]

    def shelf_of(self, resource: R) -> Shelf[R]:
        return next(shelf for shelf in self.shelves if shelf.kind is type(resource))

    def snapshot(self, sites: Mapping[BackendName, Site], **more: Any) -> Snapshot:
        """Its maps are live views, valid until the next `await`."""
        return Snapshot(
            jobs=self.jobs.objects,
            unfinished=self.jobs.unfinished,
            queues=self.queues.objects,
            profiles=self.profiles.objects,
            pools=self.pools.objects,
            targets=self.targets.objects,
            unreadable=self.unreadable,
            sites=sites,
            **more,
        )
