"""A very long queue on a large cluster: time and memory as it grows, a restart, and the command line."""

import asyncio
import subprocess
import sys
import time
from statistics import median

from benchmarks import pretend_node
from benchmarks.rig import for_each, fresh_rig, qex_job, table, until
from benchmarks.speed import BUDGET
from qex.api.names import LEASE
from qex.kube.client import PODS
from support.waiting import seconds

NODES = 500
OTHER_PODS = 15_000
RESTART_AT = 10_000
DEPTHS = (RESTART_AT, 25_000, 50_000)


async def add_other_workloads(rig):
    rig.cluster.create({"kind": "Namespace", "metadata": {"name": "others"}})
    rig.cluster.plane.wait_for("/api/v1/namespaces/others/serviceaccounts/default")
    container = {"name": "app", "image": "any", "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}

    async def add_pod(number):
        spec = {"nodeName": f"node-{number % NODES}", "containers": [container]}
        await rig.kube.create(PODS.path("others"), {"metadata": {"name": f"app-{number}"}, "spec": spec})

    await for_each(range(NODES), lambda number: pretend_node.add_node(rig.kube, f"node-{number}", cpu=16))
    await for_each(range(OTHER_PODS), add_pod)


class Queue:
    """A full Queue, in which one running job after another can be ended."""

    def __init__(self, rig):
        self.rig = rig
        self.depth = 0
        self._ended = 0

    async def fill(self):
        # The second half outrank all later jobs, so it is known which starts next.
        for number in range(2 * BUDGET):
            await self.rig.post([qex_job(f"front-{number}", "hold", priority=1)])

    async def grow_to(self, depth):
        await self.rig.post(qex_job(f"job-{number}", "hold") for number in range(self.depth, depth))
        self.depth = depth

    async def end_one(self):
        """Returns when it did, and a future for when the next Pod is created."""
        created = await self.rig.pods_created()
        self._ended += 1
        return await self.rig.end_pod_of(f"front-{self._ended - 1}"), created[f"front-{BUDGET + self._ended - 1}"]

    async def start_latency(self):
        times = []
        for _ in range(3):
            ended_at, started = await self.end_one()
            times.append(await started - ended_at)
            self.rig.stop_watching()
        return median(times) * 1000


def pass_time(operator):
    samples = {sample.name: sample.value for sample in operator.metrics()}
    return samples["qex_plan_duration_seconds_sum"], samples["qex_plan_duration_seconds_count"]


async def grow(queue, depth):
    rig, added, began = queue.rig, depth - queue.depth, time.perf_counter()
    await queue.grow_to(depth)
    unwritten, latency = rig.operator.metric("qex_pending_writes"), await queue.start_latency()
    await until(lambda: rig.operator.metric("qex_pending_writes") == 0, interval=3)
    await rig.settled_writes()
    rate, before = added / (time.perf_counter() - began), pass_time(rig.operator)
    await asyncio.sleep(10)
    total, count = (after - before for after, before in zip(pass_time(rig.operator), before, strict=True))
    start = f"{latency:.0f} ms ({unwritten:,.0f} unwritten)"
    return f"{depth:,}", f"{rate:.0f} a second", f"{total / count * 1000:.0f} ms", f"{rig.memory():.0f} MiB", start


def lease(rig):
    return rig.cluster.get("Lease", LEASE, "qex-system")["spec"]


async def restart(queue):
    rig = queue.rig
    rig.operator.stop()
    before = rig.writes()
    _, started = await queue.end_one()
    rig.operator.start(wait=False)
    await started
    took = time.time() - seconds(lease(rig)["acquireTime"])
    rig.stop_watching()
    return took, (await rig.settled_writes() - before).total()


def command_time(rig, *arguments):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "qex", *arguments], env=rig.cluster.env, capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    return f"{median(times):.2f} s"


async def measure():
    async with fresh_rig() as rig:
        rig.start_operator(BUDGET)
        await add_other_workloads(rig)
        queue = Queue(rig)
        await queue.fill()
        await rig.settled_writes()
        rows = [("0", "", "", f"{rig.memory():.0f} MiB", f"{await queue.start_latency():.0f} ms")]
        for depth in DEPTHS:
            rows.append(await grow(queue, depth))
            if depth == RESTART_AT:
                commands = [["--help"], ["list"], ["why", f"job-{depth - 1}"]]
                timings = [(f"`qex {words[0]}`", command_time(rig, *words)) for words in commands]
                took, writes = await restart(queue)
        lost = "never" if rig.operator.process.poll() is None and "Lease" not in rig.operator.log else "yes"
    table(["Queued jobs", "Posted and explained", "One pass", "Memory", "Pod ended to next Pod created"], *rows)
    table(
        [f"With {RESTART_AT:,} queued", ""],
        ["A restart: from getting the Lease to the next Pod", f"{took:.1f} s"],
        ["Writes after it, with one ending and one start among them", f"{writes:.0f}"],
        *timings,
        [f"Lease lost, up to {DEPTHS[-1]:,} queued", lost],
    )


def main():
    asyncio.run(measure())
