"""What `kubectl apply` takes and refuses, with no operator and no webhook."""

import pytest

from support.cluster import ApiError


@pytest.mark.parametrize(
    "resources",
    [{"cpu": 0.5}, {"cpu": 2}, {"cpu": "500m"}, {"memory": "1.5Gi"}, {"memory": "4G"}, {"example.com/gpu": 1}],
    ids=str,
)
def test_ordinary_sizes_are_taken(space, resources):
    assert space.job("sized", resources=resources)["spec"]["resources"] == resources


@pytest.mark.parametrize("duration", ["90s", "30m", "1h30m", "2d", 45, 0])
def test_ordinary_durations_are_taken(space, duration):
    assert space.job("timed", timeout=duration)["spec"]["timeout"] == duration


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ({"resources": {"memory": "4GB"}}, "4Gi"),
        ({"resources": {"memory": "4g"}}, "4Gi"),
        ({"resources": {"memory": "512m"}}, "512Mi"),
        ({"resources": {"memory": 512}}, "512Mi"),
        ({"resources": {"cpu": 0}}, "greater than 0"),
        ({"resources": {"cpu": "-1"}}, "0.5"),
        ({"resources": {"memroy": "1Gi"}}, "memory"),
        ({"timeout": "5 minutes"}, "30m"),
        ({"retires": 1}, 'unknown field "spec.retires"'),
        ({"command": ["true"], "script": "true"}, "not both"),
        ({"command": None}, "write either command"),
        ({"profile": "small", "runsOn": ["linux"]}, "not both"),
        ({"consumes": {"lib": "engine"}}, "add it there"),
        ({"landing": "main"}, "7 to 64 hex digits"),
        ({"needs": ["a"] * 257}, "at most 256"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_job_is_refused_with_what_to_write(space, eventually, spec, advice):
    def refusal():
        space.delete("QexJob", "bad")  # the admission policy takes a moment to come into force
        with pytest.raises((ApiError, AssertionError)) as refused:
            space.job("bad", **spec)
            raise AssertionError("it was taken")
        assert advice in str(refused.value)
        return True

    eventually(refusal, timeout=15)


@pytest.mark.parametrize(
    ("kind", "spec", "advice"),
    [
        ("QexQueue", {"budget": {"memory": "8GB"}}, "Gi"),
        ("QexQueue", {"oversized": "Wait"}, "RunWhenIdle"),
        ("QexQueue", {"onStop": {"url": "https://hooks.example", "phases": ["Running"]}}, "final phases"),
        ("Profile", {"cache": {"mountPath": "/cache", "size": "1Gi"}}, "slots"),
        ("Pool", {"profile": "p", "github": {"repository": "https://x", "secretRef": {"name": "s"}}}, "owner/name"),
        ("ReleaseTarget", {}, "probe or humanStep"),
        ("ReleaseTarget", {"probe": {"git": {"url": "--upload-pack=x"}}}, "https://"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_other_kinds_are_refused_with_what_to_write(space, kind, spec, advice):
    with pytest.raises(ApiError, match=advice):
        space.create(kind, f"{space.name}-bad", **spec)


def test_only_the_editable_fields_of_a_job_can_change(space):
    space.job("job")
    edits = {"priority": 5, "maxQueueTime": "1h", "ttlAfterFinished": 60, "adoption": "published", "cancel": True}
    space.patch("QexJob", "job", {"spec": edits | {"landing": "abcdef0", "resources": {"cpu": 1}}})
    for spec, advice in [({"command": ["false"]}, "command cannot be changed"), ({"cancel": False}, "taken back")]:
        with pytest.raises(ApiError, match=advice):
            space.patch("QexJob", "job", {"spec": spec})


def test_a_pause_and_holds_are_never_defaulted(space):
    assert not {"pause", "holds"} & space.get("QexQueue", space.queue())["spec"].keys()


def test_jobs_can_be_selected_by_queue_and_pipeline(space):
    space.job("in", pipeline="nightly")
    space.job("out")
    selected = space.list("QexJob", fields=f"spec.pipeline=nightly,spec.queue={space.queue_name}")
    assert [job["metadata"]["name"] for job in selected] == ["in"]
    assert len(space.kubectl("get", "qex", "-o", "name").stdout.split()) >= 3
