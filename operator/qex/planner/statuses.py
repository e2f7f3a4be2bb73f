"""The changes of a job's status, so that phase, reason, message and conditions always agree."""

from typing import Any

from qex.api.base import with_condition
from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.reasons import ACTIVE, FINAL, Phase, Reason
from qex.planner.decisions import Explanation
from qex.planner.endings import Outcome
from qex.planner.sizing import Size

_LONGEST_MESSAGE = 2048


def moved(job: Job, phase: Phase, reason: Reason, message: str, now: float, **more: Any) -> Job:
    conditions = job.status.conditions
    if phase in ACTIVE:
        conditions = with_condition(conditions, "Admitted", True, Reason.ADMITTED, now)
    elif phase not in FINAL or not conditions:
        conditions = with_condition(conditions, "Admitted", False, reason, now)
    if phase in FINAL:
        conditions = with_condition(conditions, "Complete", phase is Phase.SUCCEEDED, phase, now)
        conditions = with_condition(conditions, "Failed", phase is not Phase.SUCCEEDED, phase, now)
        conditions = with_condition(conditions, "Finished", True, phase, now)
    return job.with_status(
        phase=phase,
        reason=reason,
        message=message[:_LONGEST_MESSAGE],
        conditions=conditions,
        order=job.submitted[1],
        observed_generation=job.metadata.generation,
        **more,
    )


def ended(job: Job, outcome: Outcome, now: float, **more: Any) -> Job:
    more = {"finished_at": now, "keeps_locks": False, "delay": None, "usage": None} | more
    return moved(job, outcome.phase, outcome.reason, outcome.message, now, **more)


def explained(explanation: Explanation, now: float) -> Job:
    job, wait, size, queue = explanation
    return moved(
        job,
        job.status.phase or Phase.QUEUED,
        wait.reason,
        wait.message,
        now,
        claim=size.claim if size else job.status.claim or job.spec.resources or None,
        claim_source=size.sources if size else job.status.claim_source,
        queue=None if queue == job.spec.queue else queue,
    )


def admitted(job: Job, admission: Admission, size: Size, queue: str, now: float, *, forced: bool) -> Job:
    message = f"Handed to warm runner {admission.runner}." if admission.warm else f"Starting as {admission.runner}."
    return moved(
        job,
        Phase.STARTING,
        Reason.ADMITTED,
        message,
        now,
        admission=admission,
        attempts=job.status.attempts + 1,
        runner=admission.runner,
        claim=size.claim,
        claim_source=size.sources,
        queue=None if queue == job.spec.queue else queue,
        forced=forced,
        delay=None,
        exit_code=None,
    )
