"""The capacity that an external workload requests, and the capacity and locks that it holds."""

from collections.abc import Hashable, Iterator
from itertools import chain, repeat

from qex.api.external import AlikePods, External
from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.quantities import CPU, MEMORY, NOTHING, Resources
from qex.api.queue import BackendName, QueueSpec
from qex.api.reasons import ACTIVE, Reason
from qex.planner.capacity.amounts import PODS, add
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import PodSet, Request
from qex.planner.capacity.sizing import Size
from qex.planner.inputs.external import ExternalWorkload, LivePod
from qex.planner.inputs.history import Past
from qex.planner.lifecycle import new_nodes
from qex.planner.sources.external import wording
from qex.planner.sources.external.pairing import is_welcome, job_of, workload_of
from qex.planner.view import View
from qex.planner.waits.base import VerbatimWait, Wait, queue_blockers
from qex.planner.waits.references import NoQueue


def shape(job: Job) -> Hashable:
    known = job.status.external
    if known is None:
        return job.spec.queue
    pods = ((each.count, *each.request.items(), each.template) for each in known.pods)
    return job.spec.queue, _creates_pods(job.spec.external), known.endless, known.staggered, *pods


def request(view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
    scope, known = catalog.scope(job.spec.queue, job.namespace), job.status.external
    if isinstance(scope, Wait):
        return scope
    if not scope.on_nodes:
        return NoQueue(scope.name, f"Jobs and Pods run on nodes, and its backend is {scope.backend}")
    if known is None or not (wanted := known.pods):
        return VerbatimWait(Reason.BACKOFF, "The workload needs no Pods at the moment.")
    for each in wanted:
        for label, value in each.template.shape.node_selector.items() if each.template else ():
            if scope.spec.node_selector.get(label, value) != value:
                return VerbatimWait(
                    Reason.NO_NODE_FITS, wording.selectors_clash(scope.name, label), queue_blockers(scope.name)
                )

    sizes = [_request_of(view, job.namespace, job.spec.external, each) for each in wanted]
    claim = Resources.total(
        _times(_claim(scope.spec, size), each.count) for each, size in zip(wanted, sizes, strict=True)
    )
    pods = [
        PodSet(
            1 if known.staggered else each.count,
            scope.footprint(size),
            scope.fleet_in(job.namespace, each.template, size),
        )
        for each, size in zip(wanted, sizes, strict=True)
    ]
    # The Pods that fit on the fewest nodes are placed first.
    pods.sort(key=lambda each: (len(each.machines), -each.footprint.get(CPU, 0), -each.footprint.get(MEMORY, 0)))
    sources = {name: "Job" if any(name in size for size in sizes) else "Queue" for name in claim}
    # A gated Pod exists, so its ResourceQuota has counted it.
    to_create = _times(pods[0].footprint, pods[0].count) if _creates_pods(job.spec.external) else NOTHING
    size = Size(claim, claim, 0, sources)
    is_gated = not _creates_pods(job.spec.external)
    return Request(
        job.namespace, scope, size, tuple(pods), to_create=to_create, endless=known.endless, is_gated_pod=is_gated
    )


def allocation(view: View, job: Job) -> Allocation | None:
    admission, known, workload = job.status.admission, job.status.external, workload_of(view, job)
    if admission is None or known is None or (known.unqueued and not welcoming_queue(view, job)):
        return None
    locks = admission.locks
    if workload is None:
        held = _as_its_status_says(view, job)
    elif not (workload.pods or workload.wanted or locks):
        return None
    else:
        since = stalled_since(view, admission, workload)
        overdue = since is not None and since + view.policy(job).start_timeout <= view.now
        awaits_its_start = admission.started_at is None and not (known.unqueued or workload.stays_suspended)
        in_full = awaits_its_start or not workload.suspended
        held = _holding(view, job.queue_name, workload, known.machines, in_full=in_full, overdue=overdue)
        held.unbound, held.answer = workload.lacks_a_node and not workload.is_over, workload.answer
        held.bound_at = next((pod.bound_at for pod in workload.pods if pod.machine), None)
        held.can_be_taken_back = can_be_taken_back(workload) and not (known.unqueued or admission.started_at)
        if overdue and known.unqueued and not workload.pods:
            locks = ()  # it has no Pod, and qex never suspends a workload that it did not admit
    held.name, held.locks, held.holder = admission.runner, locks, job.key
    held.starting = admission.started_at is None
    held.leaving = bool(job.spec.cancel or admission.timed_out or admission.expiring or admission.preempted_by)
    held.endless = (workload.endless if workload else known.endless) and not held.leaving
    return held


def strays(view: View) -> Iterator[Allocation]:
    """Yields what runs with no admission: before its QexJob is created, and after that has ended or been deleted."""
    for key, workload in view.snapshot.external.running.items() if view.snapshot.external else ():
        if not (workload.pods or workload.wanted or workload.terms.locks):
            continue
        job, terms, since = job_of(view, key), workload.terms, workload.stalled_since
        if not (job and job.status.phase in ACTIVE) and is_welcome(view, terms.queue, workload.namespace):
            overdue = since is not None and since + view.snapshot.queues["", terms.queue].spec.start_timeout <= view.now
            held = _holding(view, terms.queue, workload, (), in_full=not workload.suspended, overdue=overdue)
            held.locks, held.holder = terms.locks, job.key if job else (workload.namespace, workload.ref.name)
            held.leaving = workload.suspended or (all(pod.stopping for pod in workload.pods) and workload.is_over)
            held.endless = workload.endless and not held.leaving
            yield held


def welcoming_queue(view: View, job: Job) -> str | None:
    """Returns the job's Queue, unless that is missing or closed to its namespace."""
    return job.queue_name if is_welcome(view, job.queue_name, job.namespace) else None


def stalled_since(view: View, admission: Admission, workload: ExternalWorkload) -> float | None:
    """Returns the time from which `startTimeout` counts for the Pods that have not started, if it counts at all."""
    since = admission.at if admission.started_at is None else workload.stalled_since
    if since is None or node_coming_for(view, admission, workload) is not None:
        return None
    return max([since, *(pod.bound_at or 0 for pod in workload.pods if not pod.started_at)])


def node_coming_for(view: View, admission: Admission, workload: ExternalWorkload) -> str | None:
    if not workload.lacks_a_node:
        return None
    return new_nodes.coming_for(view, workload.namespace, admission.runner, workload.answer)


def can_be_taken_back(workload: ExternalWorkload) -> bool:
    """True if suspending the workload stops no bound Pod and restarts no activeDeadlineSeconds."""
    return workload.can_be_suspended and not (workload.terms.timeout or any(pod.machine for pod in workload.pods))


def _gets_no_node(pod: LivePod) -> bool:
    return pod.machine is None and pod.answer is not None and not pod.answer.is_yes


def in_use(view: View, queue: str, workload: ExternalWorkload, *, overdue: bool = False) -> Resources:
    return _holding(view, queue, workload, (), in_full=True, overdue=overdue).claim


def _holding(
    view: View, queue: str, workload: ExternalWorkload, admitted_on: tuple[str, ...], *, in_full: bool, overdue: bool
) -> Allocation:
    """`in_full` adds the Pods that are gated or yet to be created. `overdue` leaves out all that do not run."""
    known = view.snapshot.queues.get(("", queue))
    policy = known.spec if known else QueueSpec()
    pods = [pod for pod in workload.pods if (in_full or not pod.gated) and not is_lost(view, pod)]
    each, missing = NOTHING, 0
    if overdue:
        pods = [pod for pod in pods if pod.runs]
    elif in_full and workload.ref.creates_pods and workload.wanted:
        each = _request_of(view, workload.namespace, workload.ref, workload.wanted[0])
        missing = max(workload.wanted[0].count - len(pods), 0)
    claim = Resources.total(_claim(policy, pod.request) for pod in pods if not _gets_no_node(pod))
    if missing:
        add(claim, _claim(policy, each), missing)

    placed = tuple((pod.machine, _footprint(pod.request)) for pod in pods if pod.machine)
    unplaced = chain((pod.request for pod in pods if not pod.machine), repeat(each, missing))
    guessed = tuple(zip(_left_of(admitted_on, pods), map(_footprint, unplaced), strict=False))
    return Allocation(
        wording.runner(workload.ref),
        workload.namespace,
        queue,
        BackendName.KUBERNETES,
        claim,
        packing=placed + guessed,
        as_foreign=placed,
        to_create=_times(_footprint(each), missing),
    )


def is_lost(view: View, pod: LivePod) -> bool:
    """True if the Pod was evicted from a node that does not answer, where it may never be seen to stop."""
    nodes = view.snapshot.sites[BackendName.KUBERNETES].machines
    return bool(pod.stopping and pod.machine and (pod.machine not in nodes or not nodes[pod.machine].ready))


def is_unreachable(view: View, pod: LivePod) -> bool:
    """True if the Pod's node does not answer, and Kubernetes has yet to evict the Pod."""
    node = view.snapshot.sites[BackendName.KUBERNETES].machines.get(pod.machine or "")
    return node is not None and not node.ready and not pod.stopping


def _left_of(admitted_on: tuple[str, ...], pods: list[LivePod]) -> list[str]:
    """Returns the nodes on which a Pod was expected, and has not arrived."""
    left = list(admitted_on)
    for pod in pods:
        if pod.machine in left:
            left.remove(pod.machine)
    return left


def _as_its_status_says(view: View, job: Job) -> Allocation:
    known, claim = job.status.external, job.status.claim or NOTHING
    assert known is not None
    sizes = (repeat(_request_of(view, job.namespace, job.spec.external, each), each.count) for each in known.pods)
    packing = tuple(zip(known.machines, map(_footprint, chain.from_iterable(sizes)), strict=False))
    place = job.namespace, job.queue_name, BackendName.KUBERNETES
    return Allocation("", *place, claim, packing, as_foreign=packing, to_create=NOTHING)


def _creates_pods(ref: External | None) -> bool:
    return ref is not None and ref.creates_pods


def _request_of(view: View, namespace: str, ref: External | None, pods: AlikePods) -> Resources:
    """A Pod that is yet to be created will get what the namespace's policies add."""
    site = view.snapshot.sites.get(BackendName.KUBERNETES)
    if site is None or not _creates_pods(ref):
        return pods.request
    return site.rules_of(namespace).additions.claim(pods.request, pods.template)


def _claim(queue: QueueSpec, request: Resources) -> Resources:
    """A Pod that requests nothing counts as the Queue's default. Otherwise any number of them would start at once."""
    return request if request.get(CPU) or request.get(MEMORY) else request.at_least(queue.defaults.resources)


def _footprint(request: Resources) -> Resources:
    return Resources(request | {PODS: 1})


def _times(amounts: Resources, count: int) -> Resources:
    return Resources({name: amount * count for name, amount in amounts.items() if count})
