"""When a job should start."""

from random import Random

import pytest

from qex.api.job import Job
from qex.planner.forecast.refresh import EVERY
from qex.planner.inputs.workloads import Cause
from qex.planner.waits.base import EXACT_DEPTH
from support.planning.builders import START, amounts, at, machine
from support.planning.pools import SMALL, pooled
from support.planning.times import estimate, starts_in
from support.planning.world import World


def test_each_job_starts_when_those_ahead_of_it_leave_room(world):
    world.start("short", cpu=2, expectedRunTime=100)
    world.start("long", cpu=2, expectedRunTime=300)
    world.submit("a", "b", cpu=2, expectedRunTime=150)
    world.submit("large", cpu=4)
    assert starts_in(world, "a", "b", "large") == [100, 250, 400]
    assert estimate(world, "b").after == (("ci", "a"),)
    assert (estimate(world, "b").end, estimate(world, "large").end) == (START + 400, None)


@pytest.mark.parametrize(
    ("first", "second"),
    [({"locks": ["db"]}, {"locks": ["db"]}), ({}, {"needs": ["first"]}), ({"profile": "one"}, {"profile": "one"})],
)
def test_locks_dependencies_and_slots_are_played_too(world, first, second):
    world.profile("one", slots=1)
    world.start("first", expectedRunTime=70, **first)
    world.submit("second", **second)
    assert starts_in(world, "second") == [70]


def test_machines_are_played_too():
    world = World(cpu=64, machines=[machine("a", cpu=4), machine("b", cpu=4)])
    world.start("one", cpu=3, expectedRunTime=90)
    world.start("other", cpu=3, expectedRunTime=60)
    world.submit("next", cpu=2)
    assert starts_in(world, "next") == [60]


def test_a_job_that_a_dependency_wakes_goes_ahead_of_later_ones(world):
    world.start("build", cpu=4, expectedRunTime=100)
    world.submit("test", cpu=4, needs=["build"], expectedRunTime=200)
    world.submit("later", cpu=4)
    world.wait(EVERY)
    assert world["later"].estimated_start == START + 300


def test_a_duplicate_ends_with_its_original(world):
    world.submit("original", "duplicate", dedupeKey="k", expectedRunTime=40)
    world.submit("next", needs=["duplicate"])
    assert starts_in(world, "next") == [40]


def test_a_pause_that_ends_by_itself_and_a_retry_delay_are_waited_out(world):
    world.start("flaky", retries=1)
    world.finish("flaky", 1)
    assert starts_in(world, "flaky") == [2]
    world.edit_queue(pause={"until": at(600)})
    assert starts_in(world, "flaky") == [600]


def test_the_next_try_of_a_job_that_could_not_start_is_no_estimate(world):
    world.backend.starts = False
    world.submit("build", pipeline="one", workspace={}, expectedRunTime=60)
    world.submit("test", needs=["build"])
    world.finish("build", None, Cause.NO_WORKSPACE, message="the cluster has no default StorageClass")
    assert starts_in(world, "build", "test") == [None, None]
    assert estimate(world, "build").unknown_wait.reason == "Workspace"


def test_an_idle_runner_is_in_nobodys_way():
    world = pooled(warm=2)
    world.start("busy", expectedRunTime=50, **SMALL)
    world.submit("large", cpu=4)
    assert starts_in(world, "large") == [50]


def test_teams_take_turns_in_the_forecast_too():
    world = World(cpu=1, fairShare={})
    world.submit(*(f"flood/j{number}" for number in range(20)), expectedRunTime=100)
    world.wait(10)
    world.submit("lone/one", expectedRunTime=100)
    assert starts_in(world, "lone/one", "flood/j1") == [100, 200]


@pytest.mark.parametrize(("cpu", "start"), [(4, None), (8, 100)])
def test_no_start_is_foretold_once_first_runs_hold_a_quarter_of_the_budget(cpu, start):
    world = World(cpu=cpu)
    world.start("first-run")
    world.start("known", cpu=cpu - 1, expectedRunTime=100)
    world.submit("next")
    assert starts_in(world, "next") == [start]
    assert estimate(world, "next").unknown_jobs == (() if start else (("ci", "first-run"),))


