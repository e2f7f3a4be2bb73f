"""Every wait's message names what its `blockedBy` does."""

import dataclasses
import itertools
import types
import typing

import pytest

from qex.api.base import Pause
from qex.api.job_status import MAX_BLOCKERS, Delay, ReleaseRow
from qex.api.matrix import lock_name
from qex.api.quantities import Resources
from qex.api.queue import LockHold
from qex.api.reasons import Reason
from qex.planner import plan  # noqa: F401  It imports every kind of wait.
from qex.planner.inputs.workloads import Role, Tag
from qex.planner.waits.base import FarBack, Lock, VerbatimWait, Wait

_numbers = itertools.count(1000)
_EXAMPLES = {
    bool: False,
    int: 3,
    float: 5.0,
    Reason: Reason.BACKOFF,
    Resources: Resources({"cpu": 1000}),
    Pause: Pause(),
    Delay: Delay(until=5, reason=Reason.BACKOFF, cause="It failed."),
    LockHold: LockHold(lock="licence"),
    ReleaseRow: ReleaseRow(target="engine", answer="not-released"),
    Tag: Tag(role=Role.JOB, namespace="ci", job="deploy"),
    Wait: VerbatimWait(Reason.CAPACITY, "It waits."),
}


def example(kind):
    """A value of this type. Each text is another, and each list is longer than a message shows."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind in _EXAMPLES:
        return _EXAMPLES[kind]
    if kind is str:
        return f"name{next(_numbers)}"
    if origin in (types.UnionType, typing.Union):
        return example(parts[0])
    if origin is tuple:
        return tuple(map(example, [parts[0]] * 12 if parts[-1] is ... else parts))
    hints = typing.get_type_hints(kind)
    return kind(**{each.name: example(hints[each.name]) for each in dataclasses.fields(kind)})


def kinds_of(base):
    for kind in base.__subclasses__():
        yield from kinds_of(kind)
        if kind.message is not Wait.message and kind not in (VerbatimWait, FarBack):
            yield kind


@pytest.mark.parametrize("kind", list(kinds_of(Wait)), ids=lambda kind: kind.__name__)
def test_a_message_names_all_that_is_in_blocked_by(kind):
    wait = example(kind)
    if wait.reason is Reason.MAX_PARALLEL:
        wait = dataclasses.replace(wait, lock=Lock(lock_name("test", "3f2a1", 2)))
    blockers = wait.blocked_by("ci")
    assert len(blockers) <= MAX_BLOCKERS
    assert [each.name for each in blockers if each.name not in wait.message] == []
    assert blockers or wait.line is None, "only a job far back in a line may name nothing"
