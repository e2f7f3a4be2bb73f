"""Follows jobs to their end, and works out the exit code."""

import asyncio
from collections.abc import Collection
from contextlib import aclosing, suppress

from qex.api.reasons import FINAL, Phase, Reason
from qex.cli import batches, rows, wording
from qex.cli.failures import Exit
from qex.cli.presence import warn_if_absent
from qex.cli.selection import Selection
from qex.cli.session import Session, note
from qex.cli.watching import changes
from qex.kube.client import Raw
from qex.kube.mirror import key_of

_CODES: dict[str | None, Exit] = {
    Phase.SUCCEEDED: Exit.OK,
    Phase.FAILED: Exit.FAILED,
    Phase.EXPIRED: Exit.EXPIRED,
    Phase.CANCELLED: Exit.STOPPED,
    Phase.TIMED_OUT: Exit.STOPPED,
    Phase.OUT_OF_MEMORY: Exit.STOPPED,
    Phase.SKIPPED: Exit.SKIPPED,
}


def exit_code(jobs: Collection[Raw], *, passthrough: bool) -> int:
    """A job that has not ended here was deleted."""

    def rank(job: Raw) -> tuple[int, float]:
        phase = rows.phase_of(job)
        return 2 if phase == Phase.SKIPPED else 0 if phase in FINAL else 1, rows.finished_at(job)

    # A skip is the consequence of a failure, whatever the clocks say.
    first = min((job for job in jobs if rows.phase_of(job) != Phase.SUCCEEDED), key=rank, default=None)
    if first is None:
        return Exit.OK
    code, own = _CODES.get(rows.phase_of(first), Exit.NOT_FOUND), rows.status_of(first).get("exitCode") or 0
    return own if passthrough and code is Exit.FAILED and 0 < own < 256 else code


class _Progress:
    def __init__(self, session: Session, *, quiet: bool) -> None:
        self.jobs: dict[str, Raw] = {}
        self.pending: set[str] = set()
        self._session = session
        self._quiet = quiet
        self._said: dict[str, tuple[str, str]] = {}

    def take(self, job: Raw, gone: bool = False) -> None:
        uid, status, name = job["metadata"]["uid"], rows.status_of(job), self._session.shown(*key_of(job))
        if uid in self.jobs and uid not in self.pending:
            return
        self.jobs[uid] = job
        phase, reason = status.get("phase"), status.get("reason")
        ended = phase in FINAL
        if ended or gone or "deletionTimestamp" in job["metadata"]:
            self.pending.discard(uid)
            if not ended:
                note(f"{name}: deleted before it ended.")
                return
        else:
            self.pending.add(uid)
        # A result that was taken from another job is no mere progress.
        worth_saying = reason != Reason.ADMITTED and (not self._quiet or (ended and reason == Reason.DUPLICATE))
        if phase and worth_saying and self._said.get(uid) != (phase, reason or ""):
            self._said[uid] = phase, reason or ""
            state = phase if ended or reason == Reason.STARTED else f"{phase} ({reason})"
            note(f"{name}: {state}. {status.get('message', '')}")


async def wait_for(
    session: Session,
    selection: Selection,
    timeout: float | None,
    passthrough: bool,
    quiet: bool,
    since: str | None = None,
) -> tuple[int, list[Raw]]:
    """The exit code, and the jobs as they were last seen."""
    progress = _Progress(session, quiet=quiet)
    for job in sorted(selection.jobs.values(), key=rows.submitted):
        progress.take(job)
    watch = changes(session.kube, *selection.narrowest_listing(), selection.jobs.values(), since=since)
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout), aclosing(watch):
            if progress.pending:
                await warn_if_absent(session)
            while progress.pending:
                for job, gone in await anext(watch):
                    # A new job under an old name is not the one that was asked for.
                    known = job["metadata"]["uid"] in progress.jobs
                    if known or (job in selection and key_of(job) not in selection.jobs):
                        progress.take(job, gone)

    jobs = list(progress.jobs.values())
    if progress.pending:
        name = session.shown(*key_of(next(job for uid, job in progress.jobs.items() if uid in progress.pending)))
        left = wording.counted(len(progress.pending), "job")
        note(f"Stopped waiting after {wording.span(timeout or 0)}, with {left} unfinished. `qex why {name}` says why.")
        return Exit.WAIT_TIMED_OUT, jobs
    if len(jobs) > 1 and not quiet:
        taken = sum(rows.status_of(job).get("reason") == Reason.DUPLICATE for job in jobs)
        aside = f" {taken:,} of them ran nothing, and took another job's result." if taken else ""
        note(f"{wording.counted(len(jobs), 'job')}: {rows.tally(jobs)}.{aside}")
    code = exit_code(jobs, passthrough=passthrough)
    members = [job for job in jobs if (key_of(job)[0], job["spec"].get("pipeline")) in selection.pipelines]
    if code == Exit.OK and (lost := batches.unaccounted(members)):
        note(f"The run lacks {wording.counted(lost, 'job')}, deleted or never created, so its result is unknown.")
        code = Exit.NOT_FOUND
    return code, jobs
