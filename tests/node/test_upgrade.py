"""This checkout takes over a cluster from each release. support/upgrade/scene.py says what is in it."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from support.operator import Operators
from support.space import FINAL_PHASES, Space
from support.upgrade import releases, scene, surface
from support.waiting import eventually, seconds

RESULT = ("phase", "reason", "exitCode", "outputs", "attempts", "runner", "startedAt", "finishedAt", "causedBy")


def by_name(objects, kind):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


@pytest.fixture(scope="module", params=releases(), ids=lambda release: release.name)
def upgraded(request, cluster, tmp_path_factory):
    cluster.plane.install(json.loads((request.param / "crds.json").read_text()))
    with (
        closing(Operators(cluster, tmp_path_factory.mktemp("operator"))) as start,
        closing(Space(cluster, scene.NAMESPACE)) as space,
    ):
        cluster.plane.install([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "qex-system"}}])
        try:
            stored = scene.put_back(cluster, request.param / "stored.json")
        finally:
            cluster.install_crds()
        space.queues += reversed(by_name(stored, "QexQueue"))  # new jobs go to the first, which has room
        eventually(lambda: not space.list("Pod", fields="status.phase=Pending"), timeout=120)
        yield SimpleNamespace(
            release=request.param,
            space=space,
            jobs=by_name(stored, "QexJob"),
            pods=by_name(stored, "Pod"),
            operator=start(),
        )


def test_it_goes_on_with_nothing_lost_or_run_twice(upgraded):
    space = upgraded.space
    space.wait("ended-unseen", phase="Succeeded", attempts=1)
    for name, reason in {"large": "Capacity", "small-3": "BehindHead", "locked": "Lock", "held": "Release"}.items():
        space.wait(name, phase="Queued", reason=reason)
    assert space.status("large")["passedBy"] == 2
    eventually(lambda: upgraded.operator.metric("qex_head_reserved", queue="stored-2"))
    observed = set(surface.observed(space.cluster, upgraded.operator, space.name))

    space.job("twin", script="exit 1", dedupeKey="once", dedupeWindow="1h")
    space.job("warm", runsOn=["small"])
    space.job("learned", learnKey="nightly", resources={"cpu": "50m"})
    scene.let_end(space, "running")
    scene.let_end(space, "lock-holder")
    space.cluster.qex("acknowledge", "store", "2.1.0", "--job=engine", "--namespace", space.name)

    space.wait("twin", phase="Succeeded", causedBy="done")
    assert space.wait("warm", phase="Succeeded")["runner"] in upgraded.pods
    assert space.wait("learned", phase="Succeeded")["claimSource"]["memory"] == "Learned"
    ended = {name: space.wait(name, phase=FINAL_PHASES, timeout=120) for name in upgraded.jobs}
    for name, job in upgraded.jobs.items():
        then, now = job["status"], ended[name]
        assert job["spec"].items() <= space.get("QexJob", name)["spec"].items(), name
        if then["phase"] in FINAL_PHASES:
            assert [now.get(field) for field in RESULT] == [then.get(field) for field in RESULT], name
        else:
            assert (now["phase"], now["attempts"]) == ("Succeeded", 1), name
        pods = [pod["metadata"]["uid"] for pod in space.list("Pod", labels=f"qex.dev/job={name}")]
        if runner := then.get("runner"):
            assert pods == [upgraded.pods[runner]["metadata"]["uid"]], name
        else:
            assert len(pods) == now.get("attempts", 0), name
    for first, second in (("running", "large"), ("large", "small-3"), ("lock-holder", "locked")):
        assert seconds(ended[first]["finishedAt"]) <= seconds(ended[second]["admission"]["at"])

    observed |= surface.exported(upgraded.operator)  # some metrics appear with the first start
    assert sorted(set(json.loads((upgraded.release / "surface.json").read_text())["observed"]) - observed) == []
