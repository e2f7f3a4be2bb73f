import json

import pytest

from support.chart import CHART, IMAGE, helm, of_kind, render, template

EVERYTHING = {
    "allowedHosts": ["releases.example"],
    "secretNamespaces": ["ci", "123"],
    "docker": {"host": "tcp://builder.example:2376", "tlsSecret": "docker-tls"},
    "githubWebhook": {"secret": "hook"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True, "labels": {"release": "prometheus"}},
    "dashboard": {"enabled": True},
    "priorityClassName": "system-cluster-critical",
    "nodeSelector": {"role": "system"},
    "extraEnv": [{"name": "HTTPS_PROXY", "value": "http://proxy.example"}],
}


def pod_of(objects):
    return of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]


def arguments(objects):
    return pod_of(objects)["containers"][0]["args"]


def roles_over(objects, resource):
    roles = of_kind(objects, "Role") + of_kind(objects, "ClusterRole")
    return {
        (role["kind"], role["metadata"].get("namespace"))
        for role in roles
        if any(resource in rule["resources"] for rule in role["rules"])
    }


@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_the_chart_passes_strict_lint(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", "--kube-version=1.34.0", CHART, values=IMAGE | values).stdout


def test_by_default_two_replicas_reach_no_host_secret_or_docker_engine():
    objects = render()
    assert of_kind(objects, "Deployment")[0]["spec"]["replicas"] == 2
    assert of_kind(objects, "PodDisruptionBudget")
    assert {"--no-secrets", "--backend=kubernetes"} <= set(arguments(objects))
    assert not [word for word in arguments(objects) if word.startswith("--allow-host")]
    assert not pod_of(objects)["containers"][0]["env"]
    assert not roles_over(objects, "secrets") | roles_over(objects, "nodes/proxy") | roles_over(objects, "*")


def test_the_kinds_are_templates_that_outlive_an_uninstall():
    definitions = of_kind(render(), "CustomResourceDefinition")
    assert len(definitions) == 8
    assert {each["metadata"]["annotations"]["helm.sh/resource-policy"] for each in definitions} == {"keep"}


def test_secrets_are_granted_only_in_the_listed_namespaces():
    objects = render(secretNamespaces=["ci", "123"])
    assert roles_over(objects, "secrets") == {("Role", "ci"), ("Role", "123")}
    assert {"--secret-namespace=ci", "--secret-namespace=123"} <= set(arguments(objects))
    assert "--no-secrets" not in arguments(objects)


def test_a_star_grants_secrets_everywhere():
    assert roles_over(render(secretNamespaces=["*"]), "secrets") == {("ClusterRole", None)}


def test_exec_can_be_withheld():
    assert roles_over(render(), "pods/exec")
    assert not roles_over(render(warmHandover=False), "pods/exec")


def test_the_default_queue_reaches_the_operator_as_written():
    spec = {"budget": {"cpu": "50%"}, "onStop": {"url": "https://hooks.example/$(HOME)"}}
    (given,) = [word for word in arguments(render(defaultQueue={"spec": spec})) if "default-queue" in word]
    assert "$$(HOME)" in given
    assert json.loads(given.removeprefix("--default-queue=").replace("$$", "$")) == spec
    assert "--no-default-queue" in arguments(render(defaultQueue={"create": False}))


def test_options_reach_the_pod():
    pod = pod_of(render(**EVERYTHING))
    (container,) = pod["containers"]
    env = {each["name"]: each["value"] for each in container["env"]}
    secrets = {each["name"]: each["secret"]["secretName"] for each in pod["volumes"] if "secret" in each}
    mounted = {each["mountPath"]: secrets.get(each["name"]) for each in container["volumeMounts"]}
    assert env["DOCKER_HOST"] == "tcp://builder.example:2376"
    assert mounted[env["DOCKER_CERT_PATH"]] == "docker-tls"
    assert mounted["/etc/qex/webhook"] == "hook"
    assert {"--webhook-secret-file=/etc/qex/webhook/secret", "--allow-host=releases.example"} <= set(container["args"])
    assert (pod["nodeSelector"], pod["priorityClassName"]) == ({"role": "system"}, "system-cluster-critical")


def test_a_tag_of_digits_stays_digits():
    pod = pod_of(render(image={"repository": "registry.example/qex", "tag": 20261225}))
    assert pod["containers"][0]["image"] == "registry.example/qex:20261225"


def test_the_service_monitor_finds_the_service_and_keeps_qexs_own_labels():
    objects = render(**EVERYTHING)
    (service,), (monitor,) = of_kind(objects, "Service"), of_kind(objects, "ServiceMonitor")
    (endpoint,) = monitor["spec"]["endpoints"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["honorLabels"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"image": {"repository": ""}}, "--set image.repository="),
        ({"replica": 3}, "replica"),
        ({"allowedHosts": ["https://releases.example"]}, "allowedHosts"),
        ({"defaultQueue": {"spec": {"backend": "process"}}}, "backend"),
        ({"defaultQueue": {"spec": {"backend": "docker"}}}, "docker.host"),
        ({"prometheusRule": {"seconds": {"headStarved": "15m"}}}, "headStarved"),
    ],
)
def test_bad_values_are_refused_by_name(values, words):
    refusal = template(IMAGE | values, check=False)
    assert refusal.returncode
    assert words in refusal.stderr
