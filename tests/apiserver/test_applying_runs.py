"""What `kubectl apply` and the model make of a run's fields, and who may approve."""

from contextlib import closing

import pytest
from pydantic import ValidationError

from qex.api.errors import describe_error
from qex.api.job import JobSpec
from support.cluster import ApiError
from support.space import Space

SHARDS = {"values": {"shard": [0, 1], "python": ["3.12"]}}
VERSION = {"name": "V", "valueFrom": {"outputRef": {"job": "build", "key": "version"}}}


@pytest.fixture(scope="module")
def space(cluster, eventually):
    with closing(Space(cluster)) as space:
        for spec in ({"workspace": {}}, {"approval": {"approvedBy": "me"}}):
            eventually(lambda spec=spec: refusal(space, spec))  # a policy takes a moment to come into force
        yield space


def refusal(space, spec):
    job = {"apiVersion": "qex.dev/v1alpha1", "kind": "QexJob", "metadata": {"name": "trial"}, "spec": whole(spec)}
    try:
        space.cluster.request(
            "POST", space.cluster.path("QexJob", None, space.name), json=job, params={"dryRun": "All"}
        )
    except ApiError as error:
        return str(error)
    return None


def whole(spec):
    return spec if "script" in spec else {"command": ["true"]} | spec


@pytest.mark.parametrize(
    "spec",
    [
        {"matrix": SHARDS, "image": "python:${{matrix.python}}", "locks": ["a-${{ matrix.shard }}"]},
        {"matrix": SHARDS | {"exclude": [{"shard": "1"}]}, "script": "echo '${{ github.sha }}'"},
        {"matrix": {"values": {"n": list(range(256))}, "exclude": [{"n": n} for n in range(255)]}},
        {"matrix": SHARDS, "command": ["sh", "-c", 'echo "$0"', "${{ matrix.shard }}"]},
        {"script": "echo '${{ matrix.x }} ${{ params.y }}'"},
        {"needs": ["build"], "env": [VERSION], "when": {"job": "build", "key": "go", "equals": ""}},
        {"pipeline": "ci", "workspace": {}, "approval": {}, "ttlAfterFailed": "7d"},
        {"inOrder": "$(touch x); \"'", "supersede": {"group": "$(touch x); \"'"}},
    ],
    ids=lambda spec: "+".join(spec),
)
def test_a_sound_job_is_taken(space, spec):
    assert refusal(space, spec) is None
    JobSpec.model_validate(whole(spec))


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ({"workspace": {}}, "needs a pipeline"),
        ({"env": [VERSION], "after": ["build"]}, "must be in needs"),
        ({"when": {"job": "build", "key": "go", "equals": "yes"}}, "must be a job in needs"),
        ({"matrix": {"values": {name: list(range(256)) for name in "abcdefgh"}}}, "more than 256 combinations"),
        ({"matrix": {"values": {"a": list(range(16)), "b": list(range(17))}}}, "more than 256 combinations"),
        ({"matrix": {"values": {"a b": [1]}}}, "letters, digits"),
        ({"matrix": {"values": {"a-b": [1], "A_B": [1]}}}, "rename one"),
        ({"matrix": {"values": {"a": [1, "1"]}}}, "listed twice"),
        ({"matrix": {"values": {"python": [3.10]}}}, "matrix.values.python[0]"),
        ({"matrix": SHARDS | {"exclude": [{"shard": 2}]}}, "matches no combination"),
        ({"matrix": SHARDS | {"exclude": [{"shrad": 1}]}}, "matches no combination"),
        ({"matrix": SHARDS, "script": "echo ${{ matrix.shard }}"}, "$QEX_MATRIX_"),
        ({"matrix": SHARDS, "command": ["/bin/sh", "-ec"], "args": ["echo ${{ matrix.shard }}"]}, "$QEX_MATRIX_"),
        ({"matrix": SHARDS, "needs": ["a"], "when": {"job": "a", "key": "k", "equals": "${{matrix.shard}}"}}, "whole"),
        ({"matrix": SHARDS, "image": "python:${{ matrix.pyhton }}"}, "${{ matrix.pyhton }}"),
        ({"matrix": SHARDS, "inOrder": "${{ matrix.shard"}, "${{ matrix.shard"),
        ({"matrix": SHARDS, "env": [{"name": "B", "value": "${{ params.branch }}"}]}, "qex submit -f"),
        ({"matrix": SHARDS, "repository": "git.example/acme/app"}, "a job that needs it"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_server_and_the_model_refuse_a_mistake_with_what_to_write(space, spec, advice):
    assert advice in refusal(space, spec)
    with pytest.raises(ValidationError) as refused:
        JobSpec.model_validate(whole(spec))
    assert advice in describe_error(refused.value)


def test_only_the_operator_makes_the_jobs_of_a_matrix(space):
    member = {"job": "test", "token": "abcde", "submitted": "2001-01-01T00:00:00Z", "order": 1}
    assert "spec.matrixOf is set by the operator" in refusal(space, {"matrixOf": member})


def test_an_approval_is_given_once_by_someone_who_may_and_in_their_own_name(space, eventually):
    def patch(user, approval, job="deploy"):
        path = space.cluster.path("QexJob", job, space.name)
        headers = {"Impersonate-User": user, "Content-Type": "application/merge-patch+json"}
        try:
            space.cluster.request("PATCH", path, json={"spec": {"approval": approval}}, headers=headers)
        except ApiError as error:
            return str(error)
        return "taken"

    for user, verbs in (("submitter", ["patch"]), ("approver", ["patch", "approve"])):
        rules = [{"apiGroups": ["qex.dev"], "resources": ["qexjobs"], "verbs": verbs}]
        space.cluster.create({"kind": "Role", "metadata": {"name": user}, "rules": rules}, space.name)
        space.kubectl("create", "rolebinding", user, f"--role={user}", f"--user={user}")
    space.job("deploy", approval={"message": "Ship it?"})
    space.job("plain")

    assert "cannot be created approved" in refusal(space, {"approval": {"approvedBy": "approver"}})
    eventually(lambda: "qex-approve" in patch("submitter", {"approvedBy": "submitter"}))
    eventually(lambda: "which is approver" in patch("approver", {"approvedBy": "submitter"}))
    assert "cannot be changed" in patch("submitter", None)
    assert "cannot be changed" in patch("submitter", {"message": "Harmless"})
    assert "asks for an approval" in patch("approver", {"approvedBy": "approver"}, "plain")
    assert patch("approver", {"approvedBy": "approver"}) == "taken"
    assert "taken back" in patch("submitter", {"approvedBy": None})
    space.cancel("deploy")
