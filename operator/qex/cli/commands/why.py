"""`qex why`."""

import click

from qex.api.durations import format_duration
from qex.api.quantities import NOTHING
from qex.api.reasons import FINAL, WAITING
from qex.api.waiting_time import held_since
from qex.cli import options
from qex.cli.failures import Exit, Failure
from qex.cli.output import documents, estimates, run_table, wording
from qex.cli.output.page import Page, Part
from qex.cli.output.sections import describe_head, gauges, headline, node_groups, releases
from qex.cli.selection import job_or_run
from qex.cli.session import Session, at_once, connected, note
from qex.client.presence import NO_OPERATOR
from qex.client.runs import Run
from qex.explain.report import Report, forecast, outlook_data, report, with_foreign_pods
from qex.explain.standing import TeamShare
from qex.explain.visible import load

_MOST_ROWS = 8
_LONGEST_CHAIN = 12


@click.command()
@options.job_or_run
@options.all_namespaces
@options.output()
@connected
async def why(session: Session, name: str) -> None:
    """Explain why a job waits, when it should start, and what you can do.

    If the job depends on other jobs, qex follows them to the job that is stuck. For a running job, it lists the jobs
    that wait for it. For a run, it gives the estimated end and the job that failed or blocks the run.
    """
    subject = await job_or_run(session, name)
    run = subject if isinstance(subject, Run) else None
    key = ((subject.focus or subject.records[-1]) if isinstance(subject, Run) else subject).key
    keys = [key, *(job.key for job in (run.unfinished if run else ()))]
    visible, operator = await at_once(load(session.kube, key[0]), session.operator())
    visible.operator_runs, now = not operator.absent, session.now()
    if (job := visible.jobs.get(key)) is None or job.metadata.deletion_timestamp:
        raise Failure(Exit.NOT_FOUND, f"Job {key[1]} is being deleted.")
    outlooks = await forecast(session.kube, visible, keys, now)
    found = await with_foreign_pods(session.kube, visible, report(visible, outlooks, job, now))
    run_outlook = outlooks.of_run(filter(None, map(visible.jobs.get, keys))) if run else None

    if session.output:
        of_run = {"run": run.summary() | {"estimate": run_outlook and outlook_data(run_outlook)}} if run else {}
        documents.emit(session.output, found.data() | of_run)
    else:
        page = Page()
        if run:
            run_table.heading(page, session.shown(run.namespace, run.name), run, session.now())
            estimates.show(page, run_outlook, session.now(), has_started=True)
            page.gap()
        if not run or run.focus:
            _describe(page, session, found)
        page.trim()
        page.show()
    if operator.absent and job.status.phase not in FINAL:
        note(NO_OPERATOR)


def _describe(page: Page, session: Session, found: Report) -> None:
    stuck, now = found.stuck, session.now()
    for position, explanation in enumerate((found.asked, stuck)[: len(found.chain)]):
        if position:
            names = [job.name for job in found.chain]
            if len(names) > _LONGEST_CHAIN:
                names[4:-4] = [f"{len(names) - 8:,} more"]
            page.fact("Chain", " -> ".join(names))
            page.gap()
        headline(
            page,
            session.shown(*explanation.job.key),
            explanation.job.status.phase,
            explanation.reason,
            explanation.message,
        )
        page.gap()
        if not position:
            estimates.show(page, found.outlook, now, has_started=explanation.job.status.is_under_way)
            _table(page, "Holds up", [[session.shown(*each.job.key), each.reason or ""] for each in found.waiters])
    if stuck.job.status.phase in WAITING:
        _standing(page, session, found)
        _in_the_way(page, session, found)
    if found.queue and found.autoscaling:
        node_groups(page, found.queue)
    releases(page, stuck.job.status.releases, now)
    if found.remedies:
        page.gap()
        page.line(("What you can do", "bold"))
    for remedy in found.remedies:
        page.prose(remedy.change, lead="  - ")
        if remedy.command:
            page.line("      ", (remedy.command, "cyan"))


def _standing(page: Page, session: Session, found: Report) -> None:
    job, queue, place = found.stuck.job, found.queue, found.position
    limit = job.spec.max_queue_time
    if limit is None and queue:
        limit = queue.spec.defaults.max_queue_time
    patience = f", with a maxQueueTime of {format_duration(limit)}" if limit and not held_since(job) else ""
    page.fact("Waiting", f"for {wording.span(found.waited or 0)}{patience}")
    page.fact("Request", str(job.status.claim or job.spec.resources))
    if job.status.priority is not None:
        page.fact("Priority", f"{job.spec.priority} counts as {job.status.priority} against other teams")
    if place:
        whose = f"team {place.team}" if place.team else "" if found.whole else f"namespace {job.namespace}"
        among = f", among the jobs of {whose}" if whose else ""
        page.fact("Place", f"{wording.ordinal(place.number)} of {place.of:,} in line for {place.line}{among}")
    page.fact("Team", _team(found.team) if found.team else None)
    if queue and place and place.line.kind == "Queue":
        gauges(page, queue)
        head = queue.status.protected or queue.status.head
        page.fact("Head", describe_head(session, head) if head else None)


def _team(team: TeamShare) -> str:
    use = f"{team.team} requests {team.claimed:.0%} of the budget now. Its recent average is {team.use:.0%}."
    share = f" Its fair share is {team.share:.0%} ({team.of} teams have work)." if team.share and team.of > 1 else ""
    return use + share + (f" Its limit is {team.limit}." if team.limit else "")


def _in_the_way(page: Page, session: Session, found: Report) -> None:
    now = session.now()
    holders: list[list[Part]] = [
        [
            session.shown(*each.key),
            wording.phase(each.status.phase),
            f"for {wording.span(now - each.status.admission.at)}" if each.status.admission else "",
            str(each.status.claim or NOTHING),
        ]
        for each in found.holders
    ]
    _table(page, "Held by", holders)
    if found.hidden_holders:
        hidden = f"{wording.counted(found.hidden_holders, 'job')} in namespaces that you may not read"
        page.fact("" if holders else "Held by", hidden)
    pods: list[list[Part]] = [
        [f"{pod.namespace}/{pod.name}", f"on {pod.node}", str(pod.requests), pod.owner or ""] for pod in found.foreign
    ]
    _table(page, "Other Pods", pods)
    if any(pod.owner is None or pod.owner.startswith("Job/") for pod in found.foreign):
        page.fact(
            "",
            "To queue such Pods too, give them the label qex.dev/queue, and `suspend: true` or qex's scheduling gate.",
        )


def _table(page: Page, label: str, rows: list[list[Part]]) -> None:
    if rows:
        page.table(rows[:_MOST_ROWS], lead=page.label(label))
        page.fact("", f"and {len(rows) - _MOST_ROWS:,} more" if len(rows) > _MOST_ROWS else None)
