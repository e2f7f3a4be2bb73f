"""`qex logs`."""

import asyncio
from contextlib import aclosing

import click

from qex.api.job import Job
from qex.api.names import MATRIX_PARENT_LABEL
from qex.api.reasons import ACTIVE, FINAL
from qex.cli import options
from qex.cli.failures import Exit, Failure, bad_input
from qex.cli.selection import JobSelection, select
from qex.cli.session import Session, at_once, connected, note
from qex.client import marks
from qex.client.errors import NoLog
from qex.client.logs import Attempt, attempts_of, kept_elsewhere, latest_attempt, output_of
from qex.client.runs import in_submission_order, runs_among
from qex.kube.watch import Outage, changes
from qex.state.parsing import read

_MAX_LINE_BYTES = 2**20


@click.command()
@options.jobs
@options.pipeline
@click.option("--follow", "-f", is_flag=True, help="Wait for the job to start, and stream logs until it finishes.")
@click.option("--tail", type=click.IntRange(0), metavar="N", help="Skip all but the last N existing lines.")
@click.option(
    "--attempt", type=click.IntRange(1), metavar="N", help="Print attempt N of one job. The first attempt is 1."
)
@options.all_namespaces
@connected
async def logs(
    session: Session, names: tuple[str, ...], pipeline: str | None, follow: bool, tail: int | None, attempt: int | None
) -> int:
    """Print the log of a job's latest attempt.

    For a run or a matrix, this prints the logs of all its jobs, with the job's name before each line.
    """
    selection = await select(session, names, pipeline)
    jobs = await _with_their_matrices(session, selection)
    if attempt is not None:
        if follow:
            raise bad_input("-f always starts at the latest attempt, so it cannot be combined with --attempt.")
        if len(jobs) > 1:
            raise bad_input(f"--attempt works only for a single job. Name one, such as {jobs[-1].name}.")
        return await _print(session, _attempt_of(jobs[0], attempt), tail)
    labelled = len(jobs) > 1 or any(job.spec.matrix for job in jobs)
    readers = {job.uid: LogPrinter(session, job, tail, labelled=labelled) for job in jobs}
    for job in jobs:
        readers[job.uid].take(job, follow=follow)
    codes = await _follow(session, selection, readers) if follow else [await each.run() for each in readers.values()]
    return int(max(codes))


def _attempt_of(job: Job, number: int) -> Attempt:
    attempts = {each.number: each for each in attempts_of(job)}
    if number not in attempts:
        known = (
            f"Choose from: {', '.join(map(str, attempts))}."
            if attempts
            else kept_elsewhere(job) or "The job has not started."
        )
        raise Failure(Exit.NOT_FOUND, f"Job {job.name} has no log of attempt {number}. {known}")
    return attempts[number]


async def _with_their_matrices(session: Session, selection: JobSelection) -> list[Job]:
    """The named jobs, the jobs of each named matrix, and the latest attempts of each selected run's jobs."""
    named = [job for key, job in selection.jobs.items() if key in selection.names]
    jobs = [job for run in runs_among(filter(selection.has_in_a_run, selection.jobs.values())) for job in run.jobs]
    for namespace, name in (job.key for job in named if job.spec.matrix):
        jobs += await session.jobs(namespace, labelSelector=f"{MATRIX_PARENT_LABEL}={name}")
    return in_submission_order({job.key: job for job in (*named, *jobs)}.values())


async def _follow(session: Session, selection: JobSelection, readers: dict[str, "LogPrinter"]) -> list[Exit]:
    """Stream logs until all jobs have finished. A matrix's jobs are added as they are created."""
    known = [session.stored(reader.job) for reader in readers.values()]
    parents = {reader.job.key for reader in readers.values() if reader.job.spec.matrix}
    path, params = selection.narrowest_listing()
    watch = changes(session.kube, path, {} if parents and selection.names else params, known, outage=Outage(note))
    printing: list[asyncio.Task[Exit]] = []

    async def feed() -> None:
        async with aclosing(watch):
            while not all(reader.done for reader in readers.values()):
                for raw, gone in await anext(watch):
                    job = read(Job, raw)
                    uid = job.uid
                    if uid not in readers and (job.namespace, marks.parent_of(job)) in parents:
                        readers[uid] = LogPrinter(session, job, None, labelled=True)
                        printing.append(asyncio.create_task(readers[uid].run()))
                    if (reader := readers.get(uid)) and not reader.done:
                        reader.take(job, follow=not gone)

    if not all(reader.done for reader in readers.values()):
        await session.warn_if_no_operator()
    _, *codes = await at_once(feed(), *(each.run() for each in readers.values()))
    return [*codes, *await at_once(*printing)]


