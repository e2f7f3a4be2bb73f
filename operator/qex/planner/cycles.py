"""Finds jobs that wait for one another. No recursion: a chain may be thousands long."""

from collections.abc import Callable, Iterable, Iterator

from qex.api.base import Key


def cycles_from(roots: Iterable[Key], awaited: Callable[[Key], Iterable[Key]]) -> list[list[Key]]:
    """The strongly connected components that hold a cycle, by Gabow's path-based search."""
    cycles: list[list[Key]] = []
    done: set[Key] = set()
    unassigned: dict[Key, int] = {}
    boundaries: list[int] = []
    self_awaiting: set[Key] = set()
    path: list[tuple[Key | None, Iterator[Key]]] = [(None, iter(roots))]
    while path:
        key, onward = path[-1]
        other = next(onward, None)
        if other is None:
            path.pop()
            if key and boundaries[-1] == unassigned[key]:
                members = [unassigned.popitem()[0] for _ in range(len(unassigned) - boundaries.pop())]
                done.update(members)
                if len(members) > 1 or key in self_awaiting:
                    cycles.append(members)
        elif other in unassigned:
            if other == key:
                self_awaiting.add(other)
            while boundaries[-1] > unassigned[other]:
                boundaries.pop()
        elif other not in done:
            boundaries.append(len(unassigned))
            unassigned[other] = boundaries[-1]
            path.append((other, iter(awaited(other))))
    return cycles
