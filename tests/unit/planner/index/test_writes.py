"""A pass writes only what has changed, and wakes only for a deadline."""

import pytest

from qex.api.job import Job
from qex.api.pool import Pool
from qex.planner.decisions import Protect
from qex.planner.waits.base import EXACT_DEPTH
from qex.planner.waits.capacity import BudgetTaken
from support.blockers import blockers
from support.planning.github import SOURCE
from support.planning.releases import built
from support.planning.world import World
from support.waits import wait_of


def decides_nothing(plan):
    actions = [action for action in plan.actions if not isinstance(action, Protect)]  # a backend does that once
    return not (plan.updates or plan.statuses or plan.explanations or actions)


def test_a_pass_over_a_settled_snapshot_decides_nothing_even_after_a_restart():
    world = World(cpu=8, holds=[{"lock": "held"}])
    world.now += 0.000_4  # finer than the server stores
    world.queue("paused", pause={"reason": "upgrade"})
    world.profile("small", slots=3, cache={"mountPath": "/cache"})
    world.pool("small")
    world.pool("hub", profile="small", github=SOURCE, warm=0)
    world.github.queue(1, "hub")
    world.poll()
    world.github.assign(1, world.runners("hub")[0].name)
    world.poll()
    built(world)
    world.probe("engine", "1")
    world.submit("failed", "retried", runsOn=["small"], retries=1)
    world.finish("failed", 1)
    world.submit("holder", "locked", locks=["db"], maxQueueTime="1h")
    world.submit("held", locks=["held"])
    world.submit("original", "duplicate", dedupeKey="k")
    world.submit("dependent", needs=["holder", "absent"])
    world.submit("paused", queue="paused")
    world.submit("large", cpu=8)
    world.submit(*(f"j{number}" for number in range(50)))
    world.settle()
    assert decides_nothing(world.decide())
    world.restart(down=1)
    assert decides_nothing(world.decide())


def test_an_idle_cluster_is_never_woken(world):
    world.profile("small")
    world.pool("small")
    world.submit("waiting", needs=["absent"])
    world.settle()
    assert world.last_plan.wake_at is None


def test_a_finished_job_wakes_the_loop_only_for_its_deletion(world):
    world.submit("a")
    world.finish("a")
    assert world.last_plan.wake_at == world.now + 86400


def _deep(count, jobs):
    world = World()
    world.reads_back = False
    world.profile("small", slots=4)
    world.pool("small", warm=0)
    for number in range(count):
        world.submit(f"j{number}", **jobs[number % len(jobs)])
    world.settle()
    return world


@pytest.mark.parametrize(
    ("count", "jobs", "most"),
    [
        (5000, [{}], 12),
        (300, [{"cpu": 1}, {"cpu": 4}, {"cpu": 2}], 2 * EXACT_DEPTH),
        (300, [{"locks": ["db"]}], EXACT_DEPTH + 12),
        (300, [{"runsOn": ["small"]}, {}], 2 * EXACT_DEPTH),
        (300, [{"runsOn": ["small"], "cpu": "500m"}] * 4 + [{"cpu": 2}], 3 * EXACT_DEPTH),
    ],
)
def test_an_ending_in_a_deep_queue_costs_a_few_tens_of_writes(count, jobs, most):
    world = _deep(count, jobs)
    for _ in range(2 if count > 1000 else 12):
        world.writes = 0
        world.finish(next(job.name for job in world.snapshot.jobs.values() if job.status.phase == "Running"))
        assert world.writes <= most


def test_jobs_far_back_get_a_sentence_that_stays_true_and_the_plan_knows_the_rest():
    world = _deep(100, [{}])
    assert blockers(world, f"j{3 + EXACT_DEPTH}") == ["default"]
    assert (world.shown("j99"), blockers(world, "j99")) == ("Capacity", [])
    assert isinstance(wait_of(world, "j99"), BudgetTaken)


def test_a_pass_changes_nothing_in_the_snapshot(world):
    world.profile("small")
    world.pool("small")
    world.submit("a", "b", cpu=3)
    world.decide()
    before = repr(world.snapshot)
    assert world.decide() == world.decide()
    assert repr(world.snapshot) == before
    assert world.get(Job, "a", settle=False).status.phase is world.get(Pool, "small", settle=False).status.idle is None
