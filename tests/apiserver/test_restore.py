"""etcd is restored from a snapshot while an operator and a command are watching."""

import asyncio
import shutil

import pytest

from qex.kube.client import Kube
from qex.kube.watch import Watch
from qex.local import tools
from qex.state.store import Store
from support.cluster import run
from support.waiting import eventually


def etcdctl(plane, *arguments):
    etcd = plane.etcd
    tls = {"cacert": "--trusted-ca-file", "cert": "--cert-file", "key": "--key-file"}
    flags = [f"--endpoints={plane.etcd_url}", *(f"--{name}={etcd.option(option)}" for name, option in tls.items())]
    run([tools.ensure() / "etcdctl", *flags, *arguments])


def restore(cluster, snapshot):
    etcd = cluster.plane.etcd
    cluster.stop_api_server()
    etcd.stop()
    shutil.rmtree(etcd.option("--data-dir"))
    same = (
        f"{name}={etcd.option(name)}" for name in ("--data-dir", "--initial-cluster", "--initial-advertise-peer-urls")
    )
    etcdctl(cluster.plane, "snapshot", "restore", snapshot, *same)
    etcd.start()
    cluster.start_api_server()


@pytest.fixture
def restart_controllers(cluster):
    """Like every controller, they must start afresh after a restore."""
    yield
    cluster.plane.controller_manager.stop(grace=0)
    cluster.plane.controller_manager.start()


async def test_nothing_keeps_the_state_from_before_a_restore(
    restart_controllers, start_operator, space, cluster, tmp_path
):
    operator, queue = start_operator("--lease-duration", 3), space.queue(pause={})
    space.job("kept")
    space.wait("kept", reason="Paused")
    etcdctl(cluster.plane, "snapshot", "save", tmp_path / "snapshot")
    # The operator can be sure of a restore only if its Lease goes back too.
    saved = cluster.get("Lease", "qex", "qex-system")
    eventually(lambda: cluster.get("Lease", "qex", "qex-system") != saved)
    space.cancel("kept")
    space.job("lost")
    space.wait("kept", phase="Cancelled")

    def phases():
        return {name: job.status.phase for (_, name), job in list(store.jobs.objects.items())}

    async with await Kube.connect(str(cluster.kubeconfig)) as kube:
        watch = Watch(kube, (store := Store()).jobs.stored, space.name)
        watching = asyncio.create_task(watch.run())
        await watch.listed.wait()
        assert (phases().keys(), phases()["kept"]) == ({"kept", "lost"}, "Cancelled")
        await asyncio.to_thread(restore, cluster, tmp_path / "snapshot")
        await asyncio.to_thread(eventually, lambda: phases() == {"kept": "Queued"})
        watching.cancel()

    assert operator.process.wait(60) == 1
    assert "restored from a backup" in operator.log
    operator.start()
    space.patch("QexQueue", queue, {"spec": {"pause": None}})
    space.wait("kept", phase="Succeeded")
