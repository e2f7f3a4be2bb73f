"""A seeded day on a busy elastic Queue, whose node group is mostly at its limit."""

from random import Random

from qex.planner.inputs.workloads import Cause, State
from support.planning.builders import NAMESPACE, machine
from support.planning.cloud import SCAN, CloudWorld, Group


class CloudDay(CloudWorld):
    def __init__(self, seed):
        self.random, self.number = Random(seed), 0
        teams = [{"name": NAMESPACE, "weight": 3}, {"name": "small", "limit": {"cpu": 10}}]
        policy = {"backfill": True, "fairShare": {"teams": teams}, "maxPriority": 1} if seed % 2 else {}
        self.spot = Group("spot", cpu=5, most=3, takes=SCAN)
        nodes = [machine(name, cpu=12) for name in ("fixed-1", "fixed-2")]
        super().__init__(self.spot, machines=nodes, cpu=self.random.choice([40, "100%"]), **policy)
        self.backend.sample_problem = "no source"  # so that requests alone decide, which objects show
        while len(self.snapshot.jobs) < 70:
            self.some_jobs()

    def events(self, count):
        """Yields the name of each, once the autoscaler has answered and the reasons far back have caught up."""
        weights = {
            self.some_jobs: 6,
            self.some_endings: 12,
            self.time_passes: 3,
            self.a_node_is_reclaimed: 2,
            self.the_stock_changes: 1,
            self.the_limit_changes: 1,
            self.a_restart: 1,
        }
        for event in self.random.choices(list(weights), list(weights.values()), k=count):
            event()
            self.publish()
            self.run(SCAN)
            self.wait(len(self.waits) / 20)
            yield event.__name__

    def some_jobs(self):
        for _ in range(self.random.randint(1, 25) * (len(self.waits) < 70)):
            self.number += 1
            spec = {"cpu": self.random.choice([1, 1, 1, 1, 1, 3, 9]), "expectedRunTime": self.random.choice([5, 60])}
            spec |= self.random.choice([{}] * 10 + [{"locks": ["x"]}, {"priority": 1}, {"preemptible": True}])
            self.submit(f"{self.random.choice([NAMESPACE, NAMESPACE, 'web', 'web', 'small'])}/j{self.number}", **spec)

    def some_endings(self):
        running = [each.name for each in self.backend.workloads.values() if each.state is State.RUNNING]
        for name in self.random.sample(running, min(len(running), self.random.randint(1, 4))):
            self.end(name)

    def time_passes(self):
        self.run(self.random.randrange(100))

    def a_node_is_reclaimed(self):
        if nodes := [name for name in self.backend.machines if name.startswith("spot")]:
            del self.backend.machines[node := self.random.choice(nodes)]
            self.spot.added -= 1
            for each in list(self.backend.workloads.values()):
                if each.machine == node and each.state is not State.ENDED:
                    self.end(each.name, None, Cause.DISRUPTED)

    def the_stock_changes(self):
        self.spot.out_of_stock = not self.spot.out_of_stock and self.random.random() < 0.7

    def the_limit_changes(self):
        self.spot.most = max(self.spot.added + len(self.spot.arriving), self.random.randint(2, 3))

    def a_restart(self):
        self.restart(down=self.random.randint(1, 30))
