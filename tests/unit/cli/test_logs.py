import pytest

from qex.client import logs


@pytest.mark.parametrize(("kind", "target"), [("Job", "job/it"), ("Pod", "it"), ("PodGroup", "-l qex.dev/group=it")])
def test_a_job_that_stands_for_other_work_points_to_its_logs(kind, target):
    job = {
        "metadata": {"namespace": "team", "name": "proxy"},
        "spec": {"external": {"kind": kind, "name": "it"}},
        "status": {"admission": {"runner": "no-pod", "backend": "kubernetes", "startedAt": "2030-01-01T00:00:00Z"}},
    }
    assert logs.attempts_of(job) == [] and f"`kubectl logs -n team {target}`" in logs.kept_elsewhere(job)
