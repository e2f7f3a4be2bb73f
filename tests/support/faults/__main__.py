"""The long run, which `hack/faults` starts."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

from support import sandbox
from support.faults import campaign
from support.faults.checker import violations
from support.faults.faults import AT_EACH_STEP, OTHERS
from support.faults.stage import Stage


def main():
    parser = argparse.ArgumentParser(prog="hack/faults", description="Runs jobs under faults, and checks the history.")
    parser.add_argument("--jobs", type=int, default=2000, help="at least this many; default: 2000")
    parser.add_argument("--faults", type=int, default=100, help="default: 100")
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    options = parser.parse_args()

    random, deck, faults, began = Random(options.seed), [*AT_EACH_STEP, *OTHERS, *OTHERS], [], time.monotonic()
    while len(faults) < options.faults:
        faults += random.sample(deck, min(len(deck), options.faults - len(faults)))
    folder = Path(tempfile.mkdtemp(prefix="qex-faults-"))
    print(f"The operators' logs are in {folder}", flush=True)
    with Stage(sandbox.cluster(), folder, budget=700) as stage:
        history = campaign.run(stage, options.seed, faults, options.jobs, say=lambda line: print(line, flush=True))

    endings = Counter(
        "on GitHub" if job.github else "deleted" if name in history.withdrawn else history.statuses[name]["reason"]
        for name, job in history.jobs.items()
    )
    found = violations(history)
    print(*found, sep="\n")
    print(f"Jobs by ending: {dict(endings.most_common())}")
    print(
        f"{len(history.jobs)} jobs, {len(history.runs)} runs, {len(faults)} faults,"
        f" {(time.monotonic() - began) / 60:.0f} minutes, {len(found)} violations"
    )
    return bool(found)


sys.exit(main())
