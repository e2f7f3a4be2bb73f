"""Resolves the Queue and Profile of a job or runner, and builds its request.

The results are cached until `topics.CAPACITY` changes.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property

from qex.api.job import Job
from qex.api.pod import Template
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.quantities import NOTHING, Resources
from qex.api.queue import QueueSpec
from qex.planner.capacity.request import PodSet, Request
from qex.planner.capacity.scope import QueueScope
from qex.planner.capacity.sizing import Size, size_of
from qex.planner.inputs.history import Past
from qex.planner.inputs.pod_rules import ExamplePod, PodKind
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.waits import references
from qex.planner.waits.base import Wait

_MAX_CACHED = 120_000
"""The cache's size limit. It is more than the supported number of jobs can need at once."""


def template_of(job: Job | None, profile: Profile | None, queue: QueueSpec) -> Template | None:
    """Merges the Queue's default Pod template, then the Profile's, and then the job's."""
    merged = queue.defaults.pod_template
    for over in (profile.spec.pod_template if profile else None, job.spec.pod_template if job else None):
        merged = merged.under(over) if merged else over
    return merged


def revision_of(profile: Profile, queue: QueueSpec) -> str:
    """Returns a value that changes when existing runners no longer match the Profile or the Queue's Pod template."""
    default = queue.defaults.pod_template
    return f"{profile.spec.revision}-{default.digest}" if default else profile.spec.revision


def for_team(request: Request | Wait, owner: Job | Pool) -> Request | Wait:
    return request if isinstance(request, Wait) else replace(request, team=request.scope.team_of(owner))


def resized(request: Request, size: Size) -> Request:
    (pods,) = request.pods
    return replace(request, size=size, pods=(replace(pods, footprint=request.scope.footprint(size.claim)),))


class Catalog:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.scopes = {queue.name: QueueScope(snapshot, queue) for queue in snapshot.queues.values()}
        self._known: dict[Hashable, tuple[Past | None, Request | Wait]] = {}
        self._shared: dict[Hashable, Request] = {}

    @cached_property
    def pools_beside_max_warm(self) -> dict[str, list[Pool]]:
        """The non-GitHub Pools of each namespace in which at least one of them has `maxWarm`."""
        pools: dict[str, list[Pool]] = {}
        for pool in self.snapshot.pools.values():
            if not pool.spec.github:
                pools.setdefault(pool.namespace, []).append(pool)
        return {namespace: own for namespace, own in pools.items() if any(pool.spec.max_warm for pool in own)}

    def pods_in_doubt(self) -> dict[PodKind, ExamplePod]:
        return {kind: pod for scope in self.scopes.values() for kind, pod in scope.in_doubt.items()}

    def remembered(self, key: Hashable, past: Past | None, resolve: Callable[[], Request | Wait]) -> Request | Wait:
        """Returns the cached result for `key`, and calls `resolve` if there is none or the history has changed."""
        known = self._known.get(key)
        if known is None or known[0] is not past:
            if len(self._known) + len(self._shared) > _MAX_CACHED:
                self._known.clear()
                self._shared.clear()
            known = self._known[key] = past, resolve()
        return known[1]

    def shared(self, kind: Hashable, request: Request | Wait) -> Request | Wait:
        """Returns one shared request for similar jobs of the same size, so that the scheduler checks it only once."""
        if isinstance(request, Wait):
            return request
        size = request.size
        return self._shared.setdefault(
            (kind, *size.request.items(), size.memory_limit, *size.sources.values()), request
        )

    def scope(self, queue: str, namespace: str) -> QueueScope | Wait:
        scope = self.scopes.get(queue)
        if scope is None or scope.problem:
            return references.NoQueue(queue, scope.problem if scope else None)
        if not scope.spec.is_open_to(namespace):
            return references.NotAllowed(queue, namespace)
        return scope

    def runner(self, pool: Pool) -> Request | Wait:
        """Returns the request of one of the Pool's runners, at the Profile's full size."""
        return self.remembered(pool.uid, None, lambda: for_team(self.one_pod(pool, pool), pool))

    def one_pod(self, owner: Job | Pool, pool: Pool | None, past: Past | None = None) -> Request | Wait:
        """Returns the request for one Pod, container or process that qex creates."""
        job, namespace, spec = owner if isinstance(owner, Job) else None, owner.namespace, (pool or owner).spec
        scope = self.scope(spec.queue, namespace)
        if isinstance(scope, Wait):
            return scope
        profile = self._profile(namespace, spec.profile) if spec.profile else None
        if isinstance(profile, Wait):
            return profile
        template = template_of(job, profile, scope.spec)
        stated, usual = job.spec.resources if job else NOTHING, profile.spec.resources if profile else NOTHING
        image = (job.spec.image if job else None) or (profile.spec.image if profile else None)
        fleet = scope.fleet_in(namespace, template, Resources(scope.spec.defaults.resources | usual | stated), image)
        size = size_of(
            scope,
            self.snapshot.sites[scope.backend].rules_of(namespace),
            scope.team_of(owner),
            template,
            fleet,
            stated=stated,
            profile=usual,
            past=past,
            grown_memory=job.status.grown_memory if job else None,
            runner=pool is not None,
        )
        pods = PodSet(1, scope.footprint(size.claim), fleet)
        return Request(namespace, scope, size, (pods,), profile, pool, template)

    def _profile(self, namespace: str, name: str) -> Profile | Wait:
        profile = self.snapshot.profiles.get((namespace, name))
        if profile is None:
            return references.NoProfile((namespace, name))
        unreadable = self.snapshot.unreadable.get(profile.uid)
        return references.NoProfile(profile.key, unreadable.error) if unreadable else profile
