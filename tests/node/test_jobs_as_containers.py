from support.every_backend import EveryBackend
from support.every_run import EveryRun


class TestContainers(EveryBackend, EveryRun):
    backend = "docker"
