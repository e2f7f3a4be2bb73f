"""Who is held, what lifts a hold, and what a held job says. One operator serves them all."""

import time

import pytest

from support.github import StandIn
from support.release_servers import GitServer, Registry
from support.releases import APP, CHANGE, ENGINE
from support.waiting import eventually, seconds

pytestmark = pytest.mark.usefixtures("operator")

UPLOAD = "upload it to the store"


def ready(space, target):
    (condition,) = space.status(target, "ReleaseTarget")["conditions"]
    return condition["status"], condition["reason"], condition.get("message", "")


def test_a_newer_tag_that_lacks_the_commit_lifts_no_hold(releases, tmp_path):
    with GitServer(tmp_path) as git:
        base, work = git.commit(), git.commit()
        git.tag("v1.0.0", base)
        releases.target(git={"url": git.repository_url})
        releases.produce(commit=work)
        releases.produce("squashed", branch="fix/other")
        releases.consumer()
        releases.consumer("other", needs=["squashed"])
        releases.held("other", "not-landed")

        git.git("switch", "--create", "backport", base)
        git.tag("v1.1.0", git.commit())
        releases.space.wait("engine", "ReleaseTarget", latest="v1.1.0")
        releases.held("app", "not-released", work)

        git.git("switch", "main")
        git.tag("v1.2.0", work, annotated=True)
        assert releases.version() == "v1.2.0"

        squashed = git.commit()
        releases.land(squashed[:7], "squashed")
        releases.held("other", "not-released", squashed[:7])
        git.tag("v1.3.0")
        assert releases.version("other") == "v1.3.0"


def test_an_image_is_released_when_the_reported_version_is_pushed(space, releases, tmp_path):
    with Registry(tmp_path) as registry:
        repository = registry.push("private/engine", "1.0.0", "latest")
        releases.target(oci={"repository": repository, "secretRef": {"name": "login"}})
        releases.produce(version="1.1.0")
        releases.consumer()
        releases.held("app", "not-answered", "login")

        user, password = registry.tokens.login
        space.secret("login", username=user, password=password)
        registry.push("private/engine", "1.2.0", "1.1.0-rc.1")
        space.wait("engine", "ReleaseTarget", latest="1.2.0")
        releases.held("app", "not-released", "1.1.0")
        registry.push("private/engine", "v1.1.0")
        assert releases.version() == "v1.1.0"


def test_a_change_request_is_followed_from_open_to_merged_to_released(releases):
    with StandIn() as github:
        engine = github.repository("acme/engine")
        engine.release("v1.0.0")
        base, pull, replacement = engine.head, engine.open_pull("fix/leak"), engine.open_pull("fix/again")
        releases.target(github={"repository": engine.name, "apiUrl": github.api_url})
        reports = {"url": {"changeRequest": pull.url}, "branch": {"branch": "fix/leak"}, "redone": {"branch": "lost"}}
        for name, outputs in reports.items():
            releases.produce(name, **outputs)
            releases.consumer(f"after-{name}", needs=[name])
        releases.land(replacement.url, "redone")
        for name in reports:
            releases.held(f"after-{name}", "not-landed")

        commits = dict.fromkeys(["url", "branch"], engine.merge(pull)) | {"redone": engine.merge(replacement)}
        engine.release("v1.0.1", engine.commit(parent=base))
        engine.release("v1.1.0", draft=True)
        for name, commit in commits.items():
            releases.held(f"after-{name}", "not-released", commit)

        engine.release("v1.2.0")
        for name, commit in commits.items():
            (row,) = releases.file(f"after-{name}")["releases"]
            assert (row["version"], row["commit"]) == ("v1.2.0", commit)


