"""`qex why`."""

from dataclasses import asdict, dataclass

import click

from qex.api.durations import format_duration
from qex.api.job import Job
from qex.api.queue import BackendName, Queue
from qex.api.reasons import ACTIVE, FINAL, WAITING
from qex.cli import documents, options, wording
from qex.cli.diagnosis import Diagnosis, Finding
from qex.cli.failures import Exit, Failure
from qex.cli.page import Page
from qex.cli.presence import NO_OPERATOR, presence
from qex.cli.remedies import Remedy, remedies
from qex.cli.replay import add_nodes, take_picture
from qex.cli.selection import one_job
from qex.cli.session import Session, at_once, connected, note
from qex.cli.views import describe_head, gauges, headline, releases
from qex.kube.client import Raw
from qex.kube.mirror import key_of

_MOST_HOLDERS = 8
_LONGEST_CHAIN = 12


@dataclass(frozen=True)
class Report:
    asked: Finding
    chain: list[Job]
    stuck: Finding
    """At the end of the chain."""
    queue: Queue | None
    remedies: list[Remedy]
    whole: bool


@click.command()
@options.job
@options.all_namespaces
@options.output()
@connected
async def why(session: Session, name: str) -> None:
    """Say what a job waits for now, where it stands in line, who has what it needs, and what would change that.

    A job that waits for other jobs is followed to the one that is really stuck.
    """
    key = key_of(await one_job(session, name))
    picture, operator = await at_once(take_picture(session, key[0]), presence(session))
    jobs = picture.store.jobs.objects
    if key not in jobs:
        raise Failure(Exit.NOT_FOUND, f"Job {name} is being deleted.")
    diagnosis = Diagnosis(picture, session.now(), operator_runs=not operator.absent)
    chain = diagnosis.chain(key)
    queue = diagnosis.queue_of(chain[-1])
    if queue and queue.status.backend is BackendName.KUBERNETES and diagnosis.is_vague(chain[-1]):
        await add_nodes(session, picture)
        diagnosis = Diagnosis(picture, session.now(), operator_runs=not operator.absent)

    stuck = diagnosis.finding(chain[-1])
    rivals = (job for job in jobs.values() if job.status.phase in WAITING and job.queue_name == stuck.job.queue_name)
    waits = stuck.job.status.phase not in ACTIVE | FINAL
    ways = remedies(stuck, queue, max((job.spec.priority for job in rivals), default=0)) if waits else []
    report = Report(diagnosis.finding(chain[0]), chain, stuck, queue, ways, picture.whole)
    if session.output:
        documents.emit(session.output, _data(report))
    else:
        _page(session, report).show()
    if operator.absent and chain[0].status.phase not in FINAL:
        note(NO_OPERATOR)


def _data(report: Report) -> Raw:
    def told(finding: Finding) -> Raw:
        job = finding.job
        state = {"phase": job.status.phase, "reason": finding.reason, "message": finding.message}
        return {"namespace": job.namespace, "name": job.name} | state

    stuck = report.stuck
    return told(report.asked) | {
        "chain": [job.name for job in report.chain],
        "stuck": told(stuck),
        "place": stuck.place and asdict(stuck.place),
        "holders": [{"namespace": job.namespace, "name": job.name} for job in stuck.holders],
        "remedies": [{"change": change, "command": command} for change, command in report.remedies],
        "allNamespaces": report.whole,
    }


def _page(session: Session, report: Report) -> Page:
    page, stuck, now = Page(), report.stuck, session.now()
    for finding in (report.asked, stuck)[: len(report.chain)]:
        if page.lines:
            names = [job.name for job in report.chain]
            if len(names) > _LONGEST_CHAIN:
                names[4:-4] = [f"{len(names) - 8:,} more"]
            page.gap()
            page.fact("Chain", " -> ".join(names))
            page.gap()
        headline(page, session.shown(*finding.job.key), finding.job.status.phase, finding.reason, finding.message)
    page.gap()
    if stuck.job.status.phase in WAITING:
        _standing(page, session, report)
    releases(page, stuck.job.status.releases, now)
    if report.remedies:
        page.gap()
        page.line(("What would change it", "bold"))
    for change, command in report.remedies:
        page.prose(change, lead="  - ")
        if command:
            page.line("      ", (command, "cyan"))
    page.trim()
    return page


def _standing(page: Page, session: Session, report: Report) -> None:
    stuck, queue, now = report.stuck, report.queue, session.now()
    job, place = stuck.job, stuck.place
    limit = job.spec.max_queue_time
    if limit is None and queue:
        limit = queue.spec.defaults.max_queue_time
    patience = f", with a maxQueueTime of {format_duration(limit)}" if limit else ""
    page.fact("Waiting", f"for {wording.span(now - job.metadata.creation_timestamp)}{patience}")
    page.fact("Claim", str(job.status.claim or job.spec.resources))
    if place:
        among = "" if report.whole else f", among the jobs of namespace {job.namespace}"
        page.fact("Place", f"{wording.ordinal(place.number)} of {place.of:,} in line for {place.line}{among}")
    if queue and place and place.line.endswith(f"Queue {queue.name}"):
        gauges(page, queue)
        head = queue.status.protected or queue.status.head
        page.fact("Head", describe_head(session, head) if head else None)
    holders = sorted(stuck.holders, key=lambda each: each.status.started_at or now)
    table = [
        (
            session.shown(*each.key),
            wording.phase(each.status.phase),
            f"for {wording.span(now - each.status.admission.at)}" if each.status.admission else "",
            str(each.status.claim or ""),
        )
        for each in holders[:_MOST_HOLDERS]
    ]
    if table:
        page.table(table, lead=page.label("Held by"))
        page.fact("", f"and {len(holders) - len(table):,} more" if len(holders) > len(table) else None)
