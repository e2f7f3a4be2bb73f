"""Two replicas, and the work that they are kept busy with."""

import threading
from contextlib import ExitStack, closing, suppress

import requests

from support.cluster import ApiError, run
from support.faults.history import History, Submitted, Watcher, Witness
from support.faults.proxy import Proxy
from support.github import StandIn
from support.operator import Operators
from support.sandbox import BUSYBOX, NODE_ADDRESS
from support.space import FINAL_PHASES, Space
from support.waiting import eventually

LEASE = 4
LOCKS = {"db": 1, "licence": 2}
WARM = ("kubernetes", "docker", "hub")
_RUNNER = 100


def patiently(act):
    """Through an outage of the API server."""

    def attempt():
        with suppress(requests.RequestException):
            try:
                return [act()]
            except ApiError as error:
                if error.code == 409:  # only the answer to an earlier try was lost
                    return [None]
                raise

    return eventually(attempt, timeout=180)[0]


class Stage(ExitStack):
    """`budget` is each Queue's, in millicores. Enough jobs are kept waiting to fill it several times over."""

    def __init__(self, cluster, folder, budget):
        super().__init__()
        self._budget = budget
        self.cluster = cluster
        self.github = self.enter_context(StandIn(NODE_ADDRESS))
        self.app = self.github.repository("acme/app")
        start = self.enter_context(closing(Operators(cluster, folder)))
        self.proxies = {}
        for number in range(2):
            proxy = self.enter_context(closing(Proxy(cluster, kubeconfig := folder / f"kubeconfig-{number}")))
            flags = "--kubeconfig", kubeconfig, "--lease-duration", LEASE, "--allow-host", NODE_ADDRESS
            self.proxies[start(*flags)] = proxy
        self.space = self.enter_context(closing(Space(cluster)))
        self.queues = {backend: self._queue(backend) for backend in ("kubernetes", "docker")}
        self._pools()
        self.history = History(dict.fromkeys(self.queues.values(), self._budget), LOCKS)
        self.witness = self.enter_context(Witness(self.history, NODE_ADDRESS))
        self.callback(Watcher(self.history, cluster).stopping.set)
        self.draining = False
        self._on_github = {}
        self._submitting = threading.Lock()

    def _queue(self, backend):
        return self.space.queue(
            backend=backend,
            budget={"cpu": f"{self._budget}m", "memory": "1Gi"},
            machine={"maxPressure": 100, "reserveMemory": 0},
            defaults={"disruptionRetries": 100, "ttlAfterFinished": "10m"},  # ended Pods slow the kubelet down
            locks=[{"name": "licence", "count": LOCKS["licence"]}],
        )

    def _pools(self):
        self.space.secret("github", token=self.github.token)
        self.space.create("Profile", "small", image=BUSYBOX, resources={"cpu": f"{_RUNNER}m", "memory": "64Mi"})
        for name in WARM:
            queue = self.queues.get(name, self.queues["kubernetes"])
            github = self.github.source(self.app, pollInterval="1s") if name == "hub" else None
            self.space.create("Pool", name, profile="small", labels=[name], queue=queue, github=github, idleTimeout=2)

    def leader(self):
        """Also restarts a replica that has ended, as a Deployment would."""

        def leading():
            for operator in self.proxies:
                if operator.process.poll() is not None:
                    operator.start(wait=False)
                with suppress(requests.RequestException):
                    if operator.metric("qex_leader") == 1 and operator.get("/readyz").ok:
                        return operator
            return None

        return eventually(leading, timeout=180)

    def unfinished(self):
        with self._submitting:
            names = self.history.jobs.keys() - self.history.withdrawn
        return [name for name in sorted(names) if not self._has_ended(name)]

    def _has_ended(self, name):
        if name in self._on_github:
            return self._on_github[name].conclusion
        return self.history.statuses.get(name, {}).get("phase") in FINAL_PHASES

    def has_room(self):
        return not self.draining and len(self.unfinished()) < self._budget / 30

    def submit(self, random, *, sort=None, backend=None, space=None, endless=False):
        """One job: cold, warm or GitHub's. An `endless` one goes first, and is for a fault to delete."""
        with self._submitting:
            name, backend = f"job-{len(self.history.jobs)}", backend or random.choice(list(self.queues))
            sort = sort or random.choices(("cold", "warm", "github"), (14, 5, 1))[0]
            earlier = [each for each, job in list(self.history.jobs.items())[-8:] if not job.github and not endless]
            if sort == "github":
                job = Submitted(name, self.queues["kubernetes"], _RUNNER, github=True)
            else:
                own = ["licence"] if backend == "kubernetes" else []
                job = Submitted(
                    name,
                    self.queues[backend],
                    cpu=_RUNNER if sort == "warm" else random.choice((50, 100, 100, 100, 300)),
                    locks=tuple(lock for lock in own + ["db"] * (not space) if random.random() < 0.12),
                    never_twice=random.random() < 0.2,
                    exit_code=3 if random.random() < 0.05 else 0,
                    needs=tuple(
                        each for each in earlier[:1] if random.random() < 0.1 and each not in self.history.withdrawn
                    ),
                )
            self.history.jobs[name] = job
            self.history.withdrawn |= {name} if endless else set()
        script = self.witness.script(job, 12000 if endless else random.randint(1, 4))
        if job.github:
            self._on_github[name] = self.app.queue_job(["hub"], script)
            return name
        spec = {
            "script": script,
            "locks": list(job.locks),
            "needs": list(job.needs),
            "retries": 0 if job.never_twice else 1,
        }
        if sort == "warm":
            spec["runsOn"] = [backend]
        else:
            spec["resources"] = {"cpu": f"{job.cpu}m", "memory": "32Mi"}
        patiently(lambda: (space or self.space).job(name, queue=job.queue, priority=int(endless), **spec))
        return name

    def alive(self):
        pods = [pod for pod in self.cluster.list("Pod", labels="qex.dev/role") if self._is_ours(pod)]
        return {
            pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] in ("Pending", "Running")
        } | self._containers()

    def _is_ours(self, pod):
        return pod["metadata"]["labels"].get("qex.dev/queue") in self.queues.values()

    def _containers(self, *flags):
        only = f"--filter=label=qex.dev/queue={self.queues['docker']}"
        return set(run(["docker", "ps", only, "--format={{.Names}}", *flags]).stdout.split())

    def strays(self):
        """While the Pools stand: anything but one idle runner for each."""
        runners = {name: [each["name"] for each in self.space.status(name, "Pool").get("runners", ())] for name in WARM}
        found = [f"Pool {name} has {names}" for name, names in runners.items() if len(names) != 1]
        found += [f"runner {name}" for name in self.alive() ^ {name for names in runners.values() for name in names}]
        found += [f"registration {name}" for name in self.app.runners.keys() ^ set(runners["hub"])]
        jobs = self.space.list("QexJob")
        return found + [f"job {job['metadata']['name']}" for job in jobs if "finishedAt" not in job.get("status", {})]

    def remains(self):
        """Once the jobs and Pools have been deleted: anything at all."""
        found = [f"Pod {pod['metadata']['name']}" for pod in filter(self._is_ours, self.cluster.list("Pod"))]
        found += [f"container {name}" for name in self._containers("--all")]
        found += [f"registration {name}" for name in list(self.app.runners)]
        for kind in ("Secret", "Pool"):
            found += [
                f"{kind} {name}" for each in self.space.list(kind) if (name := each["metadata"]["name"]) != "github"
            ]
        return found
