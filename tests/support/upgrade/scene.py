"""A cluster with a job in every state, played on a real node, and the way to put its objects back."""

import json
import re
import time
from datetime import UTC, datetime

from qex.local import tools
from support.cluster import run
from support.sandbox import BUSYBOX
from support.space import SMALL_CLAIM, Space
from support.waiting import eventually, seconds

NAMESPACE = "stored"
UNTIL_TOLD = "trap 'exit 0' TERM; until [ -e /tmp/go ]; do sleep 0.3; done"
MEASURING = {"QEX_KUBELET_INSECURE_TLS": "1"}
_ANY_PRESSURE = {"maxPressure": 100}
_KINDS = ("QexQueue", "Profile", "Pool", "ReleaseTarget", "QexJob", "Pod")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


def let_end(space, job):
    space.kubectl("exec", space.status(job)["runner"], "--", "touch", "/tmp/go")


def claim(cpu):
    return SMALL_CLAIM | {"cpu": cpu}


def play(cluster):
    space = Space(cluster, NAMESPACE)
    space.queue(machine=_ANY_PRESSURE)
    space.job("measured", script=UNTIL_TOLD, learnKey="nightly")
    space.job("done", script='echo answer=42 > "$QEX_OUTPUTS"', dedupeKey="once", dedupeWindow="1h")
    space.job("failed", script="exit 3")
    space.job("skipped", needs=["failed"])
    space.job("cancelled", cancel=True)
    space.job("expired", needs=["absent-for-good"], maxQueueTime="1s")
    space.job("ended-unseen", script=UNTIL_TOLD)
    space.job("lock-holder", script=UNTIL_TOLD, locks=["database"])
    space.wait("lock-holder", phase="Running")
    space.job("locked", locks=["database"])
    space.job("dependent", needs=["done", "lock-holder"])

    space.create("ReleaseTarget", "store", repository="git.example/acme/engine", humanStep={"action": "upload it"})
    space.job("engine", repository="git.example/acme/engine")
    space.job("held", repository="git.example/acme/app", needs=["engine"], adoption="published")

    space.create("Profile", "small", image=BUSYBOX, resources=SMALL_CLAIM, slots=1)
    space.create("Pool", "small", profile="small", labels=["small"], warm=1)

    space.queue(budget={"cpu": "400m"}, machine=_ANY_PRESSURE)
    space.job("running", script=UNTIL_TOLD, resources=claim("100m"))
    space.wait("running", phase="Running")
    space.job("large", resources=claim("400m"))
    for name in ("small-1", "small-2"):
        space.job(name)
        space.wait(name, phase="Succeeded")
    space.job("small-3")

    space.wait("small-3", reason="BehindHead")
    space.wait("held", reason="Release")
    space.wait("small", kind="Pool", idle=1)
    space.wait("measured", usage=bool, timeout=180)
    let_end(space, "measured")
    eventually(lambda: any("history" in each["metadata"]["name"] for each in cluster.list("ConfigMap", "qex-system")))
    return space


def stored(space):
    """Every object, under its key in etcd."""
    cluster = space.cluster
    found = [(kind, each) for kind in _KINDS for each in space.list(kind) if each["metadata"]["name"] != "default"]
    own = cluster.list("ConfigMap", "qex-system")
    found += [("ConfigMap", each) for each in own if each["metadata"]["name"].startswith("qex-")]
    objects = {}
    for kind, each in found:
        metadata = each["metadata"]
        del metadata["resourceVersion"], metadata["managedFields"]
        group = "qex.dev" if "apiVersion" in each else None  # a listing of a built-in kind leaves it out
        steps = ["/registry", group, f"{kind.lower()}s", metadata.get("namespace"), metadata["name"]]
        objects["/".join(filter(None, steps))] = {"apiVersion": "v1", "kind": kind} | each
    return {"at": time.time(), "objects": objects}


def put_back(cluster, file):
    """As if it had been stored a moment ago. Through etcd, since the API server would give new UIDs and times."""
    text = file.read_text()
    age = round(time.time() - json.loads(text)["at"])

    def recent(stamp):
        moment = datetime.fromtimestamp(seconds(stamp[0]) + age, UTC)
        return moment.isoformat(timespec="milliseconds" if "." in stamp[0] else "seconds").replace("+00:00", "Z")

    objects = json.loads(_TIME.sub(recent, text))["objects"]
    for each in objects.values():
        if each["kind"] == "Pod" and each["status"]["phase"] == "Running":
            # So that this kubelet runs it, as that one did.
            each["status"] = {"phase": "Pending", "qosClass": each["status"]["qosClass"]}
    puts = "".join(f"put {key} {json.dumps(json.dumps(each))}\n" for key, each in objects.items())
    pki = cluster.plane.home / "pki"
    access = [f"--cacert={pki}/etcd-ca.crt", f"--cert={pki}/etcd.crt", f"--key={pki}/etcd.key"]
    run([tools.ensure() / "etcdctl", f"--endpoints={cluster.plane.etcd_url}", *access, "txn"], input=f"\n{puts}\n\n")
    return list(objects.values())
