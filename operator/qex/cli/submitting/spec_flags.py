"""The flags that set a field of a job's spec."""

import os
import re
from collections.abc import Callable
from typing import IO, Any

import click
from pydantic.alias_generators import to_camel

from qex.api.durations import format_duration
from qex.cli import manifests, options
from qex.cli.failures import bad_input
from qex.cli.options import F, names_of, not_empty
from qex.kube.client import Raw

_TIMES = click.IntRange(0, 100)
_JOBS = names_of("qexjobs")


def _duration(flag: str, words: str) -> Callable[[F], F]:
    return click.option(flag, type=options.DurationType(), help=words)


def _several(*names: str, metavar: str, words: str, **more: Any) -> Callable[[F], F]:
    return click.option(*names, multiple=True, metavar=metavar, help=words, **more)


def common_flags(function: F) -> F:
    """The flags of both `qex submit` and `qex run`."""
    return options.together(
        click.option("--image", metavar="IMAGE", help="The container image. It overrides the Profile's."),
        click.option(
            "--profile", metavar="NAME", shell_complete=names_of("profiles"), help="A Profile, for the image and size."
        ),
        click.option("--cpu", metavar="QUANTITY", help="The CPU request, such as 2, 0.5 or 500m."),
        click.option("--memory", metavar="QUANTITY", help="The memory request and limit, such as 512Mi or 4Gi."),
        _several("--resource", metavar="NAME=QUANTITY", words="Another request, such as nvidia.com/gpu=1."),
        _several("--env", "-e", metavar="NAME[=VALUE]", words="A variable. NAME alone takes this shell's value."),
        _several("--env-from-secret", metavar="NAME", words="Make a variable of each key of this Secret."),
        _several("--env-from-config-map", metavar="NAME", words="Make a variable of each key of this ConfigMap."),
        click.option("--working-dir", metavar="PATH", help="Where the command runs. For a process it may be relative."),
        click.option("--pod-template", type=click.File("rb"), metavar="FILE", help="A file with a PodTemplateSpec."),
        options.queue("The Queue to wait in. Default: default."),
        click.option("--priority", type=click.IntRange(-(2**31), 2**31 - 1), metavar="N", help="Higher goes first."),
        _several("--needs", metavar="JOBS", words="Jobs that must succeed first.", shell_complete=_JOBS),
        _several("--after", metavar="JOBS", words="Jobs that must end first, with any result.", shell_complete=_JOBS),
        _several("--lock", "--locks", "locks", metavar="NAMES", words="Locks to hold while the job runs."),
        _duration("--timeout", "Stop an attempt that has run for this long."),
        _duration("--max-queue-time", "Give up if the job has not started after this long."),
        click.option("--learn-key", metavar="KEY", help="Jobs with the same key share a history of sizes and times."),
        _duration("--expected-run-time", "The running time to use for estimates, until the job has a history."),
    )(function)


def submit_flags(function: F) -> F:
    return options.together(
        click.option("--script", metavar="TEXT", help="Text for sh -e, in place of a command."),
        common_flags,
        _several("--runs-on", metavar="LABELS", words="Use a Pool that has these labels."),
        click.option(
            "--retries", type=_TIMES, metavar="N", help="Retries after a non-zero exit. 0 forbids all retries."
        ),
        click.option(
            "--oom-retries", type=_TIMES, metavar="N", help="Retries with more memory after an out-of-memory kill."
        ),
        click.option("--disruption-retries", type=_TIMES, metavar="N", help="Retries after an eviction."),
        click.option("--pipeline", "-p", metavar="NAME", callback=not_empty, help="The run that the job belongs to."),
        click.option(
            "--dedupe-key",
            metavar="KEY",
            callback=not_empty,
            help="Take the result of an unfinished job with this key.",
        ),
        _duration("--dedupe-window", "Also take the result of such a job that succeeded this recently."),
        click.option("--ttl-after-finished", type=options.LifetimeType(), help="How long the finished job is kept."),
        click.option("--ttl-after-failed", type=options.LifetimeType(), help="How long the job is kept if it fails."),
        click.option("--preemptible", is_flag=True, default=None, help="Let a job of higher priority stop this one."),
        click.option("--repository", metavar="NAME", help="The repository in which the job's work lands."),
        click.option(
            "--adoption", type=click.Choice(["fast", "published"]), help="Pin dependencies, or wait for their releases."
        ),
        _several(
            "--consumes", metavar="JOB=TARGET", words="The ReleaseTarget that publishes the work of a job in --needs."
        ),
        _several("--awaits", metavar="TARGET=VERSION", words="A release to wait for; also 'TARGET>=2.1'."),
        click.option("--landing", metavar="COMMIT|URL", help="Where the job's work landed."),
        click.option("--draft", is_flag=True, default=None, help="The job's change request must be a draft."),
    )(function)


