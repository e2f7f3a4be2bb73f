from support.every_backend import EveryBackend
from support.every_run import EveryRun


class TestProcesses(EveryBackend, EveryRun):
    backend = "process"
