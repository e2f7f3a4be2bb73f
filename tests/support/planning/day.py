"""A seeded day of every kind of work, on three nodes, with all that people and machines do to it."""

import itertools
from dataclasses import replace
from random import Random

from qex.api.job import GitHubJob
from qex.api.pool import GITHUB_API, Pool
from qex.api.profile import Profile
from qex.api.queue import Queue
from qex.api.reasons import FINAL, Phase
from qex.planner import decisions as do
from qex.planner.inputs.github import RepositoryView, SetView, WorkflowJob
from qex.planner.inputs.pod_rules import PodRules, Quota
from qex.planner.inputs.workloads import Cause, Role, State, Taint
from qex.planner.waits.base import EXACT_DEPTH
from support import external
from support.planning import releases
from support.planning.builders import NAMESPACE, amounts, machine
from support.planning.existing import ExistingWorld
from support.planning.github import SOURCE

NAMESPACES = (NAMESPACE, "web")
_ENDINGS = [(0, Cause.EXITED)] * 5 + [(1, Cause.EXITED), (None, Cause.DISRUPTED)]
_TAINT = Taint("spare", "", "NoSchedule")


class Day(ExistingWorld):
    def __init__(self, seed):
        self.random, self._serial = Random(seed), itertools.count()
        self.number = 0
        nodes = [machine(f"n{cpu}", cpu=cpu, labels={"size": str(cpu)}) for cpu in (2, 4, 6)]
        policy = {"locks": [{"name": "licence", "count": 2}], "settle": 0, "maxBypass": self.random.choice([0, 2, 2])}
        policy |= {"backfill": True, "maxPriority": 1, "fairShare": self._teams()} if seed % 2 else {}
        super().__init__(cpu=self.random.choice([5, 8, 11]), machines=nodes, **policy)
        self.backend.sample_problem = "no source"  # so that requests alone decide, which objects show
        self.queue("other", cpu=5, oversized="Park")
        self.queue("closed", namespaces=["elsewhere"])
        for namespace in NAMESPACES:
            self.profile(f"{namespace}/small", slots=2)
            self.pool(f"{namespace}/small", profile="small", labels=["small"], warm=self.random.randint(0, 1))
        self.profile("cached", slots=1, cache={"mountPath": "/cache"}, upkeep={"command": ["tidy"], "every": "5m"})
        self.pool("polled", profile="small", github=SOURCE, warm=0)
        self.pool("set", profile="small", github={"organization": "acme", "secretRef": SOURCE["secretRef"]}, warm=0)
        releases.target(self)
        releases.target(self, "human", name="store", repository=releases.APP)

    def events(self, count):
        """Yields the name of each, once things have settled after it."""
        weights = {
            self.a_job: 24,
            self.a_run: 5,
            self.a_flood: 0.3,
            self.a_release_is_awaited: 2,
            self.a_release: 1,
            self.an_original: 6,
            self.an_original_changes: 2,
            self.another_workload: 2,
            self.a_github_job: 3,
            self.github_goes_on: 4,
            self.an_ending: 24,
            self.time_passes: 8,
            self.a_job_is_changed: 8,
            self.a_pause: 2,
            self.a_limit_changes: 4,
            self.a_node_changes: 2,
            self.the_kubelets_lag: 4,
            self.a_restart: 2,
        }
        for event in self.random.choices(list(weights), list(weights.values()), k=count):
            self.number = next(self._serial)
            event()
            self.settle()
            if sum(job.status.phase is Phase.QUEUED for job in self.snapshot.jobs.values()) > EXACT_DEPTH:
                self.wait(len(self.snapshot.jobs) / 20)  # for which a reason far back may lag
            yield event.__name__

    def look(self):
        """GitHub's news arrives at once."""
        snapshot, runners = super().look(), dict(self.github.runners)
        for key in snapshot.repositories:
            pool = "set" if key[1] == "set" else None
            jobs = {each.ref.id: each for each in self.github.jobs.values() if each.ref.pool == pool}
            scale_set = pool and SetView(pool, id=1, capacity=10, listening=True)
            snapshot.repositories[key] = RepositoryView(self.now + 0.01, runners, jobs, scale_set=scale_set)
        return snapshot

    def _perform(self, action):
        """As the scheduler would, it gives a runner the emptiest node."""
        super()._perform(action)
        if isinstance(action, do.Start | do.Register) and action.launch.tag.role is Role.RUNNER:
            self.backend.change(action.launch.name, machine=self.emptiest_node()[0])

    def _one_of(self, things):
        """As a list, which is empty if there are none."""
        things = list(things)
        return self.random.sample(things, min(len(things), 1))

    def _teams(self):
        limit = self.random.choice([{"limit": {"cpu": 3}}, {"limit": {"cpu": "50%"}}, {"weight": 3}])
        return {"teams": [{"name": "web"} | limit]}

    def _spec(self):
        random, other = self.random, [f"j{self.random.randint(self.number - 12, self.number + 2)}"]
        placing = [{"nodeSelector": {"size": random.choice("2469")}}, {"tolerations": [{"operator": "Exists"}]}]
        extras = [
            {"queue": random.choice(["other"] * 6 + ["absent", "closed"])},
            {"priority": random.randint(-1, 2)},
            {"priority": 1},
            {"locks": random.sample(["x", "y", "licence"], random.randint(1, 2))},
            {random.choice(["needs", "after"]): other},
            random.choice([{"runsOn": ["small"], "cpu": None}] * 4 + [{"runsOn": ["absent"]}]),
            {"retries": 1},
            {"dedupeKey": random.choice("ab")},
            {"expectedRunTime": random.randint(5, 300)},
            {"preemptible": True},
            {"preemptible": True, "priority": -1},
            {"podTemplate": {"spec": random.choice(placing)}},
        ]
        spec = {"cpu": random.choice([1, 1, 1, 1, 1, 2, 2, 3, 4, 6, 7])}
        for extra in random.sample(extras, random.randint(0, 3)):
            spec |= extra
        return spec

    def a_job(self):
        spec = self.random.choice([self._spec()] * 7 + [{"profile": "cached", "cpu": None}])
        self.submit(f"{self.random.choice(NAMESPACES)}/j{self.number}", **spec)

    def a_run(self):
        random, run = self.random, f"r{self.number}"
        shared = {"pipeline": run} | random.choice([{}, {"workspace": {}}])
        shared |= random.choice([{}, {"supersede": {"group": "main", "running": random.random() < 0.5}}])
        matrix = {"values": {"shard": [1, 2, 3]}} | random.choice([{}, {"maxParallel": random.randint(1, 2)}])
        self.submit(f"{run}-build", f"{run}-lint", **shared)
        self.submit(f"{run}-test", matrix=matrix, **shared, **random.choice([{}, {"needs": [f"{run}-build"]}]))
        waits = random.choice([{}, {"approval": {}}, {"needs": [f"{run}-test"]}])
        self.submit(f"{run}-deploy", inOrder="production", **shared, **waits)

    def a_flood(self):
        """More than are told their exact blocker."""
        spec = self.random.choice([{}, {"cpu": 2}, {"runsOn": ["small"], "cpu": None}, {"locks": ["x"]}])
        namespace = self.random.choice(NAMESPACES)
        self.submit(*(f"{namespace}/f{self.number}-{each}" for each in range(EXACT_DEPTH + 8)), **spec)

    def a_release_is_awaited(self):
        name = f"j{self.number}"
        if self.random.random() < 0.5:
            self.submit(name, awaits=[{"target": "engine", "version": f">=1.{self.number}"}])
        else:
            self.submit(f"{name}-app", repository=releases.APP)
            self.submit(name, needs=[f"{name}-app"], repository=releases.ENGINE, adoption="published")

    def a_release(self):
        self.probe("engine", f"1.{self.random.randint(0, self.number)}.0")

    def an_original(self):
        random, name = self.random, f"j{self.number}"
        cpu, size = random.choice([1, 1, 2, 3]), random.randint(2, 3)
        asks = [{}, {}, {"locks": "x"}, {"priority": 1}, {"preemptible": "true"}, {"priority": "high"}]
        match random.choice(["batch", "batch", "pod", "gated", "group"]):
            case "batch":
                self.batch(name, random.randint(1, 3), cpu, annotations=random.choice(asks))
            case "pod":
                self.pod(name, cpu, random.choice(["default", "other"]), annotations=random.choice(asks))
            case "gated":
                self.pod(name, cpu, gates=[external.GATE, "example.com/other"])
            case "group":
                self.group(name, range(random.randint(size - 1, size)), size, cpu)

    def an_original_changes(self):
        for name in self._one_of(name for name, raw in self.jobs.items() if not raw["status"]):
            self.edit_batch(name, **self.random.choice([{"suspend": True}, {"parallelism": self.random.randint(0, 2)}]))

    def another_workload(self):
        spec = external.pod_spec(str(self.random.randint(1, 3)))
        self.add({"kind": "Pod", "metadata": {"name": f"other-{self.number}"}, "spec": spec})

    def a_github_job(self):
        if self.random.random() < 0.5:
            self.github.queue(self.number + 1, self.random.choice(["polled", "polled", "absent"]))
        else:
            ref = GitHubJob(api_url=GITHUB_API, pool="set", assignment=str(self.number), repository="acme/app")
            self.github.jobs[ref.id] = WorkflowJob(ref, ("set",), "queued", self.now)

    def github_goes_on(self):
        up = (each for each in self.runners() if each.tag.github and each.state is State.RUNNING and not each.stopping)
        for runner in self._one_of(each for each in up if each.name in self.github.runners):
            jobs = self.github.jobs.items()
            if running := [key for key, job in jobs if job.runner == runner.name]:
                self.github.complete(running[0])
                self.end(runner.name)
                return
            for key in self._one_of(
                key for key, job in jobs if job.status == "queued" and runner.tag.pool in job.labels
            ):
                self.github.assign(key, runner.name)

    def an_ending(self):
        own = (each for each in self.backend.workloads.values() if each.state is State.RUNNING and each.tag.job)
        for name in self._one_of([*(each.name for each in own), *self.live()]):
            code, cause = self.random.choice(_ENDINGS)
            self.end_pod(name, code or 0) if name in self.pods else self.end(name, code, cause)

    def time_passes(self):
        self.wait(self.random.randrange(150))

    def a_job_is_changed(self):
        for job in self._one_of(each for each in self.snapshot.jobs.values() if each.status.phase not in FINAL):
            name, spec = "/".join(job.key), job.spec
            if spec.approval:
                self.edit(name, approval={"approvedBy": "release-manager"})
            elif spec.github:
                return
            elif self.random.random() < 0.3 and job.status.phase is Phase.QUEUED:
                self.put(job.but(spec=spec.but(priority=self.random.randint(-1, 2))))
            else:
                self.random.choice([self.cancel, self.delete])(name)

    def a_pause(self):
        until = {"until": self.now + self.random.randrange(20)}
        match self.random.choice(["queue", "pool", "lock"]):
            case "queue":
                self.edit("default", Queue, pause=until)
            case "pool":
                self.edit("small", Pool, pause=until)
            case "lock":
                self.edit("default", Queue, holds=[{"lock": "x"} | until])

    def a_limit_changes(self):
        random = self.random
        match random.choice(["budget", "slots", "quota", "quota", "team"]):
            case "budget":
                self.edit_queue(budget={"cpu": random.choice([3, 5, 8, "75%", 11]), "memory": "64Gi"})
            case "slots":
                self.edit(f"{random.choice(NAMESPACES)}/small", Profile, slots=random.choice([0, 1, 2, 20]))
            case "quota":
                quotas = random.choice([(), (Quota("compute", amounts(cpu=random.randint(1, 4)), amounts()),)])
                self.backend.rules = {"web": PodRules(quotas=quotas, quota_version=str(self.number))}
            case "team" if self.get(Queue, "default").spec.fair_share:
                self.edit_queue(fairShare=self._teams())

    def a_node_changes(self):
        (name,) = self._one_of(self.backend.machines)
        trouble = self.random.choice([{}, {}, {"cordoned": True}, {"taints": (_TAINT,)}, {"under_pressure": True}])
        well = {"cordoned": False, "taints": (), "under_pressure": False}
        self.backend.machines[name] = replace(self.backend.machines[name], **well | trouble)

    def the_kubelets_lag(self):
        """Or catch up. Meanwhile a start may be pulling its image, or a runner fail."""
        backend = self.backend
        starting = [each for each in backend.workloads.values() if each.state is State.STARTING]
        if backend.starts:
            backend.starts = backend.stops = self.stops = self.random.random() < 0.5
        elif starting and self.random.random() < 0.5:
            for each in starting:
                if each.tag.role is Role.RUNNER and self.random.random() < 0.3:
                    self.end(each.name, 1)
                else:
                    backend.change(each.name, pulling=True)
        else:
            backend.starts = backend.stops = self.stops = True
            for each in starting:
                backend.change(each.name, pulling=False)

    def a_restart(self):
        self.restart(down=self.random.randint(1, 30))
