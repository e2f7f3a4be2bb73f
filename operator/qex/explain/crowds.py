"""Sets aside the jobs deep in a line that are like many before them, so that a question about one job is quick.

Such a job changes nobody's wait, since a pass looks no further than the front of each line. It can change a forecast
only if that gets as far as the last of its like that was kept.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

import orjson

from qex.api.names import Key
from qex.client import facts, links
from qex.kube.client import Raw
from qex.kube.mirror import key_of
from qex.planner.waits import EXACT_DEPTH, RoomLine

_KEPT = 2 * EXACT_DEPTH
_SAYS_WHAT_IT_DOES = {"command", "args", "script", "env", "envFrom", "image", "workingDir", "pipeline"}
_SAYS_WHAT_IT_ASKS = ("claim", "team", "priority", "prediction")


class Crowd(NamedTuple):
    behind: Key
    """The last of their like that is not set aside."""
    jobs: list[Raw]


def thin_out(jobs: Iterable[Raw], wanted: Collection[Key]) -> tuple[list[Raw], list[Crowd]]:
    jobs, kept, alike = list(jobs), [], defaultdict(list)
    named = {(key_of(job)[0], name) for job in jobs for name in links.awaited(job["spec"])}.union(wanted)
    for job in jobs:
        if key_of(job) in named or not _is_far_back(job):
            kept.append(job)
        else:
            alike[_likeness(job)].append(job)
    crowds = []
    for members in alike.values():
        members.sort(key=facts.submitted)
        kept += members[:_KEPT]
        if len(members) > _KEPT:
            crowds.append(Crowd(key_of(members[_KEPT - 1]), members[_KEPT:]))
    return kept, crowds


def _is_far_back(job: Raw) -> bool:
    status, spec = facts.status_of(job), job["spec"]
    is_plain = spec.keys().isdisjoint(("locks", "dedupeKey", "inOrder", "matrixOf"))
    return is_plain and status.get("message") == RoomLine(facts.queue_of(job)).far_back


def _likeness(job: Raw) -> Hashable:
    status, spec = facts.status_of(job), job["spec"]
    asked = {name: value for name, value in spec.items() if name not in _SAYS_WHAT_IT_DOES}
    return key_of(job)[0], orjson.dumps([asked, *map(status.get, _SAYS_WHAT_IT_ASKS)])