class LogPrinter:
    """Prints the logs of one job's attempts in order, as the attempts appear."""

    def __init__(self, session: Session, job: Job, tail: int | None, *, labelled: bool) -> None:
        self.done = False
        self._session = session
        self.job = job
        self._name = session.shown(*job.key)
        self._tail = tail
        self._label = f"[{self._name}] ".encode() if labelled else b""
        self._attempts: asyncio.Queue[Attempt | None] = asyncio.Queue()
        self._latest: Attempt | None = None
        self._reported_wait = False
        self._known_attempts = {each.number for each in attempts_of(job)}

    def take(self, job: Job, *, follow: bool) -> None:
        self.job, status = job, job.status
        admission, phase = status.admission, status.phase
        runs = follow and phase in ACTIVE
        is_new = self._latest is None or self._latest.runner != (admission and admission.runner)
        if self._latest and (is_new or not runs):
            self._latest.follow = False
        latest = latest_attempt(job, follow=runs) if is_new else None
        for attempt in attempts_of(job):
            if attempt.number not in self._known_attempts and not (latest and latest.number == attempt.number):
                self._enqueue(attempt)  # it was so short that no stored status showed it running
        if latest:
            self._enqueue(latest)
        elif (not follow or phase in FINAL) and self._latest is None and (earlier := attempts_of(job)):
            self._enqueue(earlier[-1])  # the latest admission has not started, so print the attempt before it
        if not follow or phase in FINAL or kept_elsewhere(job):
            self.done = True
            self._attempts.put_nowait(None)
        elif (
            self._latest is None and phase and phase not in ACTIVE and not (self._reported_wait or marks.parent_of(job))
        ):
            self._reported_wait = True
            note(f"Waiting for {self._name} to start. {status.message}")

    def _enqueue(self, attempt: Attempt) -> None:
        self._latest = attempt
        self._known_attempts.add(attempt.number)
        self._attempts.put_nowait(attempt)

    async def run(self) -> Exit:
        code, first = Exit.OK, True
        while attempt := await self._attempts.get():
            if attempt.number > 1:
                note(f"{self._name}: attempt {attempt.number}")
            code = await _print(self._session, attempt, self._tail if first else None, self._label) or code
            first = False
        if first and self.job.spec.matrix and self.job.status.started_at:
            return code  # a matrix has no log of its own
        if first:
            note(self._why_no_log())
        return Exit.FAILED if first and not self._label else code

    def _why_no_log(self) -> str:
        status = self.job.status
        if elsewhere := kept_elsewhere(self.job):
            return elsewhere
        if status.phase in FINAL:
            return f"{self._name} has no log. {status.message}"
        return f"{self._name} has not started. {status.message} To wait for the log, use `qex logs -f`."


async def _print(session: Session, attempt: Attempt, tail: int | None, label: bytes = b"") -> Exit:
    """Print one attempt's log. An unreadable log is reported but not raised, so that the other logs are printed."""
    try:
        await _copy(session, attempt, tail, label)
    except NoLog as error:
        failure = Failure(Exit.COULD_NOT_ASK if error.out_of_reach else Exit.FAILED, str(error))
        failure.show()
        return Exit(failure.exit_code)
    return Exit.OK


async def _copy(session: Session, attempt: Attempt, tail: int | None, label: bytes) -> None:
    """Copy the log to stdout as it is. Control characters are not escaped."""
    rest = b""
    async with aclosing(output_of(session.kube, attempt, tail)) as output:
        async for chunk in output:
            if label:
                *lines, rest = (rest + chunk).split(b"\n")
                if len(rest) > _MAX_LINE_BYTES:
                    lines, rest = [*lines, rest], b""
                chunk = b"".join(label + line + b"\n" for line in lines)
            click.echo(chunk, nl=False)
    if rest:
        click.echo(label + rest)
    if attempt.only_the_end:
        note(f"Pod {attempt.runner} no longer exists. The operator saved only these last lines of its log.")
