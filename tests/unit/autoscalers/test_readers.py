"""What the readers make of each autoscaler's objects, in the formats of their source."""

import itertools
import time
from datetime import UTC, datetime

import pytest
import yaml

from qex.api.autoscaling import NodeGroup
from qex.api.durations import format_time
from qex.api.reasons import Reason
from qex.autoscalers import Autoscalers

COMING, LIMIT, FAILED, NO_FIT = Reason.NODE_COMING, Reason.NODE_LIMIT, Reason.SCALE_UP_FAILED, Reason.NO_NODE_FITS
YES = "TriggeredScaleUp", "pod triggered scale-up: [{arm 0->2 (max: 2)}]"
NO = "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached"
NOMINATED = "Nominated", "Pod should schedule on: nodeclaim/spot-x7k2p"


class Scene:
    """One Pod that waits for a node, and the caches of both readers."""

    def __init__(self):
        self.told, self.changes, self._versions = [], [], itertools.count(1)
        self.autoscalers = Autoscalers(lambda: self.changes.append(self.autoscalers.state))
        self.classic, self.karpenter = self.autoscalers.readers
        self.autoscalers.follow(("team", "the-pod"), self.told.append)
        self.karpenter.claims.stored.listed = True

    def answer(self, after=0):
        self.autoscalers.review(time.time() + after)
        return self.told[-1] if self.told else None

    def state(self, after=0):
        self.answer(after)
        return self.autoscalers.state

    def put(self, cache, name, namespace="", labels=None, **fields):
        metadata = {"name": name, "namespace": namespace, "resourceVersion": str(next(self._versions))}
        cache.stored.failure_listeners.append(lambda _, error: pytest.fail(repr(error)))
        cache.stored.observe({"metadata": metadata | {"labels": labels or {}}} | fields)

    def event(self, reader, reason, message, namespace="team", age=0, **about):
        about = about or {"kind": "Pod", "uid": "the-pod"}
        stamp = format_time(time.time() - age)
        self.put(
            reader.events, reason, namespace, reason=reason, message=message, involvedObject=about, lastTimestamp=stamp
        )

    def status(self, state="NoActivity", ready=0, target=0, name="arm", **more):
        counts = {"registered": {"total": ready, "ready": ready, "notStarted": 0}}
        health = {"nodeCounts": counts, "cloudProviderTarget": target, "minSize": 0, "maxSize": 2}
        status = {
            "time": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f123 +0000 UTC"),
            "autoscalerStatus": "Running",
        }
        status["nodeGroups"] = [{"name": name, "health": health, "scaleUp": {"status": state, **more}}]
        self.status_text(yaml.safe_dump(status))

    def status_text(self, text):
        self.put(self.classic.status, "cluster-autoscaler-status", "kube-system", data={"status": text})

    def pool(self, limits=None, **used):
        self.put(self.karpenter.pools, "spot", spec={"limits": limits}, status={"resources": used})

    def claim(self, *done, name="spot-x7k2p", **launched):
        now = format_time(time.time() + 1)
        conditions = [{"type": each, "status": "True", "reason": each, "lastTransitionTime": now} for each in done]
        conditions += [{"type": "Launched", "status": "Unknown"} | launched] * bool(launched)
        status = {"conditions": conditions, "allocatable": {"cpu": "3920m"}}
        self.put(self.karpenter.claims, name, labels={"karpenter.sh/nodepool": "spot"}, status=status)


@pytest.fixture
def scene():
    return Scene()


