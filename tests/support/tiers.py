"""What hack/test runs: each tier in shards, side by side, because cluster tests mostly wait."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import pytest

from qex.local import LocalError, tools

TESTS = Path("tests")
SHARDS = {"node": 2, "apiserver": 2, "local": 1}  # slowest first; any other tier is one shard
ALONE = {"test_faults.py", "test_helm_install.py"}  # they upset the whole cluster, so they share none
INHERITED = 10  # a class stands for about this many tests of support/every_*.py


@dataclass(frozen=True)
class Shard:
    name: str
    command: list[str]


def files_of(tier):
    return sorted((TESTS / tier).rglob("test_*.py"))


def all_tiers():
    found = {path.name for path in TESTS.iterdir() if path.is_dir() and files_of(path.name)}
    return [*(tier for tier in SHARDS if tier in found), *sorted(found - SHARDS.keys())]


def obstacle(tier):
    """Why this machine cannot run the tier, if it cannot."""
    try:
        if tier in ("node", "chart"):
            tools.ensure(tools.HELM)
        if tier != "unit":
            tools.ensure()
    except LocalError as error:
        return str(error)
    if tier == "node":
        check = subprocess.run(["hack/sandbox", "--check"], capture_output=True, text=True)
        return check.stderr.strip() if check.returncode else None
    if tier == "chart" and not all(map(shutil.which, ("prometheus", "promtool"))):
        return "it needs prometheus and promtool"
    return None


def split(files, count):
    """Groups with about the same number of tests each."""
    sizes = {
        file: file.read_text().count("def test_") + INHERITED * file.read_text().count("class Test") for file in files
    }
    groups = [[] for _ in range(count)]
    for file in sorted(files, key=sizes.get, reverse=True):
        min(groups, key=lambda group: sum(map(sizes.get, group))).append(file)
    return [sorted(group) for group in groups if group]


def shards_of(tier, pytest_arguments):
    files = files_of(tier)
    groups = split([file for file in files if file.name not in ALONE], SHARDS.get(tier, 1))
    groups += [[file] for file in files if file.name in ALONE]
    wrapper = ["hack/sandbox", "--node"] if tier == "node" else []
    for number, group in enumerate(groups, start=1):
        command = [*wrapper, sys.executable, "-m", "pytest", "-q", *map(str, group), *pytest_arguments]
        yield Shard(f"{tier} {number}/{len(groups)}" if len(groups) > 1 else tier, command)


def run(shard):
    started = time.monotonic()
    done = subprocess.run(
        shard.command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    return done, time.monotonic() - started


def run_all(shards, jobs):
    """Print each shard's output as it ends. Returns the counts of outcomes, and the shards that failed."""
    counts, failed = Counter(), []
    pool = ThreadPoolExecutor(jobs)
    try:
        running = {pool.submit(run, shard): shard for shard in shards}
        for future in as_completed(running):
            done, seconds = future.result()
            print(f"\n=== {running[future].name} ({seconds:.0f} s)\n{done.stdout.rstrip()}", flush=True)
            closing_line = done.stdout.rstrip().rpartition("\n")[2]
            for number, outcome in re.findall(r"(\d+) (passed|failed|error|skipped)", closing_line):
                counts[outcome] += int(number)
            if done.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
                failed.append(running[future].name)
    finally:
        pool.shutdown(cancel_futures=True)
    return counts, failed


def parse(words):
    parser = argparse.ArgumentParser(prog="hack/test", usage="hack/test [-j N] [TIER...] [-- PYTEST-ARGS]")
    parser.add_argument("tiers", nargs="*", metavar="TIER", help=f"of {', '.join(all_tiers())}; default: all")
    parser.add_argument("-j", "--jobs", type=int, default=3, metavar="N", help="shards at once; default: 3")
    divide = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:divide])
    if unknown := set(options.tiers) - set(all_tiers()):
        parser.error(f"no tier is called {min(unknown)}; choose from {', '.join(all_tiers())}")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options.tiers or all_tiers(), options.jobs, words[divide + 1 :]


def main():
    tiers, jobs, pytest_arguments = parse(sys.argv[1:])
    left_out = {tier: reason for tier in tiers if (reason := obstacle(tier))}
    shards = [shard for tier in tiers if tier not in left_out for shard in shards_of(tier, pytest_arguments)]
    print(f"Running, {jobs} at a time: {', '.join(shard.name for shard in shards) or 'nothing'}", flush=True)
    counts, failed = run_all(shards, jobs)

    print()
    for tier, reason in left_out.items():
        print(f"Left out the {tier} tier: {reason}")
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
