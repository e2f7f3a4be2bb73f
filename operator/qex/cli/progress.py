"""How `wait` shows jobs on their way: a line for each change, or on a terminal a run's table, drawn in place."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from qex.api.reasons import FINAL, Reason
from qex.cli import run_view
from qex.cli.page import Page
from qex.cli.session import Session, note
from qex.client import facts
from qex.client.runs import Run
from qex.kube.client import Raw
from qex.kube.mirror import key_of


class Lines:
    def __init__(self, session: Session, *, quiet: bool) -> None:
        self._session = session
        self._quiet = quiet
        self._said: dict[str, tuple[str, str | None]] = {}

    def tell(self, job: Raw) -> None:
        uid, phase, reason = job["metadata"]["uid"], facts.phase_of(job), facts.reason_of(job)
        # A result that was taken from another job is no mere progress.
        worth_saying = reason != Reason.ADMITTED and (not self._quiet or facts.took_a_result(job))
        if phase and worth_saying and self._said.get(uid) != (phase, reason):
            self._said[uid] = phase, reason
            state = phase if phase in FINAL or reason == Reason.STARTED else f"{phase} ({reason})"
            note(f"{self._session.shown(*key_of(job))}: {state}. {facts.status_of(job).get('message', '')}")


def on_a_terminal() -> bool:
    return sys.stdout.isatty() and sys.stderr.isatty() and not Console(stderr=True).is_dumb_terminal


@contextmanager
def live_table(session: Session, current: Callable[[], Run]) -> Iterator[Callable[[], None]]:
    """Gives the function that draws it again. The whole table stays on the screen afterwards."""
    from rich.live import Live

    console = Console(stderr=True)

    def page(room: int | None) -> Page:
        page, run, now = Page(console), current(), session.now()
        run_view.heading(page, session.shown(run.namespace, run.name), run, now)
        run_view.table(page, run, now, room)
        return page

    try:
        with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
            yield lambda: live.update(page(max(console.height - 4, 3)), refresh=True)
    finally:
        page(None).show()
