"""Which of the probes that are due may start, so that few run at a time and no namespace holds up another."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

AT_ONCE = 16
AT_ONCE_IN_A_NAMESPACE = 4


class Waiter(NamedTuple):
    """Sorts by who should go first."""

    can_wait: bool
    due: float
    uid: str
    namespace: str


def choose(waiting: Iterable[Waiter], running: Collection[str]) -> list[str]:
    """The UIDs to start. `running` has the namespace of each probe under way."""
    load, ranked = Counter(running), []
    for waiter in sorted(waiting):
        if (ahead := load[waiter.namespace]) < AT_ONCE_IN_A_NAMESPACE:
            ranked.append((ahead, waiter))
            load[waiter.namespace] += 1
    return [waiter.uid for _, waiter in sorted(ranked)[: max(AT_ONCE - len(running), 0)]]