@pytest.mark.parametrize("spec", [{"cpu": 4}, {"locks": ["db"]}, {"needs": ["first-run"]}, {"needs": ["between"]}])
def test_an_estimate_that_rests_on_a_first_run_names_it(world, spec):
    world.start("first-run", locks=["db"])
    world.submit("between", needs=["first-run"], expectedRunTime=5)
    world.submit("next", **spec)
    assert (estimate(world, "next").start, estimate(world, "next").unknown_jobs) == (None, (("ci", "first-run"),))


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"locks": ["held"]}, "Lock"),
        ({"awaits": [{"target": "engine", "version": "1"}]}, "Release"),
        ({"cpu": 4}, "Machine"),
        ({"needs": ["absent"]}, "DependencyMissing"),
        ({"queue": "absent"}, "NoQueue"),
    ],
)
def test_an_estimate_that_rests_on_something_outside_says_on_what(spec, reason):
    world = World(machines=[machine(cpu=4, foreign=amounts(1))], holds=[{"lock": "held"}])
    world.submit("stuck", expectedRunTime=5, **spec)
    world.submit("next", needs=["stuck"])
    for name in ("stuck", "next"):
        assert (estimate(world, name).start, estimate(world, name).unknown_wait.reason) == (None, reason)


def _line(count, seconds=600):
    world = World(cpu=1)
    for name in (f"j{number}" for number in range(count)):
        world.submit(name, expectedRunTime=seconds, learnKey=name)
    world.wait(EVERY)
    return world


def test_only_the_first_in_line_have_it_in_their_status():
    world = _line(50)
    told = [world[f"j{number}"].estimated_start for number in range(50)]
    assert told == [None, *(START + 600 * place for place in range(1, EXACT_DEPTH + 1)), *[None] * (49 - EXACT_DEPTH)]
    assert starts_in(world, "j49") == [49 * 600]


def test_it_is_written_again_only_when_it_has_moved_by_a_minute_and_a_fifth_of_the_wait():
    world = _line(8)
    world.wait(400)
    world.finish("j0")
    world.wait(EVERY)
    told = [world[f"j{number}"].estimated_start - START for number in range(2, 8)]
    assert told == [1003, 1800, 2400, 3000, 3600, 4200]
    assert (world["j2"].first_estimated_start, world["j1"].estimated_start) == (START + 1200, None)


def test_it_moves_on_while_the_job_ahead_overruns():
    world = _line(2)
    world.wait(3000)
    assert world["j1"].estimated_start > world.now - 60


def test_it_is_taken_back_when_it_comes_to_rest_on_something_unknown():
    world = _line(2)
    world.edit_queue(pause={})
    assert world["j1"].estimated_start is None


def test_a_restart_changes_no_estimate():
    world = _line(5)
    world.restart(down=1)
    world.writes = 0
    world.wait(EVERY)
    assert world.writes == 0


def test_a_pass_that_starts_a_job_makes_no_forecast():
    world = _line(5)
    world.wait(100)
    before = world.snapshot.carry.forecast_at
    world.end("j0")
    world.step()
    assert (world.get(Job, "j1", settle=False).status.phase, world.snapshot.carry.forecast_at) == ("Starting", before)


@pytest.mark.parametrize("policy", [{}, {"backfill": True}, {"fairShare": {}, "cpu": 1}])
@pytest.mark.parametrize("seed", range(3))
def test_with_true_times_and_no_newcomer_every_job_starts_when_it_was_foretold(policy, seed):
    random, world, seconds = Random(seed), World(**{"cpu": 8} | policy), {}
    for number in range(25):
        team = random.choice("ab")
        earlier = [name.partition("/")[2] for name in seconds if name[0] == team]
        more = random.choice([{}, {}, {}, {"locks": ["db"]}, {"needs": earlier[-1:]}])
        seconds[name := f"{team}/j{number}"] = random.randrange(10, 500) + number / 100
        world.submit(
            name,
            cpu=min(random.choice([1, 1, 2, 3, 8]), policy.get("cpu", 8)),
            expectedRunTime=f"{seconds[name]:.2f}s",
            learnKey=name,
            **more,
        )
    foretold = dict(zip(seconds, starts_in(world, *seconds), strict=True))
    while running := {
        name: world[name].started_at + seconds[name] for name in seconds if world[name].phase == "Running"
    }:
        world.wait(min(running.values()) - world.now - 0.001)
        world.now = min(running.values())
        world.end(min(running, key=running.get))
    assert {name: world[name].started_at - START for name in seconds} == pytest.approx(foretold, abs=0.05)
