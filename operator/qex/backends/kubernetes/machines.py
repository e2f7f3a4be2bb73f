"""The nodes, each with a running total of what other people's Pods request there."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from qex.api.durations import parse_time
from qex.api.pod import init_requests
from qex.api.quantities import NOTHING, Resources
from qex.backends.kubernetes.reading import FINISHED
from qex.kube.client import NODES, Raw
from qex.kube.mirror import Mirror
from qex.planner.workloads import Machine, Taint


@dataclass(frozen=True, slots=True)
class Tenant:
    """All that is kept of a Pod that is not qex's."""

    node: str
    requests: Resources


@dataclass(frozen=True, slots=True)
class Node:
    machine: Machine
    lost_since: float | None
    memory: int | None
    kubelet: tuple[str, int] | None
    """Its address and port."""


def tenant(pod: Raw) -> Tenant | None:
    node = pod["spec"].get("nodeName")
    if not node or pod.get("status", {}).get("phase") in FINISHED:
        return None
    return Tenant(sys.intern(node), _shared(tuple(sorted(_requests(pod["spec"]).items()))))


@lru_cache(maxsize=1024)
def _shared(amounts: tuple[tuple[str, int], ...]) -> Resources:
    """Most Pods ask for one of a few sizes."""
    return Resources(amounts)


def _requests(spec: Raw) -> Resources:
    """As the scheduler counts them."""
    first = spec.get("initContainers") or ()
    sidecars, peak_before = init_requests((_own_requests(each), each.get("restartPolicy")) for each in first)
    containers = Resources.total((sidecars, *map(_own_requests, spec["containers"]))).at_least(peak_before)
    return Resources.total((containers | _own_requests(spec), _amounts(spec.get("overhead")), {"pods": 1}))


def _own_requests(holder: Raw) -> Resources:
    return _amounts((holder.get("resources") or {}).get("requests"))


def _amounts(quantities: Raw | None) -> Resources:
    try:
        return Resources.parse(quantities or {})
    except ValueError:  # the API server takes sizes, such as 1e999, that no node has
        return NOTHING


def _node(raw: Raw, _: Node | None) -> Node:
    spec, status = raw.get("spec", {}), raw.get("status", {})
    conditions = {each["type"]: each for each in status.get("conditions") or ()}
    ready = conditions.get("Ready", {})
    silent_since = ready.get("lastTransitionTime") if ready.get("status") == "Unknown" else None
    addresses = {each["type"]: each["address"] for each in reversed(status.get("addresses") or ())}
    address = addresses.get("InternalIP") or addresses.get("Hostname")
    port = status.get("daemonEndpoints", {}).get("kubeletEndpoint", {}).get("Port")
    return Node(
        machine=Machine(
            name=raw["metadata"]["name"],
            allocatable=_amounts(status.get("allocatable")),
            labels={sys.intern(key): sys.intern(value) for key, value in raw["metadata"].get("labels", {}).items()},
            taints=tuple(Taint(each["key"], each.get("value", ""), each["effect"]) for each in spec.get("taints", ())),
            ready=ready.get("status") == "True",
            cordoned=spec.get("unschedulable", False),
            under_pressure=conditions.get("MemoryPressure", {}).get("status") == "True",
        ),
        lost_since=parse_time(silent_since) if silent_since else None,
        memory=_amounts(status.get("capacity")).get("memory"),
        kubelet=(address, port) if address and port else None,
    )


class Machines:
    """`contact_changed(node)` runs when a node falls silent, or is heard from again."""

    def __init__(self, changed: Callable[[], None], contact_changed: Callable[[str], None]) -> None:
        self.mirror: Mirror[Node] = Mirror(NODES, _node, self._node_changed)
        self.by_name: dict[str, Machine] = {}
        self._foreign: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._changed = changed
        self._contact_changed = contact_changed

    def node(self, name: str | None) -> Node | None:
        return self.mirror.objects.get(("", name or ""))

    def move(self, old: Tenant | None, new: Tenant | None) -> None:
        if old == new:
            return
        if old:
            self._foreign[old.node] -= Counter(old.requests)
            if not self._foreign[old.node]:
                del self._foreign[old.node]
        if new:
            self._foreign[new.node] += Counter(new.requests)
        for name in {each.node for each in (old, new) if each}:
            self._publish(name)

    def _node_changed(self, old: Node | None, new: Node | None, _: Raw | None) -> None:
        node = new or old
        assert node is not None
        self._publish(node.machine.name)
        if (old and old.lost_since) != (new and new.lost_since):
            self._contact_changed(node.machine.name)

    def _publish(self, name: str) -> None:
        node = self.node(name)
        machine = replace(node.machine, foreign=Resources(self._foreign.get(name, {}))) if node else None
        if machine == self.by_name.get(name):
            return
        if machine:
            self.by_name[name] = machine
        else:
            del self.by_name[name]
        self._changed()
