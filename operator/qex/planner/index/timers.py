"""At most one timer for each key, sorted by time."""

from bisect import bisect_left, bisect_right, insort
from operator import itemgetter

from qex.api.base import Key


class Timers:
    def __init__(self) -> None:
        self.times: dict[Key, float] = {}
        self._in_order: list[tuple[float, Key]] = []

    @property
    def next(self) -> float | None:
        return self._in_order[0][0] if self._in_order else None

    def set(self, key: Key, at: float | None) -> None:
        if (old := self.times.get(key)) == at:
            return
        if old is not None:
            del self._in_order[bisect_left(self._in_order, (old, key))], self.times[key]
        if at is not None:
            self.times[key] = at
            insort(self._in_order, (at, key))

    def take_due(self, now: float) -> list[Key]:
        if not self._in_order or self._in_order[0][0] > now:
            return []
        count = bisect_right(self._in_order, now, key=itemgetter(0))
        due = [key for _, key in self._in_order[:count]]
        del self._in_order[:count]
        for key in due:
            del self.times[key]
        return due
