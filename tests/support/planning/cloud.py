"""A World on an elastic Queue, whose Pods stay Pending until a node has capacity, beside a simple autoscaler."""

from dataclasses import dataclass, field, replace
from itertools import count

from qex.api.autoscaling import NodeGroup
from qex.api.reasons import Reason
from qex.planner import decisions as do
from qex.planner.inputs.autoscaling import Autoscaling, NodeAnswer
from qex.planner.inputs.workloads import Cause, Ending, Problem, State
from support.planning.backend import Backend
from support.planning.builders import machine
from support.planning.world import World

SCAN = 10
_UNSCHEDULABLE = Problem(Reason.UNSCHEDULABLE, "0/1 nodes are available")


@dataclass
class Group:
    name: str
    cpu: int = 4
    most: int = 2
    takes: float = 120
    out_of_stock: bool = False
    arriving: list[float] = field(default_factory=list)
    added: int = 0
    numbers: count = field(default_factory=lambda: count(1))

    @property
    def can_grow(self):
        return self.added + len(self.arriving) < self.most and not self.out_of_stock

    def reported(self):
        counts = {"nodes": self.added, "coming": len(self.arriving)}
        headroom, failure = {"nodes": self.most - sum(counts.values())}, "out of stock" * self.out_of_stock
        return NodeGroup(name=self.name, **counts, headroom=headroom, can_grow=self.can_grow, failure=failure)


class CloudBackend(Backend):
    """It binds Pods as kube-scheduler would: the oldest first, wherever the CPU fits."""

    def __init__(self, machines, clock):
        super().__init__(machines, clock)
        self.autoscaling = Autoscaling()
        self.binds_when_taken_back = None
        """A node to which a Pod is bound just as qex takes it back."""

    def site(self):
        return replace(super().site(), autoscaling=self.autoscaling)

    def launch(self, launch, machine=None):
        super().launch(launch, None)

    @property
    def pending(self):
        return [each for each in self.workloads.values() if not (each.machine or each.ending or each.stopping)]

    def cpu_of(self, workload):
        return self.launches[workload.name].request["cpu"]

    def may_run_on(self, workload, labels):
        launch = self.launches[workload.name]
        selector = (launch.template.shape.node_selector if launch.template else {}) | dict(launch.node_selector)
        return selector.items() <= labels.items()

    def take_back(self, name):
        if self.binds_when_taken_back:
            self._bind(name, self.binds_when_taken_back)
        elif self.workloads[name] in self.pending:
            self.end(name, Ending(Cause.TAKEN_BACK, self._clock()))

    def step(self, now):
        moved = False
        for pod in self.pending:
            node = next((each for each in self.machines.values() if self._fits(pod, each)), None)
            moved |= bool(node or not pod.problem)
            self._bind(pod.name, node.name) if node else pod.problem or self.change(pod.name, problem=_UNSCHEDULABLE)
        return super().step(now) or moved

    def _bind(self, name, node):
        self.change(name, machine=node, bound_at=self._clock(), problem=None)

    def _fits(self, pod, node):
        there = (
            each for each in self.workloads.values() if each.machine == node.name and each.state is not State.ENDED
        )
        free = node.allocatable["cpu"] - sum(map(self.cpu_of, there))
        return self.cpu_of(pod) <= free and self.may_run_on(pod, node.labels)


class CloudWorld(World):
    """Each node has the label `group`. The budget is 100% unless given."""

    def __init__(self, *groups, machines=(), cpu="100%", **queue):
        super().__init__(cpu=cpu, memory="100%", **{"elastic": True} | queue)
        self.groups = groups
        self.scans_that_grew = 0
        self.backend = CloudBackend(machines, lambda: self.now)
        self.publish()

    def run(self, seconds):
        """Lets time pass, with a scan of the autoscaler every ten seconds."""
        for _ in range(int(seconds // SCAN)):
            self.wait(SCAN)
            self._add_nodes()
            self.publish()
            self.settle()
            self._scan()
            self.publish()
            self.settle()

    def _add_nodes(self):
        for group in self.groups:
            for due in [each for each in group.arriving if each <= self.now]:
                group.arriving.remove(due)
                group.added += 1
                name = f"{group.name}-{next(group.numbers)}"
                labels = {"group": group.name, "kubernetes.io/hostname": name}
                self.backend.machines[name] = machine(name, group.cpu, labels=labels, created_at=self.now)

    def _scan(self):
        """The youngest Pods get the coming nodes first, which is the worst that an autoscaler could do to the order."""
        free = [[group, group.cpu * 1000] for group in self.groups for _ in group.arriving]
        before = len(free)
        for pod in reversed(self.backend.pending):
            cpu, known = self.backend.cpu_of(pod), pod.answer.group if pod.answer else ""
            able = [
                each
                for each in self.groups
                if cpu <= each.cpu * 1000 and self.backend.may_run_on(pod, {"group": each.name})
            ]
            place = next((each for each in free if each[0] in able and cpu <= each[1]), None)
            if place is None and (group := next((each for each in able if each.can_grow), None)):
                group.arriving.append(self.now + group.takes)
                free.append(place := [group, group.cpu * 1000])
            if place:
                place[1] -= cpu
                if any(place is each for each in free[before:]):
                    self.backend.change(pod.name, answer=NodeAnswer(Reason.NODE_COMING, self.now, group=place[0].name))
            else:
                failed = any(each.out_of_stock for each in able)
                reason = Reason.SCALE_UP_FAILED if failed else Reason.NODE_LIMIT if able else Reason.NO_NODE_FITS
                self.backend.change(pod.name, answer=NodeAnswer(reason, self.now, "the autoscaler's words", known))
        self.scans_that_grew += len(free) > before

    def publish(self):
        self.backend.autoscaling = Autoscaling(("cluster-autoscaler",), tuple(each.reported() for each in self.groups))

    def _perform(self, action):
        if isinstance(action, do.TakeBack):
            self.backend.take_back(action.workload.name)
        else:
            super()._perform(action)
