"""What each commit should show, over the operator's real cache and write path. The test plays planner and forge."""

import pytest

from qex.api.job import Job
from qex.api.names import RERUN_OF_ANNOTATION
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.client import marks
from qex.commit_status import reports, runs, workflows
from qex.commit_status.allowance import Allowance
from qex.commit_status.board import Board
from qex.commit_status.reports import Urgency
from support.planning.builders import START, at
from support.planning.github import SOURCE
from support.planning.world import World
from support.planning.write_path import WritePath

TARGET = {"repository": "acme/app", "commit": "a" * 40, "secretRef": {"name": "forge"}}
REF = {"repository": "acme/app", "apiUrl": "https://api.github.com", "runId": 7}


class Stage(WritePath):
    def __init__(self):
        self.posts, self.refused, self.is_down = [], set(), False
        super().__init__()

    def restart(self):
        """As in the operator, the board is there before the cache is filled."""
        objects, self.server.objects = self.server.objects, {}
        super().restart()
        self.board = Board(self.store, update=self.writer.update, pasts={}, failed=lambda _, error: pytest.fail(error))
        self.reports, self.server.objects = {}, objects
        self.server.watch.extend((plural, raw, False) for (plural, *_), raw in objects.items())

    def add(self, name, batch=None, pipeline="run", **spec):
        self.server.create(
            Job, name, **({} if "github" in spec else {"command": ["make"], "pipeline": pipeline}) | spec
        )
        if batch:
            self.server.get(Job, name)["metadata"]["annotations"] = {marks.BATCH: batch}
        self.set(name, "Queued", reason="Capacity")

    def set(self, name, phase, **status):
        ended = {} if phase in ("Queued", "Starting", "Running") else {"finishedAt": at(self.clock.now - START)}
        kept = {key: value for key, value in self.stored(name).items() if key in ("commitStatus", "order")}
        order = {"order": int(self.server.get(Job, name)["metadata"]["resourceVersion"])}
        self.server.set_status(Job, name, phase=phase, **order | ended | kept | status)

    def wait(self, seconds=0):
        """Returns the states that have been posted meanwhile."""
        before = len(self.posts)
        for step in (0, seconds, 0.5, 0.5, 0.5):
            self.clock.now += step
            self.flush()
            now = self.clock.now
            self.reports |= dict.fromkeys(self.board.review(now))
            for report in self.reports:
                if (urgency := report.urgency(now)) is not None and report.due_at(urgency) <= now:
                    self._post(report, now)
        self.flush()
        return [status.state for status in self.posts[before:]]

    def _post(self, report, now):
        is_refused = report.account.namespace in self.refused
        report.has_tried |= not is_refused
        if self.is_down or is_refused:
            report.failed("no", now, refused=not self.is_down)
        else:
            self.posts.append(report.wanted)
            report.posted(report.wanted, now)
        self.board.touch(report)

    @property
    def said(self):
        return self.posts[-1].description


@pytest.fixture
def stage():
    return Stage()


def test_a_run_is_not_green_while_its_jobs_are_being_created(stage):
    stage.add("a-x", "x/2", commitStatus=TARGET)
    stage.set("a-x", "Succeeded")
    assert stage.wait(10) == ["pending"]
    assert stage.wait(runs.CREATION_TIME) == ["error"]
    stage.add("b-x", "x/2")
    assert stage.wait() == ["pending"]
    stage.set("b-x", "Succeeded")
    assert stage.wait() == ["success"]


@pytest.mark.parametrize("batch", ["x/2", None])
@pytest.mark.parametrize("unseen", [False, True])
def test_a_run_that_has_lost_a_job_is_an_error(stage, batch, unseen):
    stage.add("a-x", batch, commitStatus=TARGET)
    stage.add("b-x", batch)
    assert stage.wait() == ["pending"]
    stage.server.delete(Job, "b-x")
    if unseen:
        stage.restart()
    stage.set("a-x", "Succeeded")
    stage.wait(runs.CREATION_TIME)
    assert [status.state for status in stage.posts if status.state != "pending"] == ["error"]


def test_the_success_of_an_applied_run_waits_for_late_jobs_and_for_the_api_servers_word(stage):
    stage.add("a", commitStatus=TARGET)
    stage.set("a", "Succeeded")
    assert stage.wait() == ["pending"]
    assert stage.wait(runs.SETTLING_TIME) == ["success"]
    assert stage.posts[-1].known_uids == {stage.job("a").uid}


