"""Many jobs at once on a full Queue: how soon each says why it waits, and what one start then costs."""

import asyncio
import time

from benchmarks.rig import QEX_JOBS, fresh_rig, qex_job, table
from benchmarks.speed import BUDGET, name_if

JOBS = 5000


async def measure():
    async with fresh_rig() as rig:
        rig.start_operator(BUDGET)
        await rig.post(qex_job(f"running-{number}", "hold") for number in range(BUDGET))
        await rig.settled_writes()
        names = [f"job-{number}" for number in range(JOBS)]
        explained = await rig.first_seen(QEX_JOBS, name_if(lambda status: status.get("reason")))
        began, cpu = time.perf_counter(), rig.cpu_seconds()
        await rig.post(qex_job(name, "hold") for name in names)
        posted = time.perf_counter() - began
        reasons = max([await explained[name] for name in names]) - began
        rig.stop_watching()
        before, cpu = await rig.settled_writes(), rig.cpu_seconds() - cpu
        await rig.end_pod_of("running-0")
        table(
            [f"{JOBS:,} queued at once", ""],
            ["All are submitted", f"{posted:.1f} s"],
            ["All have a reason", f"{reasons:.1f} s"],
            ["The operator's CPU time for a job", f"{cpu / JOBS * 1000:.1f} ms"],
            ["Peak memory", f"{rig.memory('VmHWM'):.0f} MiB"],
            ["Writes for one ending and one start", f"{(await rig.settled_writes() - before).total():.0f}"],
        )


def main():
    asyncio.run(measure())
