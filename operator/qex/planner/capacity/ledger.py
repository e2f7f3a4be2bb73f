"""Records who holds budgets, nodes, slots, quotas and locks.

Every change can be undone, so eviction, preemption and backfill all test "what if this ended?" in the same way. The
ledger lasts from pass to pass. Each pass undoes the last one's decisions, and enters again only what may have changed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from qex.api.autoscaling import NodeRefusal
from qex.api.base import Key
from qex.api.job import Job
from qex.api.matrix import lock_terms
from qex.api.quantities import CPU, MEMORY, NOTHING, Resources
from qex.api.queue import BackendName
from qex.planner.capacity.amounts import PODS, Balance, add
from qex.planner.capacity.request import Packing, PodSet, Request
from qex.planner.capacity.scope import QueueScope
from qex.planner.inputs.autoscaling import NodeAnswer
from qex.planner.inputs.workloads import Health, Machine, Site, Workload
from qex.planner.tracked import Compared
from qex.planner.waits.base import Lock

_UNSAMPLED = Health()


@dataclass(slots=True, eq=False)
class Allocation:
    """What an attempt or a runner holds, or what is promised to a job."""

    name: str
    namespace: str
    queue: str
    backend: BackendName
    claim: Resources = field(default_factory=Resources)
    packing: Packing = ()
    use: Resources = field(default_factory=Resources)
    """The last measured usage."""
    profile: str | None = None
    slot: int | None = None
    pool: str | None = None
    locks: tuple[str, ...] = ()
    holder: Key = ("", "")
    """The job or runner that is named to those who wait for one of its locks."""
    job: Job | None = None
    workload: Workload | None = None
    team: str | None = None
    started_at: float | None = None
    as_foreign: Packing = ()
    """The part of `packing` that the nodes report as `foreign` too."""
    to_create: Resources | None = None
    """For an external workload: the part of its Pods that no ResourceQuota has counted yet."""
    endless: bool = False
    """True for work that is not meant to end. No capacity is reserved for a job that would have to wait for it."""
    forced: bool = False
    starting: bool = False
    """True if the node's measured free memory does not reflect it yet."""
    unborn_since: float | None = None
    """Set while its Pod is not known to exist yet."""
    unbound: bool = False
    """True if it has, or is about to have, a Pod without a node."""
    bound_at: float | None = None
    answer: NodeAnswer | None = None
    """The autoscaler's answer about that Pod."""
    can_be_taken_back: bool = True
    idle: bool = False
    """True for a runner with no job, whether it is up or still starting."""
    up: bool = False
    leaving: bool = False
    promised: bool = False
    """True for an idle runner that a job of this pass counts on."""
    phantom: bool = False
    """True if nothing runs for it, as for a reservation."""

    @classmethod
    def of(cls, request: Request, packing: Packing, slot: int | None = None) -> "Allocation":
        return cls(
            "",
            request.namespace,
            request.scope.name,
            request.scope.backend,
            request.claim,
            packing,
            NOTHING,
            request.profile.name if request.profile else None,
            slot,
            request.pool.name if request.pool else None,
            team=request.team.name,
            to_create=request.to_create,
            endless=request.endless,
            forced=bool(request.over),
            starting=True,
        )

    @property
    def key(self) -> Key:
        return self.namespace, self.name

    @property
    def owner(self) -> str:
        """Its team, or its namespace on a Queue without `fairShare`."""
        return self.team or self.namespace

    @property
    def memory_in_use(self) -> int:
        """The memory that each of its Pods uses. External Pods are not measured, so their request counts."""
        is_sampled = not self.starting and self.to_create is None
        return (self.use if is_sampled else self.claim).get(MEMORY, 0) // (len(self.packing) or 1)


class NodeUsage:
    def __init__(self, machine: Machine, health: Health | None) -> None:
        self.machine = machine
        self.health = health or _UNSAMPLED
        self.free = dict(machine.allocatable)
        add(self.free, machine.foreign, -1)
        self.claimed: defaultdict[str, Balance] = defaultdict(dict)
        """By Queue."""
        self.temporary: defaultdict[str, Balance] = defaultdict(dict)
        """By Queue: the part of `claimed` that is meant to end."""
        self.memory_in_use: Balance = {}
        """By Queue, of the work that is meant to end."""
        self.unsampled: Balance = {}
        """The memory that is in use, or about to be, beyond what `health` shows."""

    def observe(self, machine: Machine, health: Health | None) -> None:
        add(self.free, self.machine.foreign)
        add(self.free, machine.foreign, -1)
        self.machine, self.health = machine, health or _UNSAMPLED

    @property
    def free_memory(self) -> int | None:
        """The measured free memory, less the requests of work that is still starting."""
        sampled = self.health.free_memory
        return None if sampled is None else sampled - self.unsampled.get(MEMORY, 0)

    @property
    def emptiness(self) -> float:
        free, size = self.free, self.machine.allocatable
        return free.get(CPU, 0) / (size.get(CPU) or 1) + free.get(MEMORY, 0) / (size.get(MEMORY) or 1)


