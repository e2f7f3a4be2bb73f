"""After a restore from backup, every object has a new UID."""

import pytest

from qex.api.job import Job


def restore(world, *names, **status):
    world.settle()
    saved = [world.get(Job, name) for name in names]
    world.snapshot.jobs.clear()
    world.restart(down=600)
    for job in saved:
        metadata = job.metadata.but(uid=f"new-{job.uid}", creation_timestamp=int(world.now))
        world.put(job.with_status(**status).but(metadata=metadata))


@pytest.mark.parametrize("status", [{}, {"bound_by": None}], ids=["today", "stored by 0.1.0"])
def test_links_are_bound_again_by_name(world, status):
    world.submit("done")
    world.submit("first", locks=["held"], dedupeKey="k")
    world.submit("twin", dedupeKey="k")
    world.edit_queue(holds=[{"lock": "held"}])
    world.submit("needy", needs=["done", "first"])
    world.submit("later", after=["first"])
    world.finish("done")
    restore(world, "later", "needy", "twin", "first", **status)
    assert world.shown("needy", "later", "twin") == "Dependency Dependency Duplicate"
    world.edit_queue(holds=[])
    world.finish("first")
    assert world.shown("needy", "later", "twin") == "Running Running Succeeded"


def test_a_job_that_has_not_come_back_yet_is_waited_for(world):
    world.submit("first", queue="absent")
    world.submit("later", after=["first"])
    restore(world, "later")
    assert world.shown("later") == "DependencyMissing"
