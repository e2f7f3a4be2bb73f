"""Which machines a Queue or a Pod may use, by the scheduler's own rules."""

from collections.abc import Iterable, Mapping

from qex.api.pod import NodeTerm, PodShape, Requirement, Toleration
from qex.api.queue import QueueSpec
from qex.planner.workloads import Machine, Taint

# Kubernetes sets these itself, while a node is cordoned or unwell.
_PASSING_TAINTS = "node.kubernetes.io/"


def belongs(machine: Machine, queue: QueueSpec) -> bool:
    """Whether the machine counts toward the Queue's budget, whatever its state."""
    lasting = [taint for taint in machine.taints if not taint.key.startswith(_PASSING_TAINTS)]
    return _selected(machine, queue.node_selector) and _tolerated(lasting, queue.tolerations)


def eligible(machine: Machine, queue: QueueSpec, pod: PodShape | None) -> bool:
    if not machine.ready or machine.cordoned or not _selected(machine, queue.node_selector):
        return False
    # Memory pressure has a wait reason of its own.
    taints = [taint for taint in machine.taints if taint.key != f"{_PASSING_TAINTS}memory-pressure"]
    if pod is None:
        return _tolerated(taints, queue.tolerations)
    return (
        pod.node_name in ("", machine.name)
        and _selected(machine, pod.node_selector | queue.node_selector)
        and _tolerated(taints, (*queue.tolerations, *pod.tolerations))
        and (not pod.node_terms or any(_matches(machine, term) for term in pod.node_terms))
    )


def _selected(machine: Machine, selector: Mapping[str, str]) -> bool:
    return all(machine.labels.get(key) == value for key, value in selector.items())


def _tolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> bool:
    return all(
        taint.effect == "PreferNoSchedule" or any(_tolerates(toleration, taint) for toleration in tolerations)
        for taint in taints
    )


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    return (
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and (toleration.operator == "Exists" or toleration.value == taint.value)
    )


def _matches(machine: Machine, term: NodeTerm) -> bool:
    tests = [_holds(each, machine.labels.get(each.key)) for each in term.match_expressions]
    tests += [_holds(each, machine.name) for each in term.match_fields]
    return bool(tests) and all(tests)


def _holds(requirement: Requirement, value: str | None) -> bool:
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    try:
        difference = int(value or "") - int(requirement.values[0])
    except (ValueError, IndexError):
        return False
    return difference > 0 if requirement.operator == "Gt" else difference < 0