def test_a_rerun_after_a_failover_does_not_forget_a_failed_job_that_was_deleted(stage):
    stage.add("a", commitStatus=TARGET)
    stage.add("b")
    for name in "ab":
        stage.set(name, "Failed")
    assert stage.wait() == ["failure"]
    stage.server.delete(Job, "b")
    stage.wait(10)
    stage.restart()
    stage.add("a-r2", commitStatus=TARGET)
    stage.server.get(Job, "a-r2")["metadata"]["annotations"] = {RERUN_OF_ANNOTATION: "a", marks.RUN_ATTEMPT: "2"}
    stage.set("a-r2", "Succeeded")
    assert stage.wait(runs.CREATION_TIME)[-1] == "error"


@pytest.mark.parametrize("reason", ["Cancelled", "Superseded"])
def test_a_run_is_an_error_as_soon_as_one_job_is_cancelled(stage, reason):
    stage.add("a-x", "x/2", commitStatus=TARGET)
    stage.add("b-x", "x/2")
    stage.set("b-x", "Cancelled", reason=reason)
    assert (stage.wait(), reason in stage.said) == (["error"], True)
    stage.set("a-x", "Succeeded")
    assert stage.wait() == []
    assert not stage.job("a-x").owes_commit_status


def test_no_result_is_posted_before_it_is_stored(stage):
    stage.add("a-x", "x/1", commitStatus=TARGET)
    stage.wait()
    stage.store.jobs.assume(stage.job("a-x").with_status(phase=runs.Phase.SUCCEEDED))
    assert stage.wait(10) == []


def test_a_run_that_is_deleted_is_not_left_pending(stage):
    stage.add("a-x", "x/1", commitStatus=TARGET)
    stage.wait()
    stage.server.delete(Job, "a-x")
    assert stage.wait() == ["error"]


@pytest.mark.parametrize("phase", ["Succeeded", "Failed", "Cancelled"])
def test_a_result_is_posted_once_whatever_becomes_of_the_records_and_the_operator(stage, phase):
    stage.add("a-x", "x/2", commitStatus=TARGET)
    stage.add("b-x", "x/2")
    stage.set("a-x", "Succeeded")
    stage.set("b-x", phase)
    assert stage.wait() == [{"Succeeded": "success", "Failed": "failure", "Cancelled": "error"}[phase]]
    stage.server.delete(Job, "b-x")
    assert stage.wait(100) == []
    stage.restart()
    assert stage.wait(100) == []
    stage.server.delete(Job, "a-x")
    assert stage.wait(100) == []


def test_a_failure_is_posted_while_other_jobs_go_on_and_not_again_at_the_end(stage):
    stage.add("a-x", "x/2", commitStatus=TARGET)
    stage.add("b-x", "x/2")
    stage.set("b-x", "TimedOut")
    assert stage.wait() == ["failure"]
    assert stage.job("a-x").owes_commit_status
    stage.set("a-x", "Succeeded")
    assert stage.wait() == []
    assert not stage.job("a-x").owes_commit_status


@pytest.mark.parametrize("newer", ["new-y", "other/new-y"])
def test_an_older_run_never_overwrites_a_newer_ones_status(stage, newer):
    stage.add("old-x", "x/1", "old", commitStatus=TARGET)
    stage.wait()
    stage.add(newer, "y/1", "new", commitStatus=TARGET | {"commit": "A" * 40})
    stage.set(newer, "Failed")
    assert stage.wait() == ["failure"]
    stage.server.delete(Job, newer)
    stage.restart()
    stage.set("old-x", "Succeeded")
    assert stage.wait(100) == []
    assert not stage.job("old-x").owes_commit_status


def test_another_namespace_silences_no_run_without_the_right_to_post(stage):
    stage.add("old-x", "x/1", commitStatus=TARGET)
    stage.add("other/new-y", "y/1", commitStatus=TARGET)
    stage.refused.add("other")
    stage.set("old-x", "Succeeded")
    assert stage.wait() == ["success"]


@pytest.mark.parametrize(("node_at", "end"), [(at(600), START + 660), (None, None)])
def test_the_estimate_includes_the_wait_for_a_new_node(stage, node_at, end):
    stage.add("a-x", "x/1", commitStatus=TARGET, expectedRunTime="1m")
    stage.set("a-x", "Starting", reason="NodeComing", estimatedStart=node_at)
    stage.restart()  # a running operator would undo an admission that it had not decided
    stage.wait(10)
    assert "node" in stage.said
    assert stage.posts[-1].estimate == end


def test_only_a_new_reason_or_a_large_move_of_the_estimate_is_posted(stage):
    stage.add("a-x", "x/2", commitStatus=TARGET, expectedRunTime="10m")
    stage.add("b-x", "x/2", needs=["a-x"], expectedRunTime="20m")
    stage.set("b-x", "Queued", reason="Dependency")
    for reason, start, posts in [
        ("Capacity", 600, 1),
        ("BehindHead", 700, 0),
        ("Capacity", 3000, 1),
        ("Lock", 3000, 1),
    ]:
        stage.set("a-x", "Queued", reason=reason, estimatedStart=at(start), message="Behind other/secret on node-1.")
        assert len(stage.wait(10)) == posts
        assert "secret" not in stage.said
    assert stage.posts[-1].estimate == START + 3000 + 1800


