from support.every_pool import EveryPool


class TestProcesses(EveryPool):
    backend = "process"
