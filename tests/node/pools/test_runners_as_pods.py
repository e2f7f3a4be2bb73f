from support.every_pool import EveryPoolWithImages


class TestPods(EveryPoolWithImages):
    backend = "kubernetes"