@pytest.mark.parametrize(
    ("causes", "reason"),
    [
        ("1 max node group size reached", LIMIT),
        ("2 Insufficient cpu, 1 max node group size reached", LIMIT),
        ("1 max cluster cpu, memory limit reached", LIMIT),
        ('1 exceeded quota: "cluster-wide", resources: cpu', LIMIT),
        ("1 in backoff after failed scale-up, 1 max node group size reached", FAILED),
        ("1 not ready for scale-up", FAILED),
        ("1 Insufficient cpu, 1 node(s) didn't match Pod's node affinity/selector", NO_FIT),
        ("", NO_FIT),
    ],
)
def test_each_refusal_of_cluster_autoscaler_has_its_reason(scene, causes, reason):
    scene.event(scene.classic, "NotTriggerScaleUp", f"pod didn't trigger scale-up: {causes}")
    assert scene.answer().reason is reason and causes in scene.answer().words


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ('all available instance types exceed limits for nodepool: "spot"', LIMIT),
        ("incompatible requirements; node limits have been exhausted for nodepool (NodePool=spot)", LIMIT),
        ("no instance type has the required offering, requirements=...", FAILED),
        ("no instance type has enough resources, requirements=...", NO_FIT),
        ("no instance type which had enough resources and the required offering met the requirements", NO_FIT),
    ],
)
def test_each_refusal_of_karpenter_has_its_reason(scene, error, reason):
    scene.event(scene.karpenter, "FailedScheduling", f"Failed to schedule pod, {error}")
    assert scene.answer().reason is reason


@pytest.mark.parametrize(
    "cause",
    [
        'persistentvolumeclaim "data" not found',
        "pod has unbound immediate PersistentVolumeClaims",
        "node(s) didn't match pod anti-affinity rules",
        "max node group size reached, 1 node(s) had volume node affinity conflict",
        "node(s) didn't match pod topology spread constraints",
    ],
)
def test_a_cause_that_concerns_only_one_pod_is_no_answer_about_pods_of_its_size(scene, cause):
    scene.event(scene.classic, "NotTriggerScaleUp", f"pod didn't trigger scale-up: 1 {cause}")
    assert scene.answer() is None


def test_the_latest_event_counts_and_a_no_keeps_the_group_of_the_yes(scene):
    scene.event(scene.classic, *YES)
    assert (scene.answer().reason, scene.answer().group) == (COMING, "arm")
    scene.event(scene.classic, *NO)
    first = scene.answer()
    assert (first.reason, first.group) == (LIMIT, "arm")
    scene.event(scene.classic, *NO)
    assert scene.answer().at > first.at
    assert len(scene.told) == 3


def test_an_event_speaks_only_for_its_own_namespace(scene):
    scene.event(scene.classic, *NO, namespace="other")
    assert scene.answer() is None
    scene.event(scene.karpenter, *NOMINATED)
    scene.event(scene.karpenter, "InsufficientCapacityError", "none", "other", kind="NodeClaim", name="spot-x7k2p")
    assert scene.answer().reason is COMING


def test_the_status_gives_the_groups_and_wakes_the_loop_only_when_they_change(scene):
    url = "https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/gke-arm-grp"
    for _ in range(3):
        scene.status("InProgress", ready=1, target=2, name=url)
        assert scene.state().groups == (
            NodeGroup(name="gke-arm-grp", nodes=1, coming=1, limit="2 nodes", headroom={"nodes": 0}),
        )
    assert [state.autoscalers for state in scene.changes] == [("cluster-autoscaler",)]
    scene.event(scene.classic, "TriggeredScaleUp", f"pod triggered scale-up: [{{{url} 1->2 (max: 2)}}]")
    assert scene.answer().group == "gke-arm-grp"


def test_a_yes_becomes_a_failure_when_its_group_backs_off(scene):
    scene.status("Backoff", backoffInfo={"errorMessage": "an earlier failure"})
    scene.event(scene.classic, *YES)
    yes = scene.answer()
    assert yes.reason is COMING
    scene.status("Backoff", backoffInfo={"errorCode": "STOCKOUT", "errorMessage": "sold\nout"})
    no = scene.answer(after=1)
    assert (no.reason, no.words, no.group) == (FAILED, "arm: sold out", "arm") and no.at > yes.at
    assert scene.answer(after=2) is no and not scene.state().groups[0].can_grow


