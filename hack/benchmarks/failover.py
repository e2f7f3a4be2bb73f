"""From the signal that ends the leader until the standby has started a job."""

import asyncio
import signal
import time
from statistics import median

from benchmarks.rig import fresh_rig, qex_job, table, until
from benchmarks.speed import BUDGET

TRIES = 3
SIGNALS = {"A clean stop": signal.SIGTERM, "kill -9, with a Lease of 15 s": signal.SIGKILL}


async def take_over(rig, leader, number, name):
    """Returns the new leader, and the seconds until it had the Lease and until it had started a job."""
    standby, created = rig.start_operator(BUDGET), await rig.pods_created()
    began = time.perf_counter()
    leader.process.send_signal(number)
    await until(lambda: standby.metric("qex_leader"), interval=0.05)
    leads = time.perf_counter() - began
    await rig.post([qex_job(name)])
    started = await created[name] - began
    rig.stop_watching()
    return standby, leads, started


async def measure():
    rows = []
    async with fresh_rig() as rig:
        leader = rig.start_operator(BUDGET)
        for title, number in SIGNALS.items():
            times = []
            for attempt in range(TRIES):
                leader, *took = await take_over(rig, leader, number, f"job-{number}-{attempt}")
                times.append(took)
            rows.append((title, *(f"{median(column):.1f} s" for column in zip(*times, strict=True))))
    table(["The leader ends by", "The standby leads after", "It has started a job after"], *rows)


def main():
    asyncio.run(measure())
