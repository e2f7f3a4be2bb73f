"""`qex top`."""

import asyncio
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import click
from rich.console import Console
from rich.live import Live

from qex.api.job import Job
from qex.api.names import Key
from qex.api.order import in_listing_order
from qex.api.quantities import CPU, MEMORY
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL
from qex.cli import options
from qex.cli.output import cells, documents, estimates, wording
from qex.cli.output.page import Page, Part
from qex.cli.output.sections import describe_head, gauges, queue_state
from qex.cli.session import Session, at_once, connected
from qex.client.endpoints import QUEUES
from qex.client.presence import NO_OPERATOR, Presence
from qex.explain.outlook import Outlook
from qex.kube.client import ApiError, Raw
from qex.kube.watch import Watch
from qex.state.parsing import read
from qex.state.store import Store

_MAX_QUEUES = 3
_HEADINGS = ("NAME", "PHASE", "REASON", "CPU USE/REQUEST", "MEMORY USE/REQUEST", "FOR")
_MIN_WIDTH_FOR_MESSAGES = 110
_FORECAST_EVERY = 10
_MAX_PREDICTED = 200


@click.command()
@options.pipeline
@options.queue("Only this Queue and its jobs.")
@click.option("--once", is_flag=True, help="Print once and exit. This is the default in a pipe.")
@options.all_namespaces
@options.output()
@connected
async def top(session: Session, pipeline: str | None, queue: str | None, once: bool) -> None:
    """Show a live view of Queues and jobs, with each job's usage and requests. Press q to quit."""
    if queue:
        await session.require(QUEUES, "Queue", queue)
    dashboard, console = Dashboard(session, pipeline, queue), Console()
    await dashboard.refresh_queues()
    if session.output:
        jobs = dashboard.chosen(await session.jobs(session.scope))
        documents.emit(session.output, documents.as_list([*dashboard.queues, *map(session.stored, jobs)]))
        return
    await dashboard.watch.list()
    await dashboard.forecast()
    if once or not console.is_terminal or console.is_dumb_terminal:
        dashboard.page(console, None).show()
    else:
        with _keyboard() as quit_pressed, Live(console=console, screen=True, auto_refresh=False) as live:
            work = asyncio.ensure_future(
                at_once(dashboard.watch.run(), dashboard.refresh_periodically(), _draw(dashboard, live))
            )
            quit_pressed.add_done_callback(lambda _: work.cancel())
            with suppress(asyncio.CancelledError):
                await work


