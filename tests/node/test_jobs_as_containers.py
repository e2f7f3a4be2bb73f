from support.every_backend import EveryBackend


class TestContainers(EveryBackend):
    backend = "docker"