Members = dict[Allocation, None]


class QueueUsage:
    def __init__(self, scope: QueueScope) -> None:
        self.scope = scope
        self.used: Balance = {}
        """What the budget is tested against: requests, promises and, if measured, real use."""
        self.claimed: Balance = {}
        self.of_team: defaultdict[str | None, Balance] = defaultdict(dict)
        """Requests and promises."""
        self.really_used: Balance = {}
        self.working: Members = {}
        """Everything that holds capacity, except idle runners."""
        self.forced: Members = {}
        self.endless: Members = {}
        self.backfilled: Members = {}
        self.preemptible: Members = {}
        self.idle_since: float | None = None
        self.unbound: Members = {}
        """The allocations that have a Pod without a node. Filled only for an elastic Queue."""
        self.node_refusals: tuple[NodeRefusal, ...] = ()

    def left(self, name: str) -> int:
        return self.scope.budget[name] - self.used.get(name, 0)

    def has_left(self, claim: Resources) -> bool:
        """The same as `not short_of(claim)`, but fast enough to call for every line and every Pool."""
        budget = self.scope.budget
        for name, amount in claim.items():  # noqa: SIM110
            if name in budget and amount > self.left(name):
                return False
        return True

    def short_of(self, claim: Resources) -> list[str]:
        return [name for name, amount in claim.items() if name in self.scope.budget and amount > self.left(name)]


class _Entry(NamedTuple):
    """Everything that one allocation changes. It is computed once, because trials remove and restore it many times."""

    memberships: list[Members]
    amounts: list[tuple[Balance, Mapping[str, int]]]


def _own_lock(name: str, namespace: str) -> Lock:
    _, count = lock_terms(name) or ("", 1)
    return Lock(name, namespace=namespace, count=count)


