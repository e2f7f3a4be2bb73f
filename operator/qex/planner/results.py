"""What an attempt's ending means for its job: a final phase, or another attempt."""

import re
from typing import Any

from qex.api.job import Job
from qex.api.job_status import MAX_OUTPUTS, Admission, Delay, Retries
from qex.api.quantities import MEMORY, MIB, Resources, readable
from qex.api.reasons import Phase, Reason
from qex.api.text import one_line, printable
from qex.planner import backoff, caches, endings, expiry, statuses
from qex.planner.decisions import Action, Event, Learn, Remove
from qex.planner.draft import Draft
from qex.planner.history import Run, rounded_up
from qex.planner.needs import Need, Needs
from qex.planner.releases import handout
from qex.planner.waits import Wait
from qex.planner.workloads import Cause, Ending, Workload

_FIRST_DELAY = 2
_LONGEST_DELAY = 300
_OUTPUT = re.compile(r"\s*([A-Za-z_][\w.-]{0,127})\s*=(.*)", re.ASCII | re.DOTALL)


def timeout_of(draft: Draft, job: Job) -> float | None:
    return job.spec.timeout if job.spec.timeout is not None else draft.defaults(job).timeout


def parse_outputs(text: str) -> dict[str, str]:
    outputs: dict[str, str] = {}
    for line in text.removeprefix("\ufeff").split("\n"):
        if (match := _OUTPUT.fullmatch(line)) and (match[1] in outputs or len(outputs) < MAX_OUTPUTS):
            outputs[match[1]] = printable(match[2].strip())[:4096]
    return outputs


def settle(
    draft: Draft, needs: Needs, job: Job, admission: Admission, ending: Ending, workload: Workload | None
) -> None:
    ran = admission.started_at is not None
    run = draft.snapshot.measured.get(admission.runner, Run())
    if ran:
        # The attempt that moves a pin reports only what has changed.
        outputs = (job.status.outputs or {} if job.status.moves_pin else {}) | parse_outputs(ending.outputs)
        job = job.with_status(exit_code=ending.exit_code, outputs=outputs or None, peak=peak_of(run), usage=None)
        if workload and not job.spec.upkeep:
            caches.record_use(draft, workload.tag)
    if pool := draft.snapshot.pools.get((job.namespace, admission.pool or "")):
        if ran:
            draft.set_status(pool, last_job_at=max(ending.at, pool.status.last_job_at or 0))
        elif admission.warm and workload and not job.spec.cancel:
            backoff.failed(draft, pool, f"a runner could not be given its job: {ending.message or 'it ended'}")

    at = min(max(ending.at, admission.started_at or admission.at), draft.now)
    if job.spec.cancel:
        draft.finish(job, endings.cancelled(job), finished_at=at)
    elif admission.timed_out:
        draft.finish(job, endings.timed_out(job, timeout_of(draft, job) or 0), finished_at=at)
    elif admission.expiring and ran:
        _disrupted(draft, job, "it started just as it was being stopped for its maxQueueTime", at)
    elif admission.expiring:
        _expire(draft, needs, job, workload)
    elif ending.cause is Cause.QUOTA:
        take_back(draft, job, workload, (Reason.QUOTA, f"A ResourceQuota refused its Pod: {ending.message}"))
    elif ending.cause is Cause.REFUSED:
        outcome = endings.could_not_start(Reason.START_ERROR, ending.message)
        draft.finish(job, outcome, exit_code=ending.exit_code)
    elif admission.warm and workload and not ran:
        take_back(draft, job, workload)
    elif ending.cause is Cause.DISRUPTED or not ran:
        _disrupted(draft, job, ending.message or "it was stopped from outside", at)
    elif ending.cause is Cause.OUT_OF_MEMORY:
        _out_of_memory(draft, needs, job, admission, at)
    elif ending.exit_code != 0:
        _failed(draft, job, at)
    else:
        _succeeded(draft, job, run, at)


def peak_of(run: Run) -> Resources | None:
    return Resources({name: rounded_up(name, amount) for name, amount in run.known().items()}) or None


def learn_from_success(job: Job, run: Run) -> Learn:
    return Learn((job.namespace, job.spec.lineage), lambda past: past.after_success(run))


