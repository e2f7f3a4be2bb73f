"""Asks the autoscaler about a job that fits no existing node, while the budget has no capacity for the job's own Pod.

Budget is reserved for such a job like for any other. Without an answer, the Queue would drain for a job that may never
get a node. So a probe Pod asks in its place. That Pod has the job's size and placement but none of its code, so it
needs no budget. It is deleted as soon as the autoscaler answers.
"""

from collections.abc import Iterable

from qex.api.job import Job
from qex.api.pod import PodShape, Template
from qex.api.quantities import MEMORY
from qex.api.queue import BackendName
from qex.planner.capacity.amounts import fits
from qex.planner.capacity.placement import ANY_POD
from qex.planner.capacity.request import Request
from qex.planner.decisions import Remove, Start
from qex.planner.inputs.autoscaling import ANSWER_WITHIN, NodeDemand, NodeProbe
from qex.planner.inputs.workloads import Role, Tag, Workload
from qex.planner.launch import Launch
from qex.planner.scheduling.reservation import Front
from qex.planner.steps import Decisions, Remember, WakeAt
from qex.planner.view import View

_ANY_IMAGE = "busybox"
"""For a job that names no image. The Pod is deleted before its image is needed."""


def can_ask_for(request: Request) -> bool:
    """True if no existing node could hold the job, and a Pod without its workspace would get the same answer."""
    return not (request.pods[0].machines or request.tied_to)


def pod_of(view: View, probe: NodeProbe | None) -> Workload | None:
    """Returns the probe's Pod, unless that is gone or is being deleted."""
    pod = view.snapshot.sites[BackendName.KUBERNETES].workloads.get(probe.name) if probe else None
    return None if pod is None or pod.stopping else pod


def remove_finished(view: View) -> Decisions:
    for probe in view.carry.node_probes.values():
        if pod := pod_of(view, probe):
            yield WakeAt(deadline := probe.at + ANSWER_WITHIN)
            if pod.answer or pod.machine or pod.ending or deadline <= view.now:
                yield Remove(pod)


def ask_for_the_head(view: View, front: Front, asked: Iterable[NodeDemand]) -> Decisions:
    """Asks once for a job, when budget is first reserved for it. `asked` is what the Pending Pods ask for already."""
    head = front.protected
    if head and front.reserved and head.shortage.of_budget_only and can_ask_for(head.request):
        last = view.carry.node_probes.get(head.request.scope.name)
        demand = head.request.pods[0].demand
        is_asked = any(each.placement == demand.placement and fits(demand.request, each.request) for each in asked)
        if not is_asked and (last is None or last.job_uid != head.job.uid):
            yield from ask(view, head.job, head.request)


def ask(view: View, job: Job, request: Request) -> Decisions:
    """Creates a probe Pod, unless the Queue has one already, or has got one in this pass."""
    scope, pods, probes = request.scope, request.pods[0], view.carry.node_probes
    if pod_of(view, last := probes.get(scope.name)) or (last and last.at == view.now):
        return
    probe = NodeProbe(f"qex-node-probe-{job.uid[:8]}-{int(view.now * 1000):x}", job.uid, pods.demand, view.now)
    yield Remember(node_probes={**probes, scope.name: probe})
    yield Start(
        Launch(
            name=probe.name,
            backend=scope.backend,
            tag=Tag(role=Role.PROBE, namespace=job.namespace),
            argv=("true",),
            request=pods.demand.request,
            memory_limit=pods.demand.request.get(MEMORY, 0),
            image=job.spec.image or (request.profile and request.profile.spec.image) or _ANY_IMAGE,
            template=_placing(pods.fleet.shape or ANY_POD),
            node_selector=scope.spec.node_selector,
            tolerations=scope.spec.tolerations,
        )
    )


def _placing(shape: PodShape) -> Template:
    spec = {"nodeSelector": shape.node_selector, "tolerations": [each.wire() for each in shape.tolerations]}
    return Template({"spec": spec | ({"affinity": shape.affinity.wire()} if shape.node_terms else {})})
