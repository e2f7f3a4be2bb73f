"""An elastic Queue beside each stand-in autoscaler, with the real scheduler: its estimates, and a burst of jobs."""

import time
from contextlib import closing, contextmanager

from benchmarks.rig import plain_job, qex_job, table
from qex.api.durations import parse_time
from support.autoscalers import ClusterAutoscaler, Group, Karpenter
from support.cluster import Cluster
from support.loopback import control_plane
from support.operator import Operators
from support.space import Space
from support.waiting import eventually
from support.workload_controllers import NODES, WorkloadControllers

BOOT_SECONDS = (11, 13, 12, 12.5)
"""Of four nodes in turn. With a scan each second, this is a real cluster's timing at ten times the speed."""
BURST = 200
BURST_SCAN_SECONDS = 10


@contextmanager
def empty_cluster(autoscaler, group, scan_seconds):
    """A namespace and the stand-in, on a cluster that has no node and an operator with nothing set."""
    with control_plane() as plane:
        cluster = Cluster(plane, backend="kubernetes")
        cluster.install_crds()
        plane.start_controllers()
        (folder := plane.home / "more").mkdir()
        with closing(WorkloadControllers(cluster, folder)), closing(Operators(cluster, folder)) as start:
            for name in NODES:
                cluster.delete("Node", name)
            with autoscaler(cluster, group, interval=scan_seconds) as cloud:
                start("--backend", "kubernetes")
                space = Space(cluster)
                space.wait("default", "QexQueue", autoscaling=bool)
                yield space, cloud


def estimate_and_wait(autoscaler):
    """Each job needs a node of its own. Returns the last job's first estimate and its real wait, in seconds."""
    group = Group("build", 1000, most=len(BOOT_SECONDS))
    with empty_cluster(autoscaler, group, scan_seconds=1) as (space, _):
        for number, group.boot in enumerate(BOOT_SECONDS):
            name, submitted_at = f"job-{number}", time.time()
            space.cluster.create(qex_job(name, "hold"), space.name)
            status = space.wait(name, phase="Running")
        return parse_time(status["firstEstimatedStart"]) - submitted_at, time.time() - submitted_at


def scans_and_nodes(autoscaler, job):
    with empty_cluster(autoscaler, Group("build", 8000, most=100, boot=0), BURST_SCAN_SECONDS) as (space, cloud):
        for number in range(BURST):
            space.cluster.create(job(f"job-{number}", "hold"), space.name)
        eventually(lambda: len(space.list("Pod", fields="status.phase=Running")) == BURST, 120, interval=1)
        return len(cloud.scale_ups), sum(cloud.scale_ups)


def main():
    rows = []
    for title, autoscaler in (("cluster-autoscaler", ClusterAutoscaler), ("Karpenter", Karpenter)):
        estimate, wait = estimate_and_wait(autoscaler)
        bursts = (scans_and_nodes(autoscaler, job) for job in (qex_job, plain_job))
        rows.append(
            (
                title,
                f"{estimate:.1f} s",
                f"{wait:.1f} s",
                f"{abs(estimate - wait) / wait:.0%}",
                *(f"{scans}, for {nodes} nodes" for scans, nodes in bursts),
            )
        )
    heading = ["Stand-in", "Estimated wait", "Real wait", "Error", "Scale-ups for the burst", "The same for plain Jobs"]
    table(heading, *rows)
