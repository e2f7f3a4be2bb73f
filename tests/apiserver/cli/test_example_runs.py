"""The examples that `qex submit -f` runs."""

import pytest

from support.cluster import ROOT

pytestmark = pytest.mark.usefixtures("operator")


def test_the_cron_jobs_command_works_with_its_role(qex, space, cluster, tmp_path):
    space.kubectl("apply", "-f", ROOT / "examples/nightly.yaml")
    (tmp_path / "jobs.yaml").write_text(space.get("ConfigMap", "nightly")["data"]["jobs.yaml"])
    path = "{.spec.jobTemplate.spec.template.spec.containers[0].args[*]}"
    words = space.kubectl("get", "cronjob", "nightly", "-o", f"jsonpath={path}").stdout
    account = {"KUBECONFIG": str(cluster.kubeconfig_of(space.name, "nightly", tmp_path))}

    run = qex(*words.replace("/etc/nightly", str(tmp_path)).split(), "--queue", space.queue_name, env=account).stdout
    assert qex("runs", "-l", "trigger=nightly", "-o", "name").stdout == run
    assert qex("logs", run.strip()).stdout == "testing main\n"