def spec_of(given: dict[str, Any]) -> Raw:
    """Only what was given, so that the defaults stay the cluster's."""
    given = dict.fromkeys(("consumes", "awaits", "runs_on"), ()) | given
    sizes = {name: size for name in ("cpu", "memory") if (size := given.pop(name)) is not None}
    given["resources"] = dict(_pair("--resource", text) for text in given.pop("resource")) | sizes
    given["env"] = [{"name": name, "value": value} for name, value in dict(map(_variable, given["env"])).items()]
    given["env_from"] = [{"secretRef": {"name": name}} for name in given.pop("env_from_secret")]
    given["env_from"] += [{"configMapRef": {"name": name}} for name in given.pop("env_from_config_map")]
    given["consumes"] = dict(_pair("--consumes", text) for text in given["consumes"])
    given["awaits"] = [_awaited(text) for text in given["awaits"]]
    given["pod_template"] = given["pod_template"] and _template(given["pod_template"])
    for name in ("needs", "after", "locks", "runs_on"):
        words = [word.strip() for text in given[name] for word in text.replace("\n", ",").split(",")]
        # `--needs "$build"` with nothing in the variable must not start the job early.
        if not all(text.strip(", \n") for text in given[name]):
            raise bad_input(f"--{name.replace('_', '-')} is empty. Give a name, or leave it out.")
        given[name] = list(dict.fromkeys(filter(None, words)))
    return {
        to_camel(name): format_duration(value) if isinstance(value, float) else value
        for name, value in given.items()
        if value not in (None, [], {})
    }


def labels_of(pairs: tuple[str, ...]) -> dict[str, str]:
    labels = dict(_pair("--label", text) for text in pairs)
    for key, value in labels.items():
        if not re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", value, re.ASCII):
            raise bad_input(
                f"--label {key}: {value!r} cannot be a label's value, which has at most 63 letters, digits, '-', '_'"
                " and '.', and a letter or digit at each end. --param takes any text."
            )
    return labels


def _pair(flag: str, text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise bad_input(f"{flag} takes NAME=VALUE, and {text!r} is not that.")
    return name, value


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals and name not in os.environ:
        raise bad_input(f"--env {name} has no value here. Write {name}=VALUE, or export it.")
    return name, value if equals else os.environ[name]


def _awaited(text: str) -> Raw:
    at = next((index for index, letter in enumerate(text) if letter in "<>=!~"), 0)
    version = text[at:] if text[at:].startswith("==") else text[at:].removeprefix("=")
    if not at or not version:
        raise bad_input(f"--awaits takes TARGET=VERSION or 'TARGET>=VERSION', and {text!r} is neither.")
    return {"target": text[:at].strip(), "version": version.strip()}


def _template(file: IO[bytes]) -> Raw:
    match manifests.read(file, file.name):
        case [dict(template)]:
            return template
    raise bad_input(f"{file.name} must hold one PodTemplateSpec: a map with `spec`.")