def test_a_human_step_names_its_action_and_waits_for_the_acknowledgement(operator, space, releases):
    space.queue(releaseReminder="2s")
    releases.target(action=UPLOAD)
    releases.produce(branch="fix/leak")
    releases.consumer()
    releases.awaiter("installer", "engine", ">=2.1")
    releases.held("app", "not-landed")
    releases.land("0123abc")
    message = releases.held("app", "awaiting-human-step", UPLOAD)

    eventually(lambda: any(text.endswith(message) for text in releases.events("app", "ReleaseHold")[1:]))
    assert operator.metric("qex_release_wait_seconds", namespace=space.name, target="engine", awaited="person") > 1

    releases.acknowledge("2.0.0")
    releases.acknowledge("two words", job="fix")
    releases.held("app", "not-answered")
    releases.held("installer", "awaiting-human-step", "2.0.0")

    releases.acknowledge("build-77", job="fix")
    releases.acknowledge("2.1.0")
    assert (releases.version(), releases.version("installer")) == ("build-77", "2.1.0")
    assert "lastProbeAt" not in space.wait("engine", "ReleaseTarget", style="human", latest="2.1.0", waiting=0)


def test_adoption_and_the_repository_decide_who_is_held(space, releases):
    rules = [{"match": "git.example/acme/tool*", "adoption": "fast"}]
    space.queue(adoption={"default": "published", "repositories": rules})
    releases.target(action=UPLOAD)
    releases.produce()
    releases.produce("untargeted", "git.example/acme/docs")
    free = {
        "own-choice": {"adoption": "fast"},
        "by-rule": {"repository": "git.example/acme/tools"},
        "same-repository": {"repository": ENGINE},
        "no-target": {"needs": ["untargeted"]},
        "only-after": {"needs": None, "after": ["fix"]},
    }
    held = {
        "by-default": {},
        "against-rule": {"repository": "git.example/acme/tools", "adoption": "published"},
        "other-pipeline": {"repository": ENGINE, "pipeline": "nightly"},
        "consumes": {"needs": ["untargeted"], "consumes": {"untargeted": "engine"}},
        "awaits": {"adoption": "fast", "needs": None, "awaits": [{"target": "engine", "version": "2.0.0"}]},
    }
    for name, spec in (free | held).items():
        releases.consumer(name, **{"adoption": None} | spec)
    assert [len(releases.file(name)["releases"]) for name in free] == [1, 1, 0, 0, 0]
    for name in held:
        releases.held(name, "awaiting-human-step")

    space.patch("QexJob", "by-default", {"spec": {"adoption": "fast"}})
    space.cancel("against-rule")
    assert releases.version("by-default") == ""
    space.wait("against-rule", phase="Cancelled")
    space.wait("engine", "ReleaseTarget", waiting=3)


def test_the_default_target_is_chosen_whenever_it_is_applied(space, releases):
    releases.target("store", action=UPLOAD)
    releases.produce()
    releases.consumer("early")
    assert releases.row("early", "awaiting-human-step")["target"] == "store"
    releases.target("mirror", action=UPLOAD)
    space.wait("mirror", "ReleaseTarget", observedGeneration=1)
    releases.consumer("undecided")
    releases.held("undecided", "not-answered")

    releases.target(action=UPLOAD, default=True)
    for name in ("early", "undecided"):
        space.wait(name, releases=lambda rows: rows[0].get("target") == "engine")
    releases.acknowledge("1.0.0", "store", job="fix")
    space.delete("ReleaseTarget", "mirror")
    space.delete("ReleaseTarget", "engine")
    releases.held("early", "not-answered", "engine")


def test_time_in_a_hold_is_not_queue_time(space, releases):
    releases.target(action=UPLOAD)
    space.hold("holder", locks=["db"])
    releases.awaiter("app", "engine", locks=["db"], maxQueueTime="2s")
    space.job("unheld", locks=["db"], maxQueueTime="2s")
    space.wait("unheld", phase="Expired")
    lifted = time.time()
    releases.acknowledge("1.0.0")
    assert seconds(space.wait("app", phase="Expired")["finishedAt"]) - lifted > 1


