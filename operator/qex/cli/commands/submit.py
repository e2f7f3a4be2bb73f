"""`qex submit`."""

import sys
from contextlib import suppress
from http import HTTPStatus
from pathlib import PurePath
from typing import IO, Any

import click
import orjson

from qex.api.names import API_VERSION
from qex.api.text import printable
from qex.cli import documents, manifests, options, overlay, pitfalls, spec_flags
from qex.cli.failures import Exit, Failure, bad_input, explained, in_plain_words
from qex.cli.presence import warn_if_absent
from qex.cli.selection import Selection
from qex.cli.session import JOBS, Session, at_once, connected, note
from qex.cli.waiting import wait_for
from qex.cli.wording import counted
from qex.kube.client import ApiError, Raw
from qex.kube.mirror import key_of

_CHECKED_AT_ONCE = 16


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, metavar="[--] [COMMAND [ARG]...]")
@click.option("--filename", "-f", "files", type=click.File("rb"), multiple=True, metavar="FILE", help="QexJobs, or -.")
@click.option("--args", "as_args", is_flag=True, help="Give the words to the image's own entrypoint.")
@click.option("--name", metavar="NAME", help="Default: the command's or file's, made unique.")
@click.option("--wait", "-w", is_flag=True, help="Wait for the end, and exit as `qex wait` does.")
@click.option("--wait-timeout", type=options.Duration(), help="Stop waiting after this; the job goes on.")
@options.passthrough
@options.quiet
@click.option("--dry-run", is_flag=True, help="Have the API server check it, and create nothing.")
@spec_flags.flags
@options.output()
@connected
async def submit(
    session: Session,
    command: tuple[str, ...],
    files: tuple[IO[bytes], ...],
    as_args: bool,
    name: str | None,
    wait: bool,
    wait_timeout: float | None,
    passthrough: bool,
    quiet: bool,
    dry_run: bool,
    **given: Any,
) -> int:
    """Queue a command, and print the job's name.

    With -f, start a fresh run of the jobs in a file, and print its pipeline's name. Flags apply to each job.

    \b
      qex submit --cpu 2 --memory 4Gi --wait -- make test
      qex submit --image alpine/helm --args -- lint chart/
      qex wait $(qex submit -f pipeline.yaml)
    """
    spec = spec_flags.spec_of(given) | ({"args" if as_args else "command": [*command]} if command or as_args else {})
    if files and command:
        raise bad_input(
            f"With -f the commands are in the file, so {command[0]!r} has no place. Give each file its own -f."
        )
    if bool(files) + bool(command or as_args) + ("script" in spec) != 1:
        raise bad_input("Give one of a command (qex submit -- make test), --args, --script and -f.")
    if files:
        created = await _submit_files(session, files, spec, name, dry_run=dry_run)
        namespace, printed = key_of(created[0])[0], created[0]["spec"]["pipeline"]
    else:
        stem = _stem(spec)
        meta = {"name": name} if name is not None else {"generateName": f"{stem}-"}
        job = {"apiVersion": API_VERSION, "kind": "QexJob", "metadata": meta, "spec": spec}
        created = [await _create(session, session.namespace, job, "The job", dry_run=dry_run)]
        namespace, printed = key_of(created[0])
        for remark in pitfalls.unexpanded(f"Job {printed}", spec):
            note(remark)
        if "--wait" in command and "--" not in sys.argv and not wait:
            note(f"--wait went to {command[0]}, so qex does not wait. Flags for qex go before the command.")

    waits = (wait or passthrough or wait_timeout is not None) and not dry_run
    if not session.output:
        click.echo(printable(session.shown(namespace, printed)))
    if dry_run:
        note("This was a dry run: nothing was created.")
    elif files and not quiet:
        note(f"Submitted {counted(len(created), 'job')}: {', '.join(key_of(job)[1] for job in created)}")

    code = int(Exit.OK)
    if waits:
        selection = Selection()
        selection.add(created, pipeline=bool(files) and "pipeline" not in spec)
        # Watching from the creation, it sees the result even of a job that is deleted as soon as it ends.
        since = created[0]["metadata"]["resourceVersion"]
        code, created = await wait_for(session, selection, wait_timeout, passthrough, quiet, since)
    elif not quiet and not dry_run:
        await warn_if_absent(session)
    if session.output:
        documents.emit(session.output, documents.as_list(created) if files else documents.tidied(created[0]))
    return code


def _stem(spec: Raw) -> str:
    if "args" in spec:
        return manifests.stem(PurePath(spec.get("image", "")).name.partition(":")[0], "job")
    return manifests.stem(PurePath(spec.get("command", [""])[0]).name, "script")


