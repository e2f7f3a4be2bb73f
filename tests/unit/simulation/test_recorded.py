"""A cluster's finished jobs, as a trace."""

from qex.api.job import Job
from qex.simulation.recorded import trace_of
from support.planning.world import World


def finish_all(world):
    world.settle()
    while running := [job for job in world.snapshot.jobs.values() if job.status.reason == "Started"]:
        world.wait(100)
        world.finish(running[0].name)


def trace(world):
    return [(task.submitted, task.after) for task in trace_of(list(world.snapshot.jobs.values())).tasks]


def test_dependencies_pass_through_a_matrix_to_its_jobs():
    world = World(cpu=1)
    world.submit("build")
    world.submit("test", needs=["build"], matrix={"values": {"n": [0, 1]}})
    world.submit("deploy", needs=["test"])
    finish_all(world)
    assert trace(world) == [(0, ()), (0, (0,)), (0, (0,)), (0, (1, 2))]


def test_a_job_that_needs_a_duplicate_waits_for_the_original():
    world = World(cpu=1)
    world.submit("build", "again", dedupeKey="build")
    world.submit("deploy", needs=["again"])
    finish_all(world)
    assert world.get(Job, "again").status.caused_by == "build"
    assert trace(world) == [(0, ()), (0, (0,))]
