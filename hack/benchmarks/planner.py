"""The CPU time of one pass of the planner, over snapshots of several shapes and sizes."""

import gc
import statistics
import sys
import time

from qex.planner.history import Past, Run
from qex.planner.plan import plan
from support.planning.builders import machine
from support.planning.world import World

REPEATS = 7


def _world(cpu=32, **more):
    world = World(cpu, "100Ti", **more)
    world.reads_back = False
    return world


def queued(count, job=lambda number: {}, world=None):
    world = world or _world()
    for number in range(count):
        world.submit(f"j{number}", **job(number))
    return world


def pooled(count):
    world = _world()
    world.profile("small", slots=16)
    world.pool("small")
    return queued(count, lambda number: {"runsOn": ["small"]}, world)


def learned(count, lineages):
    world = queued(count, lambda number: {"cpu": None, "learnKey": f"k{number % lineages}"})
    for number, job in enumerate(list(world.snapshot.jobs.values())[:lineages]):
        world.snapshot.history[job.namespace, job.spec.lineage] = Past(runs=(Run((100 + number) * 2**20, 700),) * 20)
    return world


def on_machines(count, machines):
    world = _world("100%", machines=[machine(f"node-{number}", cpu=9) for number in range(machines)])
    return queued(count + 2 * machines, lambda number: {"cpu": 4, "memory": f"{1 + number % 20}Gi"}, world)


def after_finished(count, finished):
    world = _world(finished)
    names = [f"done-{number}" for number in range(finished)]
    world.submit(*names, cpu="1m", memory="1Mi")
    world.backend.machines["node"] = machine(pods=finished)
    world.settle()
    for name in names:
        world.end(name)
    world.edit_queue(budget={"cpu": 32})
    return queued(count, world=world)


SHAPES = {
    "1,000 queued": lambda: queued(1_000),
    "10,000 queued": lambda: queued(10_000),
    "50,000 queued": lambda: queued(50_000),
    "10,000 with a maxQueueTime": lambda: queued(10_000, lambda number: {"maxQueueTime": "1h"}),
    "10,000 for one Pool": lambda: pooled(10_000),
    "10,000 for one lock": lambda: queued(10_000, lambda number: {"locks": ["db"]}),
    "10,000 in one chain of needs": lambda: queued(10_000, lambda n: {"needs": [f"j{n - 1}"] if n else []}),
    "10,000 of 200 learned sizes": lambda: learned(10_000, 200),
    "10,000 queued, 1,000 running on 500 machines": lambda: on_machines(10_000, 500),
    "100 queued, 20,000 finished": lambda: after_finished(100, 20_000),
}


def prepared(build):
    """A settled world in which one job has just ended, so the pass ends one job and starts the next."""
    world = build()
    world.settle()
    jobs = world.snapshot.jobs
    world.end(next(job.name for job in jobs.values() if job.status.phase == "Running"))
    assert any(update.job.status.phase == "Starting" for update in world.decide().updates.values())
    return world


def milliseconds(world):
    gc.collect()
    gc.freeze()
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        plan(world.snapshot, world.now)
        times.append(time.process_time() - began)
    gc.unfreeze()
    return 1000 * statistics.median(times)


def main(only=""):
    print(f"| Snapshot | CPU time of a pass that ends one job and starts one (median of {REPEATS}) |\n|---|---|")
    for name, build in SHAPES.items():
        if only in name:
            print(f"| {name} | {milliseconds(prepared(build)):.1f} ms |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
