"""Jobs that qex runs itself, each as one Pod, container or process."""

from collections.abc import Hashable
from dataclasses import replace

from qex.api.job import Job, JobSpec
from qex.api.quantities import MEMORY, NOTHING
from qex.api.queue import BackendName
from qex.api.reasons import ACTIVE, Reason
from qex.planner.capacity import holdings
from qex.planner.capacity.catalog import Catalog, resized
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.capacity.sizing import Size
from qex.planner.decisions import HandOver, Start
from qex.planner.inputs.history import Past
from qex.planner.lifecycle import admission as admissions
from qex.planner.lifecycle import launches
from qex.planner.lifecycle.attempts import advance as advance
from qex.planner.pools import matching
from qex.planner.sources.interface import Turn
from qex.planner.status import endings
from qex.planner.status.jobs import finish
from qex.planner.steps import Commit, Decisions
from qex.planner.view import View
from qex.planner.waits.base import VerbatimWait, Wait

EXPIRES = True

_WARM_FIELDS = {
    # What a hand-over passes on, or `request` compares with the runner.
    *("command", "args", "script", "env", "working_dir", "image", "profile", "runs_on", "resources", "upkeep"),
    # What only the planner reads.
    *("queue", "priority", "preemptible", "expected_run_time", "locks", "timeout", "max_queue_time", "cancel"),
    *("retries", "oom_retries", "disruption_retries", "learn_key", "ttl_after_finished", "ttl_after_failed"),
    *("needs", "after", "when", "pipeline", "dedupe_key", "dedupe_window", "supersede", "in_order", "approval"),
    *("matrix", "matrix_of", "adoption", "consumes", "awaits", "landing", "draft"),
}
_OTHER_FIELDS = {name: each.default for name, each in JobSpec.model_fields.items() if name not in _WARM_FIELDS}
"""All other fields, with their defaults. A job that sets one starts cold, so a warm start never ignores a new field."""


def owns(job: Job) -> bool:
    return True


def discover(view: View) -> Decisions:
    yield from ()


def review(view: View, job: Job) -> Decisions:
    if job.is_withdrawn and job.status.phase not in ACTIVE:
        yield finish(view, job, endings.cancelled(job))


def shape(job: Job) -> Hashable:
    warm = (_could_start_warm(job), job.spec.image) if job.spec.runs_on else None
    return job.spec.shape, job.status.grown_memory, warm, job.spec.is_local, job.spec.is_nested


def _could_start_warm(job: Job) -> bool:
    """True if a runner that is already up can be given all that the job needs."""
    spec = job.spec
    sets_another_field = any(getattr(spec, name) != default for name, default in _OTHER_FIELDS.items())
    reads_from_the_cluster = any(each.value_from and not each.output_ref for each in spec.env)
    return bool(spec.argv) and not (sets_another_field or reads_from_the_cluster or job.status.releases)


def request(view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
    spec, pool = job.spec, None
    if spec.runs_on:
        pool = matching.pool_for(view.snapshot, job, lambda each: not each.spec.github, f"namespace {job.namespace}")
    found = pool if isinstance(pool, Wait) else catalog.one_pod(job, pool, past)
    if isinstance(found, Wait):
        return found
    if spec.is_local and found.scope.backend is not BackendName.PROCESS:
        message = f"Queue {found.scope.name} runs containers, but this job must run as a process. Use another Queue."
        return VerbatimWait(Reason.NOT_ALLOWED, message)
    if spec.is_nested:
        return resized(found, Size(NOTHING, NOTHING, spec.resources.get(MEMORY, 0), {}))
    if spec.upkeep:
        return replace(found, slots=(spec.upkeep.slot, *[1] * spec.upkeep.reseed))
    if found.pool and found.profile and _could_start_warm(job) and spec.image in (None, found.profile.spec.image):
        runner = catalog.runner(found.pool)
        if isinstance(runner, Request) and found.size.memory_limit <= runner.size.memory_limit:
            return replace(found, warm=runner)
    return found


def start(view: View, turn: Turn) -> Decisions:
    job, allocation, warm = turn.job, turn.allocation, bool(turn.allocation.name)
    asked = replace(turn.request.warm, team=turn.request.team) if warm and turn.request.warm else turn.request
    allocation.name = allocation.name or launches.attempt_name(job, admissions.next_number(job))
    job, admission = admissions.admitted(
        view, job, asked, allocation, turn.passed, warm=warm, backfilled=turn.backfilled
    )
    launch = launches.for_job(view, job, admission)
    yield Commit(job, HandOver(launch) if warm else Start(launch), *admissions.events(job))


def allocation(view: View, job: Job) -> Allocation | None:
    if (admission := job.status.admission) is None:
        return None
    workload = view.workload_of(job)
    if workload and workload.tag.job_uid == job.uid:
        tag = workload.tag
    else:
        tag = launches.job_tag(job, admission, view.profile(job.namespace, admission.profile))
    held = holdings.of(view, admission.runner, admission.backend, tag, workload, admission.machine)
    if workload is None:
        held.unborn_since = admission.at
    return held
