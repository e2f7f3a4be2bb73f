"""Binding updates: shown at once, acted on only once stored, and undone with all that rests on them."""

from itertools import pairwise

import pytest

from qex.api.job import Job
from support.planning.write_path import DENIED, NO_ANSWER, SERVER_ERROR


def test_an_update_shows_at_once_and_is_acted_on_only_once_stored(path):
    path.submit("a")
    path.commit("a", "Starting", "launch")
    assert (path.job("a").status.phase, list(path.fact("writing")), path.performed) == ("Starting", [("ci", "a")], [])
    path.changes()
    path.flush()
    assert (path.stored("a")["phase"], list(path.fact("writing")), path.performed) == ("Starting", [], ["launch"])
    assert path.changes() == ["a"]


@pytest.mark.parametrize("watched", [False, True])
def test_a_stored_update_whose_answer_is_lost_is_acted_on_once(path, watched):
    path.submit("a")
    path.commit("a", "Starting", "launch")
    (write,) = path.send()
    path.server.handle(write.request)
    path.deliver(None if watched else 0)
    path.answer(write, NO_ANSWER)
    path.flush(5)
    assert path.performed == ["launch"]


def test_an_update_outlasts_an_outage_of_any_length(path):
    path.submit("a")
    path.commit("a", "Starting", "launch")
    path.flush(300, lambda _: NO_ANSWER)
    path.flush(1)
    assert path.performed == ["launch"]


def test_an_edit_undoes_an_update_and_a_label_does_not(path):
    path.submit("edited", "labelled")
    path.accept(path.update("edited", "Starting", "one"), path.update("labelled", "Starting", "other"))
    path.send()
    path.server.edit(Job, "edited", cancel=True)
    path.server.label(Job, "labelled")
    path.flush()
    assert path.performed == ["other"]
    assert path.job("edited").spec.cancel and path.job("edited").status.phase is None


def test_a_job_of_the_same_name_inherits_nothing(path):
    path.submit("a")
    path.commit("a", "Starting", "launch")
    path.send()
    path.server.delete(Job, "a")
    path.submit("a")
    path.flush(5)
    assert (path.performed, path.job("a").status.phase, path.stored("a")) == ([], None, {})


def test_a_refused_update_goes_back_to_the_status_that_held_which_is_still_written(path):
    path.submit("a")
    path.explain("a")
    path.commit("a", "Starting", "launch")
    path.answer(*path.send(), DENIED)
    assert path.job("a").status.message == "No room."
    assert path.fact("unwritable")[path.job("a").uid].error == str(DENIED)
    path.flush(2)
    path.changes()
    path.flush(10)
    assert (path.performed, path.stored("a")["message"]) == ([], "No room.")
    assert (path.fact("unwritable"), path.changes()) == ({}, ["a"])


def test_an_update_waits_for_its_causes_in_this_plan_or_an_earlier_one(path):
    path.submit("a", "b", "c")
    path.accept(path.update("b", "Skipped", rests_on=["a"]), path.update("a", "Failed"))
    path.commit("c", "Skipped", rests_on=["b"])
    for name in "abc":
        assert path.sending() == [name]
        path.answer(*path.send())


def test_a_failure_undoes_a_chain_of_any_length(path):
    names = [f"j{number}" for number in range(900)]
    path.submit(*names)
    skips = [path.update(name, "Skipped", rests_on=[cause]) for cause, name in pairwise(names)]
    path.accept(path.update("j0", "Failed"), *skips)
    path.answer(*path.send(), DENIED)
    assert not path.fact("writing") and not path.send()
    assert {path.job(name).status.phase for name in names} == {None}


def test_an_update_that_is_unsent_takes_in_the_next(path):
    path.submit("a")
    path.commit("a", "Queued", "first")
    path.commit("a", "Starting", "second")
    (write,) = path.send()
    assert write.urgent
    path.answer(write)
    assert (path.performed, path.stored("a")["phase"], path.send()) == (["first", "second"], "Starting", [])


@pytest.mark.parametrize(("answer", "performed"), [(None, ["first", "second"]), (DENIED, [])])
def test_a_later_update_holds_only_if_the_one_under_way_does(path, answer, performed):
    path.submit("a")
    path.commit("a", "Starting", "first")
    (write,) = path.send()
    path.commit("a", "Running", "second", binding=False)
    path.answer(write, answer)
    path.flush(5)
    assert path.performed == performed


def test_updates_that_rest_on_each_other_are_still_written(path):
    path.submit("a", "b", "c", "d")
    path.accept(path.update("a", "Queued"), path.update("b", "Failed", rests_on=["a"]))
    path.commit("a", "Skipped", rests_on=["b"])
    path.accept(path.update("c", "Failed", rests_on=["d"]), path.update("d", "Failed", rests_on=["c"]))
    path.flush()
    assert [path.stored(name)["phase"] for name in "abcd"] == ["Skipped", "Failed", "Failed", "Failed"]


def test_an_unhurried_update_moves_up_when_a_start_rests_on_it(path):
    names = [f"j{number}" for number in range(50)]
    path.submit(*names, "start")
    path.accept(*(path.update(name, "Cancelled") for name in names))
    path.commit("start", "Starting", rests_on=["j49"])
    assert path.sending()[0] == "j49"


def test_a_start_does_not_wait_out_the_delay_of_the_jobs_explanation(path):
    path.submit("a")
    path.explain("a")
    path.flush()
    path.explain("a", message="Still no room.")
    assert path.sending() == []
    path.commit("a", "Starting")
    assert path.sending() == ["a"]


def test_an_admission_that_is_stored_after_it_was_given_up_is_taken_back(path):
    path.submit("a")
    path.explain("a")
    path.flush()
    path.commit("a", "Starting", "launch")
    late = path.send()[0].request
    path.flush(5, lambda _: SERVER_ERROR)
    assert not path.fact("writing")
    path.server.handle(late)
    path.deliver()
    assert path.job("a").status.phase == "Queued"
    path.flush(5)
    assert (path.stored("a")["phase"], path.performed) == ("Queued", [])


def test_an_earlier_leaders_admission_that_arrives_late_is_taken_back(path):
    path.submit("a")
    path.explain("a")
    path.flush()
    path.commit("a", "Starting", "launch")
    late = path.send()[0].request
    path.restart()
    path.server.handle(late)
    path.deliver()
    assert path.job("a").status.phase == "Queued"
    path.flush(5)
    assert (path.stored("a")["phase"], path.performed) == ("Queued", [])


@pytest.mark.parametrize("watch_is_first", [False, True])
def test_an_older_crd_that_drops_a_field_does_not_undo_an_update(path, watch_is_first):
    path.server.dropped_fields = {"passedBy"}
    path.submit("a")
    path.commit("a", "Starting", "launch", passed_by=2)
    (write,) = path.send()
    answer = path.server.handle(write.request)
    path.deliver(None if watch_is_first else 0)
    path.answer(write, answer)
    path.flush(5)
    assert (path.performed, path.job("a").status.passed_by) == (["launch"], 2)
