"""Runs on the commit, against a real Gitea whose hook submits them."""

import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from support.cluster import ROOT
from support.gitea import USER, Gitea
from support.pools import gate, kill, operator
from support.space import SMALL_CLAIM
from support.waiting import eventually

__all__ = ["gate", "operator"]


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    with closing(Gitea(tmp_path_factory.mktemp("gitea"))) as gitea:
        yield gitea


class Project:
    def __init__(self, gitea, space, folder):
        self._gitea, self._space = gitea, space
        kubeconfig = yaml.safe_load(space.cluster.kubeconfig.read_text())
        kubeconfig["contexts"][0]["context"]["namespace"] = space.name
        (folder / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
        settings = f"KUBECONFIG={folder}/kubeconfig PATH={Path(sys.executable).parent}:$PATH"
        gitea.repository(space.name, f"#!/bin/sh\n{settings} exec {ROOT}/docs/how-to/post-receive\n")
        space.secret("forge", token=gitea.token("write:repository"))

    def target(self, commit):
        where = {"repository": f"{USER}/{self._space.name}", "apiUrl": self._gitea.api_url}
        return where | {"commit": commit, "secretRef": {"name": "forge"}}

    def push(self, **jobs):
        """The first job has the `commitStatus`."""
        next(iter(jobs.values()))["commitStatus"] = self.target("${{ params.commit }}")
        common = {"queue": self._space.queue_name, "resources": SMALL_CLAIM}
        manifests = [
            {"apiVersion": "qex.dev/v1alpha1", "kind": "QexJob", "metadata": {"name": name}, "spec": common | spec}
            for name, spec in jobs.items()
        ]
        return self._gitea.push(self._space.name, {"ci.yaml": yaml.safe_dump_all(manifests)})

    def run_of(self, commit):
        return self._space.list("QexJob", labels=f"commit={commit}")[0]["spec"]["pipeline"]

    def states(self, commit):
        """Those that the commit has had, without repetitions."""
        states = [each["status"] for each in self._gitea.statuses(self._space.name, commit)]
        return [state for before, state in zip([None, *states], states, strict=False) if state != before]

    def wait(self, commit, state, words=""):
        def latest():
            status = self._gitea.statuses(self._space.name, commit)[-1]
            assert (status["status"], words in status["description"]) == (state, True), status
            return status

        return eventually(latest)

    def problem(self):
        events = eventually(lambda: self._space.list("Event", fields="reason=CommitStatusFailed"))
        return events[0]["message"]


@pytest.fixture
def project(gitea, space, operator, tmp_path):
    return Project(gitea, space, tmp_path)


def test_a_pushed_commit_shows_its_wait_its_failure_and_its_rerun(project, space, gate, tmp_path):
    pause = {"reason": "a private matter"}
    space.queue(pause=pause)
    fails_once = f"[ -e {tmp_path}/again ] || {{ touch {tmp_path}/again; exit 3; }}; {gate.script}"
    commit = project.push(lint={"script": "true"}, test={"script": fails_once, "needs": ["lint"]})
    status = project.wait(commit, "pending", "pause")
    assert (status["context"], pause["reason"] in status["description"]) == ("ci", False)

    space.patch("QexQueue", space.queue_name, {"spec": {"pause": None}})
    project.wait(commit, "failure", "Job test failed with exit code 3")
    space.cluster.qex("rerun", "--failed", "-n", space.name, project.run_of(commit))
    project.wait(commit, "pending")
    gate.open()
    project.wait(commit, "success")
    assert project.states(commit) == ["pending", "failure", "pending", "success"]


def test_a_superseded_run_is_an_error_and_its_successors_result_outlasts_a_failover_and_an_outage(
    project, space, operator, gitea, gate
):
    check = {"script": gate.script, "supersede": {"group": "main", "running": True}, "ttlAfterFinished": 0}
    older = project.push(check=check)
    project.wait(older, "pending")
    newer = project.push(check=check)
    project.wait(older, "error", "Superseded")
    project.wait(newer, "pending", "Running")
    (job,) = space.list("QexJob", labels=f"commit={newer}")

    gitea.stop()
    try:
        gate.open()
        space.wait(job["metadata"]["name"], phase="Succeeded")
        assert urlsplit(gitea.api_url).netloc in project.problem()  # refused, or cut off if a post was under way
        kill(operator, space.cluster)
    finally:
        gitea.start()
    operator.start()
    project.wait(newer, "success")
    eventually(lambda: not space.list("QexJob"))
    assert (project.states(older), project.states(newer)) == (["pending", "error"], ["pending", "success"])


def test_a_wrong_token_delays_no_job_and_the_result_is_posted_once_it_is_mended(project, space, gitea):
    space.patch("Secret", "forge", {"stringData": {"token": "hunter2"}})
    commit = gitea.push(space.name, {"README": "No ci.yaml, so the hook submits nothing."})
    space.job("alone", pipeline="applied", commitStatus=project.target(commit))
    space.wait("alone", phase="Succeeded")
    problem = project.problem()
    assert ("401" in problem, "hunter2" in problem, project.states(commit)) == (True, False, [])

    space.patch("Secret", "forge", {"stringData": {"token": gitea.token("write:repository")}})
    assert project.wait(commit, "success")["context"] == "qex"
    space.wait("alone", commitStatus=lambda record: record["outcome"] == "Posted")


def test_a_run_that_is_deleted_after_its_secret_is_not_left_pending(project, space, gitea):
    commit = gitea.push(space.name, {"README": "No ci.yaml, so the hook submits nothing."})
    space.job("gated", approval={}, commitStatus=project.target(commit))
    project.wait(commit, "pending", "approval")
    space.delete("Secret", "forge")
    space.delete("QexJob", "gated")
    project.wait(commit, "error", "deleted")


def test_a_newer_run_with_a_false_app_credential_holds_back_no_result(project, space, gitea, gate):
    commit = gitea.push(space.name, {"README": "No ci.yaml, so the hook submits nothing."})
    space.job("older", script=gate.script, commitStatus=project.target(commit))
    project.wait(commit, "pending")
    space.secret("false", appId="1", installationId="2", privateKey="none")
    space.job("newer", approval={}, commitStatus=project.target(commit) | {"secretRef": {"name": "false"}})
    assert "privateKey" in project.problem()
    gate.open()
    project.wait(commit, "success")
