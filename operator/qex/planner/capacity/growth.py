"""Decides whether a job that fits no node may ask for one, by creating a Pod that stays Pending.

qex does not model the autoscaler. It asks, and stores each refusal in the Queue's status. The jobs that a refusal
covers are planned as on a fixed cluster, until the first of them asks again and a node is added.
"""

from collections.abc import Iterable

from qex.api.autoscaling import NodeRefusal
from qex.planner.capacity.amounts import fits
from qex.planner.capacity.ledger import Ledger
from qex.planner.capacity.request import Request
from qex.planner.inputs.autoscaling import NodeDemand


def covers(refusal: NodeRefusal, demand: NodeDemand) -> bool:
    return refusal.placement == demand.placement and fits(refusal.request, demand.request)


def closest_refusal(refusals: Iterable[NodeRefusal], *demands: NodeDemand) -> NodeRefusal | None:
    """Of the refusals that cover one of these Pods, returns the one for the largest request."""
    covering = (each for each in refusals if any(covers(each, demand) for demand in demands))
    return max(covering, key=lambda each: sorted(each.request.items()), default=None)


def refusal_of(ledger: Ledger, request: Request) -> NodeRefusal | None:
    """Returns the refusal that keeps a job from asking for a node, if there is one."""
    return closest_refusal(ledger.queues[request.scope.name].node_refusals, *(pods.demand for pods in request.pods))


def may_ask(ledger: Ledger, request: Request) -> bool:
    prefers_existing_nodes = request.is_gated_group and not request.hopeless
    return request.could_use_a_new_node and not prefers_existing_nodes and refusal_of(ledger, request) is None
