"""`why`, `list`, `status`, `info`, `top`, `pause` and `resume`."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import time

import pytest

from qex.api.managed import ANNOTATION
from support.external import gated_pod
from support.space import Space
from support.waiting import eventually, seconds

pytestmark = pytest.mark.usefixtures("operator")

WHOLE = {"cpu": "400m", "memory": "64Mi"}


def long_line(space, **spec):
    for number in range(50):
        space.job(f"job-{number}", **spec)
    space.wait("job-49", phase="Queued")
    eventually(lambda: all(job["status"]["reason"] for job in space.list("QexJob")))  # the newest is written first
    return space.status("job-49")


def blocking_jobs(answer):
    return [f"{each['namespace']}/{each['name']}" for each in answer["blockedBy"] if each["kind"] == "QexJob"]


def test_why_is_exact_far_back_in_line(qex, space):
    space.edit_queue(maxBypass=0)
    space.hold("running")
    space.job("large", resources=WHOLE)
    assert "blockedBy" not in long_line(space)

    answer = qex.json("why", "job-49")
    assert (answer["reason"], blocking_jobs(answer)) == ("BehindHead", [f"{space.name}/large"])
    assert (answer["place"]["number"], answer["place"]["of"]) == (51, 51)
    assert answer["holders"] == [{"namespace": space.name, "name": "running"}]

    (command,) = [each["command"] for each in answer["remedies"] if "priority" in each["command"]]
    subprocess.run(command, shell=True, env=space.cluster.env, check=True)
    space.wait("job-49", phase="Succeeded")


def test_why_names_the_holder_of_a_lock_far_back_in_line(qex, space):
    space.hold("unrelated")
    space.hold("holder", locks=["db"])
    assert "blockedBy" not in long_line(space, locks=["db"])
    assert blocking_jobs(qex.json("why", "job-49")) == [f"{space.name}/holder"]
    answer = qex("why", "job-49").stdout
    assert "holder" in answer and "50th of 50" in answer and "unrelated" not in answer


def test_why_follows_a_chain_past_what_runs_to_what_is_stuck(qex, space):
    space.hold("running")
    space.job("stuck", profile="absent")
    space.job("middle", needs=["running", "stuck"])
    space.job("last", after=["middle"])
    for name, reason in {"stuck": "NoProfile", "middle": "Dependency", "last": "Dependency"}.items():
        space.wait(name, reason=reason)

    answer = qex.json("why", "last")
    assert (answer["chain"], answer["stuck"]["reason"]) == (["last", "middle", "stuck"], "NoProfile")
    assert "last -> middle -> stuck" in qex("why", "last").stdout
    assert "running is Running" in qex("why", "running").stdout


def test_why_serves_someone_who_may_read_one_namespace(qex, space, cluster, tmp_path):
    other = Space(cluster)
    try:
        space.edit_queue(maxBypass=0)
        other.hold("running", queue=space.queue_name)
        other.job("large", queue=space.queue_name, resources=WHOLE)
        long_line(space)
        space.wait(space.queue_name, "QexQueue", head=bool)
        answer = qex.json("why", "job-49", env=space.reader(tmp_path))
    finally:
        other.close()
    assert blocking_jobs(answer) == [f"{other.name}/large"]
    assert (answer["holders"], answer["allNamespaces"]) == ([], False)


def test_why_names_another_namespaces_holder_of_a_queues_lock_whoever_asks(qex, space, cluster, tmp_path):
    other = Space(cluster)
    try:
        space.edit_queue(locks=[{"name": "db"}])
        other.hold("holder", queue=space.queue_name, locks=["db"])
        long_line(space, locks=["db"])
        space.wait("job-0", reason="Lock")
        full, limited = qex.json("why", "job-49"), qex.json("why", "job-49", env=space.reader(tmp_path))
    finally:
        other.close()
    assert blocking_jobs(full) == blocking_jobs(limited) == [f"{other.name}/holder"]
    assert (full["holders"], limited["holders"]) == ([{"namespace": other.name, "name": "holder"}], [])
    assert full["place"]["number"] == limited["place"]["number"] == 50


def test_why_list_and_top_estimate_any_job_and_the_end_of_a_run(qex, space):
    space.hold("running", resources=WHOLE, expectedRunTime="1h")
    long_line(space, resources=WHOLE, expectedRunTime="1h", pipeline="run")
    space.job("next", needs=["running"], expectedRunTime="1h")
    space.wait("next", reason="Dependency")
    assert "estimatedStart" not in space.status("job-49")

    assert re.search(r"Estimate +starts in about 2d[12]h.*job-48", qex("why", "job-49").stdout)
    assert re.search(r"Estimate +ends in about 2d[23]h.*job-49", qex("why", "run").stdout)
    for command in ("list", "top"):
        assert re.search(r"job-49 .* starts ~2d[12]h", qex(command).stdout)
    assert re.search(r"Holds up +next +Dependency", qex("why", "running").stdout)


def test_list_status_info_and_top_show_use_beside_request_and_the_head(qex, space):
    space.job("done")
    space.wait("done", phase="Succeeded")
    space.hold("running")
    space.job("large", resources=WHOLE)
    space.wait("large", reason="Capacity")
    space.wait("running", usage=lambda usage: "memory" in usage)
    space.wait(space.queue_name, "QexQueue", head=bool)

    rows = [line.split()[:2] for line in qex("list").stdout.splitlines()]
    assert rows == [["NAME", "PHASE"], ["running", "Running"], ["large", "Queued"], ["done", "Succeeded"]]
    assert space.cluster.kubectl("qex", "list", "-n", space.name, "--phase", "queued", "-o", "name").stdout == "large\n"
    memory = next(line.split() for line in qex("status", "running").stdout.splitlines() if line.startswith("memory"))
    assert memory[1] == "64Mi" and memory[2].endswith("Mi")
    info = qex("info", space.queue_name).stdout
    assert "50m of 400m" in info and "large (Capacity)" in info
    assert "Mi / 64Mi" in qex("top").stdout


def test_top_is_live_on_a_terminal(qex, space):
    screen, terminal = pty.openpty()
    argv, seen = [sys.executable, "-m", "qex", "top", "-n", space.name], bytearray()
    top = subprocess.Popen(argv, env=space.cluster.env | {"TERM": "xterm"}, stdin=terminal, stdout=terminal)

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            seen.extend(os.read(screen, 2**16))
        return text in seen

    try:
        eventually(lambda: shows(b"no jobs"))
        space.job("newcomer")
        eventually(lambda: shows(b"Succeeded"))
        os.write(screen, b"q")
        eventually(lambda: shows(b"") and top.poll() is not None)
        assert top.returncode == 0
    finally:
        top.kill()
        os.close(screen)
        os.close(terminal)


def test_a_pause_and_a_hold_are_set_and_lifted_and_their_text_stays_text(qex, space):
    queue, hostile = space.queue_name, "\x1b[2J[bold]up\u202egrade\n"
    space.job("locked", locks=["gpu0"], needs=["gate"], command=["echo", hostile])
    shown = qex("pause", "queue", queue, "--for", "1h", "--reason", hostile).stdout
    assert {each["type"]: each["status"] for each in space.status(queue, "QexQueue")["conditions"]}["Paused"] == "True"
    qex("pause", "lock", "gpu0", "--queue", queue, "--reason", "debugging")
    space.job("gate")
    space.wait("gate", reason="Paused")
    for command in (["list"], ["why", "gate"], ["status", "locked"], ["info", queue], ["top"]):
        shown += qex(*command).stdout
    assert "\\x1b[2J[bold]up\\u202egrade" in shown and not {"\x1b", "\u202e"} & set(shown)

    qex("resume", "queue", queue)
    assert "debugging" in space.wait("locked", reason="Lock")["message"]
    qex("resume", "lock", "gpu0")
    space.wait("locked", phase="Succeeded")


def test_an_expired_hold_does_not_make_resume_ambiguous(qex, space):
    space.edit_queue(holds=[{"lock": "old", "until": "2020-01-01T00:00:00Z"}, {"lock": "db"}])
    qex("resume", "lock", "--queue", space.queue_name)
    assert [hold["lock"] for hold in space.get("QexQueue", space.queue_name)["spec"]["holds"]] == ["old"]


def test_a_pause_or_hold_that_the_operator_would_undo_is_refused(qex, space):
    queue, managed = space.queue_name, {"pause": {}, "holds": [{"lock": "db"}]}
    space.patch("QexQueue", queue, {"metadata": {"annotations": {ANNOTATION: json.dumps(managed)}}, "spec": managed})
    for verb in ("pause", "resume"):
        assert "defaultQueue.spec.pause" in qex(verb, "queue", queue, code=2).stderr
        assert "defaultQueue.spec.holds" in qex(verb, "lock", "db", "--queue", queue, code=2).stderr
    assert space.get("QexQueue", queue)["spec"].items() >= managed.items()


def test_a_paused_pool_stops_its_idle_runners(qex, space):
    space.create("Profile", "small", resources={"cpu": "50m", "memory": "64Mi"})
    space.create("Pool", "small", profile="small", labels=["small"])
    space.wait("small", "Pool", idle=1)
    qex("pause", "pool", "small", "--drain")
    assert space.status("small", "Pool")["idle"] == 0
    qex("resume", "pool", "small")
    space.wait("small", "Pool", idle=1)


def test_a_landing_is_checked_and_stored_and_why_gives_the_way_out_of_a_hold(qex, space):
    space.create("ReleaseTarget", "store", repository="git.example/engine", humanStep={"action": "upload it"})
    space.wait("store", "ReleaseTarget", style="human")
    space.job("engine", repository="git.example/engine", script='echo branch=work > "$QEX_OUTPUTS"')
    space.job("app", needs=["engine"], adoption="published")
    space.wait("app", reason="Release", releases=lambda rows: rows[0]["answer"] == "not-landed")
    assert f"qex land -n {space.name} engine COMMIT" in qex("why", "app").stdout

    assert "main" in qex("land", "engine", "main", code=2).stderr
    qex("land", "engine", "0123abc")
    space.wait("app", releases=lambda rows: rows[0]["answer"] == "awaiting-human-step")
    assert "upload it" in qex("why", "app").stdout
    assert "--job engine" in qex("acknowledge", "store", "2.0.0", "--job", "app", code=2).stderr
    qex("acknowledge", "store", "2.0.0", "--job", "engine")
    space.wait("app", phase="Succeeded")


def test_the_shell_completes_commands_and_job_names(qex, space):
    space.job("nightly")

    def offered(*words):
        line = {"_QEX_COMPLETE": "bash_complete", "COMP_WORDS": " ".join(words), "COMP_CWORD": str(len(words) - 1)}
        return subprocess.check_output(["qex"], env=space.cluster.env | line, text=True).split()

    assert offered("qex", "wh") == ["plain,why"]
    # A slow API server gives no names.
    assert eventually(lambda: offered("qex", "why", "-n", space.name, "ni")) == ["plain,nightly"]
    assert "_QEX_COMPLETE" in space.cluster.qex("completion", "zsh").stdout


def test_a_drain_waits_for_jobs_that_the_user_cannot_see(qex, space, cluster, tmp_path):
    other, queue, user = Space(cluster), space.queue_name, space.reader(tmp_path)
    rights = [{"apiGroups": ["qex.dev"], "resources": ["qexqueues"], "verbs": ["get", "list", "watch", "patch"]}]
    cluster.kubectl("patch", "clusterrole", space.name, "-p", json.dumps({"rules": rights}))
    try:
        other.hold("hidden", queue=queue)
        drain = "pause", "queue", queue, "--drain"
        # The command can count the jobs only once the operator has seen the pause.
        eventually(lambda: "1 job to end" in qex(*drain, "--timeout", "2s", env=user, code=124).stderr)
        other.cancel("hidden")
        assert "is drained" in qex(*drain, env=user).stdout
        drained_at = time.time()
        assert seconds(other.wait("hidden", phase="Cancelled")["finishedAt"]) <= drained_at
    finally:
        other.close()


def test_a_drain_does_not_wait_for_a_pod_that_is_not_meant_to_end(qex, space, cluster):
    queue = space.queue(backend="kubernetes", elastic=True, budget={"cpu": 1, "memory": "1Gi"})
    pod = gated_pod("service", queue)
    pod["spec"]["restartPolicy"] = "Always"
    cluster.create(pod, space.name)
    eventually(lambda: not space.get("Pod", "service")["spec"].get("schedulingGates"))
    main = {"name": "main", "image": "busybox", "imageID": "", "ready": True, "restartCount": 0}
    main["state"] = {"running": {"startedAt": space.get("Pod", "service")["metadata"]["creationTimestamp"]}}
    space.patch("Pod", "service", {"status": {"phase": "Running", "containerStatuses": [main]}}, subresource="status")
    space.wait("service", phase="Running")
    assert "service" in qex("pause", "queue", queue, "--drain", "--timeout", "30s").stderr
