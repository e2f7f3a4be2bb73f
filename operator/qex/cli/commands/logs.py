"""`qex logs`."""

import asyncio
from contextlib import aclosing

import click

from qex.api.reasons import ACTIVE, FINAL
from qex.cli import options
from qex.cli.failures import Exit, Failure
from qex.cli.log_sources import Attempt, latest_attempt, output_of
from qex.cli.presence import warn_if_absent
from qex.cli.selection import Selection, select
from qex.cli.session import Session, at_once, connected, note
from qex.client import facts
from qex.client.watching import Outage, changes
from qex.kube.client import Raw
from qex.kube.mirror import key_of

_LONGEST_LINE = 2**20


@click.command()
@options.jobs
@options.pipeline
@click.option("--follow", "-f", is_flag=True, help="Wait for the start, and follow every attempt to the end.")
@click.option("--tail", type=click.IntRange(0), metavar="N", help="Begin with the last N lines.")
@options.all_namespaces
@connected
async def logs(session: Session, names: tuple[str, ...], pipeline: str | None, follow: bool, tail: int | None) -> int:
    """Print what a job's latest attempt has written. With several jobs, each line begins with its job's name."""
    selection = await select(session, names, pipeline)
    jobs = sorted(selection.jobs.values(), key=facts.submitted)
    readers = {job["metadata"]["uid"]: Reader(session, job, tail, labelled=len(jobs) > 1) for job in jobs}
    for job in jobs:
        readers[job["metadata"]["uid"]].take(job, follow=follow)
    if follow:
        _, *codes = await at_once(_feed(session, selection, readers), *(each.run() for each in readers.values()))
    else:
        codes = [await reader.run() for reader in readers.values()]
    return int(max(codes))


async def _feed(session: Session, selection: Selection, readers: dict[str, "Reader"]) -> None:
    if not all(reader.over for reader in readers.values()):
        await warn_if_absent(session)
    async with aclosing(
        changes(session.kube, *selection.narrowest_listing(), selection.jobs.values(), outage=Outage(note))
    ) as watch:
        while not all(reader.over for reader in readers.values()):
            for job, gone in await anext(watch):
                if (reader := readers.get(job["metadata"]["uid"])) and not reader.over:
                    reader.take(job, follow=not gone)


class Reader:
    """Prints one job's attempts, in turn, as it learns of them."""

    def __init__(self, session: Session, job: Raw, tail: int | None, *, labelled: bool) -> None:
        self.over = False
        self._kube = session.kube
        self._job = job
        self._name = session.shown(*key_of(job))
        self._tail = tail
        self._label = f"[{self._name}] ".encode() if labelled else b""
        self._attempts: asyncio.Queue[Attempt | None] = asyncio.Queue()
        self._latest: Attempt | None = None
        self._told_why = False

    def take(self, job: Raw, *, follow: bool) -> None:
        self._job, status = job, facts.status_of(job)
        admission, phase = status.get("admission", {}), status.get("phase")
        runs = follow and phase in ACTIVE
        is_new = self._latest is None or self._latest.runner != admission.get("runner")
        if self._latest and (is_new or not runs):
            self._latest.follow = False
        if is_new and (attempt := latest_attempt(job, follow=runs)):
            self._latest = attempt
            self._attempts.put_nowait(self._latest)
        if not follow or phase in FINAL or "github" in job["spec"]:
            self.over = True
            self._attempts.put_nowait(None)
        elif self._latest is None and phase and phase not in ACTIVE and not self._told_why:
            self._told_why = True
            note(f"Waiting for {self._name} to start. {status.get('message', '')}")

    async def run(self) -> Exit:
        code, first = Exit.OK, True
        while attempt := await self._attempts.get():
            if attempt.number > 1:
                note(f"{self._name}: attempt {attempt.number}")
            try:
                await self._print(attempt, self._tail if first else None)
            except Failure as failure:  # the other attempts and jobs may still be read
                failure.show()
                code = Exit(failure.exit_code)
            first = False
        if first:
            note(self._why_none())
        return Exit.FAILED if first and not self._label else code

    def _why_none(self) -> str:
        status = facts.status_of(self._job)
        if github := self._job["spec"].get("github"):
            return f"{self._name} is a GitHub job, so GitHub has its log. {github.get('url', '')}"
        if status.get("phase") in FINAL:
            return f"{self._name} has no log. {status.get('message', '')}"
        return f"{self._name} has not started. {status.get('message', '')} `qex logs -f` waits for it."

    async def _print(self, attempt: Attempt, tail: int | None) -> None:
        """The job's own bytes, untouched."""
        rest = b""
        async with aclosing(output_of(self._kube, attempt, tail)) as output:
            async for chunk in output:
                if self._label:
                    *lines, rest = (rest + chunk).split(b"\n")
                    if len(rest) > _LONGEST_LINE:
                        lines, rest = [*lines, rest], b""
                    chunk = b"".join(self._label + line + b"\n" for line in lines)
                click.echo(chunk, nl=False)
        if rest:
            click.echo(self._label + rest)
