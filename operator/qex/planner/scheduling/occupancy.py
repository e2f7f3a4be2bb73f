"""Enters in the ledger everything that holds capacity, a slot or a lock, and predicts when each is released."""

from collections.abc import Iterable
from dataclasses import replace

from qex.api.job import Job
from qex.api.pool import Pool
from qex.api.quantities import NOTHING
from qex.planner import sources, timing
from qex.planner.capacity import holdings, teams
from qex.planner.capacity.amounts import fits
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.index import groups
from qex.planner.inputs.workloads import Role, Workload
from qex.planner.launch import STOP_GRACE
from qex.planner.lifecycle import new_nodes
from qex.planner.lifecycle.attempts import LOST_CAPACITY_AFTER
from qex.planner.pools import health, kinds
from qex.planner.steps import Decisions, Remember, WakeAt
from qex.planner.view import View


def count(view: View, ledger: Ledger, jobs: Iterable[Job], workloads: Iterable[Workload]) -> Decisions:
    """Enters the active `jobs` and `workloads` that the ledger does not hold yet."""
    counted, on_runner = set(), {}
    for job in jobs:
        if (allocation := sources.of(job).allocation(view, job)) is None:
            on_runner[job.namespace, job.status.runner] = job
        else:
            _assign(ledger, allocation, job)
            counted.add(allocation.name)
            yield from _enter(view, ledger, allocation)
    # Those without a node come last, since theirs is guessed from what all the others leave.
    for workload in sorted(workloads, key=lambda each: each.machine is None):
        if workload.name not in counted and (allocation := _by_itself(view, ledger, workload)):
            running = None if allocation.idle else on_runner.get(allocation.key)
            _assign(ledger, allocation, running or view.pool(allocation.namespace, allocation.pool))
            yield from _enter(view, ledger, allocation)
    for allocation in sources.strays(view):
        _assign(ledger, allocation, None)
        ledger.open_with(allocation)
    for job in view.members(groups.BETWEEN_ATTEMPTS):
        locks = ledger.locks_of(job.spec.locks, job.namespace, job.queue_name)
        if not any(each.holder == job.key for lock in locks for each in ledger.holders[lock]):
            place = "", job.namespace, job.queue_name, view.snapshot.backend_of(view.queue(job.queue_name))
            ledger.open_with(Allocation(*place, locks=job.spec.locks, holder=job.key, phantom=True))

    for name, usage in ledger.queues.items():
        queue = view.queue(name)
        is_idle = queue and not usage.working and queue.status.paused_since is None
        usage.idle_since = view.carry.idle_since.get(name, view.now) if is_idle else None
        if usage.scope.grows and queue and (known := queue.status.autoscaling):
            usage.node_refusals = known.refusals
    yield Remember(idle_since={name: usage.idle_since for name, usage in ledger.queues.items() if usage.idle_since})


def _assign(ledger: Ledger, allocation: Allocation, owner: Job | Pool | None) -> None:
    usage, labels = ledger.queues.get(allocation.queue), owner.metadata.labels if owner else None
    allocation.team = teams.name_of(usage.scope.spec, allocation.namespace, labels) if usage else None
    if isinstance(owner, Job):
        admission = owner.status.admission
        allocation.job, allocation.forced = owner, owner.status.forced
        allocation.leaving |= bool(admission and admission.taken_back)
        allocation.started_at = admission.started_at if admission else owner.status.started_at
        allocation.team = allocation.team and (owner.status.team or allocation.team)  # a new label moves no running job
    elif allocation.workload and allocation.team:
        allocation.team = allocation.workload.tag.team or allocation.team  # its job has been deleted


def _by_itself(view: View, ledger: Ledger, workload: Workload) -> Allocation | None:
    """Returns the allocation of a runner, or of an attempt that has outlived its admission."""
    tag = workload.tag
    if workload.ending:
        # Count it as a runner, so that no second runner is started for the job that it may have run.
        ended = Allocation(workload.name, tag.namespace, tag.queue, workload.backend, pool=tag.pool)
        return replace(ended, idle=True, phantom=True) if health.is_in_doubt(view, workload) else None
    if tag.role is Role.PROBE:
        return None
    guess = None if workload.machine else _likely_machine(ledger, workload)
    allocation = holdings.of(view, workload.name, workload.backend, tag, workload, guess)
    kind = kinds.of(workload)
    allocation.idle = tag.role is Role.RUNNER and not kind.is_busy(view, workload)
    allocation.up = kind.is_up(view, workload)
    allocation.leaving = workload.stopping or workload.name in view.snapshot.retiring
    return allocation


def _enter(view: View, ledger: Ledger, allocation: Allocation) -> Decisions:
    if allocation.workload and allocation.workload.lost_since:
        yield WakeAt(given_up_at := allocation.workload.lost_since + LOST_CAPACITY_AFTER)
        if given_up_at <= view.now:
            allocation = replace(allocation, claim=NOTHING, packing=(), profile=None, pool=None)
    ledger.open_with(allocation)


def _likely_machine(ledger: Ledger, workload: Workload) -> str | None:
    """Guesses the node of a Pod that kube-scheduler has not placed yet."""
    usage = ledger.queues.get(workload.tag.queue)
    if usage is None or usage.scope.grows or not usage.scope.tests_nodes or usage.scope.backend is not workload.backend:
        return None
    footprint, nodes = usage.scope.footprint(workload.tag.claim), ledger.nodes[workload.backend]
    return next((name for name in usage.scope.fleet().machines if fits(footprint, nodes[name].free)), None)


def end_of(view: View, held: Allocation, *, cautious: bool = False) -> float | None:
    """Predicts when the allocation is released. None if that is not known."""
    job = held.job
    if job is None and held.idle:
        return view.now  # it stops for any job that needs its capacity
    if is_stopping(held):
        return view.now + STOP_GRACE
    if job is None or (held.workload and held.workload.lost_since):
        return None
    start = start_of(view, held)
    return None if start is None else timing.end_of(view, job, start, cautious=cautious)


def start_of(view: View, held: Allocation) -> float | None:
    """Returns when the work started or should start.

    None for a Pod without a node, unless one is due at a known time.
    """
    if held.started_at or held.packing or not held.unbound or not (job := held.job) or not view.policy(job).elastic:
        return held.started_at or view.now
    if not held.name:  # it is only asking now
        took = new_nodes.time_to_come(view, held.queue)
        return None if took is None else view.now + took
    group, admission = new_nodes.coming_for(view, *held.key, held.answer), job.status.admission
    at = new_nodes.expected_at(view, job, admission, group) if admission and group is not None else None
    return at and max(at, view.now)


def is_stopping(held: Allocation) -> bool:
    if held.workload and held.workload.lost_since:
        return False
    admission = held.job.status.admission if held.job and held.workload else None
    told = admission and (admission.timed_out or admission.expiring or admission.preempted_by)
    return bool(
        held.leaving or told or (held.job and held.job.is_withdrawn) or (held.workload and held.workload.stopping)
    )
