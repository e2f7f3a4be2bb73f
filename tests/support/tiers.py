"""What hack/test runs: each tier in shards, side by side, because cluster tests mostly wait."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from qex.local import LocalError, tools
from support import shards as sharding
from support.browser import NO_CHROMIUM, find_chromium
from support.programs import HAS_RUNNER, UNFETCHABLE, fetched, program

TESTS = Path("tests")
SHARDS = {"node": 2, "apiserver": 2, "local": 1}  # any other tier is one shard
ALONE = {"test_faults.py", "test_helm_install.py"}  # they upset the whole cluster, so they share none
FAULT_RUN = threading.Lock()  # two at once starve each other of CPU, and their short Leases keep lapsing
SLOWEST_SHOWN = 5
QUICK = "quick"
QUICK_SHARDS = {"unit": 2, "apiserver": 1}
SMOKE = [TESTS / "apiserver/test_pipelines.py"]  # the quick tier's part of a real cluster


@dataclass(frozen=True)
class Shard:
    tier: str
    name: str
    command: list[str]
    files: list[Path]
    expected_seconds: float


def files_of(tier):
    return sorted((TESTS / tier).rglob("test_*.py"))


def all_tiers():
    found = {path.name for path in TESTS.iterdir() if path.is_dir() and files_of(path.name)}
    return [*(tier for tier in SHARDS if tier in found), *sorted(found - SHARDS.keys())]


def obstacle(tier, quick):
    """Why this machine cannot run the tier, if it cannot."""
    if tier == "browser" and not find_chromium():
        return NO_CHROMIUM
    try:
        if tier in ("node", "chart"):
            tools.ensure(tools.HELM)
        if tier == "chart":
            program("prometheus")
        if tier == "apiserver" and not quick:
            program("gitea")
        if tier in ("node", "apiserver") and HAS_RUNNER and not quick:
            fetched("actions-runner")
        if tier != "unit":
            tools.ensure()
    except LocalError as error:
        return str(error)
    if tier == "node":
        check = subprocess.run(["hack/sandbox", "--check"], capture_output=True, text=True)
        return check.stderr.strip() if check.returncode else None
    return None


def shards_of(tier, pytest_arguments, quick):
    seconds = sharding.expected_seconds(SMOKE if quick and tier == "apiserver" else files_of(tier))
    count = QUICK_SHARDS[tier] if quick else SHARDS.get(tier, 1)
    groups = sharding.split({file: seconds[file] for file in seconds if file.name not in ALONE}, count)
    groups += [[file] for file in seconds if file.name in ALONE]
    wrapper = ["hack/sandbox", "--node"] if tier == "node" else []
    for number, group in enumerate(groups, start=1):
        command = [*wrapper, sys.executable, "-m", "pytest", "-q", *map(str, group), *pytest_arguments]
        name = f"{tier} {number}/{len(groups)}" if len(groups) > 1 else tier
        yield Shard(tier, name, command, group, sum(map(seconds.get, group)))


def run(shard):
    """The finished process, how long it took, and how long each file did."""
    turn = FAULT_RUN if shard.files[0].name == "test_faults.py" else nullcontext()
    with turn, TemporaryDirectory() as folder:
        started, report = time.monotonic(), Path(folder, "report.xml")
        done = subprocess.run(
            [*shard.command, f"--junitxml={report}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        return done, time.monotonic() - started, sharding.measured(report, shard.files) if report.exists() else {}


def run_all(shards, jobs):
    """Print each shard's output as it ends. Returns the counts of outcomes, the shards that failed and files' times."""
    counts, failed, times = Counter(), [], Counter()
    # The unit tier needs no cluster, so it runs beside the others, and uses the time in which they wait.
    pool, beside = ThreadPoolExecutor(jobs), ThreadPoolExecutor(jobs)
    try:
        running = {(beside if shard.tier == "unit" else pool).submit(run, shard): shard for shard in shards}
        for future in as_completed(running):
            done, seconds, by_file = future.result()
            times.update(by_file)
            print(f"\n=== {running[future].name} ({seconds:.0f} s)\n{done.stdout.rstrip()}", flush=True)
            closing_line = done.stdout.rstrip().rpartition("\n")[2]
            for number, outcome in re.findall(r"(\d+) (passed|failed|error|skipped)", closing_line):
                counts[outcome] += int(number)
            for number, name in re.findall(r"(?m)^SKIPPED \[(\d+)\] .*: needs (\S+)$", done.stdout):
                counts[name] += int(number)
            if done.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
                failed.append(running[future].name)
    finally:
        pool.shutdown(cancel_futures=True)
        beside.shutdown(cancel_futures=True)
    return counts, failed, times


def parse(words):
    usage = f"hack/test [-j N] [--record] [{QUICK} | TIER...] [-- PYTEST-ARGS]"
    epilog = f"{QUICK} is for daily work: the unit tier on two cores, and a few jobs through a real API server."
    parser = argparse.ArgumentParser(prog="hack/test", usage=usage, epilog=epilog)
    parser.add_argument("tiers", nargs="*", metavar="TIER", help=f"of {', '.join(all_tiers())}; default: all")
    parser.add_argument("-j", "--jobs", type=int, default=3, metavar="N", help="clusters at once; default: 3")
    parser.add_argument("--record", action="store_true", help=f"keep each file's time in {sharding.RECORD}")
    divide = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:divide])
    if unknown := set(options.tiers) - {QUICK, *all_tiers()}:
        parser.error(f"no tier is called {min(unknown)}; choose from {QUICK}, {', '.join(all_tiers())}")
    if QUICK in options.tiers and len(options.tiers) > 1:
        parser.error(f"{QUICK} is a choice from the other tiers, so name it alone")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.record and words[divide + 1 :]:
        parser.error("--record times whole files, so it takes no arguments for pytest")
    return options.tiers or all_tiers(), options.jobs, options.record, words[divide + 1 :]


def main():
    # A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tiers, jobs, record, pytest_arguments = parse(sys.argv[1:])
    quick = tiers == [QUICK]
    tiers = list(QUICK_SHARDS) if quick else tiers
    lacking = [name for name in UNFETCHABLE if not shutil.which(name)]
    pytest_arguments = ["-rfEs", *(f"--without={name}" for name in lacking), *pytest_arguments]
    left_out = []

    def runnable(tiers):
        obstacles = {tier: reason for tier in tiers if (reason := obstacle(tier, quick))}
        left_out.extend(f"the {tier} tier: {reason}" for tier, reason in obstacles.items())
        shards = [each for tier in tiers if tier not in obstacles for each in shards_of(tier, pytest_arguments, quick)]
        shards.sort(key=lambda shard: -shard.expected_seconds)
        if shards:
            print(f"Running {', '.join(shard.name for shard in shards)}", flush=True)
        yield from shards

    # The unit tier runs while the programs of the others are downloaded.
    groups = [tier for tier in tiers if tier == "unit"], [tier for tier in tiers if tier != "unit"]
    counts, failed, times = run_all(chain.from_iterable(map(runnable, groups)), jobs)
    left_out += [
        f"{counts[name]} tests that need {name}: apt-get install {UNFETCHABLE[name]}"
        for name in lacking
        if counts[name]
    ]
    if record and not failed:
        sharding.record(times)

    print("\nSlowest files:", *(f"{took:5.0f} s  {file}" for file, took in times.most_common(SLOWEST_SHOWN)), sep="\n")
    for what in left_out:
        print(f"Left out {what}")
    for name in failed:
        print(f"Failed: {name}")
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"total: {counts['passed']} passed, {counts['failed'] + counts['error']} failed{skipped}")
    return bool(failed or not counts["passed"] or (left_out and os.environ.get("CI") == "true"))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