def take_back(draft: Draft, job: Job, workload: Workload | None, delay: tuple[Reason, str] | None = None) -> None:
    """Undoes an admission whose command never ran. It counts as no attempt."""
    retries = job.status.retries or Retries()
    job = job.with_status(attempts=job.status.attempts - 1, runner=None, forced=False)
    then = [Remove(workload)] if workload else []
    if delay is None:
        _requeue(draft, job, "Its runner was gone before it could start.", *then)
    else:
        reason, cause = delay[0], one_line(delay[1], 1500).rstrip(".") + "."
        held = Delay(until=draft.now + _delay(retries.start), reason=reason, cause=cause)
        _requeue(draft, job, cause, *then, delay=held, retries=retries.but(start=retries.start + 1))


def _delay(earlier_tries: int) -> float:
    return min(_FIRST_DELAY << min(earlier_tries, 16), _LONGEST_DELAY)


def _requeue(draft: Draft, job: Job, cause: str, *then: Action, **fields: Any) -> None:
    keeps_locks = bool(job.spec.locks) and job.status.started_at is not None
    job = statuses.moved(
        job, Phase.QUEUED, Reason.BACKOFF, cause, draft.now, requeued_at=draft.now, keeps_locks=keeps_locks, **fields
    )
    draft.commit(job, Event(job, "Requeued", cause, warning=True), *then)


def _expire(draft: Draft, needs: Needs, job: Job, workload: Workload | None) -> None:
    need, status = needs.of(job), job.status
    stuck = status.reason in (Reason.UNSCHEDULABLE, Reason.IMAGE_PULL, Reason.START_ERROR)
    wait = Wait(status.reason, status.message) if status.reason and stuck else Wait(Reason.START_ERROR, "It was stuck.")
    if outcome := expiry.outcome(draft, job, need if isinstance(need, Need) else None, wait):
        draft.finish(job, outcome, *([Remove(workload)] if workload else []), attempts=status.attempts - 1)
    else:
        take_back(draft, job, workload)


def _disrupted(draft: Draft, job: Job, cause: str, at: float) -> None:
    retries = job.status.retries or Retries()
    if retries.disruption < job.spec.retry_limit(job.spec.disruption_retries, draft.defaults(job).disruption_retries):
        used = retries.but(disruption=retries.disruption + 1, start=0)
        _requeue(
            draft,
            job,
            f"Attempt {job.status.attempts} was disrupted: {one_line(cause, 1500).rstrip('.')}.",
            retries=used,
        )
    else:
        draft.finish(job, endings.disrupted(job, cause), finished_at=at)


def _out_of_memory(draft: Draft, needs: Needs, job: Job, admission: Admission, at: float) -> None:
    defaults, retries, limit = draft.defaults(job), job.status.retries or Retries(), admission.memory_limit
    need = needs.of(job)
    wanted = rounded_up(MEMORY, limit * defaults.oom_growth)
    ceiling = need.account.ceiling(need.template).get(MEMORY, wanted) if isinstance(need, Need) else wanted
    grown = min(wanted, ceiling // MIB * MIB)
    learn = Learn((job.namespace, job.spec.lineage), lambda past: past.after_kill(max(grown, limit)))
    if grown > limit and retries.out_of_memory < job.spec.retry_limit(job.spec.oom_retries, defaults.oom_retries):
        cause = (
            f"Killed at its memory limit of {readable(MEMORY, limit)}; the next attempt gets {readable(MEMORY, grown)}."
        )
        used = retries.but(out_of_memory=retries.out_of_memory + 1, start=0)
        _requeue(draft, job, cause, learn, grown_memory=grown, retries=used)
    else:
        draft.finish(job, endings.out_of_memory(job, limit, could_grow=grown > limit), learn, finished_at=at)


def _failed(draft: Draft, job: Job, at: float) -> None:
    retries, code = job.status.retries or Retries(), job.status.exit_code
    if retries.exit < (job.spec.retries or 0):
        cause = f"Attempt {job.status.attempts} exited with code {code}."
        delay = Delay(until=draft.now + _delay(retries.exit), reason=Reason.BACKOFF, cause=cause)
        _requeue(draft, job, cause, delay=delay, retries=retries.but(exit=retries.exit + 1, start=0))
    else:
        draft.finish(job, endings.exited(job, code), finished_at=at)


def _succeeded(draft: Draft, job: Job, run: Run, at: float) -> None:
    learn = learn_from_success(job, run)
    if (job.status.outputs or {}).get("changeRequest") and handout.pins(job) and not job.status.moves_pin:
        message = "Its change request pins work that is not released yet."
        draft.commit(
            statuses.moved(job, Phase.AWAITING_RELEASE, Reason.RELEASE, message, draft.now, keeps_locks=False), learn
        )
    else:
        draft.finish(job, endings.succeeded(job), learn, finished_at=at)
