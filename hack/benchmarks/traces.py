"""The figures and the plot of docs/simulation.md, from the two traces that it describes."""

import argparse
import csv
import json
import subprocess
import sys
from bisect import bisect_right
from math import log10
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import chart, warm_runners
from benchmarks.rig import table
from qex.simulation import traces
from qex.simulation.figures import LONG_WAIT

PLOT = Path(__file__).parents[2] / "docs/traces.svg"
SHARES = {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}
WARM = (4, 8, 12, 16, 20)


def simulate(name, trace, cpu, spec, folder):
    """Prints the figures, and returns each job's wait and the error of its estimate."""
    figures, schedule, queue = (folder / f"{name}.{suffix}" for suffix in ("json", "csv", "yaml"))
    if not (figures.exists() and schedule.exists()):
        queue.write_text(json.dumps({"kind": "QexQueue", "spec": spec}))
        flags = ["--cpu", str(cpu), "--queue", queue, "--schedule", schedule, "-o", "json"]
        figures.write_bytes(subprocess.check_output([sys.executable, "-m", "qex", "simulate", trace, *flags]))
    (found,) = json.loads(figures.read_text())["items"]
    table([name, ""], *([figure, str(value)] for figure, value in found.items() if isinstance(value, int | float)))
    rows = [[cell and float(cell) for cell in row] for row in list(csv.reader(schedule.read_text().splitlines()))[1:]]
    waits = [started - submitted for submitted, started, _ in rows]
    told = [(row[2] - row[1], wait) for row, wait in zip(rows, waits, strict=True) if row[2] and wait >= LONG_WAIT]
    return sorted(waits), sorted(abs(miss) / wait for miss, wait in told)


def share_up_to(limit, values):
    return bisect_right(values, limit) / len(values)


def warm_curves(trace):
    with trace.open("rb") as file:
        tasks = traces.read(file).tasks
    fixed = [warm_runners.measure(tasks, count) for count in WARM]
    following = [warm_runners.measure(tasks, 0, count) for count in WARM]
    table(
        ["N", "`warm: N`: start warm", "Idle hours", "`warm: 0, maxWarm: N`: start warm", "Idle hours"],
        *(
            [str(count), *(cell for share, idle in results for cell in (f"{share:.1%}", f"{idle:,.0f}"))]
            for count, *results in zip(WARM, fixed, following, strict=True)
        ),
    )
    raised = [warm_runners.measure(tasks, count, WARM[-1]) for count in WARM]
    return {
        "warm: 0, maxWarm: N": following,
        f"warm: N, maxWarm: {WARM[-1]}": following[-1:] + raised,
        "warm: N": fixed,
    }


def main():
    parser = argparse.ArgumentParser(prog="hack/plot-traces", description=__doc__)
    parser.add_argument("kth", type=Path)
    parser.add_argument("bitcoin", type=Path)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the replays there, and use those it has")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (folder := given.keep or Path(scratch)).mkdir(exist_ok=True)
        waits, kth_errors = simulate("kth", given.kth, 100, {"backfill": True}, folder)
        _, errors = simulate("bitcoin", given.bitcoin, 12, {}, folder)

    minutes = {log10(60 * 10**power): f"{10**power:,}" for power in range(5)}
    waited = [(log10(limit), share_up_to(limit, waits)) for limit in (60 * 10 ** (step / 10) for step in range(41))]
    missed = {
        name: [(step / 50, share_up_to(step / 50, found)) for step in range(51)]
        for name, found in (("Bitcoin Core", errors), ("KTH", kth_errors))
    }
    warm = {name: [point[::-1] for point in points] for name, points in warm_curves(given.bitcoin).items()}
    hours = {count: f"{count:,}" for count in range(0, 21001, 7000)}
    panels = [
        chart.Panel("KTH: jobs that waited at most", "minutes", minutes, SHARES, {"backfill": waited}),
        chart.Panel("Estimates that were off by at most", "share of the real wait", SHARES, SHARES, missed),
        chart.Panel("Bitcoin Core: jobs that start warm", "idle runner-hours", hours, SHARES, warm),
    ]
    PLOT.write_text(chart.draw(panels))


if __name__ == "__main__":
    main()
