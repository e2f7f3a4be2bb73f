"""How long another namespace's small job takes to get its Pod, just as one namespace's trouble has begun."""

import asyncio
import time
from contextlib import ExitStack, closing
from statistics import median

from benchmarks.rig import QEX_JOBS, fresh_rig, qex_job, table
from support.space import Space
from support.troubles import TROUBLES

TRIES = 5
PAUSE = 0.2
PATIENCE = 15


async def start_times(rig, queue):
    created, times = await rig.pods_created(), []
    for name in (f"{queue}-{number}" for number in range(TRIES)):
        await asyncio.sleep(PAUSE)
        began = time.perf_counter()
        await rig.post([qex_job(name, queue=queue, resources={"cpu": "100m", "memory": "64Mi"})])
        done, _ = await asyncio.wait([created[name]], timeout=PATIENCE)
        times.append((created[name].result() - began) * 1000 if done else float("inf"))
        if not done:
            break
    rig.stop_watching()
    await rig.kube.delete(QEX_JOBS.path("default"))
    return times


async def beside(rig, trouble):
    """Returns the times on a quiet cluster and in the trouble, and the operator's writes meanwhile."""
    with ExitStack() as stack:
        space = stack.enter_context(closing(Space(rig.cluster)))
        queue = space.queue(budget={"cpu": 4})
        await rig.settled_writes()
        idle, before = await start_times(rig, queue), rig.writes()
        stack.enter_context(trouble(space, 1))
        return idle, await start_times(rig, queue), (rig.writes() - before).total()


async def measure():
    async with fresh_rig() as rig:
        rig.start_operator(4)
        results = {trouble.__doc__: await beside(rig, trouble) for trouble in TROUBLES}
    idle = median(each for times, _, _ in results.values() for each in times)
    rows = [
        (title, f"{median(times):.0f} ms", f"{max(times):.0f} ms", f"{median(times) / idle:.1f}", f"{writes:,.0f}")
        for title, (_, times, writes) in results.items()
    ]
    heading = ["One namespace has", "Another's POST to Pod", f"Worst of {TRIES}", "Ratio", "All writes until then"]
    table(heading, ["Nothing", f"{idle:.0f} ms", "", "", ""], *rows)


def main():
    asyncio.run(measure())
