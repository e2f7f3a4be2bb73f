from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import yaml

from support.backends import Driver
from support.chart import CHART, IMAGE, helm
from support.space import Space

AT_ONCE = 12


def kind_of(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("driver")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Keep the tests of one backend in one module together, so that its driver starts once."""
    places = [place for place, item in enumerate(items) if kind_of(item)]
    for module in {items[place].module for place in places}:
        own = [place for place in places if items[place].module is module]
        for place, item in zip(own, sorted((items[place] for place in own), key=kind_of), strict=True):
            items[place] = item


@pytest.fixture(scope="module", autouse=True)
def trust_the_kubelet():
    """The sandbox's kubelet signs its own certificate."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QEX_KUBELET_INSECURE_TLS", "1")
        yield


@pytest.fixture(scope="module")
def chart_account(cluster, tmp_path_factory):
    """A kubeconfig with the rights that the chart gives the operator, under the chart's policy for Pods."""
    name = "backend-tests"
    rendered = helm("template", name, CHART, "--kube-version=1.34.0", values=IMAGE | {"secretNamespaces": ["*"]})
    wanted = {f"{name}-qex{suffix}" for suffix in ("", "-operator", "-secrets", "-pods")}
    kinds = ("ServiceAccount", "ClusterRole", "ValidatingAdmissionPolicy")
    manifests = yaml.safe_dump_all(
        each
        for each in yaml.safe_load_all(rendered.stdout)
        if each and each["metadata"]["name"] in wanted and each["kind"].startswith(kinds)
    )
    cluster.kubectl("apply", "--filename=-", input=manifests)
    yield cluster.kubeconfig_of("default", f"{name}-qex", tmp_path_factory.mktemp("account"))
    cluster.kubectl("delete", "--filename=-", input=manifests)


@pytest.fixture(scope="module")
def driver(request, cluster, chart_account, tmp_path_factory):
    with (
        closing(Space(cluster)) as space,
        closing(Driver(request.param, space, tmp_path_factory.mktemp("state"), kubeconfig=chart_account)) as driver,
    ):
        yield driver


@pytest.fixture(scope="module")
def outcomes(request, driver):
    """Starts every selected scenario of this module and backend, since each spends its time waiting."""
    scenarios = [
        item.function.scenario
        for item in request.session.items
        if item.module is request.module and kind_of(item) == driver.kind and hasattr(item.function, "scenario")
    ]
    pool = ThreadPoolExecutor(AT_ONCE)
    yield {scenario: pool.submit(scenario, driver) for scenario in scenarios}
    pool.shutdown(cancel_futures=True)
