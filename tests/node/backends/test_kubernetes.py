"""What only the Kubernetes backend does."""

import asyncio
import json
import socket
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from qex.api.pod import Template, Toleration
from qex.api.quantities import MIB, Resources
from qex.api.reasons import Reason
from qex.backends.interface import Context
from qex.backends.kubernetes import KubernetesBackend
from qex.kube.client import ApiError, Kube
from qex.kube.secrets import Secrets
from qex.planner.inputs.workloads import Cause, Role, State, Tag
from support.backends import PATIENCE, Driver
from support.pods import (
    UNTIL_STOPPED,
    container,
    elsewhere,
    enforce_pod_security,
    outcome,
    paper_node,
    template,
    together,
)
from support.sandbox import BUSYBOX, NODE
from support.space import Space
from support.waiting import eventually

alone = pytest.mark.parametrize("driver", ["kubernetes"], indirect=True)


def tagged_pod(name, tag):
    metadata = {"name": name, "labels": {"qex.dev/role": "job"}, "annotations": {"qex.dev/tag": tag}}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"nodeSelector": {"no": "where"}, "containers": [container("job")]},
    }


@together
def test_the_pod_is_the_template_under_the_launch(driver):
    mounts = [{"name": "scratch", "mountPath": "/scratch"}]
    own = {
        "name": "job",
        "volumeMounts": mounts,
        "env": [{"name": "A", "value": "template"}, {"name": "B", "value": "b"}],
    }
    spec = {
        "nodeSelector": {"kubernetes.io/hostname": "elsewhere", "kubernetes.io/os": "linux"},
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "containers": [container("helper", f"touch /scratch/up; {UNTIL_STOPPED}", volumeMounts=mounts), own],
    }
    launch = driver.job(
        'until [ -e /scratch/up ]; do sleep 0.2; done; echo "$A $B"',
        env={"A": "spec"},
        template=Template({"metadata": {"labels": {"team": "a", "qex.dev/job": "other"}}, "spec": spec}),
        node_selector={"kubernetes.io/hostname": NODE},
        tolerations=(Toleration(key="builds", operator="Exists"),),
        request=Resources(cpu=10, memory=32 * MIB),
    )
    assert outcome(driver.run(launch)) == (Cause.EXITED, 0)

    pod = driver.space.get("Pod", launch.name)
    assert "terminated" in pod["status"]["initContainerStatuses"][0]["state"]
    assert driver.space.kubectl("logs", "--selector", f"qex.dev/job={launch.tag.job},team=a").stdout == "spec b\n"
    assert [owner["uid"] for owner in pod["metadata"]["ownerReferences"]] == [launch.tag.job_uid]
    assert {"key": "builds", "operator": "Exists"} in pod["spec"]["tolerations"]
    resources = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "64Mi"}}
    assert pod["spec"]["containers"][0]["resources"] == resources


@together
def test_an_extended_resource_that_no_node_has_is_unschedulable_until_it_is_stopped(driver):
    launch = driver.job("true", request=Resources({"cpu": 10, "memory": MIB, "example.com/gpu": 1}))
    name = driver.launch(replace(launch, tag=launch.tag.but(queue="q" * 200)))
    problem = driver.until(name, lambda workload: workload.problem).problem
    assert problem.reason is Reason.UNSCHEDULABLE
    assert "example.com/gpu" in problem.message
    driver.stop(name)
    assert driver.ended(name).started_at is None
    eventually(lambda: driver.space.get("Pod", name) is None)


@together
def test_a_slow_pull_shows(driver):
    with socket.create_server(("127.0.0.1", 0)) as silent_registry:
        name = driver.launch(driver.job("true", image=f"127.0.0.1:{silent_registry.getsockname()[1]}/slow:1"))
        assert driver.until(name, lambda workload: workload.pulling).problem is None
    assert not driver.until(name, lambda workload: workload.problem).pulling


@together
def test_a_volume_that_cannot_be_mounted_is_named(driver):
    job = {"name": "job", "volumeMounts": [{"name": "keys", "mountPath": "/keys"}]}
    volumes = [{"name": "keys", "secret": {"secretName": "lost-keys"}}]
    name = driver.launch(driver.job("true", template=template(volumes=volumes, containers=[job])))
    problem = driver.until(name, lambda workload: workload.problem and "lost-keys" in workload.problem.message).problem
    assert problem.reason is Reason.START_ERROR


