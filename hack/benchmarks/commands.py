"""The command line against kubectl, with a long queue. Each pair takes turns, so that noise falls on both."""

import asyncio
import subprocess
import time
from statistics import median

from benchmarks.rig import fresh_rig, qex_job, table
from benchmarks.scale import Queue
from benchmarks.speed import BUDGET

JOBS = 10_000
LAST = "last"
PAIRS = (
    (f"qex status {LAST}", f"kubectl get qexjob {LAST}", 15, 5),
    ("qex list", "kubectl get qexjobs", 3, 1),
    (f"qex why {LAST}", "kubectl get qexjobs", 3, 1),
)
"""Ours, kubectl's, how many turns, and the highest ratio that is wanted."""


def seconds_for(rig, command):
    began = time.perf_counter()
    subprocess.run(command.split(), env=rig.cluster.env, capture_output=True, check=True)
    return time.perf_counter() - began


def compare(rig, ours, theirs, turns, target):
    _, *times = [(seconds_for(rig, ours), seconds_for(rig, theirs)) for _ in range(turns + 1)]  # the first fills caches
    qex, kubectl = map(median, zip(*times, strict=True))
    return f"`{ours}`", f"{qex:.2f} s", f"`{theirs}`", f"{kubectl:.2f} s", f"{qex / kubectl:.1f}", f"At most {target}"


async def measure():
    async with fresh_rig() as rig:
        rig.start_operator(BUDGET)
        queue = Queue(rig)
        await queue.add(JOBS - 1, "job")
        await queue.rest_at(JOBS - 1)
        await rig.post([qex_job(LAST, "hold")])
        await queue.rest_at(JOBS)
        rows = [compare(rig, *pair) for pair in PAIRS]
    table([f"With {JOBS:,} jobs", "Median", "Against", "Median", "Ratio", "Target"], *rows)


def main():
    asyncio.run(measure())
