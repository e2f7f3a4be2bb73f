"""Turns an admission, or the wish for a runner, into what a backend needs."""

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.profile import Profile
from qex.api.quantities import NOTHING
from qex.planner.draft import Draft
from qex.planner.launch import CacheMount, Launch
from qex.planner.needs import Need, template_of
from qex.planner.releases import handout
from qex.planner.workloads import Role, Tag

_LONGEST_NAME = 63


def _stem(name: str, length: int) -> str:
    return name.replace(".", "-")[:length].rstrip("-")


def attempt_name(job: Job, number: int) -> str:
    """The same admission always has the same name, so it cannot be started twice."""
    suffix = f"-{job.uid.replace('-', '')[-12:]}-{number}"
    return _stem(job.name, _LONGEST_NAME - len(suffix)) + suffix


def job_tag(job: Job, admission: Admission, profile: Profile | None) -> Tag:
    in_own_image = profile and job.spec.image in (None, profile.spec.image)
    return Tag(
        role=Role.JOB,
        namespace=job.namespace,
        queue=job.queue_name,
        claim=job.status.claim or NOTHING,
        locks=admission.locks,
        job=job.name,
        job_uid=job.uid,
        admission=admission.number,
        profile=admission.profile,
        revision=profile.spec.revision if profile and in_own_image else None,
        slot=admission.slot,
        pool=admission.pool,
    )


def _cache(profile: Profile | None, slot: int | None, *, seed: bool = False) -> CacheMount | None:
    return CacheMount(profile.uid, profile.spec.cache, seed) if profile and profile.spec.cache and slot else None


def for_job(draft: Draft, job: Job, admission: Admission, profile: Profile | None) -> Launch:
    spec, queue = job.spec, draft.policy(job)
    return Launch(
        name=admission.runner,
        backend=admission.backend,
        tag=job_tag(job, admission, profile),
        argv=spec.argv,
        request=admission.request,
        memory_limit=admission.memory_limit,
        image=spec.image or (profile.spec.image if profile else None),
        env=spec.env,
        env_from=spec.env_from,
        working_dir=spec.working_dir,
        template=template_of(job, profile),
        node_selector=queue.node_selector,
        tolerations=queue.tolerations,
        cache=_cache(profile, admission.slot, seed=bool(spec.upkeep and spec.upkeep.reseed)),
        releases=handout.text(draft, job),
    )


def for_runner(draft: Draft, need: Need, slot: int | None) -> Launch:
    pool, profile, account = need.pool, need.profile, need.account
    assert pool is not None and profile is not None
    carry, prefix = draft.plan.carry, draft.snapshot.runner_prefix
    # Counting up from the clock keeps names apart across restarts, with no randomness in the planner.
    carry.runners_named = max(carry.runners_named + 1, int(draft.now * 1000))
    suffix = f"-{carry.runners_named:x}"
    tag = Tag(
        role=Role.RUNNER,
        namespace=pool.namespace,
        queue=account.name,
        claim=need.claim,
        profile=profile.name,
        revision=profile.spec.revision,
        slot=slot,
        pool=pool.name,
        github=pool.spec.github is not None,
    )
    return Launch(
        name=prefix + _stem(pool.name, _LONGEST_NAME - len(prefix) - len(suffix)) + suffix,
        backend=account.backend,
        tag=tag,
        argv=pool.spec.github.command if pool.spec.github else None,
        request=need.size.request,
        memory_limit=need.size.memory_limit,
        image=profile.spec.image,
        template=need.template,
        node_selector=account.spec.node_selector,
        tolerations=account.spec.tolerations,
        cache=_cache(profile, slot),
    )
