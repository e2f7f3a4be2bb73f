"""The three tests of a request: the budget, a node's capacity for each Pod, and that node's health."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from operator import attrgetter

from qex.api.quantities import CPU, MEMORY, Resources
from qex.api.reasons import Reason
from qex.planner.capacity import growth
from qex.planner.capacity.amounts import fits, fits_in_both, lacking
from qex.planner.capacity.ledger import Ledger, NodeUsage, QueueUsage
from qex.planner.capacity.request import Packing, PodSet, Request, pack
from qex.planner.capacity.scope import QueueScope
from qex.planner.waits import capacity as waits
from qex.planner.waits.base import Wait, part
from qex.planner.waits.nodes import NoNewNode
from qex.planner.waits.size import TooFewNodes, WaitsForIdle

_MEASURED_BRAKE = 0.9
_EMPTINESS = attrgetter("emptiness")


@dataclass(slots=True)
class Fit:
    packing: Packing
    """Empty if no node was tested, or if the job asks for one."""
    asks_for_a_node: bool = False


@dataclass(slots=True)
class Shortage:
    wait: Wait
    helpable: bool = False
    """True if the job would start once this Queue's own work ended, so that capacity can be reserved for it."""
    of_budget_only: bool = False
    """True if the job will ask for a node once the budget allows, so that no node need be kept for it."""


def fit(ledger: Ledger, request: Request, now: float) -> Fit | None:
    return None if request.hopeless or budget_wait(ledger, request, now) else on_nodes(ledger, request)


def fit_or_ask(ledger: Ledger, request: Request, now: float) -> Fit | None:
    if (found := fit(ledger, request, now)) or not growth.may_ask(ledger, request):
        return found
    return None if budget_wait(ledger, request, now) else Fit((), asks_for_a_node=True)


def judge(ledger: Ledger, request: Request, now: float) -> Fit | Shortage:
    if not request.could_use_a_new_node:
        return _judge_without_growth(ledger, request, now)
    if request.is_gated_group:
        verdict = _judge_without_growth(ledger, request, now)
        if isinstance(verdict, Fit) or verdict.helpable:  # waiting for existing nodes is the safer way
            return verdict
    refusal, wait = growth.refusal_of(ledger, request), budget_wait(ledger, request, now)
    if refusal is None:
        if wait and _fits_once_own_work_ends(ledger, request, has_budget=False, on_new_nodes=True):
            return Shortage(wait, helpable=True, of_budget_only=True)
        if wait is None:
            return fit(ledger, request, now) or Fit((), asks_for_a_node=True)
    verdict = _judge_without_growth(ledger, request, now)
    if isinstance(verdict, Fit) or refusal is None or (wait and not request.hopeless):
        return verdict
    has_only_fixed_nodes = refusal.reason is Reason.NO_NODE_FITS and not request.hopeless
    if has_only_fixed_nodes or isinstance(verdict.wait, TooFewNodes):
        return verdict
    wait = NoNewNode(request.scope.name, refusal.reason, refusal.message, fits_a_node=not request.hopeless)
    return Shortage(wait, verdict.helpable)


def _judge_without_growth(ledger: Ledger, request: Request, now: float) -> Fit | Shortage:
    if request.hopeless:
        return Shortage(request.hopeless)
    wait = budget_wait(ledger, request, now)
    if wait is None and (found := on_nodes(ledger, request)):
        return found
    scope, endless = request.scope, list(ledger.queues[request.scope.name].endless)
    if _fits_once_own_work_ends(ledger, request, has_budget=wait is None):
        # A Job that starts when one Pod fits still requests the budget for all its Pods.
        needed = request.claim if request.pod_count > 1 else request.pods[0].demand.request
        return Shortage(wait or waits.NodesTaken(scope.name, needed, request.pod_count), helpable=True)
    if endless:
        with ledger.trial(without=endless):
            is_in_the_way = _fits_once_own_work_ends(ledger, request, has_budget=wait is None)
        if is_in_the_way:
            holders = tuple(sorted(each.holder for each in endless))
            return Shortage(
                waits.BehindEndless(scope.name, request.claim, holders, request.namespace, bool(request.over))
            )
    return Shortage(_others_wait(ledger, request))