def test_a_pin_that_awaits_a_person_stays_a_draft_until_it_is_acknowledged(space, releases):
    releases.target(action=UPLOAD)
    releases.produce()
    releases.consumer("pins", {"changeRequest": CHANGE}, adoption="fast", repository=APP)
    releases.consumer("asks", {"changeRequest": CHANGE}, needs=None, repository=APP, draft=True)
    space.wait("pins", phase="AwaitingRelease", message=lambda message: UPLOAD in message)
    releases.acknowledge("1.0.0", job="fix")
    space.wait("pins", phase="Succeeded", attempts=2)
    assert releases.file("pins")["draft"] is False
    assert (releases.file("asks")["releases"], releases.file("asks")["draft"]) == ([], True)


def test_a_target_that_nobody_awaits_is_fetched_only_for_a_baseline(space, releases, server):
    # A baseline must be fetched within one interval of the landing, so this interval is long until then.
    releases.target(http={"url": server.serve("/engine", "1.0.0")}, interval="1h")
    for name in ("unused", "clock"):
        releases.target(name, f"git.example/acme/{name}", http={"url": server.serve(f"/{name}", "1.0.0")})
    releases.awaiter("ticking", "clock", ">=2")
    space.wait("engine", "ReleaseTarget", waiting=0)
    releases.produce(branch="fix/leak")
    releases.land("0123abc")
    space.wait("fix", landed=lambda landed: landed["baselines"])
    space.wait("engine", "ReleaseTarget", latest="1.0.0")
    space.patch("ReleaseTarget", "engine", {"spec": {"probe": {"interval": "1s"}}})
    space.wait("engine", "ReleaseTarget", observedGeneration=2)
    eventually(lambda: ready(space, "unused")[:2] == ("True", "NotProbed"))

    def stored():
        watched = [("ReleaseTarget", "engine"), ("ReleaseTarget", "unused"), ("QexJob", "fix")]
        return [space.get(*each)["metadata"]["resourceVersion"] for each in watched]

    before = stored()
    releases.probed("clock", times=3)
    assert (server.hits("/engine"), server.hits("/unused"), stored()) == (1, 0, before)

    server.serve("/engine", "1.1.0")
    releases.consumer()
    assert releases.version() == "1.1.0"


def test_without_a_baseline_only_an_acknowledgement_settles_it(releases, server):
    releases.target(http={"url": server.serve("/latest", status=500)})
    releases.produce()
    releases.consumer()
    releases.held("app", "not-answered", "500")
    releases.probed()
    server.serve("/latest", "9.0.0")
    releases.space.wait("engine", "ReleaseTarget", latest="9.0.0")
    releases.held("app", "not-answered")
    releases.acknowledge("8.0.0", job="fix")
    assert releases.version() == "8.0.0"


def test_a_hold_says_why_a_version_cannot_be_seen(releases, server):
    releases.target(http={"url": server.serve("/latest", "2.2.0")})
    releases.produce(version="2.3.0rc1")
    releases.consumer()
    releases.awaiter("overtaken", "engine", "2.1.0")
    releases.awaiter("candidate", "engine", "2.3.0-rc.1")
    releases.held("overtaken", "not-released", "names only its latest version")
    for name in ("app", "candidate"):
        releases.held(name, "not-released", "probe.prereleases")
    releases.acknowledge("2.1.0")
    assert releases.version("overtaken") == "2.1.0"


def test_a_bad_answer_fails_no_job_lifts_no_hold_and_delays_no_other_probe(space, releases, server):
    causes = {
        "hangs": (server.hang("/hangs"), "no answer within 2s"),
        "redirects": (server.redirect("/redirects", f"http://localhost:{server.port}/good"), "not an allowed host"),
        "megabytes": (server.serve("/megabytes", "9" * 3_000_000), "limit of 1 MiB"),
        "html": (server.serve("/html", "<html>2.0.0</html>"), "HTML"),
        "lines": (server.serve("/lines", "2.0.0\n2.1.0\n"), "several lines"),
        "control": (server.serve("/control", "2.0.0\x1b[2J"), "control characters"),
        "option": (server.serve("/option", "--version=2.0.0"), "not a version"),
    }
    releases.target("stuck", http={"url": server.hang("/stuck")}, timeout="1h")
    releases.awaiter("stuck", "stuck")
    for name, (url, _) in causes.items():
        releases.target(name, http={"url": url}, timeout="2s" if name == "hangs" else "1m", interval="1h")
        releases.awaiter(name, name)
    for name, (_, cause) in causes.items():
        assert releases.held(name, "not-answered", cause).isprintable()
        eventually(lambda name=name: ready(space, name)[:2] == ("False", "NotAnswered"))
        assert cause in ready(space, name)[2]

    space.patch("ReleaseTarget", "html", {"spec": {"probe": {"http": {"url": server.serve("/mended", "2.0.0")}}}})
    assert releases.version("html") == "2.0.0"
    eventually(lambda: ready(space, "html")[0] == "True")
    releases.held("stuck", "no-answer-yet")
    assert (server.hits("/stuck"), server.hits("/good")) == (1, 0)


