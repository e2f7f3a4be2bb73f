"""A Pool with a Profile of its own."""

from support.planning.world import World

SMALL = {"runsOn": ["small"], "cpu": None}


def pooled(world=None, *, name="small", cpu=1, slots=None, **pool):
    world = world or World()
    world.profile(name, cpu=cpu, slots=slots)
    world.pool(name, **pool)
    world.settle()
    return world


def names(runners):
    return [runner.name for runner in runners]
