"""`qex ui`."""

import click

from qex.cli import browsing
from qex.cli.session import Session, connected


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--read-only", is_flag=True, help="Show no buttons, and change nothing.")
@connected
async def ui(session: Session, port: int, no_browser: bool, read_only: bool) -> None:
    """See the queue in a browser: the budget over time, each job and run, the teams and the Pools.

    Like `kubectl proxy` it runs here with your kubeconfig, so it shows and does only what you may. It listens on
    127.0.0.1, and needs the token in the address that it prints.
    """
    await browsing.serve(session, port, read_only=read_only, browser=not no_browser)
