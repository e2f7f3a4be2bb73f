"""The time to the first rows of the page, against `qex list`, with a long queue."""

import asyncio
import time
from contextlib import asynccontextmanager
from statistics import median

from benchmarks.commands import JOBS, seconds_for
from benchmarks.rig import QEX_JOBS, fresh_rig, qex_job, table, until
from benchmarks.speed import BUDGET
from qex.planner.waits.base import EXACT_DEPTH
from support.browser import chromium, served

TURNS = 5


@asynccontextmanager
async def long_queue():
    async with fresh_rig() as rig:
        rig.start_operator(BUDGET)
        jobs = [qex_job(f"job-{number}", "hold") for number in range(3 * EXACT_DEPTH)]
        for job in jobs:
            job["spec"]["expectedRunTime"] = "10m"
        await rig.post(jobs)
        await rig.settled_writes()
        stored = await rig.kube.items(QEX_JOBS.path("default"))
        await rig.copy(max(stored, key=lambda job: job["status"]["order"]), JOBS - len(jobs))
        await until(lambda: rig.cluster.get("QexQueue", "default")["status"]["queued"] > 0.99 * JOBS, interval=3)
        await rig.settled_writes()
        yield rig


def compare(rig):
    def first_paint():
        page = browser.new_page()
        began = time.perf_counter()
        with served("ui", env=rig.cluster.env) as address:
            opened = time.perf_counter()
            page.goto(address)
            page.wait_for_selector("tbody tr", timeout=0)
            painted = time.perf_counter()
            page.close()
        return painted - opened, painted - began

    with chromium() as browser:
        _, *times = [(*first_paint(), seconds_for(rig, "qex list")) for _ in range(TURNS + 1)]
    return map(median, zip(*times, strict=True))


async def measure():
    async with long_queue() as rig:
        *paints, listing = await asyncio.to_thread(compare, rig)
    rows = [
        (
            f"`qex ui`: first rows, from {since}",
            f"{took:.2f} s",
            "`qex list`",
            f"{listing:.2f} s",
            f"{took / listing:.1f}",
        )
        for since, took in zip(("the page's opening", "the command"), paints, strict=True)
    ]
    table([f"With {JOBS:,} jobs", "Median", "Against", "Median", "Ratio"], *rows)


def main():
    asyncio.run(measure())
