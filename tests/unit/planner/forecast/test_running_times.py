"""What predicts how long a job runs."""

import pytest

from support.planning.builders import START
from support.planning.times import estimate, taught


@pytest.mark.parametrize(
    ("history", "spec", "seconds", "basis"),
    [
        ((10, 30, 500), {"expectedRunTime": 60, "timeout": 900}, 30, "History"),
        ((500,), {"timeout": 90}, 90, "History"),
        ((), {"expectedRunTime": 60, "timeout": 900}, 60, "ExpectedRunTime"),
        ((), {"timeout": 900}, 900, "Timeout"),
    ],
)
def test_a_history_goes_before_what_is_expected_and_that_before_the_timeout(world, history, spec, seconds, basis):
    taught(world, "k", *history)
    world.start("a", learnKey="k", **spec)
    assert (world["a"].estimated_end, world["a"].prediction.basis) == (START + seconds, basis)


def test_with_none_of_them_the_end_is_unknown(world):
    world.start("a")
    assert (world["a"].estimated_end, world["a"].prediction) == (None, None)


@pytest.mark.parametrize(("code", "times"), [(0, [(0.25,)]), (1, [])])
def test_every_success_teaches_its_time_however_short(world, code, times):
    world.start("a")
    world.wait(0.25)
    world.finish("a", code)
    assert [past.times for past in world.snapshot.history.values()] == times


@pytest.mark.parametrize(("elapsed", "end"), [(5, 20), (25, 150), (120, 200), (400, 600)])
def test_a_job_that_outlives_its_prediction_is_predicted_from_the_longer_runs_or_as_a_part_more(world, elapsed, end):
    taught(world, "k", 10, 10, 20, 100, 200)
    world.start("a", learnKey="k")
    world.wait(elapsed)
    assert estimate(world, "a").end == START + end
