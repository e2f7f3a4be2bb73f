import pytest

from qex.api.job import Job
from qex.cli.commands.logs import LogPrinter
from qex.cli.session import Session
from qex.client import logs


@pytest.mark.parametrize(("kind", "target"), [("Job", "job/it"), ("Pod", "it"), ("PodGroup", "-l qex.dev/group=it")])
def test_an_external_workloads_job_points_to_the_workloads_logs(kind, target):
    admission = {"number": 1, "runner": "no-pod", "backend": "kubernetes", "request": {}, "memoryLimit": "1Gi"}
    job = Job.model_validate(
        {
            "metadata": {"namespace": "team", "name": "proxy"},
            "spec": {"external": {"kind": kind, "name": "it", "uid": "1"}},
            "status": {"admission": admission | {"at": 1, "startedAt": 1}},
        }
    )
    assert logs.attempts_of(job) == [] and f"`kubectl logs -n team {target}`" in logs.kept_elsewhere(job)


async def test_following_prints_an_attempt_that_no_status_showed_running(tmp_path, capfd):
    def job(**status):
        return Job.model_validate({"metadata": {"name": "it"}, "spec": {"command": ["make"]}, "status": status})

    def attempt(number):
        (log := tmp_path / str(number)).write_text(f"try {number}\n")
        return {"number": number, "runner": f"it-{number}", "backend": "process", "logFile": str(log)}

    printer = LogPrinter(Session(None, "ci"), job(phase="Queued"), None, labelled=False)
    last = attempt(2) | {"request": {}, "memoryLimit": "1Gi", "at": 1, "startedAt": 1}
    ended = job(phase="Succeeded", attempts=2, admission=last, logFile=last["logFile"], earlierAttempts=[attempt(1)])
    printer.take(ended, follow=True)
    await printer.run()
    assert capfd.readouterr().out == "try 1\ntry 2\n"
