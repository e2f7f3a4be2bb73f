"""A Queue's status, and how many jobs wait for each Queue, Profile and Pool."""

from collections import Counter
from collections.abc import Mapping

from qex.api.autoscaling import MAX_GROUPS, AutoscalingStatus
from qex.api.base import Key
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.quantities import CPU, MEMORY, MIB, Resources
from qex.api.queue import Head, Queue
from qex.api.reasons import FINAL, WAITING, Phase
from qex.planner.capacity.ledger import Ledger
from qex.planner.capacity.request import Request
from qex.planner.capacity.scope import QueueScope
from qex.planner.index.lines import JobLine
from qex.planner.reports import conditions
from qex.planner.reports.conditions import READY, Verdict
from qex.planner.scheduling import order
from qex.planner.scheduling.reservation import Blocked, Front
from qex.planner.steps import Decisions, SetStatus
from qex.planner.view import View
from qex.planner.waits.base import Wait

Queued = Counter[tuple[str, Key]]
"""By kind and key."""


def count_queued(requests: Mapping[JobLine, Request | Wait]) -> Queued:
    queued = Queued()
    for line, request in requests.items():
        if isinstance(request, Wait):
            queued[Queue.kind, ("", line.sample.queue_name)] += len(line)
            continue
        queued[Queue.kind, ("", request.scope.name)] += len(line)
        if request.profile:
            queued[Profile.kind, request.profile.key] += len(line)
        if request.pool:
            queued[Pool.kind, request.pool.key] += len(line)
    return queued


def report(view: View, ledger: Ledger, queue: Queue, front: Front, queued: Queued) -> Decisions:
    usage, counts, overload = ledger.queues[queue.name], view.index.counts, view.snapshot.overload
    scope, site = usage.scope, view.snapshot.sites.get(usage.scope.backend)
    starting = counts[queue.name, Phase.STARTING]
    verdicts = {"Ready": _readiness(scope), "Paused": conditions.paused(queue, starting)}
    verdicts["Measuring"] = True, "Measuring", ""
    if site and site.sample.problem:
        verdicts["Measuring"] = False, "NoUsageSource", f"Jobs keep their stated sizes: {site.sample.problem}"
    if overload or any(each.type == "Overloaded" for each in queue.status.conditions):
        verdicts["Overloaded"] = (True, "TooManyJobs", overload) if overload else (False, "WithinLimit", "")
    if missing := view.snapshot.enforcement.missing:
        faults = " ".join(f"The admission policy {name} is not in force: {fault}." for name, fault in missing.items())
        verdicts["PolicyMissing"] = True, "NotInForce", f"{faults} Run `helm upgrade` again, or apply all of crds/."
    elif any(each.type == "PolicyMissing" for each in queue.status.conditions):
        verdicts["PolicyMissing"] = False, "InForce", ""
    machines = (machine.allocatable for machine in scope.machines)
    claimed = {name: amount for name, amount in usage.claimed.items() if amount}
    yield SetStatus(
        queue,
        backend=scope.backend if site else queue.status.backend,
        budget=_in_mebibytes(scope.size) if scope.has_shares else scope.size,
        used=Resources(dict.fromkeys(scope.budget, 0) | claimed),
        largest_machine=max(machines, key=lambda each: (each.get(CPU, 0), each.get(MEMORY, 0)), default=None),
        queued=queued[queue.kind, queue.key],
        starting=starting,
        running=counts[queue.name, Phase.RUNNING],
        awaiting_release=counts[queue.name, Phase.AWAITING_RELEASE],
        finished={phase: count for phase in FINAL if (count := counts[queue.name, phase])} or None,
        head=_describe(view, front, front.head),
        protected=_describe(view, front, front.protected) if front.protected is not front.head else None,
        teams=order.team_records(usage, queue.status.teams, view.now),
        autoscaling=_autoscaling(view, queue, scope),
        observed_generation=queue.metadata.generation,
        conditions=conditions.updated(queue.status.conditions, view.now, **verdicts),
    )


def _autoscaling(view: View, queue: Queue, scope: QueueScope) -> AutoscalingStatus | None:
    if not (scope.on_nodes and (site := view.snapshot.sites.get(scope.backend))):
        return None
    seen, known = site.autoscaling, queue.status.autoscaling
    if known is None and not (seen.autoscalers or (seen.unseen and scope.grows)):
        return None
    status = (known or AutoscalingStatus()).but(
        autoscalers=seen.autoscalers, unseen=seen.unseen, groups=seen.groups[:MAX_GROUPS]
    )
    return status if scope.grows else status.but(refusals=())


def _readiness(scope: QueueScope) -> Verdict:
    if scope.problem:
        return False, "Invalid", f"The Queue cannot be used: {scope.problem}."
    if scope.away:
        return False, "BackendUnavailable", scope.away
    if not scope.spec.elastic and not scope.fleet().machines:
        return False, "NoMachine", "No ready, uncordoned node matches the Queue's nodeSelector and tolerations."
    return READY


def _in_mebibytes(budget: Resources) -> Resources:
    """A share of a node's memory is an odd number of bytes, which nobody can read."""
    return Resources(budget | {MEMORY: budget[MEMORY] // MIB * MIB}) if budget[MEMORY] % 1000 else budget


def _describe(view: View, front: Front, blocked: Blocked | None) -> Head | None:
    if blocked is None or (job := view.latest(blocked.job)).status.phase not in WAITING:
        return None
    return Head(
        name=job.name,
        namespace=job.namespace,
        reason=blocked.shortage.wait.reason,
        reserved=blocked is front.protected and front.reserved,
        passed_by=job.status.passed_by,
        blocked_since=job.status.blocked_since,
    )
