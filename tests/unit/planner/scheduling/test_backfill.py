"""Later jobs that start in room which is kept for an earlier one."""

from random import Random

import pytest

from support.planning.builders import START, machine
from support.planning.pools import SMALL, pooled
from support.planning.times import taught
from support.planning.world import World


def keeping(*, cpu=4, large=4, known=True, **policy):
    """Room is kept for `large`, which can start when `running` ends after ten minutes."""
    world = World(cpu=cpu, **{"backfill": True, "maxBypass": 0} | policy)
    world.start("running", cpu=2, expectedRunTime=600 if known else None)
    world.submit("large", cpu=large)
    return world


def test_a_short_job_starts_in_kept_room_and_the_large_one_on_time():
    world = keeping()
    taught(world, "quick", 50, 60)
    world.start("short", learnKey="quick")
    assert (world["short"].backfilled, world["large"].passed_by, world["running"].backfilled) == (True, 0, False)
    world.wait(60)
    world.finish("short")
    world.wait(540)
    world.finish("running")
    assert world["large"].started_at == START + 600


@pytest.mark.parametrize(
    ("policy", "spec"),
    [
        ({"backfill": False}, {"expectedRunTime": 60}),
        ({}, {}),
        ({}, {"expectedRunTime": 601}),
        ({}, {"learnKey": "erratic"}),
        ({"known": False}, {"expectedRunTime": 60}),
    ],
)
def test_no_job_is_backfilled_unless_it_is_known_to_end_in_time(policy, spec):
    world = keeping(**policy)
    taught(world, "erratic", 10, 10, 10, 700, 10)
    world.submit("later", **spec)
    assert world.shown("later") == "BehindHead"


def test_a_long_job_may_take_what_the_kept_one_will_not_need():
    world = keeping(large=3)
    world.submit("unknown")
    world.submit("one", "two", expectedRunTime="1d")
    assert world.shown("unknown", "one", "two") == "BehindHead Running BehindHead"


def test_a_long_job_leaves_the_kept_ones_machine_alone():
    world = keeping(cpu=64, machines=[machine(cpu=4)])
    world.submit("long", expectedRunTime="1d")
    world.submit("short", expectedRunTime=60)
    assert world.shown("long", "short") == "BehindHead Running"


def test_the_shortest_goes_first():
    world = keeping()
    for name, seconds in (("slow", 500), ("quick", 10), ("middle", 100)):
        world.submit(name, expectedRunTime=seconds)
    assert world.shown("slow", "quick", "middle") == "Capacity Running Running"


def test_jobs_for_one_lock_are_backfilled_in_their_order():
    world = keeping()
    world.submit("first", expectedRunTime=300, locks=["db"])
    world.submit("second", expectedRunTime=10, locks=["db"])
    assert world.shown("first", "second") == "Running Lock"


def test_a_warm_runner_takes_a_backfilled_job():
    world = pooled(World(backfill=True, maxBypass=0))
    world.start("running", cpu=2, expectedRunTime=600)
    world.submit("large", cpu=4)
    world.start("short", expectedRunTime=60, **SMALL)
    assert world["short"].admission.warm and world["short"].backfilled


def test_backfill_past_one_job_stops_for_good_at_twice_the_foreseen_wait_even_across_a_restart():
    world = keeping()
    world.start("early", expectedRunTime=1)
    world.finish("early")
    world.restart(down=1199)
    world.start("just-in-time", expectedRunTime=1)
    world.wait(1)
    world.submit("late", expectedRunTime=1)
    assert world.shown("late") == "BehindHead"


@pytest.mark.parametrize("seed", range(4))
def test_a_stream_of_jobs_that_overrun_cannot_starve_the_kept_one(seed):
    random, world, ends = Random(seed), keeping(cpu=6, large=6, fairShare={} if seed % 2 else None), {"running": 600}
    longest = 400
    for number in range(1000):
        world.submit(
            name := f"j{number}", cpu=random.choice([1, 2]), expectedRunTime=random.randrange(1, 30), learnKey=name
        )
        world.wait(random.randrange(1, 60))
        for job in list(world.snapshot.jobs.values()):
            if job.status.phase == "Running" and job.name != "large":
                end = ends.setdefault(job.name, job.status.started_at - START + random.randrange(31, longest))
                if end <= world.now - START:
                    world.finish(job.name)
        if world["large"].started_at:
            break
    assert any(job.status.backfilled for job in world.snapshot.jobs.values())
    assert world["large"].started_at - START <= 2 * 630 + longest + 60


def test_a_job_is_not_kept_from_backfill_by_a_later_job_of_its_team_that_is_over_the_limit():
    teams = {"teams": [{"name": "web", "limit": {"cpu": 4}}]}
    world = World(cpu=8, backfill=True, maxBypass=0, fairShare=teams)
    world.start("long", cpu=4, expectedRunTime="1h")
    world.start("web/running", expectedRunTime="1h")
    world.submit("head", cpu=8, priority=1)
    world.submit("web/short", "web/short-too", expectedRunTime="1m")
    world.submit("web/large", cpu=4)
    world.submit("web/last", expectedRunTime="1m")
    assert world.shown("web/short", "web/short-too", "web/large", "web/last") == "Running Running TeamLimit TeamLimit"
