"""Serves the page until Ctrl-C, for `qex ui` and `qex demo --ui`."""

import os
import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable

import click

from qex.cli.failures import bad_input
from qex.cli.session import Session, at_once, note
from qex.ui.feed import Feed
from qex.ui.server import CannotListen, serving


async def serve(
    session: Session, port: int, *meanwhile: Callable[[], Awaitable[None]], read_only: bool, browser: bool
) -> None:
    feed = await Feed.open(session.kube, session.namespace, session.now)
    try:
        async with serving(feed, port, read_only=read_only) as address:
            if session.given_namespace and not feed.namespace:
                address += f"#queue?namespace={session.given_namespace}"
            note("The page is at this address, until Ctrl-C. Whoever has it acts with your rights.")
            click.echo(address)
            if browser:
                _open(address)
            await at_once(feed.run(), *(work() for work in meanwhile))
    except CannotListen as error:
        raise bad_input(f"Cannot listen on port {port}: {error}. Choose another, or leave --port out.") from error


def _open(address: str) -> None:
    """Without a screen, Python would start a text browser in this terminal."""
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if has_screen:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
