"""Follows the Pods of an elastic Queue that have no node, and acts on what the autoscaler answers about them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from math import inf

from qex.api.autoscaling import MAX_ARRIVALS, AutoscalingStatus, NodeArrival, NodeRefusal
from qex.api.base import Key
from qex.planner.capacity import fitting, growth
from qex.planner.capacity.amounts import fits
from qex.planner.capacity.ledger import Allocation, Ledger, QueueUsage
from qex.planner.capacity.request import PodSet, Request
from qex.planner.inputs.autoscaling import ANSWER_WITHIN, Autoscaling, NodeAnswer, NodeDemand
from qex.planner.pools import health
from qex.planner.scheduling import node_probes
from qex.planner.scheduling.gated_releases import GatedReleases
from qex.planner.scheduling.node_refusals import NodeRefusals, forgotten_at
from qex.planner.steps import Commit, Decisions, Remember, SetStatus, WakeAt
from qex.planner.view import View

_UNKNOWN = AutoscalingStatus()


@dataclass(frozen=True, slots=True)
class PendingPod:
    held: Allocation
    request: Request
    asked_at: float

    @property
    def pods(self) -> PodSet:
        return self.request.pods[0]

    @property
    def answer(self) -> NodeAnswer | None:
        return self.held.answer

    @property
    def key(self) -> Key:
        return self.held.key

    @property
    def is_outdated(self) -> bool:
        """True if the job's size has changed since the Pod was created, so that a refusal says nothing about it."""
        job = self.held.job
        admission = job.status.admission if job and not job.spec.external else None
        return admission is not None and admission.request != self.request.size.request

    def awaits_an_answer(self, now: float) -> bool:
        return self.answer is None and now < self.asked_at + ANSWER_WITHIN


