"""Infers from statuses the inputs that only the operator has: the history, and what runs on each backend."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Prediction
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.quantities import NOTHING, Resources
from qex.api.queue import BackendName, Queue, QueueSpec
from qex.api.reasons import ACTIVE, WAITING, Reason
from qex.explain.visible import Visible
from qex.planner.capacity.catalog import template_of
from qex.planner.inputs.autoscaling import NodeAnswer
from qex.planner.inputs.history import Past
from qex.planner.inputs.workloads import Role, Site, State, Tag, Workload
from qex.planner.lifecycle import launches
from qex.planner.tracked import Tracked


class ReportedPast(Past):
    """The sizes and times that statuses say were learned. The attempts that they were learned from are not known."""

    learned_sizes: dict[str, int] = {}
    measured_sizes: dict[str, int] = {}
    prediction: Prediction | None = None

    def learned(self, resource: str) -> int | None:
        return self.learned_sizes.get(resource)

    def predicted(self, resource: str) -> int | None:
        return self.measured_sizes.get(resource)

    @property
    def run_time(self) -> Prediction | None:
        return self.prediction


def history(jobs: Iterable[Job], profiles: Mapping[Key, Profile], queues: Mapping[Key, Queue]) -> Tracked[Key, Past]:
    """Combines the statuses of all jobs of a lineage, because a job far back in line has fewer fields set."""
    predictions: dict[Key, Prediction] = {}
    sizes: defaultdict[tuple[Key, str], dict[str, int]] = defaultdict(dict)
    for job in jobs:
        status = job.status
        if status.prediction and status.prediction.basis == "History":
            predictions[job.lineage] = status.prediction
        for name, source in (status.claim_source or {}).items() if status.phase in WAITING else ():
            if source in ("Learned", "Measured") and status.claim and name in status.claim:
                profile, queue = profiles.get((job.namespace, job.spec.profile or "")), queues.get(("", job.queue_name))
                template = template_of(job, profile, queue.spec if queue else QueueSpec())
                beside = template.shape.beside if template else NOTHING
                sizes[job.lineage, source][name] = status.claim[name] - beside.get(name, 0)
    pasts = Tracked[Key, Past]()
    for lineage in {*predictions, *(lineage for lineage, _ in sizes)}:
        pasts[lineage] = ReportedPast(
            learned_sizes=sizes[lineage, "Learned"],
            measured_sizes=sizes[lineage, "Measured"],
            prediction=predictions.get(lineage),
        )
    return pasts


def has_unseen_nodes(queue: Queue, visible: Visible) -> bool:
    return not (visible.nodes and queue.status.backend is BackendName.KUBERNETES)


def can_grow(queue: Queue) -> bool:
    """True if the Queue may ask for nodes, so that a percentage in its budget sets no limit."""
    return queue.spec.elastic and queue.status.backend is BackendName.KUBERNETES


def as_testable(queue: Queue, visible: Visible) -> Queue:
    """Takes the budget from the Queue's status if the user cannot see the nodes that a percentage refers to."""
    if not has_unseen_nodes(queue, visible) or can_grow(queue):
        return queue
    return queue.but(spec=queue.spec.but(budget=queue.status.budget or queue.spec.budget))


def sites(visible: Visible, jobs: Iterable[Job]) -> dict[BackendName, Site]:
    """What runs on each backend. Idle runners are left out, because they stop when a job needs their capacity."""
    queues = visible.store.queues.objects.values()
    active = [job for job in jobs if job.status.phase in ACTIVE and job.status.admission]
    backends = {queue.name: queue.status.backend for queue in queues if queue.status.backend}
    busy = _busy_runners(visible.store.pools.objects.values(), backends)
    workloads = {each.name: each for each in (*busy, *_attempts(active))}
    if not visible.whole:
        hidden = [_hidden_work(queue, backends[queue.name], active) for queue in queues if queue.status.backend]
        workloads |= {each.name: each for each in hidden if any(each.tag.claim.values())}
    found = {
        backend: Site({}, {name: each for name, each in workloads.items() if each.backend is backend})
        for backend in BackendName
    }
    if visible.nodes:
        site = visible.nodes()
        # Only the operator knows how quickly the API server answers it.
        rules = {namespace: replace(each, prompt=True) for namespace, each in site.rules.items()}
        found[BackendName.KUBERNETES] = replace(
            site, rules=rules, default_rules=replace(site.default_rules, prompt=True)
        )
    found[BackendName.KUBERNETES] = _with_coming_nodes(found[BackendName.KUBERNETES], active)
    return found


def _with_coming_nodes(site: Site, active: Iterable[Job]) -> Site:
    """Only the operator reads the autoscaler's answers, but a job's status shows a yes."""
    answered = {}
    for status in (job.status for job in active if job.status.reason is Reason.NODE_COMING):
        if pod := site.workloads.get(status.runner or ""):
            group = next((each.name for each in status.blocked_by), "")
            answered[pod.name] = replace(pod, answer=NodeAnswer(Reason.NODE_COMING, pod.created_at, group=group))
    return replace(site, workloads={**site.workloads, **answered}) if answered else site


def _attempts(active: Iterable[Job]) -> Iterator[Workload]:
    """External workloads are left out, because the planner counts them from their QexJobs' statuses."""
    for job in active:
        if (admission := job.status.admission) and not job.spec.external:
            tag, started = launches.job_tag(job, admission, None), admission.started_at
            state = State.RUNNING if started else State.STARTING
            yield Workload(admission.runner, admission.backend, tag, state, admission.at, started, handed_over=True)


def _busy_runners(pools: Iterable[Pool], backends: dict[str, BackendName]) -> Iterator[Workload]:
    """Busy runners take only slots here, because their jobs already count for their requests."""
    for pool in pools:
        for runner in pool.status.runners:
            if runner.busy and (backend := backends.get(pool.spec.queue)):
                place = {"namespace": pool.namespace, "profile": pool.spec.profile, "slot": runner.slot}
                tag = Tag(role=Role.JOB, queue=pool.spec.queue, **place)
                yield Workload(runner.name, backend, tag, State.RUNNING, 0)


def _hidden_work(queue: Queue, backend: BackendName, seen: Iterable[Job]) -> Workload:
    """One workload for all that the Queue counts as used beyond what the user can see."""
    known = Resources.total(job.status.claim or NOTHING for job in seen if job.queue_name == queue.name)
    request = Resources({name: max(n - known.get(name, 0), 0) for name, n in (queue.status.used or {}).items()})
    tag = Tag(role=Role.JOB, namespace="", queue=queue.name).but(claim=request)
    return Workload(f"others on {queue.name}", backend, tag, State.RUNNING, 0)
