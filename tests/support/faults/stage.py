"""The teams, Queues and Pools of a run, and what must be left of them at its end."""

from contextlib import ExitStack, closing, suppress
from functools import partial

import requests

from support.cluster import ApiError
from support.faults.history import History
from support.faults.replicas import Replicas
from support.faults.witness import Recorder, Witness
from support.github import StandIn
from support.sandbox import BUSYBOX
from support.space import Space
from support.waiting import eventually

RUNNER = 100
CALM = 300
"""The budget of a Queue that is mostly idle: no runner is kept warm, and no step can be aimed at, where jobs wait."""
_LICENCES = 2
STORAGE_CLASS = "faults"


def patiently(act):
    """Through an outage of the API server."""

    def attempt():
        with suppress(requests.RequestException):
            try:
                return [act()]
            except ApiError as error:
                if error.code in (404, 409):  # it has gone meanwhile, or only the answer to an earlier try was lost
                    return [None]
                raise

    return eventually(attempt, timeout=180)[0]


class Stage(ExitStack):
    def __init__(self, site, folder, *, release=None, defects=()):
        """With a `release`, it has only what that one had, until `modernise`."""
        super().__init__()
        self.site, self.cluster, self.history = site, site.cluster, History({"the licences": _LICENCES})
        self.witness = self.enter_context(Witness(self.history, site.address))
        site.open(self.witness)
        self.github = self.enter_context(StandIn(site.address))
        self.github.actions.behave(session_seconds=5)  # or no leader would live to hear of a job
        self.repositories = {pool: self.github.repository(f"acme/{pool}") for pool in ("hub", "set")}
        self.replicas = self.enter_context(Replicas(site, folder, release=release, defects=defects))
        self.teams = [self.enter_context(closing(Space(self.cluster))) for _ in range(3)]
        self.space = self.teams[0]
        self.queues = {backend: self._queue(backend, site.budget, "busy") for backend in site.backends}
        self.busy_queues = list(self.queues.values())
        self.queues["calm"] = self._queue("kubernetes", CALM, "calm")
        self.space.secret("github", token=self.github.token)
        self.space.create("Profile", "small", image=BUSYBOX, resources={"cpu": f"{RUNNER}m", "memory": "64Mi"})
        self.pools = []
        for name in self.queues:
            self._pool(name, queue=self.queues[name])
        self._pool("hub", github=self.github.source(self.repositories["hub"], pollInterval="1s"))
        self.recorder = Recorder(self.history, self.cluster)
        self.callback(self.recorder.stopping.set)
        self.is_current = False
        if not release:
            self.modernise()

    def modernise(self):
        limit = self.history.limits["the team's limit"] = max(self.site.budget // 4, min(self.site.budget, 900))
        teams = [
            {"name": self.teams[0].name, "weight": 3},
            {"name": self.teams[-1].name, "limit": {"cpu": f"{limit}m"}},
        ]
        for name in self.busy_queues:
            spec = {"backfill": True, "fairShare": {"teams": teams}, "elastic": bool(self.site.autoscaler)}
            queue = self.space.patch("QexQueue", name, {"spec": spec})
            self.space.wait(name, "QexQueue", observedGeneration=queue["metadata"]["generation"])
        self._pool("set", github=self.github.scale_set_source(repository="acme/set", scaleSet={}, pollInterval="1s"))
        self.cluster.create(
            {"kind": "StorageClass", "metadata": {"name": STORAGE_CLASS}, "provisioner": "qex.test/own"}
        )
        self.callback(self.cluster.delete, "StorageClass", STORAGE_CLASS)
        self.is_current = True

    def _queue(self, backend, budget, role):
        name = self.space.queue(
            backend=backend,
            nodeSelector=self.site.node_selector(role),
            budget={"cpu": f"{budget}m", "memory": "4Gi"},
            machine={"maxPressure": 100, "reserveMemory": 0},
            defaults={"disruptionRetries": 100, "ttlAfterFinished": self.site.keeps_ended_jobs},
            locks=[{"name": "licence", "count": _LICENCES}],
        )
        self.history.limits[f"the budget of {name}"] = budget
        return name

    def _pool(self, name, **spec):
        spec = {"queue": self.queues["kubernetes"], "profile": "small", "labels": [name], "idleTimeout": 2} | spec
        self.space.create("Pool", name, **spec)
        self.pools.append(name)

    def pods(self, **selectors):
        """Those of this run, qex's own and the others."""
        pods = patiently(lambda: self.cluster.list("Pod", **selectors))
        return [pod for pod in pods if pod["metadata"]["namespace"].startswith("test-")]

    def _containers(self, *flags):
        only = f"--filter=label=qex.dev/queue={self.queues.get('docker')}"
        return self.site.docker("ps", only, "--format={{.Names}}", *flags)

    def _registrations(self):
        homes = (*self.repositories.values(), *self.github.actions.homes)
        return {name for home in homes for name in list(home.runners)}

    def _all(self, kind):
        return [each["metadata"]["name"] for team in self.teams for each in team.list(kind)]

    def strays(self):
        """While the Pools stand: anything but one idle runner for each."""
        listed = {name: self.space.status(name, "Pool").get("runners", ()) for name in self.pools}
        runners = {pool: {each["name"] for each in own} for pool, own in listed.items()}
        alive = {pod["metadata"]["name"] for pod in self.pods(fields="status.phase!=Succeeded,status.phase!=Failed")}
        found = [f"Pool {name} has {names}" for name, names in runners.items() if len(names) != 1]
        found += [f"runner {name}" for name in (alive | self._containers()) ^ set().union(*runners.values())]
        found += [
            f"registration {name}" for name in self._registrations() ^ (runners["hub"] | runners.get("set", set()))
        ]
        for job in (job for team in self.teams for job in team.list("QexJob")):
            found += [f"job {job['metadata']['name']}: {job.get('status')}"] * (
                "finishedAt" not in job.get("status", {})
            )
        for queue in self.queues.values():
            wanted = RUNNER * sum(self.space.get("Pool", name)["spec"]["queue"] == queue for name in self.pools)
            used = self.space.status(queue, "QexQueue")["used"]["cpu"]
            found += [f"a use of {used} on {queue}"] * (used != f"{wanted}m")
        return found

    def clear(self):
        self.space.delete("Pool")
        for team in self.teams:
            patiently(partial(team.delete, "QexJob"))

    def remains(self):
        """Once the jobs and Pools have been deleted: anything at all."""
        found = [f"Pod {pod['metadata']['name']}" for pod in self.pods()]
        found += [f"container {name}" for name in self._containers("--all")]
        found += [f"volume {name}" for name in self.site.docker("volume", "ls", "-q", "-f", "label=qex.dev/workspace")]
        found += [f"registration {name}" for name in self._registrations()]
        found += [f"scale set {name}" for name in list(self.github.actions.sets)]
        for kind in ("Secret", "Pool", "QexJob", "Job", "PersistentVolumeClaim", "LogTail"):
            found += [f"{kind} {name}" for name in self._all(kind) if name != "github"]
        return found
