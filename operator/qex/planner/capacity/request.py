"""What the scheduler knows about a job. Jobs with equal needs share one Request, and so one verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qex.api.base import Key
from qex.api.pod import Template
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.quantities import Resources
from qex.planner.capacity.amounts import PODS, add, fits, lacking
from qex.planner.capacity.scope import Fleet, QueueScope
from qex.planner.capacity.sizing import Size
from qex.planner.capacity.teams import TeamTerms
from qex.planner.inputs.autoscaling import NodeDemand
from qex.planner.inputs.workloads import Machine
from qex.planner.waits import size as waits
from qex.planner.waits.base import Wait, part


@dataclass(frozen=True, eq=False)
class PodSet:
    """Pods that are alike."""

    count: int
    footprint: Resources
    """What each takes of a node."""
    fleet: Fleet

    @cached_property
    def machines(self) -> Mapping[str, Machine]:
        """The eligible nodes that are large enough for one of these Pods."""
        return self.fleet.able_to_hold(self.footprint)

    @cached_property
    def demand(self) -> NodeDemand:
        request = Resources({name: amount for name, amount in self.footprint.items() if name != PODS})
        return NodeDemand(self.fleet.placement, request)


Packing = tuple[tuple[str, Resources], ...]
"""For each Pod, a node's name and what it takes there."""


@dataclass(frozen=True, eq=False)
class Request:
    namespace: str
    scope: QueueScope
    size: Size
    pods: tuple[PodSet, ...]
    """The Pods that start together, the largest first."""
    profile: Profile | None = None
    """Use this and `pool` only for their specs. `View.current` gives their current statuses."""
    pool: Pool | None = None
    template: Template | None = None
    """Use it only for size and placement, because it may be another job's."""
    warm: "Request | None" = None
    """The request of the Pool's idle runners, if one of them could take the job."""
    via_runner: frozenset[Key] = frozenset()
    """For a job that GitHub hands to a runner: the Pools whose runners might get it."""
    team: TeamTerms = field(default_factory=TeamTerms)
    slots: tuple[int, ...] = ()
    """The job runs in the first of these slots, and needs all of them free. If empty, any slot will do."""
    tied_to: str = ""
    """The nodes to which the job's workspace restricts it, as text."""
    fleet_once_unpinned: Fleet | None = None
    """Set while the job's workspace is in use on a node, which pins it there. These are its nodes after that."""
    is_gated_pod: bool = False
    """True if it cannot be taken back once it has been released."""
    to_create: Resources | None = None
    """For an external workload: the part of its Pods that no ResourceQuota has counted yet."""
    endless: bool = False
    """True for work that is not meant to end, such as a Deployment's Pod."""

    @property
    def claim(self) -> Resources:
        return self.size.claim

    @property
    def owner(self) -> str:
        """Its team, or its namespace on a Queue without `fairShare`."""
        return self.team.name or self.namespace

    @cached_property
    def pod_count(self) -> int:
        return sum(each.count for each in self.pods)

    @property
    def is_gated_group(self) -> bool:
        """True for gated Pods that must start together. They fail if the autoscaler finds nodes for only some."""
        return self.is_gated_pod and self.pod_count > 1

    @cached_property
    def quota_claim(self) -> Resources:
        return Resources(self.claim | {PODS: self.pod_count}) if self.to_create is None else self.to_create

    @cached_property
    def over(self) -> list[str]:
        """The resources of which it requests more than the whole budget."""
        return [name for name, amount in self.claim.items() if amount > self.scope.budget.get(name, amount)]

    @property
    def overage(self) -> tuple[str, Resources, Resources]:
        return self.scope.name, part(self.claim, self.over), part(self.scope.budget, self.over)

    @cached_property
    def rejection(self) -> waits.Oversized | None:
        scope = self.scope
        budget_is_known = bool(scope.machines) or not scope.has_shares
        rejected = self.over and scope.spec.oversized == "Reject" and budget_is_known and not self.via_runner
        return waits.Oversized(*self.overage) if rejected else None

    @cached_property
    def hopeless(self) -> Wait | None:
        """The job's wait, if it could not start even after all other work had ended."""
        scope = self.scope
        if scope.away:
            return waits.BackendUnavailable(scope.name, scope.away)
        if scope.tests_nodes and not (scope.grows and self._is_parked):
            if homeless := next((each for each in self.pods if not each.machines), None):
                return _no_node(scope, homeless)
            if self.pod_count > 1 and not pack(
                self, lambda pods: ((m.name, m.allocatable) for m in pods.machines.values())
            ):
                return waits.TooFewNodes(self.pod_count, self.claim)
        return waits.Parked(*self.overage) if self._is_parked else None

    @cached_property
    def could_use_a_new_node(self) -> bool:
        scope = self.scope
        names_its_node = self.fleet_once_unpinned or (self.template and self.template.shape.node_name)
        return scope.grows and not (scope.away or names_its_node or self._is_parked)

    @property
    def _is_parked(self) -> bool:
        # Endless work that ran alone would stop the Queue for ever.
        return bool(self.over) and (self.scope.spec.oversized != "RunWhenIdle" or self.endless)


def pack(
    request: Request, free_on_nodes: Callable[[PodSet], Iterable[tuple[str, Mapping[str, int]]]]
) -> Packing | None:
    """Gives each Pod the first node with capacity. `free_on_nodes` lists the nodes in order."""
    packed: list[tuple[str, Resources]] = []
    left_on: dict[str, dict[str, int]] = {}
    for pods in request.pods:
        unplaced = pods.count
        for name, free in free_on_nodes(pods):
            while unplaced and fits(pods.footprint, left_on.get(name, free)):
                add(left_on.setdefault(name, dict(free)), pods.footprint, -1)
                packed.append((name, pods.footprint))
                unplaced -= 1
            if not unplaced:
                break
        else:
            return None
    return tuple(packed)


def _no_node(scope: QueueScope, pods: PodSet) -> Wait:
    eligible, footprint = pods.fleet.machines, pods.footprint
    excluded = [each for each in pods.fleet.excluded if not eligible or fits(footprint, each[0].allocatable)]
    if excluded or not eligible:
        return waits.NoEligibleNode(scope.name, _by_cause(excluded), small_ones_eligible=bool(eligible))
    largest = max(
        eligible.values(),
        key=lambda each: sorted(each.allocatable.get(name, 0) / (n or 1) for name, n in footprint.items()),
    )
    over = lacking(footprint, largest.allocatable)
    return waits.NoNodeFits(part(footprint, over), largest.name, part(largest.allocatable, over))


def _by_cause(excluded: Sequence[tuple[Machine, str]]) -> waits.Exclusions:
    """The rarest cause first: most nodes are ruled out on purpose, by a selector."""
    names: dict[str, list[str]] = {}
    for machine, cause in excluded:
        names.setdefault(cause, []).append(machine.name)
    return tuple(sorted(((cause, tuple(sorted(each))) for cause, each in names.items()), key=lambda e: (len(e[1]), e)))
