from support.every_backend import EveryBackend


class TestPods(EveryBackend):
    backend = "kubernetes"
