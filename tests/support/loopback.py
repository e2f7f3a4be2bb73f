"""The `cluster` of the tiers that need no root: a control plane on loopback ports."""

import pytest

from qex.local.controlplane import ControlPlane
from support.cluster import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("cluster"), progress_interval="5s")
    try:
        plane.start()
        cluster = Cluster(plane, backend="process")
        cluster.install_crds()
        plane.start_controllers()
        yield cluster
    finally:
        plane.stop()
