"""Each fault is a function of the stage and the dice. It returns once it has struck."""

import signal
import time
from contextlib import suppress
from functools import partial

from support import sandbox
from support.cluster import ApiError
from support.faults.proxy import Trap
from support.faults.stage import LEASE
from support.space import Space
from support.waiting import eventually

_PATIENCE = 180
_STEPS = {
    "admission": r'^PUT \S+/qexjobs/\S+/status .*"phase":"Starting"',
    "Pod": r"^POST \S+/pods\?",
    "runner's mark": r"^PATCH \S+/pods/.*handed-over-at",
    "hand-over": r"^GET \S+/exec\?",
    "runner's Secret": r"^POST \S+/secrets ",
    "start": r'^PUT \S+/qexjobs/\S+/status .*"phase":"Running"',
    "ending": r'^PUT \S+/qexjobs/\S+/status .*"phase":"Succeeded"',
}
_NEEDS_A_JOB = {"runner's mark": "warm", "hand-over": "warm", "runner's Secret": "github"}


def kill(stage, random):
    leader = stage.leader()
    time.sleep(random.random())
    leader.kill()


def kill_at(step, stage, random, *, stored):
    sort = _NEEDS_A_JOB.get(step)
    stage.draining = sort == "warm"  # no runner is kept warm while jobs wait for room

    def struck():
        if stage.draining:
            eventually(lambda: stage.leader() and not stage.unfinished(), _PATIENCE)
            stage.space.wait("kubernetes", "Pool", idle=1)
        leader = stage.leader()
        proxy = stage.proxies[leader]
        trap = proxy.trap = Trap(_STEPS[step], leader.kill, stored)
        if sort:
            stage.submit(random, sort=sort, backend="kubernetes")
        sprung = trap.sprung.wait(10)
        proxy.trap = None
        return sprung

    eventually(struck, _PATIENCE)
    stage.draining = False


def freeze(stage, random):
    leader = stage.leader()
    leader.process.send_signal(signal.SIGSTOP)
    time.sleep(LEASE * (1.2 + random.random()))
    leader.process.send_signal(signal.SIGCONT)


def restart_api_server(stage, random):
    stage.cluster.stop_api_server()
    time.sleep(random.random() * 2)
    stage.cluster.start_api_server()


def restart_docker(stage, random):
    sandbox.stop_docker()
    time.sleep(random.random() * 2)
    sandbox.start_docker()


def refuse_writes(stage, random):
    leader = stage.leader()
    proxy = stage.proxies[leader]
    proxy.refusals += random.choices((409, 429), k=20)
    eventually(lambda: not proxy.refusals or leader.process.poll() is not None, _PATIENCE)


def _long_jobs(stage, random, space):
    """Four that would run for an hour, so that the queue stops if their room is not given back."""
    names = [stage.submit(random, sort="cold", space=space, endless=True) for _ in range(4)]
    history = stage.history
    eventually(lambda: stage.leader() and any(run.job in names for run in history.runs), _PATIENCE)
    # The recorder must have caught up, as after a restart of the API server: no listing shows a deleted job.
    running = {run.job for run in history.runs}.intersection(names)
    eventually(lambda: all(history.statuses.get(name, {}).get("attempts") for name in running), _PATIENCE)
    return names


def expire_watches(stage, random):
    names = _long_jobs(stage, random, stage.space)
    proxy = stage.proxies[stage.leader()]
    proxy.silence_watches()
    for name in names:
        stage.space.delete("QexJob", name)
    time.sleep(1 + random.random() * 2)
    proxy.expire_watches()


def delete_namespace(stage, random):
    space = Space(stage.cluster)
    _long_jobs(stage, random, space)
    stage.cluster.delete("Namespace", space.name)


def _remove_a_pod(stage, random, remove):
    def removed():
        stage.leader()
        pods = stage.space.list("Pod", labels="qex.dev/job", fields="status.phase=Running")
        with suppress(ApiError):
            return pods and remove(random.choice(pods)["metadata"]["name"])

    eventually(removed, _PATIENCE)


def delete_pod(stage, random):
    path = partial(stage.cluster.path, "Pod", namespace=stage.space.name)
    _remove_a_pod(stage, random, lambda name: stage.cluster.request("DELETE", path(name)))


def evict_pod(stage, random):
    def evict(name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        return stage.cluster.request(
            "POST", stage.cluster.path("Pod", name, stage.space.name, "eviction"), json=eviction
        )

    _remove_a_pod(stage, random, evict)


AT_EACH_STEP = {
    f"kill -9 {'after' if stored else 'before'} the {step}": partial(kill_at, step, stored=stored)
    for step in _STEPS
    for stored in (False, True)
}
OTHERS = {
    "kill -9 at random": kill,
    "leader frozen past its Lease": freeze,
    "API server restarted": restart_api_server,
    "watches expired across deletions": expire_watches,
    "429s and conflicts": refuse_writes,
    "Pod deleted": delete_pod,
    "Pod evicted": evict_pod,
    "namespace deleted": delete_namespace,
    "Docker engine restarted": restart_docker,
}
FAULTS = AT_EACH_STEP | OTHERS
