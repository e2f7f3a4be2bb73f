"""The one rule that merges watch events, listings and the answers to our own writes.

The three arrive in any order. Whichever carries the highest resourceVersion wins, deletions included, so
a late event never undoes a write and never brings a deleted object back.
"""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from qex.api.names import Key
from qex.kube.client import Endpoint, Kube, Raw

T = TypeVar("T")

# Far longer than an event or an answer can be on its way.
_REMEMBER_DELETIONS = 120


def key_of(raw: Raw) -> Key:
    return raw["metadata"].get("namespace", ""), raw["metadata"]["name"]


class Mirror(Generic[T]):
    """All objects of one kind.

    `parse(raw, previous)` reduces an object to what is worth keeping, or to None. `changed(old, new, raw)`
    runs after each change: `new` is None for a deletion, and `raw` is the last state seen, if there is one.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        parse: Callable[[Raw, T | None], T | None],
        changed: Callable[[T | None, T | None, Raw | None], None],
    ) -> None:
        self.endpoint = endpoint
        self.objects: dict[Key, T] = {}
        self.listed = False
        self._parse = parse
        self._changed = changed
        self._versions: dict[Key, int] = {}
        self._deleted: dict[Key, tuple[int, float]] = {}
        self._listed_at = 0

    def __len__(self) -> int:
        """How many objects exist, kept or not."""
        return len(self._versions)

    def observe(self, raw: Raw) -> bool:
        """Takes in a state of an object, and says whether it was news."""
        key, version = key_of(raw), int(raw["metadata"]["resourceVersion"])
        known = self._versions.get(key) or max(self._listed_at, self._deleted.get(key, (0, 0))[0])
        if version <= known:
            return False
        self._versions[key] = version
        old = self.objects.get(key)
        new = self._parse(raw, old)
        if new is None:
            self.objects.pop(key, None)
        else:
            self.objects[key] = new
        if old is not None or new is not None:
            self._changed(old, new, raw)
        return True

    def observe_deletion(self, raw: Raw) -> None:
        self.drop(key_of(raw), int(raw["metadata"]["resourceVersion"]), raw)

    def drop(self, key: Key, version: int, raw: Raw | None = None) -> None:
        """The object is gone, as of `version`."""
        if self._versions.get(key, 0) > version:
            return
        self._versions.pop(key, None)
        now = time.monotonic()
        self._deleted[key] = (max(version, self._deleted.pop(key, (0, 0))[0]), now)
        while now - self._deleted[oldest := next(iter(self._deleted))][1] > _REMEMBER_DELETIONS:
            del self._deleted[oldest]
        if (old := self.objects.pop(key, None)) is not None:
            self._changed(old, None, raw)

    async def relist(self, kube: Kube) -> int:
        """Lists the kind, and returns how many differences that showed."""
        present: set[Key] = set()
        version = differences = 0
        async for page in kube.pages(self.endpoint.path()):
            version = version or int(page["metadata"]["resourceVersion"])
            for raw in page["items"]:
                present.add(key_of(raw))
                differences += self.observe(raw)
        for key in [key for key, seen in self._versions.items() if seen <= version and key not in present]:
            self.drop(key, version)
            differences += 1
        self._listed_at = max(self._listed_at, version)
        self.listed = True
        return differences

    async def refresh(self, kube: Kube, key: Key) -> None:
        """Reads one object again, after a write showed that the picture of it is old."""
        version = self._versions.get(key, 0)
        if raw := await kube.find(self.endpoint.path(*key)):
            self.observe(raw)
        else:
            self.drop(key, version)
