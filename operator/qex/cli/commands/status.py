"""`qex status`."""

import shlex
from math import inf

import click

from qex.api.durations import format_duration, format_time
from qex.api.job import Job
from qex.api.quantities import NOTHING, readable
from qex.api.reasons import FINAL, Phase
from qex.api.text import one_line
from qex.cli import options
from qex.cli.output import cells, documents, estimates, run_table, wording
from qex.cli.output.page import Page
from qex.cli.output.sections import headline, releases
from qex.cli.selection import job_or_run
from qex.cli.session import Session, connected
from qex.cli.waiting import progress
from qex.client import marks
from qex.client.runs import Run

_SOURCES = {
    "Job": "the job",
    "Profile": "its Profile",
    "Learned": "its history",
    "Measured": "its history",
    "Queue": "the Queue's default",
    "Grown": "an out-of-memory kill",
}


@click.command()
@options.job_or_run
@options.all_namespaces
@options.output()
@connected
async def status(session: Session, name: str) -> None:
    """Show the details of a job or a run.

    For a job, this includes its requests and its measured usage. For a run, it lists each job.
    """
    found = await job_or_run(session, name)
    if isinstance(found, Run):
        data, page, ended = found.summary(), await _run_page(session, found), not found.unfinished
    else:
        data, page, ended = documents.tidied(session.stored(found)), _page(session, found), found.status.phase in FINAL
    if session.output:
        documents.emit(session.output, data)
    else:
        page.show()
    if not ended:
        await session.warn_if_no_operator()


async def _run_page(session: Session, run: Run) -> Page:
    page, now = Page(), session.now()
    run_table.heading(page, session.shown(run.namespace, run.name), run, now)
    page.prose(run_table.gist(run), lead="  ")
    page.gap()
    page.fact("Submitted", wording.moment(run.submitted[0], now))
    if run.unfinished and not session.output:
        estimates.show(page, await progress.end_of(session, run.unfinished), now, has_started=True)
    page.fact("Parameters", *(f"{key}={value}" for key, value in run.params.items()))
    page.fact("Labels", *(f"{key}={value}" for key, value in run.labels.items()))
    page.gap()
    run_table.table(page, run, now)
    return page


def _page(session: Session, job: Job) -> Page:
    page, status, name = Page(), job.status, session.shown(*job.key)
    headline(page, name, status.phase, status.reason, status.message)
    page.gap()
    _request(page, job)
    _history(page, job, session.now())
    page.fact("Outputs", *(f"{key}={value}" for key, value in (status.outputs or {}).items()))
    page.fact("Landing", job.spec.landing)
    _resources(page, job)
    releases(page, status.releases, session.now())
    if status.phase in (Phase.QUEUED, Phase.AWAITING_RELEASE):
        page.gap()
        page.prose(f"`qex why {name}` explains why the job is waiting, and what would help.", "dim")
    return page


def _request(page: Page, job: Job) -> None:
    spec = job.spec
    page.fact("Command", one_line(shlex.join(spec.command or ()), 1000))
    page.fact("Arguments", one_line(shlex.join(spec.args or ()), 1000))
    page.fact("Script", *(spec.script or "").expandtabs().splitlines()[:10])
    page.fact("Folder", spec.working_dir)
    if github := spec.github:
        page.fact("GitHub", f"{github.workflow} / {github.name} {github.url}")
    if spec.external:
        page.fact("Workload", str(spec.external))
    page.fact("Image", spec.image)
    page.fact("Profile", spec.profile)
    page.fact("Runs on", ", ".join(spec.runs_on))
    page.fact("Queue", job.queue_name + (f", priority {spec.priority}" if spec.priority else ""))
    page.fact("Pipeline", spec.pipeline)
    ended = {link.name: f" ({link.phase})" for link in job.status.dependencies if link.phase}
    for label, names in (("Needs", spec.needs), ("After", spec.after)):
        page.fact(label, ", ".join(name + ended.get(name, "") for name in names))
    _run_fields(page, job)
    page.fact("Locks", ", ".join(spec.locks))
    page.fact("Dedupe key", spec.dedupe_key)
    limits = {"timeout": spec.timeout, "maxQueueTime": spec.max_queue_time}
    page.fact("Limits", ", ".join(f"{field} {format_duration(limit)}" for field, limit in limits.items() if limit))
    for ttl, when in ((spec.ttl_after_finished, "finished"), (spec.ttl_after_failed, "failed")):
        if ttl is not None:
            page.fact("Kept", f"{'forever' if ttl == inf else f'for {format_duration(ttl)}'} after it has {when}")


def _run_fields(page: Page, job: Job) -> None:
    spec, status = job.spec, job.status
    if spec.matrix:
        page.fact("Matrix", *(f"{name}: {', '.join(map(str, each))}" for name, each in spec.matrix.values.items()))
    if parent := marks.parent_of(job):
        page.fact("Matrix", f"{parent}, with {run_table.pairs(marks.matrix_values(job))}")
    if when := spec.when:
        page.fact("When", f"output {when.key} of {when.job} is {when.equals!r}")
    page.fact("Supersede", spec.supersede.group if spec.supersede else None)
    page.fact("In order", spec.in_order)
    if approval := spec.approval:
        at = f" at {format_time(status.approval.at)}" if status.approval and status.approval.at else ""
        given = f"given by {approval.approved_by}{at}" if approval.approved_by else "not given"
        page.fact("Approval", given, approval.message)
    page.fact("Workspace", status.workspace)


def _history(page: Page, job: Job, now: float) -> None:
    status, created = job.status, job.metadata.creation_timestamp
    started, finished = status.started_at, status.finished_at
    page.fact("Submitted", wording.moment(created, now))
    page.fact("Passed by", wording.counted(status.passed_by, "later job") if status.passed_by else None)
    verb, at = ("end", status.estimated_end) if status.is_under_way else ("start", status.estimated_start)
    if at and status.phase not in FINAL:
        expected = f"was expected to {verb}" if wording.is_overdue(at, now) else f"{verb}s"
        page.fact("Estimate", f"{expected} at about {wording.moment(at, now)}")
    if started:
        page.fact("Started", f"{wording.moment(started, now)}, {wording.span(started - created)} after submission")
    if finished:
        took = f", {wording.span(finished - started)} after it started" if started else ""
        page.fact("Finished", wording.moment(finished, now) + took)
    machine = status.admission and status.admission.machine
    where = (f" on {machine}" if machine else "") + (
        " (a warm runner)" if status.admission and status.admission.warm else ""
    )
    if started or not (finished or status.awaits_a_node):
        page.fact("Ran as" if finished else "Runs as", status.runner and status.runner + where)
    page.fact("Attempts", cells.further_attempt(job))
    page.fact("Exit code", None if status.exit_code is None else str(status.exit_code))
    page.fact("Caused by", status.caused_by)


def _resources(page: Page, job: Job) -> None:
    status = job.status
    if not (request := status.claim or job.spec.resources):
        return
    use = status.usage or status.peak or NOTHING
    table = [
        (
            name,
            readable(name, amount),
            f"{readable(name, use[name])} ({use[name] / amount:.0%})" if name in use and amount else "-",
            _SOURCES.get((status.claim_source or {}).get(name, ""), ""),
        )
        for name, amount in sorted(request.items())
    ]
    page.gap()
    page.table(table, ("RESOURCE", "REQUEST", "USED" if use and not status.usage else "USE", "REQUEST SET BY"))
