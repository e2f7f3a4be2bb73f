import json
import subprocess
import sys

import pytest

SMALL = ("--cpu", "50m", "--memory", "64Mi")


class Shell:
    """`qex` in a test's namespace. A traceback fails the test."""

    def __init__(self, space):
        self.space = space

    def __call__(self, *args, code=0, **options):
        done = self.space.cluster.qex("-n", self.space.name, *args, check=False, **options)
        assert done.returncode == code and "Traceback" not in done.stderr, done
        return done

    def json(self, *args, **options):
        return json.loads(self("-o", "json", *args, **options).stdout)

    def submit(self, *args, **options):
        return self("submit", "--queue", self.space.queue_name, *SMALL, *args, **options)

    def start(self, *args):
        argv = [sys.executable, "-m", "qex", "-n", self.space.name, *args]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, env=self.space.cluster.env, stdin=subprocess.DEVNULL, text=True, **pipes)


@pytest.fixture
def qex(space):
    space.queue(budget={"cpu": "400m", "memory": "1Gi"}, machine={"maxPressure": 100, "reserveMemory": 0})
    return Shell(space)
