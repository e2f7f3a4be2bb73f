"""Which jobs hold up others: by `needs`, `after`, a dedupe key, a lock or `inOrder`. Lack of room is not counted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from qex.api.names import Key
from qex.api.reasons import ACTIVE, FINAL, Reason
from qex.client import facts, links, marks
from qex.kube.client import Raw
from qex.kube.mirror import key_of


def worst(jobs: Iterable[Raw], most: int) -> list[tuple[Raw, int]]:
    """Jobs that wait for no other, with how many wait for them, directly or not."""
    live = {key_of(job): job for job in sorted(jobs, key=facts.run_submitted) if facts.phase_of(job) not in FINAL}
    behind: defaultdict[Key, list[Key]] = defaultdict(list)
    for waiter, awaited in _waits(live):
        behind[awaited].append(waiter)
    waiters = {key for keys in behind.values() for key in keys}
    counts = [(live[key], _reach(behind, key)) for key in behind if key not in waiters]
    return sorted(counts, key=lambda each: -each[1])[:most]


def _waits(live: dict[Key, Raw]) -> Iterator[tuple[Key, Key]]:
    holders: defaultdict[tuple[str, str], list[Key]] = defaultdict(list)
    first_in_order: dict[tuple[str, str], Key] = {}
    for key, job in live.items():
        if facts.phase_of(job) in ACTIVE or facts.status_of(job).get("keepsLocks"):
            for lock in job["spec"].get("locks", ()):
                holders[key[0], lock].append(key)
        first_in_order.setdefault((key[0], job["spec"].get("inOrder", "")), key)
    for key, job in live.items():
        spec, status = job["spec"], facts.status_of(job)
        if marks.parent_of(job):  # its matrix stands for it
            continue
        names = [*links.awaited(spec), status.get("duplicateOf", {}).get("name", "")]
        awaited = [(key[0], name) for name in names]
        if status.get("reason") == Reason.LOCK:
            awaited += [holder for lock in spec.get("locks", ()) for holder in holders[key[0], lock]]
        if status.get("reason") == Reason.IN_ORDER:
            awaited.append(first_in_order[key[0], spec.get("inOrder", "")])
        yield from ((key, other) for other in awaited if other in live and other != key)


def _reach(behind: dict[Key, list[Key]], root: Key) -> int:
    seen, reached = {root}, [root]
    for key in reached:
        fresh = set(behind.get(key, ())) - seen
        seen |= fresh
        reached += fresh
    return len(seen) - 1