@together
def test_a_template_that_cannot_run_is_refused_with_the_cause(driver):
    for spec, words in (
        ({"volumez": []}, "volumez"),
        ({"dnsPolicy": "Sometimes"}, "dnsPolicy"),
        ({"containers": [{"name": "job", "envFrom": 3}]}, "podTemplate"),
        ({"initContainers": [container("prepare", "exit 9")]}, "prepare exited with code 9"),
    ):
        workload = driver.run(driver.job("true", template=template(**spec)))
        assert (workload.ending.cause, workload.started_at) == (Cause.REFUSED, None)
        assert words in workload.ending.message


@together
def test_a_pod_that_can_never_start_gives_its_node_back(driver):
    sidecar = container("helper", UNTIL_STOPPED)
    workload = driver.run(driver.job("true", image="Not:An:Image", template=template(containers=[sidecar])))
    assert (workload.ending.cause, workload.stopping) == (Cause.REFUSED, False)
    eventually(lambda: driver.space.get("Pod", workload.name)["status"]["phase"] == "Failed")


@together
def test_pod_security_refuses_and_a_quota_defers(driver):
    cluster = driver.space.cluster
    with closing(Space(cluster)) as strict, closing(Space(cluster)) as full:
        enforce_pod_security(strict, "restricted")
        full.create("ResourceQuota", "none", hard={"pods": 0})
        eventually(lambda: full.status("none", "ResourceQuota")["used"])
        for space, cause, words in ((strict, Cause.REFUSED, "PodSecurity"), (full, Cause.QUOTA, "exceeded quota")):
            ending = driver.run(elsewhere(driver.job("true"), space)).ending
            assert ending.cause is cause
            assert words in ending.message


@together
def test_an_evicted_job_is_disrupted_whatever_its_exit_code(driver):
    name = driver.launch(driver.job("trap 'exit 0' TERM; echo ready; sleep 1000 & wait"))
    driver.prints(name, "ready")
    cluster = driver.space.cluster
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    cluster.request("POST", cluster.path("Pod", name, driver.space.name, "eviction"), json=eviction)
    ending = driver.ended(name).ending
    assert ending.cause is Cause.DISRUPTED
    assert "Evict" in ending.message


@together
def test_an_ending_that_may_be_the_kubelets_doing_waits_for_the_last_status(driver):
    node = paper_node(driver.space.cluster)
    ended = {"exitCode": 0, "startedAt": "2001-09-09T01:46:40Z"}
    job = {"name": "job", "image": BUSYBOX, "imageID": "", "ready": False, "restartCount": 0}
    torn_down = {
        "phase": "Running",
        "conditions": [{"type": "PodReadyToStartContainers", "status": "False"}],
        "containerStatuses": [job | {"state": {"terminated": ended}}],
    }
    target = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "TerminationByKubelet",
        "message": "low on memory",
    }
    for last in (
        {"phase": "Failed", "reason": "Evicted", "message": "low on memory"},
        {"phase": "Succeeded", "conditions": [target]},
    ):
        name = driver.launch(driver.job("true", template=template(nodeName=node)))
        driver.until(name, lambda workload: workload.machine)
        driver.space.patch("Pod", name, {"status": torn_down}, "status")
        driver.running(name)
        driver.space.patch("Pod", name, {"status": last}, "status")
        ending = driver.ended(name).ending
        assert (ending.cause, ending.message) == (Cause.DISRUPTED, "low on memory")
    driver.space.cluster.delete("Node", node)


@together
def test_a_stopped_job_keeps_its_exit_code_when_the_phase_is_reported_first(driver):
    node = paper_node(driver.space.cluster)
    job = {"name": "job", "image": BUSYBOX, "imageID": "", "ready": False, "restartCount": 0}
    began = {"startedAt": "2001-09-09T01:46:40Z"}
    name = driver.launch(driver.job("true", template=template(nodeName=node)))
    driver.until(name, lambda workload: workload.machine)
    for state in ({"running": began}, {"terminated": began | {"exitCode": 7}}):
        status = {"phase": "Failed", "reason": "DeadlineExceeded", "containerStatuses": [job | {"state": state}]}
        driver.space.patch("Pod", name, {"status": status}, "status")
        driver.until(name, lambda workload: workload.started_at)
    assert driver.ended(name).ending.exit_code == 7
    driver.space.cluster.delete("Node", node)


