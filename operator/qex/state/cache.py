"""The objects of one kind as the planner sees them: the stored objects, with our unwritten statuses on top.

When a status that we wrote comes back from the server, the cache keeps the same Python object. `is` therefore tells our
own writes from other changes, and our own write changes nothing in `objects`. In particular, `resource_version` in
`objects` can be out of date; `stored` has the current one.
"""

from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from qex.api.base import Key, Meta, Model, Resource
from qex.api.errors import INTERNAL_ERROR
from qex.api.job import Job
from qex.api.job_status import UNSEEN, JobStatus
from qex.api.reasons import FINAL, WAITING, Phase, Reason
from qex.kube.cache import ObjectCache
from qex.kube.client import Endpoint, Raw
from qex.planner.inputs.unreadable import Unreadable
from qex.state.parsing import assemble, read_spec, read_status

R = TypeVar("R", bound=Resource)

_OFTEN_EQUAL_FIELDS = ("conditions", "claim", "claim_source", "message")


@dataclass(slots=True)
class _Overlay:
    """The statuses of one object that the server may not have stored yet."""

    held: Model
    """The status that is in effect, whether or not it has been written."""
    decided: Model | None = None
    """A binding status. It is shown instead of `held`, but takes effect only once it is stored."""
    sent: tuple[tuple[Raw, Model], ...] = ()
    """Statuses that were sent and are not known to have failed. All have the same precondition, so only one can win."""


