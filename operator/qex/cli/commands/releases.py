"""`qex acknowledge` and `qex land`."""

import re

import click

from qex.api import versions
from qex.api.job import COMMIT, Job
from qex.api.job_status import ReleaseRow
from qex.api.names import RELEASED_ANNOTATION, RELEASED_FOR_TARGET_PREFIX
from qex.api.reasons import FINAL, Phase
from qex.api.text import is_word
from qex.cli import options
from qex.cli.failures import bad_input
from qex.cli.output import documents
from qex.cli.selection import one_job
from qex.cli.session import Session, connected, note
from qex.client.endpoints import JOBS, TARGETS, edit_spec


@click.command()
@click.argument("target", shell_complete=options.names_of("releasetargets"))
@click.argument("version")
@click.option(
    "--job",
    "name",
    metavar="JOB",
    shell_complete=options.names_of("qexjobs"),
    help="The job whose changes the release contains. Leave it out for jobs that wait for a version with `awaits`.",
)
@options.output()
@connected
async def acknowledge(session: Session, target: str, version: str, name: str | None) -> None:
    """Record that VERSION of a ReleaseTarget has been released.

    Jobs that were waiting for this release can then continue. This cannot be undone.

    \b
      qex acknowledge store 2.1.0 --job build-app
    """
    if not is_word(version):
        raise bad_input(f"{version!r} is not a version: write one word, such as 2.1.0.")
    job = None if name is None else await one_job(session, name)
    namespace = job.namespace if job else session.namespace
    jobs = {each.name: each for each in await session.jobs(namespace)}
    awaited = [(waiter, row) for waiter, each in jobs.items() for row in _open_rows(each) if row.target == target]
    if not job or not awaited:  # acknowledging on a job also works if the ReleaseTarget was deleted
        await Session(session.kube, namespace).require(TARGETS, "ReleaseTarget", target)

    def carrier(waiter: str, row: ReleaseRow) -> str | None:
        """The job on which the operator looks for the acknowledgement."""
        if not row.dependency:
            return None
        return row.dependency if row.dependency in jobs else waiter

    if job:
        name = job.name
        unblocked = [waiter for waiter, row in awaited if carrier(waiter, row) == name]
        producers = [carrier(waiter, row) for waiter, row in awaited if waiter == name and row.dependency]
        if producers and not unblocked:
            raise bad_input(
                f"Job {name} is waiting for this release. Name the job that produced it: --job {producers[0]}."
            )
        path, annotation = JOBS.path(namespace, name), RELEASED_FOR_TARGET_PREFIX + target
    else:
        unblocked = [waiter for waiter, row in awaited if _accepts(row.wanted, version)]
        path, annotation = TARGETS.path(namespace, target), RELEASED_ANNOTATION
    changed = await session.kube.patch(path, {"metadata": {"annotations": {annotation: version}}})

    documents.confirm(
        session.output,
        changed,
        f"{target} {version} is acknowledged" + (f", with the work of job {name}" if job else ""),
    )
    if unblocked:
        note(f"Jobs that were waiting for this release: {', '.join(dict.fromkeys(unblocked))}.")
    for waiter, row in [] if job else [each for each in awaited if each[0] not in unblocked][:5]:
        if holder := carrier(waiter, row):
            advice = f"If {version} contains that work, repeat the command with --job {holder}."
            note(f"Job {waiter} still waits for the work of job {row.dependency}. {advice}")
        else:
            note(f"Job {waiter} still waits for version {row.wanted}.")


def _open_rows(job: Job) -> list[ReleaseRow]:
    return [] if job.status.phase in FINAL else job.status.unreleased


def _accepts(wanted: str, version: str) -> bool:
    try:
        return bool(wanted) and versions.parse_range(wanted)(version)
    except ValueError:
        return False


@click.command()
@options.job
@click.argument("landing", metavar="COMMIT|URL")
@options.output()
@connected
async def land(session: Session, name: str, landing: str) -> None:
    """Record where a job's changes were merged: a commit, or the URL of a pull or merge request."""
    if not is_word(landing) or not re.fullmatch(f"{COMMIT}|https?://[!-~]+", landing):
        raise bad_input(
            f"{landing!r} is not a commit or a URL. Write 7 to 64 hex digits, or the URL of a pull or merge request."
        )
    job = await one_job(session, name)
    changed = await edit_spec(session.kube, job, landing=landing)
    documents.confirm(session.output, changed, f"The work of job {session.shown(*job.key)} landed at {landing}")
    if job.status.phase != Phase.SUCCEEDED:
        note("The job has not succeeded, so this has no effect until it does.")
