"""Holds, resumes or notifies a job when the answers in its release rows change.

A hold is time spent waiting for a release. It does not count toward `maxQueueTime`.
"""

from qex.api.durations import format_duration
from qex.api.job import Job
from qex.api.job_status import Hold
from qex.api.queue import Adoption
from qex.api.reasons import Phase, Reason
from qex.api.waiting_time import held_since, paused_time
from qex.planner.decisions import Event, SetReleases
from qex.planner.releases import handout
from qex.planner.status.jobs import set_wait, with_phase
from qex.planner.steps import Commit, Decisions, Note, WakeAt
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.jobs import Release

_NO_HOLD = Hold()


def gate(view: View, job: Job) -> Decisions:
    if not job.status.releases:
        return
    published = handout.adoption(view, job) is Adoption.PUBLISHED
    if rows := tuple(row for row in job.status.unreleased if published or not row.dependency):
        edit = "set spec.adoption to fast, or " if all(row.dependency for row in rows) else ""
        wait = Release(rows, f"To stop waiting, {edit}cancel the job.")
        yield from _hold(view, job, wait)
        yield wait
    elif not (job.status.hold and job.status.hold.shared):
        yield Note(_lifted(view, job))


def inherit_hold(view: View, job: Job, wait: Wait | None) -> Decisions:
    """Holds a queued job while a job that it waits for is itself waiting for an approval or a release."""
    hold = job.status.hold or _NO_HOLD
    if any(map(held_since, filter(None, map(view.job, wait.blockers if wait else ())))):
        if hold.since is None:
            since = job.metadata.creation_timestamp if job.status.phase is None else view.now
            yield Note(job.with_status(hold=hold.but(since=since, shared=True)))
    elif hold.shared:
        yield Note(_lifted(view, job))


def update_running_job(view: View, job: Job) -> Decisions:
    """Updates $QEX_RELEASES of a running job once everything that it pinned to git is released."""
    if job.status.releases and not job.status.unreleased and view.is_stored(job.key):
        workload = view.workload_of(job)
        if workload and handout.note(view, job):
            yield SetReleases(workload, handout.text(view, job) or "")


def await_pins(view: View, job: Job) -> Decisions:
    """Keeps a job in AwaitingRelease while its change request pins unreleased work, and then requeues it."""
    if pins := handout.pins(job):
        wait = Release(tuple(pins), "The job then runs again to replace its pin. To stop waiting, cancel the job.")
        yield set_wait(view, job, wait)
        yield from _hold(view, view.latest(job), wait)
    else:
        message, now = "The work that this job pinned is released, so it runs again to replace the pin.", view.now
        job = with_phase(
            _lifted(view, job), Phase.QUEUED, Reason.RELEASE, message, now, moves_pin=True, requeued_at=now
        )
        yield Commit(job, Event(job, "Requeued", message))


def _hold(view: View, job: Job, wait: Wait) -> Decisions:
    """Starts or continues the hold, with an Event once every `releaseReminder`."""
    hold, reminder = job.status.hold or _NO_HOLD, view.policy(job).release_reminder
    if hold.since and hold.reported_at and view.now < hold.reported_at + reminder:
        yield WakeAt(hold.reported_at + reminder)
        return
    # If the operator sees the job for the first time, the hold began when the job was created.
    unseen = job.status.phase is None and not job.spec.needs and not job.spec.after
    since = hold.since or (job.metadata.creation_timestamp if unseen else view.now)
    job = job.with_status(hold=hold.but(since=since, reported_at=view.now, shared=False))
    yield Commit(
        job, Event(job, "ReleaseHold", f"Waited {format_duration(round(view.now - since))} so far. {wait.message}")
    )


def _lifted(view: View, job: Job) -> Job:
    """Returns the job with its current hold ended, and added to the total of earlier holds."""
    hold = job.status.hold
    if hold is None or hold.since is None:
        return job
    queue = view.queue(job.queue_name)
    held = view.now - hold.since - paused_time([queue.status] if queue else [], hold.since, view.now)
    return job.with_status(hold=Hold(earlier=round(hold.earlier + max(held, 0), 3)))