class Ledger:
    def __init__(self, scopes: Mapping[str, QueueScope], sites: Mapping[BackendName, Site]) -> None:
        self.sites = sites
        self.nodes = {
            backend: {name: NodeUsage(machine, site.sample.health.get(name)) for name, machine in site.machines.items()}
            for backend, site in sites.items()
        }
        self.queues = {name: QueueUsage(scope) for name, scope in scopes.items()}
        self.allocations: dict[Allocation, _Entry] = {}
        self.idle: Members = {}
        self.of_profile: defaultdict[Key, Members] = defaultdict(dict)
        self.of_pool: defaultdict[Key, Members] = defaultdict(dict)
        """By Pool. It includes busy runners, and jobs that the Pool started cold."""
        self.holders: defaultdict[Lock, Members] = defaultdict(dict)
        self.unborn: defaultdict[str, Members] = defaultdict(dict)
        """By namespace."""
        self.in_namespace: defaultdict[tuple[BackendName, str], Balance] = defaultdict(dict)
        """By namespace: what a ResourceQuota would count of the allocations."""
        self.in_quotas: defaultdict[tuple[BackendName, str], Balance] = defaultdict(dict)
        """By namespace: what a ResourceQuota had counted of them when the snapshot was taken."""
        self.version = 0
        """Changes whenever a job's verdict might change."""
        self.opened: dict[Allocation, _Entry] = {}
        """The allocations that the snapshot shows, each with what the snapshot's own figures had counted of it."""
        self._journal: list[tuple[Allocation, _Entry, int]] = []
        """Every change since the snapshot's allocations were entered."""
        self._seen = Compared()

    def reopen(self, sites: Mapping[BackendName, Site], keeping: Set[Allocation]) -> None:
        """Prepares the ledger for another pass. Only the allocations in `keeping` stay."""
        self._undo_to(0)
        for allocation in self.opened.keys() - keeping:
            self._count(allocation, self.allocations[allocation], -1)
            _post(self.opened.pop(allocation), allocation, -1)
        self.sites = sites
        for backend, site in sites.items():
            nodes, health = self.nodes[backend], site.sample.health
            changed = *self._seen.changes((backend, Machine), site.machines), *self._seen.changes(backend, health)
            for name in nodes.keys() & changed if changed else ():
                nodes[name].observe(site.machines[name], health.get(name))

    def open_with(self, allocation: Allocation) -> None:
        """Enters what the snapshot shows, and what its samples and quotas have therefore counted already."""
        counted = self.opened[allocation] = _Entry([], [])
        if not allocation.starting and (memory := allocation.memory_in_use):
            counted.amounts.extend((node.unsampled, {MEMORY: -memory}) for node, _ in self._nodes_of(allocation))
        for name, footprint in allocation.as_foreign:
            if host := self.nodes.get(allocation.backend, {}).get(name):
                counted.amounts.append((host.free, footprint))
        if allocation.unborn_since is None and allocation.to_create is None and self._has_quota(allocation):
            counted.amounts.append((self.in_quotas[allocation.backend, allocation.namespace], _quota_claim(allocation)))
        _post(counted, allocation, 1)
        self._count(allocation, self._entry_for(allocation), 1)

    def add(self, allocation: Allocation) -> None:
        self._journal.append(change := (allocation, self._entry_for(allocation), 1))
        self._count(*change)

    def remove(self, allocation: Allocation) -> None:
        self._journal.append(change := (allocation, self.allocations[allocation], -1))
        self._count(*change)

    @property
    def changed(self) -> list[Allocation]:
        """What has been added or removed since the snapshot's allocations were entered."""
        return [allocation for allocation, _, _ in self._journal]

    @contextmanager
    def trial(self, *, without: Iterable[Allocation] = ()) -> Iterator[None]:
        """Undoes at its end everything that was added or removed inside the block."""
        length, version = len(self._journal), self.version
        try:
            for allocation in without:
                self.remove(allocation)
            yield
        finally:
            self._undo_to(length)
            self.version = version

    def nodes_for(self, request: Request, pods: PodSet) -> Iterator[NodeUsage]:
        return map(self.nodes[request.scope.backend].__getitem__, pods.machines)

    def locks_of(self, names: Iterable[str], namespace: str, queue: str) -> list[Lock]:
        usage = self.queues.get(queue)
        declared = {each.name: each.count for each in usage.scope.spec.locks} if usage else {}
        return [
            Lock(name, queue=queue, count=declared[name]) if name in declared else _own_lock(name, namespace)
            for name in dict.fromkeys(names)
        ]

    def _nodes_of(self, allocation: Allocation) -> Iterator[tuple[NodeUsage, Resources]]:
        nodes = self.nodes.get(allocation.backend, {})
        return ((nodes[name], footprint) for name, footprint in allocation.packing if name in nodes)

    def _has_quota(self, allocation: Allocation) -> bool:
        site = self.sites.get(allocation.backend)
        return bool(site and site.rules_of(allocation.namespace).quotas)

    def _undo_to(self, length: int) -> None:
        while len(self._journal) > length:
            allocation, entry, sign = self._journal.pop()
            self._count(allocation, entry, -sign)

    def _count(self, allocation: Allocation, entry: _Entry, sign: int) -> None:
        self.version += 1
        if sign > 0:
            self.allocations[allocation] = entry
        else:
            del self.allocations[allocation]
        _post(entry, allocation, sign)

    def _entry_for(self, allocation: Allocation) -> _Entry:
        usage = self.queues.get(allocation.queue)
        amounts = list(self._amounts(allocation, usage)) if allocation.claim else []
        return _Entry(list(self._memberships(allocation, usage)), amounts)

    def _amounts(self, allocation: Allocation, usage: QueueUsage | None) -> Iterator[tuple[Balance, Mapping[str, int]]]:
        claim, queue, memory = allocation.claim, allocation.queue, allocation.memory_in_use
        if self._has_quota(allocation):
            yield self.in_namespace[allocation.backend, allocation.namespace], _quota_claim(allocation)
        if usage:
            yield usage.used, claim.at_least(allocation.use) if usage.scope.spec.admission == "Measured" else claim
            if allocation.use:
                yield usage.really_used, allocation.use
            if allocation.team:
                yield usage.of_team[allocation.team], claim
            if not allocation.phantom:
                yield usage.claimed, claim
        for node, footprint in self._nodes_of(allocation):
            yield node.free, {name: -amount for name, amount in footprint.items()}
            yield node.claimed[queue], footprint
            if not allocation.endless:
                yield node.temporary[queue], footprint
            if memory:
                yield node.unsampled, {MEMORY: memory}
                if not allocation.endless:
                    yield node.memory_in_use, {queue: memory}

    def _memberships(self, allocation: Allocation, usage: QueueUsage | None) -> Iterator[Members]:
        namespace, job = allocation.namespace, allocation.job
        if allocation.idle:
            yield self.idle
        if usage and allocation.claim:
            if not allocation.idle:
                yield usage.working
            if allocation.forced:
                yield usage.forced
            if allocation.endless:
                yield usage.endless
            if job and job.status.backfilled:
                yield usage.backfilled
        if usage and allocation.unbound and usage.scope.grows:
            yield usage.unbound
        if usage and job and job.spec.preemptible:
            yield usage.preemptible
        if allocation.profile:
            yield self.of_profile[namespace, allocation.profile]
        if allocation.pool:
            yield self.of_pool[namespace, allocation.pool]
        if allocation.unborn_since is not None:
            yield self.unborn[namespace]
        if allocation.locks:
            yield from (self.holders[lock] for lock in self.locks_of(allocation.locks, namespace, allocation.queue))


def _post(entry: _Entry, allocation: Allocation, sign: int) -> None:
    for members in entry.memberships:
        if sign > 0:
            members[allocation] = None
        else:
            del members[allocation]
    for balance, amounts in entry.amounts:
        for name, amount in amounts.items():
            balance[name] = balance.get(name, 0) + sign * amount


def _quota_claim(allocation: Allocation) -> Mapping[str, int]:
    if allocation.to_create is not None:
        return allocation.to_create
    return allocation.claim | {PODS: 1} if allocation.claim else NOTHING
