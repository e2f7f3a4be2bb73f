"""What a Queue offers when nothing runs on it: its budget and its nodes."""

from collections.abc import Mapping

from qex.api.base import Resource
from qex.api.pod import PodShape, Template
from qex.api.quantities import CPU, MEMORY, Resources
from qex.api.queue import BackendName, Queue
from qex.api.sizes import Share
from qex.planner.capacity import placement, teams
from qex.planner.capacity.amounts import PODS, fits
from qex.planner.capacity.teams import TeamTerms
from qex.planner.inputs.pod_rules import Additions, ExamplePod, PodKind
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.inputs.workloads import Machine

_HOST_RESERVE = 2 * 2**30
_NO_LIMIT = 2**62
_MOST_IN_DOUBT = 256


class Fleet:
    """The nodes on which one kind of Pod may run, and what rules out the others."""

    def __init__(
        self, verdicts: list[tuple[Machine, str | None]], placement: str, shape: PodShape | None = None
    ) -> None:
        self.shape = shape
        self.placement = placement
        """A digest of all that decides where such a Pod may run."""
        self.machines = {machine.name: machine for machine, exclusion in verdicts if exclusion is None}
        self.excluded = [(machine, exclusion) for machine, exclusion in verdicts if exclusion is not None]
        sizes = [machine.allocatable for machine in self.machines.values()]
        names = {name for size in sizes for name in size}
        self.largest = {
            name: max(each.allocatable.get(name, 0) - each.daemons.get(name, 0) for each in self.machines.values())
            for name in names
        }
        self._smallest = {name: min(size.get(name, 0) for size in sizes) for name in names}

    def able_to_hold(self, footprint: Resources) -> Mapping[str, Machine]:
        if fits(footprint, self._smallest):
            return self.machines
        return {name: machine for name, machine in self.machines.items() if fits(footprint, machine.allocatable)}


