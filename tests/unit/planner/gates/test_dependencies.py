"""`needs`, `after` and dedupe keys."""

import pytest

from qex.api.job import Job


def test_a_job_waits_for_all_that_it_needs(world):
    world.submit("a", "b")
    world.submit("last", needs=["a", "b"])
    assert "job a to succeed" in world["last"].message
    world.finish("a")
    assert "job b to succeed" in world["last"].message
    world.finish("b")
    assert world.shown("last") == "Running"


@pytest.mark.parametrize("paused", [False, True])
def test_a_failure_skips_the_whole_chain_in_one_pass(world, paused):
    world.start("root")
    world.submit("third", needs=["second"])
    world.submit("second", needs=["first"])
    world.submit("first", needs=["root"])
    world.edit_queue(pause={} if paused else None)
    world.settle()
    world.end("root", 1)
    updates = world.decide().updates
    for name in ("first", "second", "third"):
        status = updates["ci", name].job.status
        assert (status.phase, status.caused_by, updates["ci", name].rests_on) == ("Skipped", "root", {("ci", "root")})
        assert "job root ended as Failed. `qex logs root`" in status.message


def test_a_skip_points_at_no_logs_if_the_root_never_ran(world):
    world.submit("root", cancel=True)
    world.submit("next", needs=["root"])
    assert world.shown("next") == "Skipped"
    assert "logs" not in world["next"].message


def test_an_expiry_skips_its_dependents_in_the_same_pass(world):
    world.submit("root", queue="absent", maxQueueTime=5)
    world.submit("next", needs=["root"])
    world.settle()
    world.now += 5
    assert [update.job.status.phase for update in world.decide().updates.values()] == ["Expired", "Skipped"]


def test_one_failure_skips_a_job_that_still_awaits_others(world):
    world.submit("slow", "broken")
    world.submit("next", needs=["slow", "absent", "broken"])
    world.finish("broken", 1)
    assert (world.shown("next"), world["next"].caused_by) == ("Skipped", "broken")


def test_after_runs_whatever_the_result(world):
    world.submit("build")
    world.submit("test", needs=["build"])
    world.submit("clean", after=["test"])
    assert "job test to end" in world["clean"].message
    world.finish("build", 1)
    assert world.shown("test", "clean") == "Skipped Running"


def test_a_name_that_is_not_applied_yet_is_waited_for(world):
    world.submit("next", needs=["late"])
    world.submit("other/late")
    world.wait(3600)
    assert (world.shown("next"), "Job late has not been applied" in world["next"].message) == (
        "DependencyMissing",
        True,
    )
    world.submit("late")
    world.finish("late")
    assert world.shown("next") == "Running"


def test_a_result_is_kept_when_its_job_is_deleted_and_made_again(world):
    world.submit("a", "b")
    world.submit("next", needs=["a", "b"])
    world.finish("a")
    world.delete("a")
    world.submit("a")
    world.restart()
    world.finish("a", 1)
    world.finish("b")
    assert world.shown("next") == "Running"


def test_a_dependency_deleted_before_it_ended_skips_needs_and_frees_after(world):
    world.submit("root")
    world.submit("needy", needs=["root"])
    world.submit("later", after=["root"])
    world.settle()
    world.delete("root")
    world.submit("root")
    assert world.shown("needy", "later") == "Skipped Running"
    assert "root was deleted before it ended" in world["needy"].message


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    ("jobs", "members"),
    [
        ({"a": {"needs": ["a"]}}, "a"),
        ({"a": {"needs": ["b"]}, "b": {"after": ["c"]}, "c": {"needs": ["a"]}}, "a, b, c"),
        ({"c": {"after": ["b"]}, "b": {"after": ["a"]}, "a": {"after": ["b", "c"]}}, "a, b, c"),
        ({"a": {"dedupeKey": "k", "needs": ["b"]}, "b": {"dedupeKey": "k"}}, "a, b"),
    ],
)
def test_a_cycle_fails_its_members_and_names_them(world, jobs, members, one_by_one):
    world.submit("outside", needs=["a"])
    for name, spec in jobs.items():
        world.submit(name, **spec)
        if one_by_one:
            world.settle()
    for name in jobs:
        assert (world[name].phase, world[name].reason) == ("Failed", "Cycle")
        assert f" {members}" in world[name].message
    assert world.shown("outside") == "Skipped"


def test_a_diamond_is_no_cycle(world):
    world.submit("last", needs=["left", "right"])
    world.submit("left", "right", needs=["first"])
    world.submit("first")
    assert world.shown("first", "left", "right", "last") == "Running Dependency Dependency Dependency"


@pytest.mark.parametrize(("first_needs", "phase"), [("absent", "Skipped"), ("j1499", "Failed")])
def test_a_chain_may_be_longer_than_the_stack(world, first_needs, phase):
    for number in reversed(range(1, 1500)):
        world.submit(f"j{number}", needs=[f"j{number - 1}"])
    world.submit("j0", needs=[first_needs], cancel=first_needs == "absent")
    assert world.decide().updates["ci", "j1499"].job.status.phase == phase


@pytest.mark.parametrize(("code", "phase"), [(0, "Succeeded"), (3, "Failed")])
def test_a_duplicate_runs_nothing_and_takes_the_result(world, code, phase):
    world.submit("first", "second", "other/third", dedupeKey="k")
    assert world.shown("first", "second", "other/third") == "Running Duplicate Running"
    world.finish("first", code, outputs={"digest": "abc"})
    second = world["second"]
    assert (second.phase, second.exit_code, second.outputs) == (phase, code, {"digest": "abc"})
    assert (second.caused_by, second.attempts, second.started_at) == ("first", 0, None)


def test_a_queued_job_is_an_original_too(world):
    world.start("running", cpu=4)
    world.submit("first", dedupeKey="k")
    world.wait(5)
    world.submit("second", dedupeKey="k", priority=9)
    assert world.shown("first", "second") == "Capacity Duplicate"


@pytest.mark.parametrize(
    ("window", "code", "later", "shown"),
    [("1h", 0, 3600, "Succeeded"), ("1h", 0, 3601, "Running"), ("1h", 1, 5, "Running"), (None, 0, 0, "Running")],
)
def test_only_a_success_within_its_window_is_reused(world, window, code, later, shown):
    world.submit("first", dedupeKey="k", dedupeWindow=window)
    world.finish("first", code)
    world.wait(later)
    world.submit("second", dedupeKey="k")
    assert world.shown("second") == shown


def test_the_oldest_duplicate_takes_over_from_a_deleted_original(world):
    world.submit("first", "second", "third", dedupeKey="k")
    world.settle()
    world.delete("first", Job)
    assert world.shown("second", "third") == "Running Duplicate"
    assert "Job second" in world["third"].message


def test_a_job_that_needs_itself_is_told_so(world):
    world.submit("a", needs=["a"])
    assert "Job a waits for itself" in world["a"].message


def test_a_binding_is_stored_before_anything_rests_on_it(world):
    world.start("first")
    world.submit("next", needs=["first"])
    assert world.decide().updates["ci", "next"].binding


@pytest.mark.parametrize(("key", "hint"), [("build-${COMMIT}", True), ("build", False)])
def test_a_duplicate_of_other_work_says_so(world, key, hint):
    for name, commit in (("first", "good"), ("second", "bad")):
        world.submit(name, dedupeKey=key, env=[{"name": "COMMIT", "value": commit}])
    assert "That job has another environment" in world["second"].message
    world.finish("first")
    assert "That job has another environment" in world["second"].message
    assert ("The key is not expanded" in world["second"].message) == hint
