"""From apply to the command running, on a real kubelet and Docker engine, with the image present."""

import os
import socket
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.rig import table
from support import sandbox
from support.cluster import run
from support.operator import Operators
from support.space import SMALL_CLAIM, Space

TRIES = 9


def start_time(space, name, **spec):
    """The command itself says when it runs, by calling back."""
    with socket.create_server((sandbox.NODE_ADDRESS, 0)) as listener:
        listener.settimeout(60)
        began = time.perf_counter()
        space.job(name, command=["nc", sandbox.NODE_ADDRESS, str(listener.getsockname()[1])], **spec)
        listener.accept()[0].close()
        took = time.perf_counter() - began
    space.wait(name, phase={"Succeeded", "Failed"})
    time.sleep(3)  # the node clears up
    return took


def cold_and_warm(cluster, backend):
    with closing(Space(cluster)) as space:
        space.queue(backend=backend)
        cold = median(start_time(space, f"cold-{number}") for number in range(TRIES))
        space.create("Profile", "small", image=sandbox.BUSYBOX, resources=SMALL_CLAIM)
        space.create("Pool", "linux", profile="small", labels=["linux"])
        times = []
        for name in (f"warm-{number}" for number in range(TRIES)):
            space.wait("linux", "Pool", idle=1, busy=0)
            times.append(start_time(space, name, runsOn=["linux"]))
            assert space.status(name)["admission"]["warm"]
        warm = median(times)
    return f"{cold * 1000:.0f} ms", f"{warm * 1000:.0f} ms", f"{cold / warm:.1f}"


def measure():
    cluster = sandbox.cluster()
    with tempfile.TemporaryDirectory() as folder, closing(Operators(cluster, Path(folder))) as start_operator:
        start_operator()
        rows = [(name, *cold_and_warm(cluster, name.lower())) for name in ("Kubernetes", "Docker")]
    table(["Backend", "Cold", "Warm", "Ratio"], *rows)


def main():
    print(run(["hack/sandbox", "--node", sys.executable, "-m", __name__], env=os.environ, timeout=900).stdout)


if __name__ == "__main__":
    measure()
