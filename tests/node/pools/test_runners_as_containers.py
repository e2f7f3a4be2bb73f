from support.every_pool import EveryPoolWithImages


class TestContainers(EveryPoolWithImages):
    backend = "docker"
