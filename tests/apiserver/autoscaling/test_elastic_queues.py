"""Elastic Queues beside each stand-in, with the real scheduler. Each node holds two jobs of the usual size."""

from collections import Counter

import pytest

from qex.api.durations import parse_duration
from support import external
from support.autoscalers import ClusterAutoscaler, Group, Karpenter
from support.oracle import judge_cluster
from support.space import UNTIL_STOPPED
from support.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator", "nodes")

ONE_CPU = {"cpu": 1, "memory": "64Mi"}


@pytest.fixture(params=[ClusterAutoscaler, Karpenter])
def cloud(request, cluster):
    with request.param(cluster, Group("build", 2000, most=1, boot=1), interval=0.3, backoff=2) as cloud:
        yield cloud


@pytest.fixture
def group(cloud, space):
    """Asks for `space` second, so that its Pods go before their nodes do."""
    space.queue(backend="kubernetes", elastic=True)
    space.wait(space.queue_name, "QexQueue", autoscaling=lambda seen: seen.get("groups"))
    return cloud.groups["build"]


def submit(space, *names, **spec):
    for name in names:
        script = f"{UNTIL_STOPPED} # {name}"  # jobs with one script would be predicted from each other's history
        space.job(name, **{"script": script, "resources": ONE_CPU, "expectedRunTime": "10m"} | spec)


def finish(space, nodes, name):
    nodes.end(space, space.wait(name, phase="Running")["runner"])
    space.wait(name, phase="Succeeded")


def all_reasons_are_true(cluster):
    verdicts = judge_cluster(cluster)
    assert [each for each in verdicts if not each.true] == []
    return verdicts


def test_at_the_limit_the_order_holds_until_the_limit_is_raised(cluster, space, nodes, group):
    group.boot = 3600  # if a node came while all four Pods are pending, the scheduler would choose among them
    submit(space, "first", "second", "low", "later")
    for name in ("low", "later"):
        space.wait(name, phase="Queued", reason="NodeLimit")
    group.boot = 0
    for name in ("first", "second"):
        space.wait(name, phase="Running")
    submit(space, "urgent", priority=9)
    space.wait("urgent", phase="Queued", reason="NodeLimit", estimatedStart=bool)
    eventually(lambda: not space.list("Pod", fields="spec.nodeName=") and all_reasons_are_true(cluster))
    # Now and then the job leaves the queue for a moment, to ask for a node again.
    eventually(lambda: "at its limit" in cluster.qex("why", "-n", space.name, "urgent").stdout)

    finish(space, nodes, "first")
    space.wait("urgent", phase="Running")
    assert nodes.starts(space) == 3

    group.most = 2
    for name in ("low", "later"):
        assert space.wait(name, phase="Running")["attempts"] == 1


def fill_the_only_node(space, **spec):
    """Leaves `first` and `second` running, after the autoscaler has refused another node."""
    submit(space, "first", "second", **spec)
    for name in ("first", "second"):
        space.wait(name, phase="Running")
    submit(space, "refused")
    space.wait("refused", phase="Queued", reason="NodeLimit")
    space.cancel("refused")
    space.wait("refused", phase="Cancelled")


def test_at_the_limit_the_team_that_has_used_less_goes_first(space, nodes, group):
    space.edit_queue(fairShare={"label": "team"})
    fill_the_only_node(space, metadata={"labels": {"team": "busy"}})
    for team in ("busy", "quiet"):
        submit(space, f"of-{team}", metadata={"labels": {"team": team}})
        space.wait(f"of-{team}", phase="Queued", reason="NodeLimit")
    eventually(lambda: not space.list("Pod", fields="spec.nodeName="))

    finish(space, nodes, "first")
    space.wait("of-quiet", phase="Running")
    assert nodes.starts(space, "of-busy") == 0


def test_at_the_limit_small_jobs_pass_a_large_one_a_bounded_number_of_times_and_then_only_as_backfill(
    space, nodes, group
):
    space.edit_queue(maxBypass=1, reserveAfter="1h", backfill=True)
    fill_the_only_node(space)
    submit(space, "large", resources={"cpu": 2})
    submit(space, "passes", "long", expectedRunTime="5h")
    for name in ("large", "passes", "long"):
        space.wait(name, phase="Queued", reason="NodeLimit")

    finish(space, nodes, "first")
    space.wait("large", passedBy=1)
    finish(space, nodes, "passes")
    submit(space, "short", expectedRunTime="1m")
    assert space.wait("short", phase="Running")["backfilled"]

    for name in ("short", "second"):
        finish(space, nodes, name)
    space.wait("large", phase="Running")
    assert nodes.starts(space, "long") == 0


def test_a_job_that_gets_no_node_delays_no_other_and_starts_when_the_cloud_has_nodes_again(
    cluster, operator, space, group
):
    group.in_stock, group.most = False, 2
    space.job("huge", resources={"cpu": 64, "memory": "64Mi"})
    space.wait("huge", phase="Queued", reason="NoNodeFits")
    space.job("sold-out", resources=ONE_CPU)
    space.wait("sold-out", phase="Queued", reason="ScaleUpFailed")
    space.job("small")
    space.wait("small", phase="Succeeded")
    eventually(lambda: operator.metric("qex_scale_up_failing", queue=space.queue_name))

    group.in_stock = True
    status = space.wait("sold-out", phase="Succeeded", timeout=240)
    assert status["attempts"] == 1
    waited = parse_duration(status["waited"])
    eventually(lambda: operator.metric("qex_queue_wait_seconds_sum", queue=space.queue_name) >= waited - 0.01)