class Dashboard:
    def __init__(self, session: Session, pipeline: str | None, queue: str | None) -> None:
        self.queues: list[Raw] = []
        self._session = session
        self._pipeline = pipeline
        self._queue = queue
        self._operator = Presence(None)
        store = Store()
        self.jobs = store.jobs.objects
        self.watch = Watch(session.kube, store.jobs.stored, session.scope, changed=store.forget_changes)
        self._outlooks: dict[Key, Outlook] = {}
        self._forecast_at = 0.0

    async def refresh_queues(self) -> None:
        self._operator = await self._session.operator()
        with suppress(ApiError):  # the jobs are still shown if the Queues cannot be read
            listed = await self._session.kube.items(QUEUES.path())
            self.queues = [each for each in listed if self._queue in (None, each["metadata"]["name"])]

    async def forecast(self) -> None:
        """Estimate times for only as many jobs as a screen could show."""
        shown = self.chosen(self.jobs.values())[:_MAX_PREDICTED]
        with suppress(ApiError):
            self._outlooks = await estimates.beyond_statuses(self._session, shown, self.jobs.values())
        self._forecast_at = time.monotonic()

    async def refresh_periodically(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self.refresh_queues()
            if time.monotonic() > self._forecast_at + _FORECAST_EVERY:
                await self.forecast()

    def chosen(self, jobs: Iterable[Job]) -> list[Job]:
        return in_listing_order(
            job for job in jobs if self._pipeline in (None, job.spec.pipeline) and self._queue in (None, job.queue_name)
        )

    def page(self, console: Console, height: int | None) -> Page:
        page, session, jobs = Page(console), self._session, self.chosen(self.jobs.values())
        scope = f"namespace {session.scope}" if session.scope else "all namespaces"
        page.line(
            ("qex top", "bold"), f"  {scope}: {cells.tally(jobs) or 'no jobs'}", ("  q to quit" * bool(height), "dim")
        )
        if self.watch.error:
            page.prose("Cannot reach the cluster, so this view is out of date. Trying again.", "bold red")
        elif self._operator.absent:
            page.prose(NO_OPERATOR, "bold red")
        self._show_queues(page, {job.queue_name for job in jobs}, _MAX_QUEUES if height else None)
        page.gap()
        most = max(height - len(page.lines) - 1, 2) if height else len(jobs)
        visible = jobs if len(jobs) <= most else jobs[: most - 1]
        predicted = estimates.column(visible, self._outlooks, session.now())
        headings = (*_HEADINGS, *["ESTIMATE"] * any(predicted), "MESSAGE")
        # drop the message column if too little of it would fit
        columns = len(headings) - ((page.width or _MIN_WIDTH_FOR_MESSAGES) < _MIN_WIDTH_FOR_MESSAGES)
        if jobs:
            table = (_row(session, job, cell)[:columns] for job, cell in zip(visible, predicted, strict=True))
            page.table(table, headings[:columns])
        if len(visible) < len(jobs):
            page.line((f"and {cells.tally(jobs[len(visible) :])}", "dim"))
        return page

    def _show_queues(self, page: Page, in_use: set[str], most: int | None) -> None:
        queues = [read(Queue, raw) for raw in self.queues]
        for queue in ([each for each in queues if each.name in in_use] or queues)[:most]:
            status = queue.status
            starting = f", {status.starting:,} starting" if status.starting else ""
            counts = f", {status.running or 0:,} running{starting}, {status.queued or 0:,} queued"
            page.gap()
            page.line(
                page.label("Queue"), (queue.name, "bold"), " is ", queue_state(queue, self._session.now()), counts
            )
            gauges(page, queue)
            page.fact("Head", describe_head(self._session, status.head) if status.head else None)


def _row(session: Session, job: Job, estimate: Sequence[str]) -> list[Part]:
    status = job.status
    phase, now = status.phase, session.now()
    lasted = (
        cells.ran_for(job, now) if phase in FINAL or (phase in ACTIVE and status.started_at) else cells.age(job, now)
    )
    use = status.peak if phase in FINAL else status.usage
    return [
        session.shown(*job.key),
        wording.phase(phase),
        status.reason or "-",
        *(f"{cells.amount(use, name)} / {cells.amount(status.claim, name)}" for name in (CPU, MEMORY)),
        lasted,
        *estimate,
        (status.message, "dim"),
    ]


async def _draw(dashboard: Dashboard, live: Live) -> None:
    while True:
        live.update(dashboard.page(live.console, live.console.height), refresh=True)
        await asyncio.sleep(0.5 if len(dashboard.jobs) < 1000 else 2)


@contextmanager
def _keyboard() -> Iterator[asyncio.Future[None]]:
    """Yield a future that is done when q is pressed. Where single keys cannot be read, Ctrl-C still quits."""
    loop = asyncio.get_running_loop()
    quit_pressed: asyncio.Future[None] = loop.create_future()
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield quit_pressed
        return
    import termios
    import tty

    def pressed() -> None:
        keys = os.read(keyboard, 64)
        if not keys or b"q" in keys.lower():
            quit_pressed.cancel()

    keyboard = sys.stdin.fileno()
    settings = termios.tcgetattr(keyboard)
    tty.setcbreak(keyboard)
    loop.add_reader(keyboard, pressed)
    try:
        yield quit_pressed
    finally:
        loop.remove_reader(keyboard)
        termios.tcsetattr(keyboard, termios.TCSADRAIN, settings)
