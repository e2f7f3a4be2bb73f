"""Implements `dedupeKey`: a job with the same key as another job takes that job's result instead of running.

This is checked after `needs`, `approval` and `inOrder`, so a duplicate never finishes before they allow it.
"""

from qex.api.job import Job
from qex.api.job_status import Link
from qex.api.reasons import FINAL, WAITING, Reason
from qex.planner.index import groups
from qex.planner.status import endings
from qex.planner.status.jobs import finish
from qex.planner.steps import Commit, Decisions, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import listed
from qex.planner.waits.jobs import Duplicate


def gate(view: View, job: Job) -> Decisions:
    if not job.spec.own_dedupe_key or job.status.admission:
        return
    original = view.linked(job, job.status.duplicate_of) if job.status.duplicate_of else None
    if original is None or not _can_serve(view, original, job):
        original = _recent_success(view, job) or _live_original(view, job)
    if (link := original and Link(name=original.name, uid=original.uid)) != job.status.duplicate_of:
        job = job.with_status(duplicate_of=link, bound_by=job.uid)
        yield Commit(job)
    if original and (phase := original.status.phase) and phase in FINAL:
        outcome = endings.as_duplicate(original, phase, _differences(job, original))
        result = {name: getattr(original.status, name) for name in ("exit_code", "outputs", "outputs_cut")}
        yield finish(view, job, outcome, rests_on=[original.key], caused_by=original.name, **result)
    elif original:
        yield WakeOn(groups.possible_originals(job))
        yield Duplicate(original.key, _differences(job, original))


def _can_serve(view: View, original: Job, job: Job) -> bool:
    """True if `original` has, or may still get, a result that the job can use as its own."""
    # A duplicate writes no files, so the original must write to the workspace that later jobs will read.
    if original.status.duplicate_of or (job.spec.workspace and original.status.workspace != job.status.workspace):
        return False
    return original.status.phase not in FINAL or _is_result_of_the_work(view, original, job)


def _is_result_of_the_work(view: View, original: Job, job: Job) -> bool:
    """True if the job would have got the same result as the finished `original`.

    That is not so if `original` was cancelled, was disrupted, never ran, or hit a limit that differs for this job.
    """
    match original.status.reason:
        case Reason.COMPLETED | Reason.EXIT_CODE:
            return True
        case Reason.MEMORY_LIMIT:
            return (original.spec.shape, original.spec.oom_retries) == (job.spec.shape, job.spec.oom_retries)
        case Reason.TIMEOUT:
            same_limit = (original.spec.timeout, original.queue_name) == (job.spec.timeout, job.queue_name)
            return same_limit and bool(original.status.admission and original.status.admission.timed_out)
        case Reason.MATRIX_FAILED:
            failed = view.job((original.namespace, original.status.caused_by or ""))
            return failed is not None and failed.status.reason is Reason.EXIT_CODE
    return False


def _recent_success(view: View, job: Job) -> Job | None:
    successes = (view.job(place[2]) for place in reversed(view.index.members(groups.successes(job))))
    if (newest := next((each for each in successes if each and _can_serve(view, each, job)), None)) is None:
        return None
    created = job.metadata.creation_timestamp
    if window := newest.spec.dedupe_window or job.spec.dedupe_window:
        return newest if created <= newest.ended_at + window else None
    # Without a window, it must have been unfinished when this job was created. Creation times are rounded down.
    return newest if created + 1 <= newest.ended_at else None


def _live_original(view: View, job: Job) -> Job | None:
    others = (each for each in view.members(groups.possible_originals(job)) if each.key != job.key)
    return next((each for each in others if _is_under_way(view, each, job) and _can_serve(view, each, job)), None)


def _is_under_way(view: View, other: Job, job: Job) -> bool:
    """True if `other` has met its own preconditions, so it cannot be waiting for this job or for a person."""
    if other.status.admission or other.status.phase not in WAITING:
        return True
    is_behind_this_job = job.spec.own_in_order is not None and other.spec.own_in_order == job.spec.own_in_order
    entry = view.index.entries[other.key]
    return entry.line is not None and entry.wait is None and not is_behind_this_job


def _differences(job: Job, original: Job) -> str:
    ours, theirs = job.spec, original.spec
    same = {
        "command": (ours.argv, ours.args) == (theirs.argv, theirs.args),
        "image": (ours.image, ours.profile, ours.runs_on) == (theirs.image, theirs.profile, theirs.runs_on),
        "matrix": ours.matrix == theirs.matrix,
        "environment": (ours.env, ours.env_from) == (theirs.env, theirs.env_from),
    }
    if not (others := [name for name, is_same in same.items() if not is_same]):
        return ""
    literal = "The key is not expanded: its `$` is plain text. " if "$" in (ours.dedupe_key or "") else ""
    return f" That job has a different {listed(others)}. {literal}If the jobs do different work, give each its own key."