def test_a_batch_job_and_a_gated_pod_get_their_nodes(cluster, space, cloud, group):
    group.most, group.boot = 2, 3600
    pod = external.pod_spec("2")
    external.make(space, external.batch_job("batch", space.queue_name, pod=pod))
    external.make(space, external.gated_pod("gated", space.queue_name, pod=pod))

    def statuses(field):
        return [job["status"][field] for job in space.list("QexJob")]

    eventually(lambda: statuses("reason") == ["NodeComing"] * 2 and all_reasons_are_true(cluster))
    group.boot = 0
    eventually(lambda: statuses("phase") == ["Succeeded"] * 2)


def test_a_batch_job_and_a_gated_pod_expire_while_their_nodes_are_coming(space, group):
    group.most, group.boot = 2, 3600
    terms = {"pod": external.pod_spec("2"), "annotations": {"max-queue-time": "3s"}}
    external.make(space, external.batch_job("batch", space.queue_name, **terms))
    external.make(space, external.gated_pod("gated", space.queue_name, **terms))
    for name in ("batch", "gated"):
        space.wait(name, phase="Expired")


def test_a_pod_group_that_the_existing_nodes_can_hold_is_not_released_in_part(cluster, space, nodes, group):
    submit(space, "first")
    space.wait("first", phase="Running")
    members = (external.member("pair", it, 2, space.queue_name, pod=external.pod_spec("1")) for it in range(2))
    external.make(space, *members)
    assert "admission" not in space.wait("pair", phase="Queued", reason="Capacity")
    eventually(lambda: all_reasons_are_true(cluster))
    finish(space, nodes, "first")
    space.wait("pair", phase="Succeeded")


def test_at_the_limit_a_batch_job_is_suspended_again_and_runs_once_in_its_turn(space, nodes, group):
    submit(space, "first", resources={"cpu": 2})
    space.wait("first", phase="Running")
    external.make(space, external.batch_job("batch", space.queue_name, pods=2, pod=external.pod_spec("1")))
    space.wait("batch", phase="Queued", reason="NodeLimit", admission=bool)
    finish(space, nodes, "first")
    assert space.wait("batch", phase="Succeeded")["attempts"] == 1
    assert nodes.starts(space, "batch") == 2


def test_gated_pods_are_released_only_as_far_as_the_group_can_grow(cluster, space, group):
    group.most, group.boot = 2, 3600
    names = [f"pod-{number}" for number in range(6)]
    external.make(
        space, *(external.gated_pod(it, space.queue_name, pod=external.pod_spec("2", "sleep")) for it in names)
    )

    def have_the_reasons(**counts):
        assert Counter(space.status(name).get("reason") for name in names) == counts
        return True

    eventually(lambda: have_the_reasons(NodeComing=2, NodeLimit=4) and all_reasons_are_true(cluster))
    # One more asks whether the limit is reached. For a moment, a NodePool's usage does not include its newest node.
    assert sum("schedulingGates" not in pod["spec"] for pod in space.list("Pod")) in (3, 4)
    eventually(lambda: external.used(space) == "4")

    group.most, group.boot = 6, 0
    eventually(lambda: have_the_reasons(Started=6), 120)


def test_refused_gated_pods_are_counted_if_a_node_could_hold_them(space, group):
    submit(space, "first", resources={"cpu": 2})
    space.wait("first", phase="Running")
    for name, cpu in (("huge", "64"), ("small", "1")):
        external.make(space, external.gated_pod(name, space.queue_name, pod=external.pod_spec(cpu)))
        space.wait(name, phase="Starting", reason="NodeLimit")
    eventually(lambda: external.used(space) == "3")


def test_a_pool_gets_a_node_for_its_warm_runner(space, group):
    space.create("Profile", "large", image="runner", resources={"cpu": 2})
    space.create("Pool", "large", profile="large", labels=["large"], warm=1)
    assert "backoff" not in space.wait("large", "Pool", idle=1)


def test_a_full_budget_is_not_reserved_for_a_job_that_can_never_fit(space, nodes, group):
    group.most = 9
    queue = space.queue(backend="kubernetes", elastic=True, budget={"cpu": 8}, maxBypass=0)
    space.wait(queue, "QexQueue", observedGeneration=1)
    submit(space, "first")
    space.wait("first", phase="Running")
    space.job(
        "huge", resources={"cpu": 8}, podTemplate={"spec": {"tolerations": [{"key": "any", "operator": "Exists"}]}}
    )
    space.job("small")
    space.wait("small", phase="Succeeded")
    assert "admission" not in space.wait("huge", reason="NoNodeFits")
    eventually(lambda: not space.list("Pod", labels="qex.dev/role=probe"))


def test_a_burst_gets_all_its_nodes_in_one_scan(space, cloud, group):
    """Plain Jobs cannot do better: one scan, and full nodes."""
    group.cpu, group.most = 4000, 50
    with cloud.lock:
        submit(space, *(f"job-{number}" for number in range(40)))
        eventually(lambda: sum("conditions" in pod["status"] for pod in space.list("Pod")) == 40)
    eventually(lambda: space.status(space.queue_name, "QexQueue")["running"] == 40)
    assert cloud.scale_ups == [10]
