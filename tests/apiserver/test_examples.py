from support.every_example import EveryExample


class TestAsProcesses(EveryExample):
    pass