def test_a_result_that_no_forge_takes_is_given_up_after_a_day(stage):
    stage.is_down = True
    stage.add("a-x", "x/1", commitStatus=TARGET)
    stage.set("a-x", "Succeeded")
    stage.wait(reports.GIVE_UP_AFTER - 10)
    assert stage.job("a-x").owes_commit_status
    stage.wait(10)
    assert stage.stored("a-x")["commitStatus"]["outcome"] == "Abandoned"


def test_a_description_fits_whatever_the_names(stage):
    stage.add(name := "a" * 63, commitStatus=TARGET, expectedRunTime="300d")
    stage.set(name, "Queued", reason="TeamLimit", estimatedStart=at(10**6))
    stage.wait()
    stage.set(name, "Skipped")
    stage.wait()
    assert [len(status.description) <= 140 for status in stage.posts] == [True, True]


def test_a_runs_records_stay_until_its_result_is_posted():
    world = World()
    world.start("a", pipeline="run", commitStatus=TARGET, ttlAfterFinished=0)
    world.start("b", pipeline="run", ttlAfterFinished=0)
    for name in "ab":
        world.finish(name)
    world.wait(100)
    assert len(world.snapshot.jobs) == 2
    world.put(world.get(Job, "a").with_status(commit_status=runs.CommitRecord(outcome="Posted")))
    world.wait(100)
    assert not world.snapshot.jobs


@pytest.fixture
def pool(stage):
    selector = {"spec": {"nodeSelector": {"kubernetes.io/arch": "arm64"}}}
    stage.server.create(Profile, "arm", image="runner", podTemplate=selector)
    stage.server.create(Pool, "arm", profile="arm", github=SOURCE | {"commitStatus": True})


@pytest.mark.usefixtures("pool")
def test_a_workflow_run_has_one_status_which_tells_of_its_longest_wait(stage):
    stage.add("first", github=REF | {"jobId": 1})
    stage.set("first", "Queued", reason="Machine", estimatedStart=at(240))
    assert stage.wait(30) == []
    stage.add("second", github=REF | {"jobId": 2})
    assert stage.wait(workflows.PATIENCE - 30) == ["pending"]
    assert stage.said == "Waiting for an arm64 node; should start in about 3 min (00:04 UTC)"
    stage.wait(175)
    stage.set("first", "Running", startedAt=at(240))
    assert stage.wait() == ["pending"]
    stage.set("second", "Cancelled")
    assert (stage.wait(), stage.said) == (["success"], "Waited 4 min for capacity")
    assert not any(job.owes_commit_status for job in stage.store.jobs.objects.values())


@pytest.mark.usefixtures("pool")
@pytest.mark.parametrize("event", ["failover", "switched off", "deleted"])
def test_a_workflow_run_is_never_left_pending(stage, event):
    stage.add("job", github=REF | {"pool": "arm"})
    assert stage.wait(workflows.PATIENCE) == ["pending"]
    if event == "failover":
        stage.set("job", "Failed")
        stage.restart()
    elif event == "switched off":
        stage.server.edit(Pool, "arm", github=SOURCE)
    else:
        stage.server.delete(Job, "job")
        stage.server.delete(Pool, "arm")
    assert stage.wait() == ["success"]


@pytest.mark.usefixtures("pool")
def test_a_job_whose_pending_status_was_refused_is_not_kept_for_a_last_one(stage):
    stage.add("job", github=REF | {"pool": "arm"})
    stage.wait()
    stage.refused.add(stage.job("job").namespace)
    stage.wait(workflows.PATIENCE)
    assert stage.job("job").owes_commit_status
    stage.set("job", "Succeeded")
    stage.wait()
    assert not stage.job("job").owes_commit_status


def test_a_pool_posts_nothing_unless_it_is_asked_to(stage):
    stage.server.create(Pool, "arm", profile="arm", github=SOURCE)
    stage.add("job", github=REF | {"jobId": 1})
    assert stage.wait(600) == []
    stage.server.edit(Pool, "arm", github=SOURCE | {"commitStatus": True})
    assert stage.wait() == ["pending"]


@pytest.mark.parametrize("urgency", Urgency)
def test_statuses_leave_room_in_githubs_limits_and_pending_ones_leave_room_for_results(urgency):
    allowance, times = Allowance(), [0]
    while (now := max(allowance.free_at(urgency), times[-1])) < 3600:
        allowance.spend(now)
        times.append(now)
    assert (sum(each < 60 for each in times[1:]) <= 50, len(times[1:]) <= 350) == (True, True)
    assert urgency is Urgency.RESULT or allowance.free_at(Urgency.RESULT) <= times[-1]
