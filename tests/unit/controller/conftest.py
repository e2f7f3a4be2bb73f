import pytest

from qex.api.job import Job
from qex.api.reasons import Phase, Reason
from qex.planner.decisions import Plan, Update
from support.planning.builders import key_of
from support.planning.write_path import WritePath


class HandPlanned(WritePath):
    """The test is the planner. Any string will do as an action."""

    def submit(self, *names, **spec):
        for name in names:
            self.server.create(Job, name, **{"command": ["make"]} | spec)
        self.deliver()

    def update(self, name, phase, *then, rests_on=(), binding=True, **status):
        job = self.job(name).with_status(phase=Phase(phase), **status)
        return Update(job, binding, set(map(key_of, rests_on)), list(then))

    def accept(self, *updates, actions=()):
        self.writer.accept(Plan(updates={each.job.key: each for each in updates}, actions=list(actions)))

    def commit(self, *arguments, **more):
        self.accept(self.update(*arguments, **more))

    def explain(self, *names, message="No room."):
        status = {"phase": Phase.QUEUED, "reason": Reason.CAPACITY, "message": message}
        self.writer.accept(Plan(explanations=[self.job(name).with_status(**status) for name in names]))

    def sending(self):
        """The names in the requests that are under way."""
        return [each.request.path.removesuffix("/status").rpartition("/")[2] for each in self.send()]

    def fact(self, name):
        return self.writer.facts()[name]

    def changes(self):
        return [name for _, name in self.store.snapshot({}).jobs.take_changes()]


@pytest.fixture
def path():
    path = HandPlanned()
    yield path
    assert not path.failures
