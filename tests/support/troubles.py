"""Ways for one namespace to be in trouble, for the tests and the benchmark that show it to be no other's.

Each is a context manager that takes the namespace's `Space`, whose Queue has 4 CPUs and is shared, and a scale, which
is 1 for the full size. Inside it the trouble has just begun. Jobs run until they are ended.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from support.cluster import ApiError
from support.waiting import eventually
from support.webhooks import injector, webhook

NOWHERE = {"url": "https://127.0.0.1:1"}
SLOW = 3
_STATUSES = [
    {"apiGroups": ["qex.dev"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["qexjobs/status"]}
]
_ONE_CPU = {"cpu": 1, "memory": "64Mi"}


def submit(space, count, spec=lambda number: {}):
    def one(number):
        space.job(f"job-{number}", **{"command": ["hold"], "resources": _ONE_CPU} | spec(number))

    one(0)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(one, range(1, int(count))))


def _quota_of_one_cpu(space):
    quota = {"kind": "ResourceQuota", "metadata": {"name": "cpu"}, "spec": {"hard": {"requests.cpu": "1"}}}
    space.cluster.create(quota, space.name)
    space.wait("cpu", "ResourceQuota", used=bool)


@contextmanager
def full_quota(space, scale):
    """500 jobs behind its full ResourceQuota"""
    _quota_of_one_cpu(space)
    submit(space, 500 * scale)
    yield


@contextmanager
def job_over_quota(space, scale):
    """A 4-CPU job under a 1-CPU quota"""
    _quota_of_one_cpu(space)
    submit(space, 1, lambda _: {"resources": {"cpu": 4, "memory": "64Mi"}})
    yield


@contextmanager
def _hooked(space, scale, *, on_statuses, slow):
    called = []

    def answer():
        called.append(True)
        time.sleep(SLOW * (len(called) > 1))
        return True

    def is_in_force():
        pod = {"metadata": {"name": "trial"}, "spec": {"containers": [{"name": "job", "image": "any"}]}}
        path = space.cluster.path("Pod", namespace=space.name)
        try:
            space.cluster.request("POST", path, json=pod, params={"dryRun": "All"})
        except ApiError as error:
            return "failed calling webhook" in str(error)
        return called

    # The webhook also takes the trial Pod, which shows when the API server has heard of it.
    trial = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    only_trials = [{"name": "trial", "expression": "object.kind != 'Pod' || object.metadata.name == 'trial'"}]
    fields = {"rules": [*_STATUSES, trial], "matchConditions": only_trials} if on_statuses else {}
    with injector(None, answer) as server, webhook(space, server if slow else NOWHERE, **fields):
        eventually(is_in_force)
        submit(space, 100 * scale)
        yield


def pod_webhook_down(space, scale):
    """100 jobs, and a webhook on Pods that is down"""
    return _hooked(space, scale, on_statuses=False, slow=False)


def pod_webhook_slow(space, scale):
    """100 jobs, and a webhook on Pods that takes 3 s"""
    return _hooked(space, scale, on_statuses=False, slow=True)


def status_webhook_down(space, scale):
    """100 jobs, and a webhook on their statuses that is down"""
    return _hooked(space, scale, on_statuses=True, slow=False)


def status_webhook_slow(space, scale):
    """100 jobs, and a webhook on their statuses that takes 3 s"""
    return _hooked(space, scale, on_statuses=True, slow=True)


@contextmanager
def distinct_templates(space, scale):
    """2,000 jobs whose templates differ by a label"""
    space.queue(budget={"cpu": 1})
    submit(space, 2000 * scale, lambda number: {"podTemplate": {"metadata": {"labels": {"shard": str(number)}}}})
    yield


@contextmanager
def filling_pool(space, scale):
    """A Pool filling `warm: 900`"""
    space.queue(budget={"cpu": 100})
    space.create("Profile", "small", image="any", resources={"cpu": "100m", "memory": "64Mi"})
    space.create("Pool", "small", profile="small", labels=["small"], warm=int(900 * scale))
    yield


TROUBLES = [
    full_quota,
    job_over_quota,
    pod_webhook_down,
    pod_webhook_slow,
    status_webhook_down,
    status_webhook_slow,
    distinct_templates,
    filling_pool,
]