def _fits_once_own_work_ends(ledger: Ledger, request: Request, *, has_budget: bool, on_new_nodes: bool = False) -> bool:
    """Whether the job would fit if all the work of its Queue that is meant to end did end."""
    scope = request.scope
    if endless := ledger.queues[scope.name].endless:
        taken = Resources.total(each.claim for each in endless)
        left = {name: most - taken.get(name, 0) for name, most in scope.budget.items()}
        if request.over or not fits(request.claim, request.claim | left):
            return False
    if on_new_nodes or not scope.tests_nodes:
        return True

    def helpful(pods: PodSet) -> Iterator[NodeUsage]:
        nodes = ledger.nodes_for(request, pods)
        return (node for node in nodes if _own_work_is_in_the_way(scope, pods, node, has_budget=has_budget))

    def without_own_work(pods: PodSet) -> Iterator[tuple[str, dict[str, int]]]:
        for node in helpful(pods):
            free = Resources.total((node.free, node.temporary[scope.name]))
            yield node.machine.name, _really_free(scope, node, free, node.memory_in_use.get(scope.name, 0))

    if request.pod_count == 1:  # the same as packing, at a fraction of the cost
        return any(helpful(request.pods[0]))
    return bool(pack(request, without_own_work))


def _awaited_nodes(ledger: Ledger, request: Request, shortage: Shortage) -> list[NodeUsage]:
    """Returns the nodes on which the job waits for capacity."""
    if shortage.of_budget_only or not request.scope.tests_nodes:
        return []
    found = {
        node: None
        for pods in request.pods
        for node in ledger.nodes_for(request, pods)
        if not shortage.helpable or _own_work_is_in_the_way(request.scope, pods, node, has_budget=False)
    }
    return list(found)


def would_deprive(
    ledger: Ledger, kept: Request, shortage: Shortage, other: Request, *, asks_for_a_node: bool = False
) -> bool:
    """True if starting `other` would use what `kept` lacks, or would make it lack something."""
    scope = kept.scope
    if other.scope is scope:
        usage, shared = ledger.queues[scope.name], other.claim.keys() & kept.claim.keys() & scope.budget.keys()
        if kept.over or any(usage.left(name) - other.claim[name] < kept.claim[name] for name in shared):
            return True
    nodes = [] if asks_for_a_node else _awaited_nodes(ledger, kept, shortage)
    if not nodes or not other.scope.tests_nodes or other.scope.backend is not scope.backend:
        return False
    wanted, memory = kept.pods[0].footprint, kept.pods[0].footprint.get(MEMORY, 0)
    enough = kept.pod_count + other.pod_count
    ready = list(
        islice((node for node in nodes if fits(wanted, node.free) and _has_memory(scope, node, memory)), enough)
    )
    if len(ready) == enough:
        return False
    # kube-scheduler chooses the node, so protect every node that `kept` needs and the Pod could be placed on.
    targets = nodes if kept.pod_count > 1 else [max(ready or nodes, key=lambda node: _slack(node, wanted))]
    if not any(node.machine.name in pods.machines for node in targets for pods in other.pods):
        return False
    taken = Resources.total(pods.footprint for pods in other.pods for _ in range(pods.count))
    return kept.pod_count > 1 or (
        not _has_memory(scope, targets[0], memory + taken.get(MEMORY, 0))
        or any(targets[0].free.get(name, 0) - taken[name] < wanted[name] for name in taken.keys() & wanted.keys())
    )


def _slack(node: NodeUsage, wanted: Resources) -> float:
    """The share of the node that would be left of the scarcest resource."""
    size = node.machine.allocatable
    return min((node.free.get(name, 0) - amount) / (size.get(name) or 1) for name, amount in wanted.items() if amount)


def budget_wait(ledger: Ledger, request: Request, now: float) -> Wait | None:
    scope, usage = request.scope, ledger.queues[request.scope.name]
    if request.over:
        settled_at = None if usage.working or usage.idle_since is None else usage.idle_since + scope.spec.settle
        if settled_at is not None and settled_at <= now and not any(usage.used.values()):
            return None
        return WaitsForIdle(*request.overage, scope.spec.settle, settled_at)
    if short := usage.short_of(request.claim):
        return _budget_taken(request, *short)
    if usage.forced and any(usage.left(name) < 0 for name in scope.budget):  # that may have been raised since
        return waits.ForcedJobRuns(scope.name)
    if nearly_full := _braked(usage):
        return waits.BudgetInUse(scope.name, part(scope.budget, nearly_full))
    return None


@lru_cache(maxsize=4096)
def _budget_taken(request: Request, *short: str) -> Wait:
    """Returns the same object in every pass, so that comparing a job's wait with its last one is cheap."""
    return waits.BudgetTaken(request.scope.name, part(request.claim, short), part(request.scope.budget, short))


def _braked(usage: QueueUsage) -> list[str]:
    """Returns the resources whose measured use is so high that no job may start."""
    if usage.scope.spec.admission != "Measured":
        return []
    budget = usage.scope.budget
    return [name for name in (CPU, MEMORY) if usage.really_used.get(name, 0) > _MEASURED_BRAKE * budget[name]]


