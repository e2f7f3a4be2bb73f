"""Decides which nodes a Queue or a Pod may use, by the rules of kube-scheduler."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from qex.api.job import digest
from qex.api.pod import NodeTerm, PodShape, Requirement, Toleration
from qex.api.queue import QueueSpec
from qex.api.text import one_line
from qex.planner.inputs.workloads import Machine, Taint

# Kubernetes sets these itself, while a node is cordoned or unwell.
_PASSING_TAINTS = "node.kubernetes.io/"
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_OF_AUTOSCALERS = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/")
# The API server adds these to a Pod, but not to a template.
_TOLERATED_BY_EVERY_POD = {(f"{_PASSING_TAINTS}{state}", "NoExecute") for state in ("not-ready", "unreachable")}
ANY_POD = PodShape()


def belongs(machine: Machine, queue: QueueSpec) -> bool:
    """Whether the node counts toward the Queue's budget, whatever its state. Jobs may tolerate its taints."""
    reserving = [taint for taint in machine.taints if taint.key in _CONTROL_PLANE]
    return not (_unselected(machine, queue.node_selector) or _untolerated(reserving, queue.tolerations))


def may_be_tolerated_on_admission(machine: Machine, queue: QueueSpec, pod: PodShape | None) -> bool:
    """True if only a taint that an administrator set keeps the Pod from the node."""
    passing = (_PASSING_TAINTS, *_CONTROL_PLANE, *_OF_AUTOSCALERS)
    without = replace(machine, taints=tuple(taint for taint in machine.taints if taint.key.startswith(passing)))
    return without.taints != machine.taints and exclusion(without, queue, pod) is None


def exclusion(machine: Machine, queue: QueueSpec, pod: PodShape | None) -> str | None:
    """Returns why the Pod cannot use the node, or None if it can."""
    pod = pod or ANY_POD
    if pod.node_name not in ("", machine.name):
        return f"not the nodeName {one_line(pod.node_name, 80)}"
    if unselected := _unselected(machine, pod.node_selector | queue.node_selector):
        return unselected
    if not is_within(machine, pod.node_terms):
        return "outside the required node affinity"
    if not machine.ready or machine.cordoned:
        return "cordoned" if machine.ready else "not ready"
    # Memory pressure has a wait reason of its own.
    taints = [taint for taint in machine.taints if taint.key != f"{_PASSING_TAINTS}memory-pressure"]
    return _untolerated(taints, (*queue.tolerations, *pod.tolerations))


def fingerprint(pod: PodShape | None) -> str:
    """Returns a digest that is equal for Pods that may use the same nodes, whatever their size."""
    pod = pod or ANY_POD
    tolerations = [each for each in pod.tolerations if (each.key, each.effect) not in _TOLERATED_BY_EVERY_POD]
    selector = sorted(pod.node_selector.items())
    return digest(pod.node_name, selector, pod.node_terms, tolerations, pod.runtime_class_name, pod.priority_class_name)


def is_within(machine: Machine, affinity: tuple[NodeTerm, ...]) -> bool:
    return not affinity or any(_matches(machine, term) for term in affinity)


def _unselected(machine: Machine, selector: Mapping[str, str]) -> str | None:
    for key, value in selector.items():
        if machine.labels.get(key) != value:
            return one_line(f"no label {key}={value}, which a nodeSelector asks for", 200)
    return None


def _untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> str | None:
    for taint in taints:
        if taint.effect != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in tolerations):
            return f"the taint {taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect} is not tolerated"
    return None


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
