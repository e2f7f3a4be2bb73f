"""A synthetic build day through the real planner, under each order and each kind of admission."""

import heapq
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks import chart
from benchmarks.rig import table
from qex.planner.decisions import Start
from qex.planner.workloads import Use
from support.planning.builders import START, amounts
from support.planning.world import World

SEEDS = range(5)
DAY = 8 * 3600
CPU, MEMORY = 32, "128Gi"
SMALL_JOBS, LARGE_JOBS = 1000, 8
ORDERS = {
    "Strict order": {"maxBypass": 0},
    "Unlimited bypass": {"maxBypass": 2**31 - 1, "reserveAfter": "30d"},
    "Bounded bypass": {},
}
CHART = Path("docs/build-day.svg")


@dataclass(frozen=True)
class Build:
    name: str
    kind: str
    large: bool
    at: int
    seconds: float
    cpu: int
    share: float
    """Of its stated size, which it really uses."""

    @property
    def use(self):
        return {"cpu": f"{self.cpu * self.share * 1000:.0f}m", "memory": f"{self.cpu * self.share * 3072:.0f}Mi"}


def build_day(seed):
    random = Random(seed)

    def kinds(prefix, count, cores, minutes):
        return [
            (f"{prefix}-{number}", random.choice(cores), 60 * random.uniform(*minutes), random.uniform(0.3, 0.8))
            for number in range(count)
        ]

    small, large = kinds("small", 30, (1, 2, 2, 4), (2, 8)), kinds("large", 2, (24,), (10, 20))
    chosen = random.choices(small, k=SMALL_JOBS) + random.choices(large, k=LARGE_JOBS)
    return [
        Build(
            f"job-{number}",
            kind,
            number >= SMALL_JOBS,
            random.randrange(DAY),
            seconds * random.uniform(0.8, 1.2),
            cpu,
            share * random.uniform(0.9, 1.1),
        )
        for number, (kind, cpu, seconds, share) in enumerate(chosen)
    ]


def simulate(day, **policy):
    """Each build's start, in seconds from the beginning of the day."""
    world = World(CPU, MEMORY, defaults={"ttlAfterFinished": 0}, **policy)
    world.reads_back = False
    builds, started = {build.name: build for build in day}, {}
    agenda = sorted((build.at, build.name) for build in day)
    while agenda:
        wake_at = world.last_plan and world.last_plan.wake_at
        if wake_at and wake_at - START < agenda[0][0]:
            world.now = wake_at
        else:
            at, name = heapq.heappop(agenda)
            world.now, build = START + at, builds[name]
            if name in started:
                world.end(name, used=build.use)
            else:
                world.submit(name, cpu=build.cpu, memory=f"{3 * build.cpu}Gi", learnKey=build.kind)
        world.settle()
        for launch in (action.launch for action in world.actions if isinstance(action, Start)):
            build = builds[launch.tag.job]
            started[build.name] = world.now - START
            world.backend.uses[launch.name] = Use(**amounts(**build.use))
            heapq.heappush(agenda, (started[build.name] + build.seconds, build.name))
        world.actions.clear()
    return started


def figures(day, started):
    def within_the_day(build):
        return max(min(started[build.name] + build.seconds, DAY) - started[build.name], 0)

    found = {"use": sum(build.cpu * build.share * within_the_day(build) for build in day) / (CPU * DAY)}
    for size, large in (("small", False), ("large", True)):
        waits = [(started[build.name] - build.at) / 60 for build in day if build.large is large]
        found |= {f"{size} mean": mean(waits), f"{size} worst": max(waits)}
    return found


def main():
    days, results = [build_day(seed) for seed in SEEDS], {}
    for admission in ("Caps", "Measured"):
        for order, policy in ORDERS.items():
            runs = [figures(day, simulate(day, admission=admission, **policy)) for day in days]
            results[order, admission] = {name: mean(run[name] for run in runs) for name in runs[0]}
    waits = ("small mean", "small worst", "large mean", "large worst")
    table(
        ["Order", "Admission", "CPU really used", *(name.replace(" ", ": ").capitalize() for name in waits)],
        *(
            [*key, f"{found['use']:.0%}", *(f"{found[name]:.1f} min" for name in waits)]
            for key, found in results.items()
        ),
    )
    panels = {"Small jobs: mean wait": "small mean", "Large jobs: worst wait": "large worst"}
    bars = {title: {", ".join(key): found[name] for key, found in results.items()} for title, name in panels.items()}
    CHART.write_text(chart.bars(bars, "min"))