class Growth:
    """Handles the autoscaler's answers for one elastic Queue, in one pass."""

    def __init__(self, view: View, ledger: Ledger, usage: QueueUsage) -> None:
        self._view = view
        self._ledger = ledger
        self._usage = usage
        self._reported: Autoscaling = view.snapshot.sites[usage.scope.backend].autoscaling
        self._refusals = NodeRefusals(usage.node_refusals, self._reported.groups, view.now)
        self._arrivals = {each.node: each for each in self._status.arrivals}
        self.coming: dict[Key, str] = {}
        """For each Pod for which a node is coming, that node's group."""
        self.answers_used: dict[Key, float] = {}
        self.asking_again: list[tuple[Key, Request]] = []
        """The jobs that have asked again for a node, and have neither got one nor been queued again yet."""
        self.due: list[NodeRefusal] = []
        """The refusals about which the first job that they cover should ask again."""
        self.asked: list[NodeDemand] = []
        """What the Pods without a node ask for."""
        self.gated = GatedReleases(self._reported)

    def hear(self, request_of: Callable[[Allocation], Request | None], entered: Iterable[Allocation]) -> Decisions:
        """Acts on the answers about Pending Pods.

        `entered` are the allocations that may have changed since the last pass.
        """
        for held in entered:
            if held.queue == self._usage.scope.name and held.bound_at and (request := request_of(held)):
                self._note_arrival(held, request)
        yield from self._hear_about_the_probe_pod()
        pending = [
            PendingPod(held, request, _asked_at(held))
            for held in self._usage.unbound
            if not held.leaving and (request := request_of(held))
        ]
        alike: defaultdict[object, list[PendingPod]] = defaultdict(list)
        for pod in pending:
            alike[pod.pods.fleet.placement, *pod.pods.footprint.items()].append(pod)
        for pods in alike.values():
            yield from self._hear_about(_in_order(pods))
        pending = [pod for pod in pending if not pod.held.leaving]
        self.asked = [pod.pods.demand for pod in pending]
        yield from self._review_refusals([pod for pod in pending if pod.key not in self.coming])
        self._count_on_free_nodes(pending)
        yield from self._count_gated(pending)
        self._keep_budget_of_refused_pods(request_of)
        for held in self._usage.unbound:
            if held.leaving and held.job and held.job.status.blocked_since and (request := request_of(held)):
                self.asking_again.append((held.job.key, request))

    def record(self, postponed: Iterable[NodeRefusal]) -> Decisions:
        """Stores the refusals and arrivals in the Queue's status. It runs after the walk of the queue."""
        for refusal in postponed:
            self._refusals.postpone(refusal)
        for refusal in self._refusals.current:
            yield from (WakeAt(refusal.ask_again_at), WakeAt(forgotten_at(refusal)))
        newest = sorted(self._arrivals.values(), key=lambda each: (each.at, each.node))[-MAX_ARRIVALS:]
        status = self._status.but(refusals=self._refusals.current, arrivals=tuple(newest))
        if status != self._status and (queue := self._view.queue(self._usage.scope.name)):
            yield SetStatus(queue, autoscaling=status)

    @property
    def _status(self) -> AutoscalingStatus:
        queue = self._view.queue(self._usage.scope.name)
        return (queue and queue.status.autoscaling) or _UNKNOWN

    def _note_arrival(self, held: Allocation, request: Request) -> None:
        """A Pod that is bound to a node younger than its request shows that the cluster grew, and how long it took."""
        assert held.bound_at is not None
        asked_at, nodes = _asked_at(held), self._view.snapshot.sites[held.backend].machines
        node = nodes.get(held.packing[0][0]) if held.packing else None
        if node is None or node.created_at < int(asked_at):
            return
        self._refusals.lift(request.pods[0].demand, asked_at)
        took, known = round(max(held.bound_at - asked_at, 0), 3), self._arrivals.get(node.name)
        # Use the longest wait, because only the Pod that asked first has waited for the node's whole start.
        if held.answer and held.answer.group and (known is None or known.took < took):
            arrival = NodeArrival(node=node.name, group=held.answer.group, at=node.created_at, took=took)
            self._arrivals[node.name] = arrival

    def _hear_about_the_probe_pod(self) -> Decisions:
        probes, queue = self._view.carry.node_probes, self._usage.scope.name
        pod = node_probes.pod_of(self._view, probe := probes.get(queue))
        if not (probe and pod and pod.answer):
            return
        if pod.answer.is_yes:
            self._refusals.lift(probe.demand, probe.at)
        else:
            self._refusals.add(probe.demand, pod.answer, probe.at)
            yield Remember(node_probes={**probes, queue: replace(probe, job_uid=None)})

    def _hear_about(self, alike: list[PendingPod]) -> Decisions:
        """An autoscaler treats equal Pods as interchangeable, so each refusal takes back the last of them in order."""
        used, answered = self._view.carry.answers_used, [(pod, pod.answer) for pod in alike if pod.answer]
        refused = [(pod, answer) for pod, answer in answered if not answer.is_yes]
        for pod, answer in answered:
            if answer.is_yes:
                # A gated Pod stays Pending after a refusal, so it can get a node without having asked again.
                since = answer.at if pod.request.is_gated_pod and not refused else pod.asked_at
                self._refusals.lift(pod.pods.demand, since)
        fresh = [(pod, answer) for pod, answer in refused if used.get(pod.key) != answer.at]
        self.answers_used |= {pod.key: answer.at for pod, answer in refused}
        if current := [answer for pod, answer in fresh if not pod.is_outdated]:
            latest, asked_at = max(current, key=lambda each: each.at), max(pod.asked_at for pod in alike)
            self._refusals.add(
                alike[0].pods.demand, latest, asked_at, is_gated=any(it.request.is_gated_pod for it in alike)
            )
        group = self._group_coming_for(alike)
        surplus = len(fresh) if group is not None else len(alike) * bool(refused)
        for pod in [pod for pod in reversed(alike) if pod.held.can_be_taken_back][:surplus]:
            yield from self._take_back(pod.held)
        for pod in alike if group is not None else ():
            # No node is coming for a Pod that was refused and cannot be taken back.
            if not pod.held.leaving and (pod.held.can_be_taken_back or pod.answer is None or pod.answer.is_yes):
                self.coming[pod.key] = (pod.answer and pod.answer.group) or group or ""

    def _group_coming_for(self, alike: list[PendingPod]) -> str | None:
        growing = {group.name for group in self._reported.groups if group.coming}
        answers = filter(None, (pod.answer for pod in alike))
        named = (each.group for each in answers if each.is_yes or each.group in growing)
        # The Pod that triggered the scale-up may have been taken back, so that an earlier job gets its node.
        inherited = (self._view.carry.nodes_coming.get(pod.key) for pod in alike)
        return next(chain(named, (group for group in inherited if group in growing)), None)

    def _take_back(self, held: Allocation) -> Decisions:
        held.leaving = True
        job = self._view.latest(held.job) if held.job else None
        if job and job.status.admission:
            yield Commit(job.with_status(admission=job.status.admission.but(taken_back=True)))
        else:
            yield from health.retire(self._view, held)

    def _review_refusals(self, unserved: list[PendingPod]) -> Decisions:
        """Finds the refusals about which a job should ask again. No node is coming for the `unserved` Pods."""
        self._refusals.review(pod.pods.demand for pod in unserved)
        refusals = self._usage.node_refusals = self._refusals.current
        self.due = list(filter(self._refusals.is_due, refusals))
        for pod in unserved if refusals else ():
            refusal = growth.closest_refusal(refusals, pod.pods.demand)
            # A gated Pod stays Pending after a refusal, so it never stops asking.
            is_asking = refusal and (pod.asked_at > refusal.at or pod.request.is_gated_pod)
            if is_asking and (pod.answer or pod.awaits_an_answer(self._view.now)):
                self.due = [each for each in self.due if each is not refusal]
                yield WakeAt(pod.asked_at + ANSWER_WITHIN)
                if pod.held.job and pod.answer is None:
                    self.asking_again.append((pod.held.job.key, pod.request))

    def _count_on_free_nodes(self, pending: list[PendingPod]) -> None:
        """Counts Pending Pods on the nodes where they now fit, because kube-scheduler is about to bind them."""
        homeless: set[Request] = set()
        for pod in pending:
            if pod.held.packing or pod.request in homeless or pod.request.hopeless:
                continue
            if (fit := fitting.on_nodes(self._ledger, pod.request)) is None:
                homeless.add(pod.request)
                continue
            self._ledger.remove(pod.held)
            self._ledger.add(replace(pod.held, packing=fit.packing))
            self.asking_again = [each for each in self.asking_again if each[0] != pod.held.holder]

    def _keep_budget_of_refused_pods(self, request_of: Callable[[Allocation], Request | None]) -> None:
        """A refused external Pod holds no budget, unless an existing node could hold it.

        Such a Pod is bound as soon as that node has capacity, and would then take its Queue or team over the limit.
        """
        for held in [each for each in self._usage.unbound if each.answer and not each.answer.is_yes]:
            request = request_of(held) if held.job and held.job.spec.external else None
            if request and not request.hopeless and not fits(request.claim, held.claim):
                self._ledger.remove(held)
                self._ledger.add(replace(held, claim=held.claim.at_least(request.claim)))

    def _count_gated(self, pending: list[PendingPod]) -> Decisions:
        about_to_be_bound = {held.key for held in self._usage.unbound if held.packing}
        for pod in pending:
            if pod.key in self.coming:
                self.gated.note_node_coming(pod.pods, self.coming[pod.key])
            may_get_a_node = pod.key in self.coming or pod.awaits_an_answer(self._view.now)
            if pod.request.is_gated_pod and may_get_a_node and pod.key not in about_to_be_bound:
                self.gated.note_release(pod.held.holder, pod.request)
                yield WakeAt(pod.asked_at + ANSWER_WITHIN)


