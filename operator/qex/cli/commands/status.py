"""`qex status`."""

import shlex

import click

from qex.api.durations import format_duration
from qex.api.job import Job
from qex.api.quantities import NOTHING, readable
from qex.api.reasons import FINAL, Phase
from qex.api.text import one_line
from qex.cli import documents, options, wording
from qex.cli.page import Page
from qex.cli.presence import warn_if_absent
from qex.cli.selection import one_job
from qex.cli.session import Session, connected
from qex.cli.views import headline, releases
from qex.controller.parsing import read

_SOURCES = {
    "Job": "the job",
    "Profile": "its Profile",
    "Learned": "earlier runs",
    "Measured": "earlier runs",
    "Queue": "the Queue's default",
    "Grown": "an out-of-memory kill",
}


@click.command()
@options.job
@options.all_namespaces
@options.output()
@connected
async def status(session: Session, name: str) -> None:
    """Show one job: its state, its times, and what it uses beside what it claims."""
    raw = await one_job(session, name)
    job = read(Job, raw)
    if session.output:
        documents.emit(session.output, documents.tidied(raw))
    else:
        _page(session, job).show()
    if job.status.phase not in FINAL:
        await warn_if_absent(session)


def _page(session: Session, job: Job) -> Page:
    page, spec, status, name = Page(), job.spec, job.status, session.shown(*job.key)
    headline(page, name, status.phase, status.reason, status.message)
    page.gap()
    page.fact("Command", one_line(shlex.join(spec.command or ()), 1000))
    page.fact("Script", *(spec.script or "").expandtabs().splitlines()[:10])
    page.fact("GitHub", f"{spec.github.workflow} / {spec.github.name} {spec.github.url}" if spec.github else None)
    page.fact("Image", spec.image)
    page.fact("Profile", spec.profile)
    page.fact("Runs on", ", ".join(spec.runs_on))
    page.fact("Queue", job.queue_name + (f", priority {spec.priority}" if spec.priority else ""))
    page.fact("Pipeline", spec.pipeline)
    ended = {link.name: f" ({link.phase})" for link in status.dependencies if link.phase}
    page.fact("Needs", ", ".join(each + ended.get(each, "") for each in spec.needs))
    page.fact("After", ", ".join(each + ended.get(each, "") for each in spec.after))
    page.fact("Locks", ", ".join(spec.locks))
    limits = (("timeout", spec.timeout), ("maxQueueTime", spec.max_queue_time))
    page.fact("Limits", ", ".join(f"{field} {format_duration(limit)}" for field, limit in limits if limit))
    _history(page, job, session.now())
    page.fact("Outputs", *(f"{key}={value}" for key, value in (status.outputs or {}).items()))
    page.fact("Landing", spec.landing)
    _resources(page, job)
    releases(page, status.releases, session.now())
    if status.phase in (Phase.QUEUED, Phase.AWAITING_RELEASE):
        page.gap()
        page.prose(f"`qex why {name}` gives its place in line, and what would change it.", "dim")
    return page


def _history(page: Page, job: Job, now: float) -> None:
    status, created = job.status, job.metadata.creation_timestamp
    page.fact("Submitted", wording.moment(created, now))
    page.fact("Passed by", wording.counted(status.passed_by, "later job") if status.passed_by else None)
    if started := status.started_at:
        page.fact("Started", f"{wording.moment(started, now)}, after waiting {wording.span(started - created)}")
    if finished := status.finished_at:
        took = f", {wording.span(finished - started)} after it started" if started else ""
        page.fact("Finished", wording.moment(finished, now) + took)
    machine = status.admission and status.admission.machine
    page.fact("Runner", status.runner and status.runner + (f" on {machine}" if machine else ""))
    page.fact("Attempts", str(status.attempts) if status.attempts > 1 else None)
    page.fact("Exit code", None if status.exit_code is None else str(status.exit_code))
    page.fact("Caused by", status.caused_by)


def _resources(page: Page, job: Job) -> None:
    status = job.status
    claim, use = status.claim or job.spec.resources, status.usage or status.peak or NOTHING
    if not claim:
        return
    table = [
        (
            name,
            readable(name, amount),
            f"{readable(name, use[name])} ({use[name] / amount:.0%})" if name in use and amount else "-",
            _SOURCES.get((status.claim_source or {}).get(name, ""), ""),
        )
        for name, amount in sorted(claim.items())
    ]
    page.gap()
    page.table(table, ("RESOURCE", "CLAIM", "USED" if status.peak and not status.usage else "USE", "CLAIM SET BY"))
