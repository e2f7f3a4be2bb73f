"""Deletions and creations are decided once, so they are tried until they hold or have lost their basis."""

import pytest

from qex.api.job import Job
from qex.api.profile import Profile
from qex.api.queue import Queue
from qex.api.runs import MatrixRecord
from qex.planner.decisions import Create, Delete, Event, MakeMatrix
from support.planning.write_path import DENIED, NO_ANSWER, WEBHOOK_DOWN


def delete(path):
    job = path.job("a")
    path.accept(actions=[Delete(job, (job, path.store.queues.objects["", "default"]))])


@pytest.fixture
def finished(path):
    path.server.create(Queue, "default")
    path.submit("a")
    path.commit("a", "Succeeded")
    path.flush()
    return path


@pytest.mark.parametrize("error", [DENIED, NO_ANSWER])
def test_a_deletion_is_tried_until_it_holds(finished, error):
    delete(finished)
    finished.flush(100, lambda _: error)
    finished.server.label(Job, "a")
    finished.flush(11)
    assert not finished.server.get(Job, "a") and not finished.job("a")


@pytest.mark.parametrize("watched", [False, True])
def test_a_deletion_lapses_if_the_jobs_ttl_is_raised(finished, watched):
    delete(finished)
    finished.server.edit(Job, "a", ttlAfterFinished="48h")
    finished.deliver(None if watched else 0)
    finished.flush(60)
    assert finished.server.get(Job, "a")


def test_a_deletion_lapses_if_the_queue_is_edited_unless_it_is_decided_again(finished):
    delete(finished)
    finished.server.edit(Queue, "default", maxBypass=1)
    finished.deliver()
    finished.flush(60)
    assert finished.server.get(Job, "a")

    delete(finished)
    finished.server.edit(Queue, "default", maxBypass=2)
    finished.deliver()
    delete(finished)
    finished.flush()
    assert not finished.server.get(Job, "a")


@pytest.mark.parametrize("refused", [False, True])
def test_a_job_is_deleted_only_if_its_ending_is_stored(path, refused):
    path.server.create(Queue, "default")
    path.submit("a")
    path.commit("a", "Cancelled")
    delete(path)
    path.flush(5, lambda request: refused and request.method == "PUT" and DENIED)
    assert bool(path.server.get(Job, "a")) == refused


@pytest.mark.parametrize("owner_stays", [False, True])
def test_a_creation_is_tried_for_as_long_as_its_owner_exists(path, owner_stays):
    path.server.create(Profile, "small", image="runner:1")
    path.deliver()
    job = Job.model_validate({"metadata": {"namespace": "ci", "name": "upkeep"}, "spec": {"command": ["make"]}})
    path.accept(actions=[Create(job, path.store.profiles.objects["ci", "small"])])
    path.flush(100, lambda _: DENIED)
    if not owner_stays:
        path.server.delete(Profile, "small")
        path.deliver()
    path.flush(11)
    assert bool(path.job("upkeep")) == owner_stays and not len(path.writer.queue)


def test_a_refused_matrix_is_no_longer_tried_once_it_is_deleted(path):
    path.submit("test", matrix={"values": {"n": [0, 1]}})
    path.commit("test", "Running", matrix=MatrixRecord(token="token", total=2))
    path.flush()
    path.accept(actions=[MakeMatrix(path.job("test"))])
    path.flush(30, lambda _: DENIED)
    assert path.fact("refused_matrices")
    path.server.delete(Job, "test")
    path.deliver()
    path.flush(11, lambda _: DENIED)
    assert not path.fact("refused_matrices") and not len(path.writer.queue)


def test_events_wait_for_a_rush_of_starts_to_end_but_not_for_ever(path):
    path.max_jobs, posted = 10_000, []
    path.restart()

    def start_many(round_):
        path.submit(*(names := [f"job-{round_}-{number}" for number in range(32)]))
        path.accept(*(path.update(name, "Starting") for name in names))
        path.flush(1, lambda request: posted.append(request) if request.path.endswith("/events") else None)

    start_many(0)
    path.accept(actions=[Event(path.job("job-0-0"), "Succeeded", "")])
    for round_ in range(1, 20):
        start_many(round_)
    assert not posted
    for round_ in range(20, 65):
        start_many(round_)
    assert len(posted) == 1


def start_beside_overdue_deletions(path, fault=lambda request: None):
    """Returns the methods of the urgent requests."""
    old, new, slow = ([f"{sort}{number}" for number in range(30)] for sort in ("old", "new", "slow"))
    path.submit(*old, *new, *slow)
    path.accept(*(path.update(name, "Succeeded") for name in old))
    path.flush()
    path.explain(*slow)
    path.send()  # these writes keep all the connections for background writes
    path.accept(actions=[Delete(job, (job,)) for job in map(path.job, old)])
    methods = []
    for name in new:
        path.clock.now += 10
        path.commit(name, "Starting")
        while urgent := [each for each in path.send() if each.urgent]:
            methods.append(urgent[0].request.method)
            path.answer(urgent[0], fault(urgent[0].request))
    return methods


def test_deletions_keep_up_with_starts_that_never_let_up(path):
    assert start_beside_overdue_deletions(path) == ["PUT", "DELETE"] * 30
    assert not any(path.server.get(Job, f"old{number}") for number in range(30))


def test_deletions_that_fail_take_no_connections_from_starts(path):
    methods = start_beside_overdue_deletions(path, lambda request: WEBHOOK_DOWN if request.method == "DELETE" else None)
    assert methods == ["PUT", "DELETE"] + ["PUT"] * 29
