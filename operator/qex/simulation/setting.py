"""The Queue and the single node on which a trace is replayed."""

from collections.abc import Iterable

from qex.api.base import Meta
from qex.api.names import DEFAULT_QUEUE
from qex.api.quantities import MEMORY, Resources
from qex.api.queue import Queue, QueueSpec
from qex.planner.capacity import teams
from qex.planner.capacity.amounts import PODS
from qex.planner.inputs.workloads import Machine
from qex.simulation.work import Task

TEAM_LABEL = "qex.dev/team"
_UNLIMITED = 2**60
_IGNORED_QUEUE_FIELDS = (
    *("backend", "node_selector", "tolerations", "elastic", "namespaces", "machine"),
    *("on_stop", "pause", "holds"),
)


def queue_for(spec: QueueSpec, budget: Resources) -> Queue:
    """Build the replay's Queue. If `budget` has no memory, memory is unlimited."""
    plain = QueueSpec()
    spec = spec.but(
        **{name: getattr(plain, name) for name in _IGNORED_QUEUE_FIELDS},
        budget={MEMORY: _UNLIMITED} | budget,
        fair_share=spec.fair_share and spec.fair_share.but(label=TEAM_LABEL),
    )
    return Queue(metadata=Meta(name=DEFAULT_QUEUE, uid="queue"), spec=spec)


def machine_for(budget: Resources, spec: QueueSpec, tasks: Iterable[Task]) -> Machine:
    """Build a node as large as the budget. Resources that the budget does not limit are unlimited."""
    requested = {name for task in tasks for name in task.claim} | spec.defaults.resources.keys()
    return Machine("machine", Resources(dict.fromkeys((PODS, MEMORY, *requested), _UNLIMITED) | budget))


def team_of(spec: QueueSpec, task: Task) -> str:
    return task.team if task.labels is None else teams.name_of(spec, task.namespace, task.labels) or task.team
