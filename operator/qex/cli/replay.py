"""The operator's next pass, worked out here from what this user may read. Nothing is written."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from qex.api.base import Key
from qex.api.job import Job, JobSpec
from qex.api.job_status import JobStatus
from qex.api.quantities import NOTHING, Resources
from qex.api.queue import BackendName, Queue
from qex.api.reasons import ACTIVE, FINAL, WAITING
from qex.backends.interface import Surroundings
from qex.backends.kubernetes import KubernetesBackend
from qex.cli.session import Session, at_once
from qex.controller.cache import Cache
from qex.controller.parsing import assemble
from qex.controller.store import Store
from qex.kube.client import ApiError
from qex.kube.secrets import Secrets
from qex.planner.capacity.catalog import template_of
from qex.planner.decisions import Plan
from qex.planner.index.updates import Changes
from qex.planner.lifecycle import launches
from qex.planner.plan import Planner
from qex.planner.pod_rules import PodRules
from qex.planner.tracked import Tracked
from qex.planner.waits import Wait
from qex.planner.workloads import Role, Site, State, Tag, Workload

_FROM_HISTORY = ("Learned", "Measured")
_UNFINISHED = ",".join(f"status.phase!={phase}" for phase in sorted(FINAL))


@dataclass
class Picture:
    store: Store
    whole: bool
    """It has the jobs of every namespace."""
    nodes: Site | None = None

    def replay(self, now: float) -> tuple[Plan, dict[Key, Wait]]:
        snapshot = self.store.snapshot({backend: self._site(backend) for backend in BackendName})
        snapshot.queues = {key: self._as_far_as_seen(queue) for key, queue in snapshot.queues.items()}
        jobs = {key: self._sized(job) for key, job in snapshot.jobs.items()} | dict(self._unseen_heads())
        snapshot.jobs, planner = Tracked(), Planner()
        snapshot.jobs.update(jobs)
        decided = planner.begin(snapshot, now, Changes()).run()
        return decided, {key: wait for key in jobs if (wait := planner.index.exact_wait(key))}

    def _site(self, backend: BackendName) -> Site:
        if backend is BackendName.KUBERNETES and self.nodes:
            return self.nodes
        workloads = [each for each in self._attempts() if each.backend is backend]
        for queue in self.store.queues.objects.values():
            if queue.status.backend is backend:
                workloads += self._runners(queue, {each.name for each in workloads})
                workloads.append(_the_rest(queue, backend, workloads))
        return Site({}, {each.name: each for each in workloads})

    def _attempts(self) -> Iterator[Workload]:
        for job in self.store.jobs.objects.values():
            if job.status.phase in ACTIVE and (admission := job.status.admission):
                tag, started = launches.job_tag(job, admission, None), admission.started_at
                state = State.RUNNING if started else State.STARTING
                yield Workload(admission.runner, admission.backend, tag, state, admission.at, started, handed_over=True)

    def _runners(self, queue: Queue, known: set[str]) -> Iterator[Workload]:
        """Busy with GitHub's jobs. Their slots are told apart, and their claims are among the rest."""
        for pool in self.store.pools.objects.values():
            for runner in pool.status.runners if pool.spec.queue == queue.name else ():
                if runner.busy and runner.name not in known and queue.status.backend:
                    place = {"namespace": pool.namespace, "profile": pool.spec.profile, "slot": runner.slot}
                    tag = Tag(role=Role.JOB, queue=queue.name, **place)
                    yield Workload(runner.name, queue.status.backend, tag, State.RUNNING, 0)

    def _as_far_as_seen(self, queue: Queue) -> Queue:
        """Where the machines are out of sight, only the budget is tested."""
        if self.nodes and queue.status.backend is BackendName.KUBERNETES:
            return queue
        return queue.but(spec=queue.spec.but(elastic=True, budget=queue.status.budget or queue.spec.budget))

    def _sized(self, job: Job) -> Job:
        """Only the operator reads the history, but the status has what came of it."""
        claim, sources = job.status.claim, job.status.claim_source or {}
        learned = [name for name, source in sources.items() if source in _FROM_HISTORY]
        if not claim or not learned or job.status.phase not in WAITING:
            return job
        template = template_of(job, self.store.profiles.objects.get((job.namespace, job.spec.profile or "")))
        beside = template.shape.beside if template else NOTHING
        own = {name: claim[name] - beside.get(name, 0) for name in learned}
        return job.but(spec=job.spec.but(resources=Resources(job.spec.resources | own)))

    def _unseen_heads(self) -> Iterator[tuple[Key, Job]]:
        """Stands in for a job in another namespace that the Queue keeps room for."""
        for queue in self.store.queues.objects.values():
            head, budget = queue.status.protected or queue.status.head, queue.status.budget
            if head and head.reserved and budget and (head.namespace, head.name) not in self.store.jobs.objects:
                meta = queue.metadata.but(namespace=head.namespace, name=head.name, creation_timestamp=0)
                spec = JobSpec(command=("true",), queue=queue.name, priority=2**31 - 1).but(resources=budget)
                status = JobStatus(passed_by=head.passed_by, blocked_since=head.blocked_since)
                yield (head.namespace, head.name), assemble(Job, meta, spec, status)


def _the_rest(queue: Queue, backend: BackendName, seen: list[Workload]) -> Workload:
    """What the Queue counts as used, by runners and by jobs that are out of sight."""
    known = Resources.total(each.tag.claim for each in seen if each.tag.queue == queue.name)
    claim = Resources({name: max(n - known.get(name, 0), 0) for name, n in (queue.status.used or {}).items()})
    tag = Tag(role=Role.JOB if any(claim.values()) else Role.PROBE, namespace="", queue=queue.name).but(claim=claim)
    return Workload(f"others on {queue.name}", backend, tag, State.RUNNING, 0)


async def take_picture(session: Session, namespace: str) -> Picture:
    store = Store()

    async def fill(cache: Cache[Any], scope: str | None, fields: str = "") -> bool:
        try:
            async for page in session.kube.pages(cache.mirror.endpoint.path(scope), fieldSelector=fields):
                for raw in page["items"]:
                    cache.mirror.observe(raw)
        except ApiError as error:
            if error.transient:
                raise
            return False
        return True

    async def fill_widely(cache: Cache[Any]) -> bool:
        return await fill(cache, None) or await fill(cache, namespace)

    elsewhere = fill(store.jobs, None, f"metadata.namespace!={namespace},{_UNFINISHED}")
    rest = (fill_widely(cache) for cache in (store.profiles, store.pools, store.targets))
    whole, *_ = await at_once(elsewhere, fill(store.jobs, namespace), fill(store.queues, None), *rest)
    return Picture(store, whole)


async def add_nodes(session: Session, picture: Picture) -> None:
    """It lists every Pod, so it is done only if the answer turns on it."""
    backend = KubernetesBackend(Surroundings(session.kube, Secrets(session.kube, ()), "", lambda: None))
    for mirror in backend.mirrors:
        with suppress(ApiError):
            await mirror.relist(session.kube)
    if all(mirror.listed for mirror in backend.mirrors[:2]):
        site = backend.site()
        rules = {namespace: replace(each, prompt=True) for namespace, each in site.rules.items()}
        picture.nodes = replace(site, rules=rules, default_rules=PodRules(site.default_rules.additions))
