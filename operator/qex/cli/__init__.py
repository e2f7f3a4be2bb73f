"""The `qex` program. A command's module is imported only when it runs, so that `qex --help` is quick."""

import click
from click.shell_completion import CompletionItem

from qex.cli import loading, options

# heading -> name -> (module, summary). The module has a click command of that name, or of that name and `_`.
SECTIONS = {
    "Run jobs": {
        "submit": ("commands.submit", "Queue a command, or a fresh run of a file of jobs."),
        "wait": ("commands.wait", "Wait for jobs to end, and exit with their result."),
        "logs": ("commands.logs", "Print what a job has written."),
        "cancel": ("commands.cancel", "End jobs, and keep their records."),
        "rerun": ("commands.rerun", "Make a new attempt at a run, or at what failed in it."),
        "clean": ("commands.clean", "Delete finished jobs."),
    },
    "See how things stand": {
        "why": ("commands.why", "Say what a job waits for, and what would change that."),
        "list": ("commands.listing", "List jobs."),
        "runs": ("commands.runs", "List runs."),
        "status": ("commands.status", "Show a job or a run."),
        "info": ("commands.info", "Show each Queue's health and head."),
        "top": ("commands.top", "Watch the Queues and jobs live."),
        "ui": ("commands.ui", "See the queue in a browser."),
        "usage": ("commands.usage", "Show what each team has had, and its waits."),
        "simulate": ("commands.simulate", "Replay work on another budget or order."),
    },
    "Hold and release": {
        "pause": ("commands.pause", "Pause a Queue or Pool, or hold a lock."),
        "resume": ("commands.pause", "Lift a pause or hold."),
        "approve": ("commands.approve", "Let a job go that waits for an approval."),
        "let-go": ("commands.let_go", "Start at once every batch Job and gated Pod that waits."),
        "acknowledge": ("commands.releases", "Say that a release is out."),
        "land": ("commands.releases", "Say where a job's work landed."),
    },
    "Set up": {
        "up": ("local", "Start a local cluster with the operator on it."),
        "down": ("local", "Stop the local cluster; its jobs are kept."),
        "demo": ("local", "Take a short tour on a throwaway cluster."),
        "check": ("commands.check", "Try what a Pool needs, and name the first thing that is wrong."),
        "operator": ("operator", "Run the operator."),
        "completion": ("commands.completion", "Print a script that completes commands and job names."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        names = vars(loading.load(COMMANDS[cmd_name][0]))
        command: click.Command = names.get(f"{cmd_name}_") or names[cmd_name.replace("-", "_")]
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Hands the options that came before the command's name on to the command."""
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            guess = "".join(f" Did you mean {name}?" for name in get_close_matches(args[0], COMMANDS, 1))
            ctx.fail(f"No such command {args[0]!r}.{guess}")
        name, command, rest = super().resolve_command(ctx, args)
        given = ((f"--{key.replace('_', '-')}", value) for key, value in ctx.params.items() if value)
        return name, command, [*(flag if value is True else f"{flag}={value}" for flag, value in given), *rest]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [CompletionItem(name, help=entry[1]) for name, entry in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@options.cluster
@options.all_namespaces
@options.output("name")
@click.version_option(package_name="qex-operator")
def main(**_: object) -> None:
    """Queue a build cluster's work, and see why every job waits.

    As with kubectl, the options below may come before or after the command.
    """
