"""Formats estimated start and end times. The planner is imported only if a job's status has no estimate."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from qex.api.job import Job
from qex.api.names import Key
from qex.api.reasons import FINAL, WAITING
from qex.cli.output import wording
from qex.cli.output.page import Page
from qex.cli.session import Session

if TYPE_CHECKING:
    from qex.explain.outlook import Outlook

QUICK_UP_TO = 1000
"""With more unfinished jobs than this, a forecast would take longer than listing them."""


def show(page: Page, outlook: Outlook | None, now: float, *, has_started: bool) -> None:
    if outlook:
        times = (("starts", None if has_started else outlook.start), ("ends", outlook.end))
        known = ", ".join(f"{verb} {_about(at - now)}" for verb, at in times if at)
        page.fact("Estimate", f"{known or 'none'}. {outlook.depends_on}".strip())


def _about(seconds: float) -> str:
    if seconds < 1:
        return "now"
    return f"in about {wording.span(round(seconds / 60) * 60 if seconds > 300 else seconds)}"


def column(jobs: Sequence[Job], outlooks: Mapping[Key, Outlook], now: float) -> list[tuple[str, ...]]:
    """One cell for each job. If no job has an estimate, the tuples are empty, so that the table omits the column."""
    texts = [_cell(job, outlooks, now) for job in jobs]
    return [(text or "-",) for text in texts] if any(texts) else [()] * len(texts)


def _cell(job: Job, outlooks: Mapping[Key, Outlook], now: float) -> str:
    """The estimated start of a waiting job, or the estimated end of a running job. Empty if it is not known."""
    status, outlook = job.status, outlooks.get(job.key)
    if status.phase in FINAL:
        return ""
    if runs := status.is_under_way:
        at = (outlook and outlook.end) or status.estimated_end
    else:
        at = (outlook and outlook.start) or status.estimated_start
    if not at:
        return ""
    return "overdue" if wording.is_overdue(at, now) else f"{'ends' if runs else 'starts'} ~{wording.span(at - now)}"


def _statuses_suffice(jobs: Sequence[Job]) -> bool:
    """True if a forecast would add nothing: every waiting job has an estimate, or no running time is known."""
    lacking = any(job.status.phase in WAITING and not job.status.estimated_start for job in jobs)
    return not (lacking and any(job.status.prediction for job in jobs))


async def beyond_statuses(
    session: Session, jobs: Sequence[Job], everything: Iterable[Job] | None
) -> dict[Key, Outlook]:
    """Forecast the jobs' times, unless their statuses already have all the estimates that can be made.

    `everything` is all jobs in the session's scope, if the caller has already listed them.
    """
    if _statuses_suffice(jobs):
        return {}
    from qex.explain.report import predict

    keys = [job.key for job in jobs if job.status.phase not in FINAL]
    return (await predict(session.kube, session.scope, keys, session.now(), everything))[0]