@together
def test_a_finished_job_keeps_its_result_when_its_pod_is_deleted(driver):
    workload = driver.run(driver.job("true"))
    driver.space.kubectl("delete", "pod", workload.name)
    driver.run(driver.job("true"))  # its events come after the deletion's
    assert driver.workloads[workload.name].ending == workload.ending


@together
def test_secret_values_stay_out_of_the_pod_and_go_with_it(driver):
    name = driver.run(driver.job('test "$TOKEN"', secret_env={"TOKEN": "hunter2"})).name
    assert "hunter2" not in json.dumps(driver.space.get("Pod", name))
    assert driver.space.get("Secret", f"{name}-env")
    driver.remove(name)
    eventually(lambda: driver.space.get("Secret", f"{name}-env") is None)


@together
def test_a_probe_has_no_service_account_token(driver):
    launch = driver.job("test ! -e /var/run/secrets", template=template(automountServiceAccountToken=True))
    probe = replace(launch, tag=Tag(role=Role.PROBE, namespace=driver.space.name))
    assert outcome(driver.run(probe)) == (Cause.EXITED, 0)


@together
def test_a_locked_down_runner_takes_a_job_and_then_belongs_to_it(driver):
    context = {"runAsUser": 1000, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    runner = driver.runner(template=template(containers=[{"name": "job", "securityContext": context}]))
    launch = driver.job(name=driver.running(driver.launch(runner)).name, argv=("env",), env={"odd.name": "kept"})
    driver.hand_over(launch)
    assert outcome(driver.ended(launch.name)) == (Cause.EXITED, 0)
    assert "odd.name=kept" in driver.log(launch.name)
    assert driver.space.get("Pod", launch.name)["metadata"]["labels"]["qex.dev/job"] == launch.tag.job
    driver.space.delete("QexJob", launch.tag.job)
    eventually(lambda: driver.space.get("Pod", launch.name) is None, PATIENCE)


@together
def test_a_runner_that_was_marked_but_never_got_its_job_says_that_the_job_did_not_run(driver):
    with closing(driver.another()) as driver:
        launch = driver.job("true", name=driver.running(driver.launch(driver.runner())).name)

        def is_marked():
            return "qex.dev/job" in driver.space.get("Pod", launch.name)["metadata"]["labels"]

        def lease_is_lost_once_marked():
            if is_marked():
                raise RuntimeError("not the leader")

        driver.kube.fence = lease_is_lost_once_marked
        driver.hand_over(launch)
        eventually(is_marked)
        driver.crash()
        driver.start()
        driver.stop(launch.name)
        workload = driver.ended(launch.name)
        assert (workload.tag, workload.started_at, workload.ending.cause) == (launch.tag, None, Cause.DISRUPTED)


@together
def test_an_operator_that_may_not_exec_make_secrets_or_read_events_says_so(driver):
    space, role = driver.space, f"{driver.space.name}-pods"
    space.kubectl("create", "serviceaccount", "limited")
    resources = "pods,nodes,limitranges,resourcequotas,runtimeclasses,persistentvolumes,qexjobs/status"
    space.kubectl("create", "clusterrole", role, "--verb=*", f"--resource={resources}")
    space.kubectl(
        "create", "clusterrolebinding", role, f"--clusterrole={role}", f"--serviceaccount={space.name}:limited"
    )
    with TemporaryDirectory() as folder:
        kubeconfig = space.cluster.kubeconfig_of(space.name, "limited", Path(folder))
        with closing(Driver("kubernetes", space, None, kubeconfig=kubeconfig)) as driver:
            launch = driver.job("true", name=driver.running(driver.launch(driver.runner())).name)
            driver.hand_over(launch)
            workload = driver.ended(launch.name)
            assert (workload.ending.cause, workload.started_at) == (Cause.DISRUPTED, None)
            assert "pods/exec" in workload.ending.message

            workload = driver.run(driver.job("true", secret_env={"TOKEN": "hunter2"}))
            assert (workload.ending.cause, workload.stopping) == (Cause.REFUSED, False)
            assert "secrets" in workload.ending.message

            probed = {"name": "job", "livenessProbe": {"exec": {"command": ["true"]}}}
            ending = driver.run(driver.job("true", template=template(containers=[probed]))).ending
            assert ending.cause is Cause.DISRUPTED and "the Pod's Events cannot be read" in ending.message


@together
def test_a_job_costs_one_write_and_none_is_made_behind_the_fence(driver):
    with closing(driver.another()) as driver:
        refused, writes = [], []

        def closed():
            refused.append(True)
            raise RuntimeError("not the leader")

        driver.kube.fence = closed
        name = driver.launch(driver.job("true"))
        eventually(lambda: len(refused) > 1)
        assert driver.space.get("Pod", name) is None
        request = driver.kube.request

        async def counting(method, path, body=None, *arguments, **options):
            if method != "GET" and name in f"{path} {body}":
                writes.append(method)
            return await request(method, path, body, *arguments, **options)

        driver.call(vars(driver.kube).update, {"request": counting, "fence": lambda: None})
        driver.ended(name)
        driver.stop(name)
        eventually(lambda: driver.space.get("Pod", name)["status"]["phase"] == "Succeeded")
        assert writes == ["POST"]


@together
def test_a_pod_whose_creation_was_in_doubt_is_not_created_again_once_it_has_vanished(driver):
    with closing(driver.another()) as driver:
        request, created, time_out = driver.kube.request, [], asyncio.Event()

        async def lose_the_answer(method, path, *arguments, **options):
            answer = await request(method, path, *arguments, **options)
            if not (method == "POST" and path.endswith("/pods")):  # it also keeps the logs of other tests' Pods
                return answer
            created.append(answer)
            await time_out.wait()
            raise ApiError(0, "timed out")

        driver.kube.request = lose_the_answer
        name = driver.launch(driver.job("true", node_selector={"no": "where"}))
        driver.until(name, lambda workload: workload.problem)
        driver.space.delete("Pod", name)
        assert driver.ended(name).ending.cause is Cause.DISRUPTED
        driver.call(time_out.set)
        driver.kube.request = request
        driver.run(driver.job("true"))
        assert (len(created), driver.space.get("Pod", name)) == (1, None)


@together
def test_a_tag_speaks_only_for_the_namespace_of_its_pod(driver):
    cluster, launch = driver.space.cluster, driver.job("true")
    with closing(Space(cluster)) as other:
        for number, damaged in enumerate(("{", '{"role": "job", "namespace": "a", "claim": 5}')):
            cluster.create(tagged_pod(f"damaged-{number}", damaged), other.name)
        cluster.create(tagged_pod(launch.name, json.dumps(launch.tag.wire())), other.name)
        assert driver.until(launch.name, bool).tag.namespace == other.name
        assert not driver.workloads.keys() & {"damaged-0", "damaged-1"}

        driver.launch(launch)
        other.delete("Pod", launch.name)
        workload = driver.ended(launch.name)
        assert (workload.tag, outcome(workload)) == (launch.tag, (Cause.EXITED, 0))


@together
def test_the_chart_lets_only_the_operator_write_a_tag(driver):
    space, name = driver.space, driver.run(driver.job("true")).name
    space.kubectl("create", "role", "pods", "--verb=*", "--resource=pods")
    space.kubectl("create", "rolebinding", "pods", "--role=pods", "--user=tenant")
    eventually(lambda: space.kubectl("--as=tenant", "label", "pod", name, "mine=yes"))
    copy = json.dumps({"apiVersion": "v1"} | tagged_pod("copy", "{}"))
    for change in (
        ("create", "--filename=-", "--dry-run=server"),
        ("annotate", "pod", name, "--overwrite", "qex.dev/tag={}"),
        ("label", "pod", name, "qex.dev/role-"),
    ):
        assert "only the qex operator" in space.kubectl("--as=tenant", *change, input=copy, check=False).stderr


@together
def test_a_machine_counts_what_other_peoples_unfinished_pods_request(driver):
    def asking(name, cpu, **fields):
        return container(name, resources={"requests": {"cpu": cpu}}, **fields)

    def foreign():
        return driver.call(lambda: driver.backend.site().machines[node].foreign)

    space, node = driver.space, paper_node(driver.space.cluster)
    driver.launch(driver.job("true", template=template(nodeName=node), name=f"on-{node}"))
    space.create("Pod", "plain", nodeName=node, containers=[asking("a", "1"), asking("b", "500m")])
    init = [asking("sidecar", "1", restartPolicy="Always"), asking("init", "3")]
    space.create("Pod", "staged", nodeName=node, initContainers=init, containers=[asking("a", "1")])
    eventually(lambda: foreign() == {"cpu": 5500, "pods": 2})
    machine = driver.site().machines[node]
    assert (machine.allocatable, machine.labels) == ({"cpu": 8000, "memory": 8 * 2**30, "pods": 10}, {"a": "b"})
    assert machine.ready and machine.cordoned and "paper" in [taint.key for taint in machine.taints]

    space.patch("Pod", "staged", {"status": {"phase": "Succeeded"}}, "status")
    eventually(lambda: foreign() == {"cpu": 1500, "pods": 1})
    for name in ("plain", f"on-{node}"):
        space.delete("Pod", name, gracePeriodSeconds=0)
    eventually(lambda: foreign() == {})
    space.cluster.delete("Node", node)
    eventually(lambda: node not in driver.site().machines)


@together
def test_a_workload_on_a_silent_node_is_lost_until_its_pod_is_deleted(driver):
    cluster, node = driver.space.cluster, paper_node(driver.space.cluster)
    name = driver.launch(driver.job("true", template=template(nodeName=node)))
    assert driver.until(name, lambda workload: workload.machine).lost_since is None
    silent = {"type": "Ready", "status": "Unknown", "lastTransitionTime": "2001-09-09T01:46:40Z"}
    cluster.patch("Node", node, {"status": {"conditions": [silent]}}, subresource="status")
    assert driver.until(name, lambda workload: workload.lost_since).lost_since == 1_000_000_000
    driver.space.delete("Pod", name)
    driver.until(name, lambda workload: workload.stopping and not workload.ending)
    driver.space.delete("Pod", name, gracePeriodSeconds=0)
    assert driver.ended(name).ending.cause is Cause.DISRUPTED
    cluster.delete("Node", node)


@together
def test_a_listing_alone_gives_the_site(driver):
    async def look():
        async with await Kube.connect(str(driver.space.cluster.kubeconfig)) as kube:
            backend = KubernetesBackend(Context(kube, Secrets(kube), "", lambda: None))
            for cache in reversed(backend.watched):
                await cache.relist(kube)
            assert asyncio.all_tasks() == {asyncio.current_task()}
            return backend.site()

    name = driver.running(driver.launch(driver.job(UNTIL_STOPPED))).name
    site = asyncio.run(look())
    assert (site.workloads[name].state, site.machines[NODE].ready) == (State.RUNNING, True)


@alone
def test_a_kubelet_that_cannot_be_verified_is_not_asked_and_the_fix_is_named(driver, monkeypatch):
    monkeypatch.delenv("QEX_KUBELET_INSECURE_TLS")
    sample = eventually(lambda: "QEX_KUBELET_INSECURE_TLS" in (each := driver.sample()).problem and each)
    assert not sample.uses and not sample.health


@alone
def test_the_metrics_api_is_preferred(driver):
    """With no metrics-server at hand, the API server serves its two kinds as custom resources."""
    cluster, group = driver.space.cluster, "metrics.k8s.io"
    name = driver.running(driver.launch(driver.job(UNTIL_STOPPED))).name
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1beta1", "served": True, "storage": True, "schema": schema}
    used = {"usage": {"cpu": "249999999n", "memory": "1024Ki"}}
    pod = {"metadata": {"name": name, "labels": {"qex.dev/role": "job"}}, "containers": [{"name": "job"} | used]}
    try:
        for kind, plural, scope, body in (
            ("PodMetrics", "pods", "Namespaced", pod),
            ("NodeMetrics", "nodes", "Cluster", {"metadata": {"name": NODE}} | used),
        ):
            metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
            spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]}
            cluster.create({"kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
            eventually(lambda body={"kind": kind} | body: cluster.create(body, driver.space.name))
        sample = eventually(lambda: (each := driver.sample()).uses[name].memory == MIB and each)
    finally:
        cluster.kubectl("delete", "crd", f"pods.{group}", f"nodes.{group}", "--ignore-not-found")
    assert (sample.uses[name].memory, sample.uses[name].cpu) == (MIB, 250)
    capacity = Resources.parse(cluster.get("Node", NODE)["status"]["capacity"])
    assert sample.health[NODE].free_memory == capacity["memory"] - MIB


@alone
def test_commands_given_while_the_api_server_is_away_hold_once_it_is_back(driver):
    cluster, later = driver.space.cluster, driver.job("true")
    running = driver.launch(driver.job(UNTIL_STOPPED))
    driver.prints(running, "ready")
    cluster.stop_api_server()
    try:
        driver.launch(later)
        driver.stop(running)
        assert "does not answer" in driver.until(later.name, lambda workload: workload.problem).problem.message
    finally:
        cluster.start_api_server()
    assert outcome(driver.ended(later.name)) == (Cause.EXITED, 0)
    assert driver.ended(running).ending.cause is Cause.EXITED