async def _submit_files(
    session: Session, files: tuple[IO[bytes], ...], flagged: Raw, name: str | None, *, dry_run: bool
) -> list[Raw]:
    sources = [getattr(file, "name", "<stdin>") for file in files]
    jobs = [
        job
        for file, source in zip(files, sources, strict=True)
        for job in manifests.jobs_in(manifests.read(file, source), source)
    ]
    source, title = ", ".join(sources), name or str(jobs[0]["spec"].get("pipeline") or PurePath(sources[0]).stem)
    namespace = _namespace(session, jobs, source)
    written, remarks = overlay.lay_over(manifests.by_name(jobs, source), flagged)
    pitfalls.refuse_shared_keys(written, source)
    run = manifests.fresh_run(written, source, title=title, pipeline=flagged.get("pipeline"))

    entries, checked = [(f"{source}: job {name}", job) for name, job in run.jobs.items()], []
    for start in range(0, len(entries), _CHECKED_AT_ONCE):
        batch = entries[start : start + _CHECKED_AT_ONCE]
        checked += await at_once(*(_create(session, namespace, job, what, dry_run=True) for what, job in batch))
    remarks += [each for what, job in entries for each in pitfalls.unexpanded(what, job["spec"])]
    for remark in remarks:
        note(remark)
    await _mention_strangers(session, namespace, checked)
    if dry_run:
        return checked

    created: list[Raw] = []
    try:
        for what, job in entries:  # one by one, since the order of creation is the order in the queue
            created.append(await _create(session, namespace, job, what, dry_run=False))
    except BaseException:
        await _take_back(session, namespace, run, len(created))
        raise
    return created


def _namespace(session: Session, jobs: list[Raw], source: str) -> str:
    stated = {str(job["metadata"].get("namespace") or session.namespace) for job in jobs}
    if len(stated := stated | set(filter(None, [session.given_namespace]))) > 1:
        raise bad_input(
            f"A run has one namespace, but {source} would use {' and '.join(sorted(stated))}."
            " Remove metadata.namespace, or make it agree with -n."
        )
    return stated.pop()


async def _mention_strangers(session: Session, namespace: str, jobs: list[Raw]) -> None:
    named = {name for job in jobs for name in manifests.references(job["spec"])}
    for name in sorted(named - {key_of(job)[1] for job in jobs}):
        with suppress(ApiError):
            if not await session.kube.find(JOBS.path(namespace, name)):
                note(f"Job {name} is neither in the file nor in namespace {namespace}. The run waits for it.")


async def _take_back(session: Session, namespace: str, run: manifests.Run, created: int) -> None:
    """The job whose creation failed is deleted too: only the answer may have been lost."""
    try:
        for job in reversed(list(run.jobs.values())[: created + 1]):
            await session.kube.delete(JOBS.path(namespace, job["metadata"]["name"]))
    except ApiError:
        note(f"Part of the run may exist: `qex cancel -n {namespace} --pipeline {run.pipeline}` ends it.")
    else:
        if created:
            note(f"The run is not whole, so its first {counted(created, 'job')} went again.")


async def _create(session: Session, namespace: str, job: Raw, what: str, *, dry_run: bool) -> Raw:
    params = {"fieldValidation": "Strict", "fieldManager": "qex-submit"} | ({"dryRun": "All"} if dry_run else {})
    try:
        return await session.kube.create(JOBS.path(namespace), job, **params)
    except orjson.JSONEncodeError as error:
        raise bad_input(f"{what} has text that is not UTF-8, which Kubernetes cannot store.") from error
    except ApiError as error:
        raise _refusal(error, job, what) from error


def _refusal(error: ApiError, job: Raw, what: str) -> Failure:
    from pydantic import ValidationError  # slow to import, and needed only here

    from qex.api.base import describe_error
    from qex.api.job import JobSpec

    if error.status == HTTPStatus.CONFLICT:
        return bad_input(f"Job {job['metadata'].get('name')} exists already. Leave --name out, or choose another.")
    if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
        return explained(error)
    try:
        JobSpec.model_validate(job["spec"], by_name=False)
    except ValidationError as invalid:  # the same fault as the server's, in fewer words
        return bad_input(f"{what} is not valid: {describe_error(invalid).rstrip('.')}.")
    if 'unknown field "spec.' in str(error):
        fields = str(error).rpartition("strict decoding error: ")[2]
        return bad_input(f"{what} has what the installed CRDs would drop: {fields}. Upgrade qex in the cluster.")
    return bad_input(f"{what} is not valid: {in_plain_words(error)}.")