class ResourceCache(Generic[R]):
    def __init__(
        self,
        kind: type[R],
        objects: MutableMapping[Key, R],
        unreadable: dict[str, Unreadable],
        changed: Callable[[], None],
    ) -> None:
        self.kind = kind
        self.objects = objects
        self.stored = ObjectCache(Endpoint.of(kind), self._parse, self._stored_changed)
        self.indexers: list[Callable[[R | None, R | None], None]] = []
        """Called with the old and the new object for every change to `objects`."""
        self.filters: list[Callable[[Raw], bool]] = []
        """If one of these returns False, an object that is not cached yet stays out of the cache."""
        self.writers: list[Callable[[Key], None]] = []
        """Called when the server's copy of an object with an overlay changes or is deleted.

        A cache without writers shows exactly what is stored.
        """
        self._overlays: dict[Key, _Overlay] = {}
        self._last_read = JobStatus()
        self._unreadable = unreadable
        self._changed = changed

    def held(self, key: Key) -> Model:
        overlay = self._overlays.get(key)
        return overlay.held if overlay else self.stored.objects[key].status

    def unwritten(self, key: Key) -> Model | None:
        overlay = self._overlays.get(key)
        return overlay.held if overlay and overlay.held is not self.stored.objects[key].status else None

    def hold(self, resource: R) -> None:
        """Put the resource's status into effect now, before it is written."""
        self._overlay(resource.key).held = resource.status
        self._show(resource.key, resource)

    def assume(self, resource: R) -> None:
        """Show the resource's status instead of the one in effect, until `stop_assuming`."""
        self._overlay(resource.key).decided = resource.status
        self._show(resource.key, resource)

    def stop_assuming(self, key: Key) -> None:
        if overlay := self._overlays.get(key):
            overlay.decided = None
            self._show(key)
            self.touch(key)

    def touch(self, key: Key) -> None:
        """Make the planner look at the object again."""
        if current := self.objects.get(key):
            self.objects[key] = current
            self._changed()

    def expect(self, key: Key, wire: Raw, status: Model) -> bool:
        """Record that a status is being sent, to recognize it when it comes back. True if this is its first send."""
        overlay = self._overlay(key)
        if first := all(status is not earlier for _, earlier in overlay.sent):
            overlay.sent += ((wire, status),)
        return first

    def stop_expecting(self, key: Key, status: Model) -> None:
        if overlay := self._overlays.get(key):
            overlay.sent = tuple(each for each in overlay.sent if each[1] is not status)
            self._show(key)

    def settle(self, key: Key, status: Model) -> None:
        """Treat the status as stored, even if the server's copy differs because an older CRD dropped some fields."""
        stored = self.stored.objects[key]
        if stored.status is not status:
            overlay = self._overlay(key)
            if overlay.held is stored.status:
                overlay.held = status
            self.stored.objects[key] = self._with_status(stored, status)
            self.stop_expecting(key, status)
            self._notify_writers(key)

    def _notify_writers(self, key: Key) -> None:
        for review in self.writers:
            review(key)

    def _overlay(self, key: Key) -> _Overlay:
        if key not in self._overlays:
            self._overlays[key] = _Overlay(self.stored.objects[key].status)
        return self._overlays[key]

    def _with_status(self, stored: R, status: Model, candidate: R | None = None) -> R:
        """Return the object with this status. An existing object is reused if possible, to save memory."""
        for each in (self.objects.get(stored.key), stored, candidate):
            if each and each.status is status and each.metadata is stored.metadata and each.spec is stored.spec:
                return each
        return assemble(self.kind, stored.metadata, stored.spec, status)

    def _show(self, key: Key, candidate: R | None = None) -> bool:
        """Update the object in `objects`, and return whether it changed."""
        old, new = self.objects.get(key), self.stored.objects.get(key)
        if new and (overlay := self._overlays.get(key)):
            if overlay.held is new.status and not (overlay.decided or overlay.sent):
                del self._overlays[key]
            new = self._with_status(new, overlay.decided or overlay.held, candidate)
        if new is old:
            return False
        if new:
            self.objects[key] = new
        else:
            del self.objects[key]
        for index in self.indexers:
            index(old, new)
        return True

    def _stored_changed(self, old: R | None, new: R | None, _: Raw | None) -> None:
        key = (old or new).key  # type: ignore[union-attr]
        overlay = self._overlays.get(key)
        if old and (new is None or new.uid != old.uid):
            self._unreadable.pop(old.uid, None)
            self._overlays.pop(key, None)
        elif old and new:
            if self.writers and _is_admission(old.status, new.status):
                # Hide the admission unless a commit of ours claims it. Otherwise an earlier leader sent it, and its
                # capacity may have been given to another job since.
                overlay = self._overlays.setdefault(key, _Overlay(old.status))
            elif overlay and _replaces_held(new.status, old.status, overlay):
                overlay.held = new.status
            if overlay:
                overlay.sent = ()
        if self._show(key):
            self._changed()
        if overlay:
            self._notify_writers(key)

    def _parse(self, raw: Raw, previous: R | None) -> R | None:
        if self.kind is Job and self.writers and raw["metadata"].get("deletionTimestamp"):
            return None  # another controller's finalizer may keep the job in the API, but it must not run
        if previous is None and not all(keeps(raw) for keeps in self.filters):
            return None
        meta = Meta.model_validate(raw["metadata"])
        if previous is None or previous.uid != meta.uid:
            return assemble(self.kind, meta, self._spec(raw, meta), self._status(raw, meta, None))
        status, known = self._status(raw, meta, previous), previous.metadata
        if vars(meta) | {"resource_version": known.resource_version} == vars(known):
            return self._with_status(previous, status)
        spec = previous.spec if known.generation == meta.generation else self._spec(raw, meta)
        return assemble(self.kind, meta, spec, status)

    def _spec(self, raw: Raw, meta: Meta) -> Model:
        try:
            spec, problem = read_spec(self.kind, raw)
        except Exception as error:
            self.stored.report((meta.namespace, meta.name), error)
            spec, problem = read_spec(self.kind, {})[0], Unreadable(INTERNAL_ERROR)
        self._unreadable.pop(meta.uid, None)
        if problem:
            self._unreadable[meta.uid] = problem
        return spec

    def _status(self, raw: Raw, meta: Meta, previous: R | None) -> Any:
        stored = raw.get("status") or {}
        overlay = previous and self._overlays.get(previous.key)
        for wire, status in reversed(overlay.sent) if overlay else ():
            if wire == stored:
                return status
        if self.kind is Job and (
            stored in ({}, UNSEEN) or (self.writers and stored.get("reason") == Reason.OVERLOADED)
        ):
            # The planner has not seen this job. Its position in line is the resourceVersion at which it first appeared.
            known = previous and isinstance(previous.status, JobStatus) and previous.status.phase is None
            order = stored.get("order") or int(meta.resource_version)
            return previous.status if previous and known else JobStatus(order=order)
        if previous and previous.status.wire() == stored:
            return previous.status
        status, problem = read_status(self.kind, raw)
        if problem:
            self._unreadable[meta.uid] = problem
        return self._sharing_parts(status) if isinstance(status, JobStatus) else status

    def _sharing_parts(self, status: JobStatus) -> JobStatus:
        """Share equal fields with the last status that was read.

        This saves memory, since jobs arrive in similar batches.
        """
        last, parts = vars(self._last_read), vars(status)
        self._last_read = status.but(**{name: last[name] for name in _OFTEN_EQUAL_FIELDS if last[name] == parts[name]})
        return self._last_read


def _is_admission(before: Model, after: Model) -> bool:
    return _phase(after) is Phase.STARTING and _phase(before) in WAITING


def _replaces_held(stored: Model, before: Model, overlay: _Overlay) -> bool:
    """True if a newly stored status replaces the one in effect.

    A status from another writer does. So does a final status of ours that we had given up on, but that was stored after
    all.
    """
    if stored is before:
        return False
    ours = any(stored is status for _, status in overlay.sent)
    return not ours or (_phase(stored) in FINAL and _phase(overlay.held) not in FINAL)


def _phase(status: Model) -> Phase | None:
    return status.phase if isinstance(status, JobStatus) else None
