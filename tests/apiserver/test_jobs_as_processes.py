from support.every_backend import EveryBackend


class TestProcesses(EveryBackend):
    backend = "process"
