"""The commands of docs/how-to/backup.md, as they stand there."""

import os
import re
from pathlib import Path

from qex.local.daemon import end_processes_under
from support.cluster import ROOT, run
from support.programs import program


def test_a_restore_keeps_results_and_runs_nothing_twice_unasked(cluster, start_operator, space, tmp_path):
    back_up, restore = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/how-to/backup.md").read_text())
    env = cluster.env | {"PATH": f"{cluster.env['PATH']}{os.pathsep}{Path(program('jq')).parent}"}
    ran = tmp_path / "ran"
    operator = start_operator()
    space.job("done", script=f"echo done >> {ran}")
    space.wait("done", phase="Succeeded")
    space.hold("never-twice", retries=0, locks=["database"])
    space.job("running", script=f"[ -e {tmp_path}/objects.json ] || sleep 600")
    space.wait("running", phase="Running")
    for name in ("second", "first"):
        space.job(name, script=f"echo {name} >> {ran}", locks=["database"], needs=["done"])
        space.wait(name, reason="Lock")
    space.job("last", script=f"echo last >> {ran}", needs=["running"], after=["first"])
    space.wait("last", reason="Dependency")
    space.job("deploy", approval={}, needs=["running"])
    user = space.kubectl("auth", "whoami", "--output=jsonpath={.status.userInfo.username}").stdout
    space.patch("QexJob", "deploy", {"spec": {"approval": {"approvedBy": user}}})
    space.wait("deploy", approval=lambda approval: approval["by"] == user)
    operator.stop()
    run(["bash", "-euo", "pipefail", "-c", back_up], env=env, cwd=tmp_path)

    end_processes_under(operator.state_dir)
    operator.state_dir.rename(tmp_path / "lost")
    space.delete("QexJob")
    space.delete("QexQueue", space.queue_name)
    run(["bash", "-eu", "-c", restore], env=env, cwd=tmp_path)
    operator.start()

    space.wait("never-twice", phase="Failed", attempts=1)
    space.wait("running", phase="Succeeded", attempts=2)
    space.wait("last", phase="Succeeded")
    space.wait("deploy", reason="Approval", approval=lambda approval: "by" not in approval)
    assert ran.read_text().split() == ["done", "second", "first", "last"]
