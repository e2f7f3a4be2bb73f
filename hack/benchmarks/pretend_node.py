"""A node with no kubelet: it binds each Pod and reports its status at once, so that only controllers are timed.

A Pod whose command is `true` has succeeded as soon as it is bound. Any other runs until it is told to end.
"""

import asyncio
import time
from contextlib import suppress

import orjson

from qex.api.durations import format_time
from qex.kube.client import NODES, PODS, ApiError, Kube

NAME = "pretend"


async def events(kube, path, since=None, **params):
    """Each watch event from `since` on, or from now."""
    since = since or (await kube.get(path, limit="1"))["metadata"]["resourceVersion"]
    while True:
        rest = b""
        async for chunk in kube.stream(path, watch="1", resourceVersion=since, **params):
            *lines, rest = (rest + chunk).split(b"\n")
            for event in map(orjson.loads, lines):
                since = event["object"]["metadata"]["resourceVersion"]
                yield event["type"], event["object"]


async def add_node(kube, name, cpu=256):
    size = {"cpu": str(cpu), "memory": "1Ti", "pods": "1000"}
    status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
    await kube.create(NODES.path(), {"metadata": {"name": name}, "status": status})
    await kube.patch(NODES.path(name=name), {"spec": {"taints": None}})


async def report(kube, pod, *, ended):
    now, meta = format_time(time.time()), pod["metadata"]
    done = {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}}
    container = {"name": pod["spec"]["containers"][0]["name"], "image": "any", "imageID": "", "restartCount": 0}
    container |= {"ready": not ended, "state": done if ended else {"running": {"startedAt": now}}}
    status = {"phase": "Succeeded" if ended else "Running", "containerStatuses": [container]}
    await kube.patch(PODS.path(meta["namespace"], meta["name"], "status"), {"status": status})


async def run(kube, pod):
    meta = pod["metadata"]
    binding = {"metadata": {"name": meta["name"]}, "target": {"kind": "Node", "name": NAME}}
    with suppress(ApiError):  # it was deleted meanwhile
        await kube.create(PODS.path(meta["namespace"], meta["name"], "binding"), binding)
        await report(kube, pod, ended="true" in pod["spec"]["containers"][0]["command"])


async def serve():
    async with await Kube.connect() as kube, asyncio.TaskGroup() as tasks:
        since = (await kube.get(PODS.path(), limit="1"))["metadata"]["resourceVersion"]
        await add_node(kube, NAME)
        async for kind, pod in events(kube, PODS.path(), since, fieldSelector="spec.nodeName="):
            if kind == "ADDED":
                tasks.create_task(run(kube, pod))


if __name__ == "__main__":
    asyncio.run(serve())