class QueueScope:
    """A Queue's budget and nodes. It is valid until `topics.CAPACITY` changes."""

    def __init__(self, snapshot: Snapshot, queue: Queue) -> None:
        self.name = queue.name
        self.spec = queue.spec
        self.backend = snapshot.backend_of(queue)
        self.on_nodes = self.backend is BackendName.KUBERNETES
        site = snapshot.sites.get(self.backend)
        self.away = site.problem if site else None
        """Why its backend cannot be reached."""
        self.predicts = self.spec.admission == "Measured" and not (site and site.sample.problem)
        """True if requests are predicted from history, which needs a source of usage data."""
        self._additions = site.default_rules.additions if site else Additions()
        self._all_machines = list(site.machines.values()) if site else []
        self.machines = [each for each in self._all_machines if not self.on_nodes or placement.belongs(each, self.spec)]
        total = Resources.total(machine.allocatable for machine in self.machines)
        self.tests_nodes = queue.name not in snapshot.nodes_unseen and (self.on_nodes or not self.spec.elastic)
        is_elastic = self.spec.elastic and self.on_nodes
        self.grows = is_elastic and self.tests_nodes
        """True if a job that fits no node may ask the autoscaler for one."""
        self.could_be_elastic = bool(self.on_nodes and not self.spec.elastic and site and site.autoscaling.autoscalers)
        """True if the cluster has an autoscaler that this Queue does not ask for nodes."""
        if self.grows and site:
            total = Resources.total((total, site.autoscaling.coming))
        elif is_elastic:  # `qex why` also plans, and its user may not be allowed to read the nodes
            total = queue.status.budget or total
        shares = {name: limit for name, limit in self.spec.budget.items() if isinstance(limit, Share)}
        stated = {name: limit for name, limit in self.spec.budget.items() if not isinstance(limit, Share)}
        of_nodes = {name: total.get(name, 0) for name in shares}
        self.size = Resources(stated | (of_nodes if is_elastic else {k: shares[k].of(n) for k, n in of_nodes.items()}))
        """The total that teams' percentages refer to. It is the budget, except where the autoscaler sets the limit."""
        self.budget = Resources(self.size | dict.fromkeys(shares, _NO_LIMIT)) if is_elastic else self.size
        self.has_shares = bool(shares)
        self._too_large_for_new_nodes = queue.status.pods_that_fit_no_node
        self.problem = self._problem(snapshot, queue)
        self._fleets: dict[str, Fleet] = {}
        self._rules = site.rules if site else {}
        self._tainted: dict[Fleet, bool] = {}
        self.in_doubt: dict[PodKind, ExamplePod] = {}
        """The kinds of Pod that would have more nodes if admission added a toleration. The backend finds that out."""
        self._teams: dict[str | None, TeamTerms] = {}

    def _problem(self, snapshot: Snapshot, queue: Queue) -> str | None:
        if unreadable := snapshot.unreadable.get(queue.uid):
            return f"the operator cannot read it ({unreadable.error})"
        if self.backend not in snapshot.sites:
            how = "set DOCKER_HOST" if self.backend is BackendName.DOCKER else f"pass --backend {self.backend}"
            return f"the operator does not serve the {self.backend} backend (for that, {how})"
        if self.spec.elastic and self.has_shares and not self.on_nodes:
            return "it is elastic but does not run on nodes, so write its budget as quantities, not as percentages"
        return None

    def team(self, name: str | None) -> TeamTerms:
        if name not in self._teams:
            self._teams[name] = teams.named(self.spec, self.size, name, grows=self.grows)
        return self._teams[name]

    def team_of(self, owner: Resource) -> TeamTerms:
        return self.team(teams.name_of(self.spec, owner.namespace, owner.metadata.labels))

    def fleet_in(
        self, namespace: str, template: Template | None, request: Resources, image: str | None = None
    ) -> Fleet:
        """Returns the fleet, given the tolerations that the cluster adds to such a Pod, as it does for GPUs."""
        shape = self._additions.shape(template) or placement.ANY_POD
        fleet = self.fleet(shape)
        if fleet not in self._tainted:
            excluded = (machine for machine, _ in fleet.excluded)
            self._tainted[fleet] = any(placement.may_be_tolerated_on_admission(it, self.spec, shape) for it in excluded)
        if not self._tainted[fleet]:
            return fleet
        kind = PodKind(namespace, shape.placement, tuple(self.spec.node_selector.items()), frozenset(request))
        if len(self.in_doubt) < _MOST_IN_DOUBT:
            self.in_doubt.setdefault(kind, ExamplePod(shape, request, image))
        added = self._rules[namespace].added_tolerations.get(kind) if namespace in self._rules else None
        if not added:
            return fleet
        return self.fleet(shape.but(tolerations=shape.tolerations + added, placement=f"{shape.placement}{added}"))

    def fleet(self, shape: PodShape | None = None) -> Fleet:
        key = shape.placement if shape else ""
        if key not in self._fleets:
            self._fleets[key] = Fleet(
                [
                    (machine, placement.exclusion(machine, self.spec, shape) if self.on_nodes else None)
                    for machine in self._all_machines
                ],
                placement.fingerprint(shape),
                shape,
            )
        return self._fleets[key]

    def largest_pod(self, fleet: Fleet, wanted: Resources) -> dict[str, int]:
        """The most CPU and memory that the budget and one of these nodes could ever give a Pod. Empty with no node.

        A new node may be larger than any that exists, unless the autoscaler has said that none could hold `wanted`.
        """
        refused = (request for placement, request in self._too_large_for_new_nodes if placement == fleet.placement)
        is_bounded = self.tests_nodes and (not self.grows or any(fits(request, wanted) for request in refused))
        largest = fleet.largest if is_bounded else self.budget
        return {name: min(largest.get(name, 0), self.budget[name]) for name in (CPU, MEMORY) if largest}

    def footprint(self, claim: Resources) -> Resources:
        """What one Pod's request takes of a node. On a host, the budget alone counts an extended resource."""
        if self.on_nodes:
            return Resources(claim | {PODS: 1})
        return Resources({name: n for name, n in claim.items() if name in (CPU, MEMORY) or name not in self.budget})

    def reserve_on(self, machine: Machine) -> int:
        if (stated := self.spec.machine.reserve_memory) is not None:
            return stated
        return 0 if self.on_nodes else min(_HOST_RESERVE, machine.allocatable.get(MEMORY, 0) // 8)