def on_nodes(ledger: Ledger, request: Request) -> Fit | None:
    scope = request.scope
    if not scope.tests_nodes:
        return Fit(())

    def healthy(pods: PodSet) -> Iterator[tuple[str, dict[str, int]]]:
        roomy = [node for node in ledger.nodes_for(request, pods) if fits(pods.footprint, node.free)]
        # Prefer the emptiest node, as kube-scheduler does, so that the guess is usually right.
        for node in sorted(roomy, key=_EMPTINESS, reverse=True):
            if not _under_pressure(scope, node) and _has_memory(scope, node, pods.footprint.get(MEMORY, 0)):
                yield node.machine.name, node.free if pods.count == 1 else _really_free(scope, node, node.free)

    packing = pack(request, healthy)
    return Fit(packing) if packing else None


def _really_free(scope: QueueScope, node: NodeUsage, free: dict[str, int], freed: int = 0) -> dict[str, int]:
    """Lowers the free memory to what was measured, so that several Pods do not count on the same memory."""
    if node.free_memory is None:
        return free
    return free | {MEMORY: min(free.get(MEMORY, 0), node.free_memory + freed - scope.reserve_on(node.machine))}


def _under_pressure(scope: QueueScope, node: NodeUsage) -> bool:
    return node.machine.under_pressure or (node.health.pressure or 0) > scope.spec.machine.max_pressure


def _has_memory(scope: QueueScope, node: NodeUsage, memory: int) -> bool:
    return node.free_memory is None or node.free_memory - scope.reserve_on(node.machine) >= memory


def _own_work_is_in_the_way(scope: QueueScope, pods: PodSet, node: NodeUsage, *, has_budget: bool) -> bool:
    own = node.temporary[scope.name]
    if _under_pressure(scope, node) and (not any(own.values()) or (has_budget and fits(pods.footprint, node.free))):
        return False
    memory = pods.footprint.get(MEMORY, 0) - node.memory_in_use.get(scope.name, 0)
    return fits_in_both(pods.footprint, node.free, own) and _has_memory(scope, node, memory)


def _pressure_on_some(ledger: Ledger, request: Request) -> Wait | None:
    """Returns the wait of a job with several Pods that needs a node which is under memory pressure."""
    scope = request.scope

    def without_own_work(pods: PodSet) -> Iterator[tuple[str, Resources]]:
        for node in ledger.nodes_for(request, pods):
            yield node.machine.name, Resources.total((node.free, node.claimed[scope.name]))

    needed = (ledger.nodes[scope.backend][name] for name, _ in pack(request, without_own_work) or ())
    pressed = next((node for node in needed if _under_pressure(scope, node)), None)
    return waits.Pressure(scope.name, pressed.machine.name, scope.spec.machine.max_pressure) if pressed else None


def _others_wait(ledger: Ledger, request: Request) -> Wait:
    scope, queue, wanted = request.scope, request.scope.name, request.pods[0].footprint
    if request.pod_count > 1:
        return _pressure_on_some(ledger, request) or waits.OthersLeaveTooLittle(queue, request.claim, request.pod_count)
    nodes, without_own, shared = list(ledger.nodes_for(request, request.pods[0])), [], []
    for node in nodes:
        if not lacking(wanted, node.free, node.claimed[queue]):
            without_own.append(node)
        elif not lacking(wanted, node.free, *node.claimed.values()):
            shared.append(node)
    if shared:
        peers = {name for node in shared for name, claimed in node.claimed.items() if any(claimed.values())} - {queue}
        short = lacking(wanted, shared[0].free, shared[0].claimed[queue])
        return waits.Peer(queue, part(wanted, short), tuple(sorted(peers)))
    if not without_own:
        left = {node: Resources.total((node.free, *node.claimed.values())) for node in nodes}
        node = max(left, key=lambda each: min(left[each].get(name, 0) / (n or 1) for name, n in wanted.items()))
        short = lacking(wanted, left[node])
        shown = Resources({name: max(0, left[node].get(name, 0)) for name in short})
        return waits.NodeTaken(queue, part(wanted, short), node.machine.name, shown)
    memory = wanted.get(MEMORY, 0)
    node = max(without_own, key=lambda each: (fits(wanted, each.free), each.free_memory or 0))
    if _has_memory(scope, node, memory):
        return waits.Pressure(queue, node.machine.name, scope.spec.machine.max_pressure)
    free, reserve = node.free_memory or 0, scope.reserve_on(node.machine)
    return waits.NodeShortOfMemory(queue, memory, node.machine.name, free, reserve)
