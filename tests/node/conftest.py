"""This tier runs inside `hack/sandbox --node`, with a real kubelet and Docker engine."""

import pytest

from qex.local.controlplane import ControlPlane
from support import sandbox
from support.cluster import Cluster


@pytest.fixture(scope="session", autouse=True)
def inside_the_sandbox():
    if not sandbox.has_node():
        pytest.fail("Run tests/node with `hack/test node` or under `hack/sandbox --node`.", pytrace=False)


@pytest.fixture(scope="session")
def cluster():
    plane = ControlPlane(sandbox.home())
    cluster = Cluster(plane, backend="kubernetes")
    cluster.install_crds()
    # Its garbage collector would take up to 30 s to notice the new kinds.
    plane.controller_manager.stop(grace=0)
    plane.controller_manager.start()
    return cluster