def remember(view: View, queues: Iterable[Growth]) -> Iterator[Remember]:
    queues = list(queues)
    coming = {key: group for each in queues for key, group in each.coming.items()}
    used = {key: at for each in queues for key, at in each.answers_used.items()}
    if (coming, used) != (view.carry.nodes_coming, view.carry.answers_used):
        yield Remember(nodes_coming=coming, answers_used=used)


def _asked_at(held: Allocation) -> float:
    admission = held.job.status.admission if held.job else None
    return admission.at if admission else held.workload.created_at if held.workload else 0


def _in_order(pods: list[PendingPod]) -> list[PendingPod]:
    """Sorts by priority, with teams taking turns as under fair share. Runners come last."""
    ranks: dict[Key, tuple[float, ...]] = {}
    turns: Counter[tuple[str | None, int]] = Counter()
    of_jobs = [(pod, pod.held.job) for pod in pods if pod.held.job]
    for pod, job in sorted(of_jobs, key=lambda each: (-each[1].spec.priority, each[1].submitted)):
        team = pod.request.team
        turns[team.name, priority := team.priority(job.spec.priority)] += 1
        ranks[pod.key] = -priority, turns[team.name, priority] / team.weight, len(ranks)
    return sorted(pods, key=lambda each: ranks.get(each.key, (inf,)))
