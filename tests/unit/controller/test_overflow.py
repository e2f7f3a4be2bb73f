"""More jobs than the operator may hold."""

import pytest

from qex.api.job import Job
from qex.api.job_status import Link


@pytest.fixture
def full(path):
    """Ten jobs are in, and three are left out."""
    path.max_jobs = 10
    path.restart()
    path.submit(*(f"j{number}" for number in range(10)), "zulu", "alpha", "mike")
    path.explain(*(f"j{number}" for number in range(10)))
    review(path)
    return path


def review(path):
    """Passes, for as long as they are asked for."""
    while True:
        path.wants_pass = False
        overload = path.overflow.review()
        path.flush()
        if not path.wants_pass:
            return overload


def finish(path, *names):
    path.accept(*(path.update(name, "Cancelled") for name in names))
    return review(path)


def test_a_job_past_the_limit_is_not_kept_but_is_told_why_it_waits(full):
    assert "more than 10 unfinished jobs" in review(full)
    assert not full.job("zulu") and full.overflow.left_out() == {"ci": 3}
    assert full.stored("zulu")["reason"] == "Overloaded" and "--max-jobs" in full.stored("zulu")["message"]


@pytest.mark.parametrize("restarted", [False, True])
def test_jobs_are_taken_in_as_new_and_in_order_as_room_frees(full, restarted):
    if restarted:
        full.restart()
    finish(full, "j0")
    full.submit("later")
    assert full.job("zulu").status.phase is None and not full.job("alpha")
    finish(full, "j1", "j2")
    assert full.job("zulu").submitted < full.job("alpha").submitted < full.job("mike").submitted
    assert not full.job("later")
    assert finish(full, "j3") is None


def test_a_namespace_with_few_jobs_is_not_affected(full):
    full.submit("other/small")
    assert full.job("other/small")


def test_a_job_that_is_cancelled_or_needed_is_taken_in_out_of_turn(full):
    full.server.edit(Job, "mike", cancel=True)
    full.server.edit(Job, "j0", needs=["alpha"])
    full.deliver()
    review(full)
    assert full.job("mike") and full.job("alpha") and not full.job("zulu")


def test_a_job_that_another_is_bound_to_is_there_for_the_first_pass_after_a_restart(full):
    link = Link(name="mike", uid=full.server.get(Job, "mike")["metadata"]["uid"])
    full.commit("j0", "Queued", dependencies=(link,))
    full.flush()
    full.restart()
    assert full.job("mike")


def test_deleting_the_jobs_that_were_left_out_ends_the_overload(full):
    for name in ("zulu", "alpha", "mike"):
        full.server.delete(Job, name)
    assert review(full) is None


def test_finished_jobs_count_towards_twice_the_limit(full):
    full.submit(*(f"k{number}" for number in range(20)))
    finish(full, *(f"j{number}" for number in range(10)))
    overload = finish(full, "zulu", "alpha", "mike")
    assert "ttlAfterFinished" in overload and len(full.store.jobs.objects) == 20
