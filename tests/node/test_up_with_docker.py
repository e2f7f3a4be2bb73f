import os
import sys

from qex.local.cluster import LocalCluster
from support.cluster import run
from support.sandbox import BUSYBOX


def test_the_local_cluster_can_change_to_containers(tmp_path):
    local = LocalCluster(tmp_path / "qex")
    env = os.environ | {"QEX_HOME": str(local.home), "KUBECONFIG": str(local.plane.kubeconfig)}

    def qex(*args):
        return run([sys.executable, "-m", "qex", *args], env=env, timeout=240).stdout

    try:
        qex("up")
        qex("pause", "queue")  # so that the Queue has a status from the process backend
        qex("up", "--backend", "docker")
        local.plane.kubectl(
            "patch", "qq/default", "--type=merge", '--patch={"spec": {"machine": {"maxPressure": 100}}}'
        )
        qex("resume", "queue")
        flags = "--wait-timeout=2m", "--cpu=100m", f"--image={BUSYBOX}"
        assert qex("logs", qex("submit", *flags, "--", "ls", "/.dockerenv").strip()) == "/.dockerenv\n"
    finally:
        local.down()