def test_an_event_about_many_targets_names_each_and_the_choices(space, releases):
    space.queue(releaseReminder="1s")
    names = [f"store-{number}" for number in range(5)]
    for name in names:
        releases.target(name, action="fill in the form and " * 24)
    releases.consumer(needs=None, awaits=[{"target": name, "version": "1.0.0"} for name in names])
    event = eventually(lambda: [text for text in releases.events("app", "ReleaseHold") if "fill in" in text])[-1]
    assert [name for name in names if name in event] == names
    assert event.endswith("cancel the job.")


def test_an_output_that_is_not_one_word_is_unusable(releases, server):
    releases.target(http={"url": server.serve("/latest", "1.0.0")})
    reports = {"version": "1.0.0\x1b[2J", "branch": "fix\tleak", "commit": "--all", "changeRequest": "see the log"}
    for index, (output, value) in enumerate(reports.items()):
        releases.produce(f"fix-{index}", **{output: value})
        releases.consumer(f"app-{index}", needs=[f"fix-{index}"])
    for index, output in enumerate(reports):
        releases.held(f"app-{index}", "not-answered", output)
    releases.consumer(needs=["fix-1", "fix-2"], adoption="fast")
    assert {(row["branch"], row["commit"]) for row in releases.file()["releases"]} == {("", "")}


def test_a_broken_template_shows_in_the_status_and_falls_back(space, releases, server):
    releases.target(http={"url": server.serve("/latest", "1.0.0")}, instructions="Use {{ verison }}")
    releases.produce(version="1.0.0")
    releases.consumer()
    (row,) = releases.file()["releases"]
    assert row["instructions"] == f"Replace the git pin on {ENGINE} with version 1.0.0 of engine."
    eventually(lambda: ready(space, "engine")[:2] == ("False", "BrokenTemplate"))
    assert "verison" in ready(space, "engine")[2]


def test_a_job_probe_answers_with_its_output(space, releases, tmp_path):
    latest = tmp_path / "latest"
    latest.touch()
    releases.target(job={"command": ["cat", str(latest)]})
    releases.target("fails", job={"command": ["sh", "-c", "echo 2.0.0; echo no login >&2; exit 3"]}, interval="1h")
    endless = "while true; do printf '%5000s' x; sleep 1; done"
    releases.target("endless", job={"command": ["sh", "-c", endless]}, interval="1h", timeout="1h")
    releases.awaiter("a-misspelt-queue", "engine", queue="no-such-queue")
    for name in ("engine", "fails", "endless"):
        releases.awaiter(name, name)

    releases.held("engine", "not-released")
    latest.write_text("1.0.0\n")
    assert releases.version("engine") == "1.0.0"
    releases.held("fails", "not-answered", "exited with 3 (no login)")
    releases.held("endless", "not-answered", "longer than 4096 bytes")


def test_a_job_probe_that_lacks_its_queue_runs_as_soon_as_that_exists(space, releases):
    queue = f"{space.name}-late"
    releases.target(job={"command": ["echo", "1.0.0"]}, interval="1h")
    releases.awaiter("engine", "engine", queue=queue)
    releases.row("engine", "not-answered", f"Queue {queue}")
    space.create("QexQueue", queue)
    assert releases.version("engine") == "1.0.0"
