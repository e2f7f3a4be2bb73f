"""The `qex` program. A command's module is imported only when it runs, so that `qex --help` is quick."""

from importlib import import_module

import click

# name -> (module, summary). The module has a click command of the same name.
COMMANDS = {
    "up": ("local", "Start a local cluster with the operator on it."),
    "down": ("local", "Stop the local cluster; its jobs are kept."),
    "demo": ("local", "Take a short tour on a throwaway cluster."),
    "operator": ("operator", "Run the operator."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"qex.cli.{COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=LazyGroup)
@click.version_option(package_name="qex-operator")
def main() -> None:
    """Queue a build cluster's work, and see why every job waits."""