def test_a_yes_lapses_once_its_group_has_had_nothing_coming_for_a_while(scene):
    scene.event(scene.classic, *YES)
    scene.status("InProgress", target=2)
    assert scene.answer(after=300).reason is COMING
    scene.status(ready=2, target=2)
    assert scene.answer(after=330).reason is COMING
    assert scene.answer(after=400) is None


def test_without_a_status_the_events_find_the_autoscaler_and_a_yes_lapses_in_the_end(scene):
    assert scene.state().autoscalers == () and not scene.state().unseen
    scene.event(scene.classic, *YES, age=600)
    assert scene.state().autoscalers == ("cluster-autoscaler",) and scene.state().unseen
    assert scene.answer(after=300).reason is COMING
    assert scene.answer(after=400) is None


@pytest.mark.parametrize(
    "text",
    [
        "Cluster-autoscaler status at 2999-11-24 04:28:19.5 +0000 UTC:\nCluster-wide:\n  Health: Healthy (ready=7)",
        "autoscalerStatus: Running\nnodeGroups: [{name: a, health: {maxSize: -1, nodeCounts: 3}}]",
        "{[",
        "",
    ],
)
def test_a_status_that_cannot_be_read_still_shows_the_autoscaler(scene, text):
    scene.status_text(text)
    state = scene.state()
    assert state.autoscalers and state.unseen and not state.groups


def test_a_status_that_is_no_longer_written_is_not_believed(scene):
    scene.status("InProgress", target=2)
    state = scene.state(after=700)
    assert state.unseen and not state.groups


def test_node_pools_and_claims_give_the_groups_and_what_is_coming(scene):
    scene.pool({"cpu": 12, "nvidia.com/gpu": 0}, cpu="8")
    scene.claim("Launched", "Registered", "Initialized", name="spot-first")
    scene.claim("Launched")
    (group,) = scene.state().groups
    assert (group.nodes, group.coming, group.can_grow, scene.state().coming) == (1, 1, True, {"cpu": 3920})
    scene.pool({"cpu": "8"}, cpu="8")
    assert scene.state().groups == (NodeGroup(name="spot", nodes=1, coming=1, limit="cpu 8", headroom={"cpu": 0}),)


def test_the_clouds_refusal_of_a_claim_reaches_its_pods_and_its_group_until_a_launch_succeeds(scene):
    scene.pool()
    scene.event(scene.karpenter, *NOMINATED)
    assert (scene.answer().reason, scene.answer().group) == (COMING, "spot")
    scene.event(scene.karpenter, "InsufficientCapacityError", "none", "default", kind="NodeClaim", name="spot-x7k2p")
    assert (scene.answer().reason, scene.answer().words) == (FAILED, "none")
    assert [scene.state(after).groups[0].can_grow for after in (0, 200)] == [False, True]
    scene.claim("Launched", name="spot-other")
    assert scene.state().groups[0].can_grow


def test_a_claim_that_cannot_be_launched_is_a_failure(scene):
    scene.pool()
    scene.event(scene.karpenter, *NOMINATED)
    scene.claim(reason="AwaitingReconciliation")
    assert scene.answer(after=300).reason is COMING
    scene.claim(reason="Unauthorized", message="not allowed")
    assert (scene.answer().reason, scene.state().groups[0].failure) == (FAILED, "not allowed")


def test_a_nomination_lapses_when_its_claim_has_gone_without_a_word(scene):
    scene.event(scene.karpenter, *NOMINATED)
    assert scene.answer(after=30).reason is COMING
    assert scene.answer(after=90) is None


def test_where_both_run_a_no_waits_for_the_other_and_a_yes_wins(scene):
    scene.pool()
    scene.event(scene.classic, *NO)
    assert scene.answer() is None
    assert scene.answer(after=40).reason is LIMIT
    scene.claim("Launched")
    assert scene.answer(after=40) is None
    scene.event(scene.karpenter, *NOMINATED)
    scene.event(scene.classic, *NO)
    assert scene.answer(after=40).reason is COMING
