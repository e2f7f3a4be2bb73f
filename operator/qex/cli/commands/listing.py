"""`qex list`."""

import click

from qex.api.quantities import CPU, MEMORY
from qex.api.reasons import FINAL, Phase
from qex.cli import documents, options, rows, wording
from qex.cli.page import Page, Part
from qex.cli.presence import warn_if_absent
from qex.cli.session import Session, connected, note
from qex.client import facts
from qex.client.endpoints import JOBS, equals
from qex.kube.client import Raw
from qex.kube.mirror import key_of

_HEADINGS = ("NAME", "PHASE", "REASON", "CPU", "MEMORY", "AGE", "MESSAGE")


@click.command("list")
@options.pipeline
@options.queue("The jobs of this Queue.")
@click.option(
    "--phase",
    "phases",
    type=click.Choice([phase.value for phase in Phase], case_sensitive=False),
    multiple=True,
    metavar="PHASE",
    help="Such as Queued, Running or Failed. Repeat it for several.",
)
@click.option("--unfinished", "-u", is_flag=True, help="Leave out the jobs that have ended.")
@options.selector
@options.since
@options.all_namespaces
@options.output("name")
@connected
async def list_(
    session: Session,
    pipeline: str | None,
    queue: str | None,
    phases: tuple[str, ...],
    unfinished: bool,
    selector: str | None,
    since: float | None,
) -> None:
    """List jobs: those that run, then those that wait in queue order, then those that have ended."""
    fields = [equals("spec.pipeline", pipeline)] if pipeline else []
    fields += [equals("status.phase", phases[0])] if len(phases) == 1 else []
    fields += [f"status.phase!={phase}" for phase in FINAL if unfinished]
    listed = await session.kube.items(
        JOBS.path(session.scope), fieldSelector=",".join(fields), labelSelector=selector or ""
    )
    if since is not None:
        earliest = session.now() - since
        listed = [job for job in listed if facts.created_at(job) >= earliest]
    jobs = facts.in_order(
        job for job in listed if queue in (None, facts.queue_of(job)) and (not phases or facts.phase_of(job) in phases)
    )
    if session.output == "name":
        click.echo("".join(f"{session.shown(*key_of(job))}\n" for job in jobs), nl=False)
    elif session.output:
        documents.emit(session.output, documents.as_list(jobs))
    elif jobs:
        page, now, skipped = Page(), session.now(), int(not session.all_namespaces)
        page.table((_row(job, now)[skipped:] for job in jobs), ("NAMESPACE", *_HEADINGS)[skipped:])
        if page.width and len(jobs) > 1:
            page.gap()
            page.line((rows.tally(jobs), "dim"))
        page.show()
    else:
        note(f"No {'such ' * bool(fields or phases or queue or selector or since)}jobs in {session.where}.")
    await warn_if_absent(session)


def _row(job: Raw, now: float) -> list[Part]:
    status = facts.status_of(job)
    return [
        *key_of(job),
        wording.phase(status.get("phase")),
        status.get("reason", "-"),
        rows.amount(job, "claim", CPU),
        rows.amount(job, "claim", MEMORY),
        rows.age(job, now),
        status.get("message", ""),
    ]
