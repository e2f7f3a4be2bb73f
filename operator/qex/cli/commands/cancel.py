"""`qex cancel`."""

from graphlib import CycleError, TopologicalSorter
from http import HTTPStatus

import click

from qex.api.reasons import ACTIVE, FINAL
from qex.cli import documents, options, rows
from qex.cli.failures import Exit, bad_input
from qex.cli.manifests import references
from qex.cli.presence import warn_if_absent
from qex.cli.selection import select
from qex.cli.session import JOBS, Session, connected, note
from qex.kube.client import ApiError, Raw
from qex.kube.mirror import key_of


@click.command()
@options.jobs
@options.pipeline
@click.option("--all", "everything", is_flag=True, help="Every unfinished job in the namespace.")
@options.all_namespaces
@options.output()
@connected
async def cancel(session: Session, names: tuple[str, ...], pipeline: str | None, everything: bool) -> int:
    """End jobs, queued or running, and keep their records. A running one gets TERM, then KILL after 10 s."""
    if everything and (names or pipeline):
        raise bad_input("Give either --all, or jobs and a pipeline.")
    if everything:
        jobs, named = await session.kube.items(JOBS.path(session.scope)), set()
    else:
        selection = await select(session, names, pipeline)
        jobs, named = list(selection.jobs.values()), selection.names
    code, cancelled = Exit.OK, []
    for job in last_first(jobs):
        name, phase = session.shown(*key_of(job)), rows.phase_of(job)
        if phase in FINAL:
            if key_of(job) in named:
                note(f"{name} has ended already, as {phase}.")
        elif github := job["spec"].get("github"):
            note(f"{name} is a GitHub job, which only GitHub can end. Cancel it there. {github.get('url', '')}")
            code = Exit.FAILED
        elif changed := await _cancel(session, job):
            cancelled.append(changed)
            if not session.output:
                click.echo(f"{name} is being stopped" if phase in ACTIVE else f"{name} cancelled")
    if session.output:
        documents.emit(session.output, documents.as_list(cancelled))
    if cancelled:
        await warn_if_absent(session)
    elif not named:
        note("There is nothing to cancel.")
    return code


def last_first(jobs: list[Raw]) -> list[Raw]:
    """An order in which cancelling one job never lets another of them start."""
    ordered = {key_of(job): job for job in rows.in_order(jobs)}
    places = {key: place for place, key in enumerate(ordered)}
    graph = {key: [(key[0], name) for name in references(job["spec"])] for key, job in ordered.items()}
    depths = dict.fromkeys(ordered, 0)
    try:
        for key in TopologicalSorter(graph).static_order():
            depths[key] = max((depths[other] + 1 for other in graph.get(key, ())), default=0)
    except CycleError:
        pass  # its members fail without starting

    def rank(job: Raw) -> tuple[bool, int, int]:
        return rows.phase_of(job) in ACTIVE, -depths[key_of(job)], -places[key_of(job)]

    return sorted(jobs, key=rank)


async def _cancel(session: Session, job: Raw) -> Raw | None:
    patch = {"metadata": {"uid": job["metadata"]["uid"]}, "spec": {"cancel": True}}
    try:
        return await session.kube.patch(JOBS.path(*key_of(job)), patch)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return None
