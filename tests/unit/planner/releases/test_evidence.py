"""What counts as landed, and what as released."""

import pytest

from qex.api.release_target import ReleaseTarget
from qex.planner.inputs.probes import Merge
from support.planning.builders import START
from support.planning.releases import COMMIT, ENGINE, acknowledge, built, row, target

PULL = "https://git.example/acme/engine/pull/7"


def wishes(world):
    world.settle()
    return list(world.last_plan.probes.values())


@pytest.mark.parametrize(
    ("style", "outputs", "seen", "answer"),
    [
        ("http", {"version": "2"}, {"versions": ("2",)}, "released"),
        ("http", {"version": "2"}, {"versions": ("1",)}, "not-released"),
        ("human", {}, None, "awaiting-human-step"),
        ("human", {"branch": "faster"}, None, "not-landed"),
        ("http", {"changeRequest": PULL}, {"versions": ("1",)}, "not-landed"),
        ("http", {"version": "2"}, {"problem": "it timed out"}, "not-answered"),
        ("http", {"version": "2"}, None, "no-answer-yet"),
    ],
)
def test_the_six_answers_stay_distinct(world, style, outputs, seen, answer):
    built(world, style, outputs)
    if seen:
        world.probe("engine", *seen.get("versions", ()), problem=seen.get("problem"))
    assert (row(world).answer, world.shown("app")) == (answer, "Running" if answer == "released" else "Release")
    assert world.condition("Ready", ReleaseTarget, "engine").status == str(answer != "not-answered")


@pytest.mark.parametrize(("outputs", "commit"), [({}, ""), ({"branch": "faster", "commit": COMMIT}, COMMIT)])
def test_work_with_a_commit_or_with_nothing_to_merge_landed_when_the_job_succeeded(world, outputs, commit):
    built(world, outputs=outputs)
    assert (world["engine"].landed.at, world["engine"].landed.commit) == (START, commit)


def test_the_current_landing_outranks_the_commit_output_however_late_it_is_set(world):
    built(world, "git", {"commit": COMMIT})
    for landing in ("abcdef1", "abcdef2"):
        world.wait(3600)
        world.edit("engine", landing=landing)
        assert wishes(world)[0].questions.commits == {landing}
    world.probe("engine", "1", "2", containing={COMMIT: "1", "abcdef1": "1", "abcdef2": "2"})
    assert row(world).version == "2"


@pytest.mark.parametrize(
    ("outputs", "landing", "change"),
    [
        ({"branch": "faster"}, None, "faster"),
        ({"branch": "faster", "changeRequest": PULL}, None, PULL),
        ({}, PULL, PULL),
    ],
)
def test_a_github_probe_sees_the_merge(world, outputs, landing, change):
    built(world, "github", outputs)
    world.edit("engine", landing=landing)
    assert wishes(world)[0].questions.changes == {change}
    world.probe("engine", "1", merges={change: None})
    assert row(world).answer == "not-landed"
    world.probe("engine", "1", "2", merges={change: Merge(COMMIT, world.now)}, containing={COMMIT: "2"})
    assert (row(world).commit, row(world).version) == (COMMIT, "2")


def test_a_reported_version_must_be_published_whatever_else_is(world):
    built(world, "git", {"version": "2.0.0", "commit": COMMIT})
    world.probe("engine", "1.0.0")
    world.probe("engine", "1.0.0", "3.0.0", containing={COMMIT: "3.0.0"})
    assert row(world).answer == "not-released"
    world.probe("engine", "1.0.0", "v2.0.0", "3.0.0")
    assert row(world).version == "v2.0.0"


def test_a_newer_tag_that_lacks_the_commit_lifts_no_hold(world):
    built(world, "git", {"commit": COMMIT})
    world.probe("engine", "1", containing={COMMIT: None})
    world.probe("engine", "1", "2", containing={COMMIT: None})
    assert row(world).answer == "not-released"
    world.probe("engine", "1", "2", "3", containing={COMMIT: "3"})
    assert row(world).version == "3"


@pytest.mark.parametrize("before", [(), ("1.9.0",)])
def test_with_no_other_evidence_a_version_above_the_baseline_counts(world, before):
    built(world)
    world.probe("engine", *before)
    world.restart(down=3600)
    assert row(world).answer == "not-released"
    world.probe("engine", *before, "1.10.0")
    assert row(world).version == "1.10.0"


@pytest.mark.parametrize("others_kept", [0, 150])
def test_the_baseline_is_stored_though_nobody_waits_yet(world, others_kept):
    world.submit(*(f"j{number}" for number in range(others_kept)), cancel=True)
    target(world)
    assert wishes(world) == []
    world.submit("engine", repository=ENGINE)
    world.finish("engine")
    assert [(wish.awaited, wish.fresh_after) for wish in wishes(world)] == [(False, START)]
    world.probe("engine", "1")
    assert ([each.version for each in world["engine"].landed.baselines], wishes(world)) == (["1"], [])


def test_a_baseline_is_trusted_only_from_a_fetch_soon_after_the_landing(world):
    target(world)
    world.probe("engine", "1")
    world.wait(1)
    built(world)
    world.wait(61)
    assert row(world).answer == "not-answered"
    world.probe("engine", "1", "2")
    assert (world.shown("app"), row(world).answer) == ("Release", "not-answered")
    acknowledge(world, "2")
    assert (world.shown("app"), row(world).version) == ("Running", "2")


def test_released_is_final(world):
    built(world, outputs={"version": "2"})
    world.start("running", cpu=4)
    world.probe("engine", "2")
    released = row(world)
    assert (released.released_at, wishes(world)) == (START, [])
    world.wait(60)
    world.probe("engine", problem="it timed out")
    world.probe("engine", "1")
    acknowledge(world, "3")
    world.restart()
    assert (row(world), world.shown("app")) == (released, "Capacity")


def test_all_waits_share_one_fetch_and_each_landing_is_judged_on_its_own(world):
    built(world, "git", {"commit": COMMIT})
    world.submit("later", repository=ENGINE)
    world.submit("other", needs=["later"], adoption="published")
    world.finish("later", outputs={"commit": "abcdef1"})
    assert [wish.questions.commits for wish in wishes(world)] == [{COMMIT, "abcdef1"}]
    assert world.status(ReleaseTarget, "engine").waiting == 2
    world.probe("engine", "2", containing={COMMIT: "2", "abcdef1": None})
    assert (world.shown("app", "other"), world.status(ReleaseTarget, "engine").latest) == ("Running Release", "2")


def test_what_a_deleted_producer_reported_is_kept(world):
    built(world, outputs={"version": "2"})
    world.delete("engine")
    world.probe("engine", "2")
    assert world.shown("app") == "Running"


def test_a_human_step_runs_no_probe_and_only_an_acknowledgement_lifts_it(world):
    built(world, "human")
    world.submit("awaiting", awaits=[{"target": "engine", "version": ">=2"}])
    world.wait(86400)
    assert (world.shown("app", "awaiting"), wishes(world)) == ("Release Release", [])
    acknowledge(world, "2")
    world.edit_metadata("engine", ReleaseTarget, annotations={"qex.dev/released": "1"})
    assert world.shown("app", "awaiting") == "Running Release"
    world.edit_metadata("engine", ReleaseTarget, annotations={"qex.dev/released": "2\n"})  # as a YAML block has it
    assert (world.shown("awaiting"), world.status(ReleaseTarget, "engine").latest) == ("Running", "2")


@pytest.mark.parametrize("name", ["version", "branch", "commit"])
@pytest.mark.parametrize("text", ["two words", "--upload-pack=x", "x" * 256, "bell\x07"])
def test_an_output_that_is_not_one_word_is_unusable(world, name, text):
    built(world, "git", {name: text})
    world.probe("engine", "1")
    assert (row(world).answer, row(world).branch, row(world).commit) == ("not-answered", "", "")
    assert row(world).work.unusable == name


def test_an_acknowledgement_that_is_not_one_word_lifts_nothing(world):
    built(world, "human")
    acknowledge(world, "2\nnote: do something else")
    assert (world.shown("app"), row(world).answer, row(world).version) == ("Release", "not-answered", "")


def test_a_probe_that_was_not_asked_about_the_commit_has_not_answered_for_it(world):
    built(world, "git", {"commit": COMMIT})
    world.probe("engine", "1")
    assert row(world).answer == "no-answer-yet"


def test_a_landing_makes_up_for_an_unusable_commit(world):
    built(world, "git", {"commit": "not-hex"})
    assert row(world).answer == "not-answered"
    world.edit("engine", landing=COMMIT)
    world.probe("engine", "1", containing={COMMIT: "1"})
    assert row(world).answer == "released"


def test_a_repository_with_two_targets_and_no_default_has_no_answer(world):
    target(world, name="second")
    built(world)
    assert (row(world).answer, row(world).target) == ("not-answered", "")


def test_a_target_that_was_failing_stays_unready_through_a_restart_until_it_answers(world):
    built(world, outputs={"version": "2"})
    world.probe("engine", problem="it timed out")
    world.restart(down=30)
    assert world.condition("Ready", ReleaseTarget, "engine").status == "False"
    assert world.status(ReleaseTarget, "engine").failing_since == START
    world.probe("engine", "1")
    assert world.condition("Ready", ReleaseTarget, "engine").status == "True"


def test_a_broken_template_shows_in_the_targets_status(world):
    target(world, instructions="{{ unclosed")
    assert world.condition("Ready", ReleaseTarget, "engine").reason == "BrokenTemplate"


def test_a_fetch_from_before_the_landing_leaves_the_answer_open_for_an_interval(world):
    target(world)
    world.probe("engine", "1")
    world.wait(1)
    built(world)
    assert row(world).answer == "no-answer-yet"


def test_a_consumed_target_of_no_repository_gets_a_baseline_too(world):
    target(world, name="docs", repository=None)
    world.submit("docs")
    world.submit("app", needs=["docs"], consumes={"docs": "docs"}, adoption="published")
    world.finish("docs")
    world.probe("docs", "1")
    assert row(world).answer == "not-released"
    world.probe("docs", "1", "2")
    assert row(world).version == "2"


@pytest.mark.parametrize(("text", "latest", "answer"), [("2", "2", "released"), ("2 or so", None, "not-answered")])
def test_an_acknowledged_target_shows_its_version_if_that_is_one_word(world, text, latest, answer):
    target(world, "human")
    world.submit("app", awaits=[{"target": "engine", "version": ">=2"}])
    world.edit_metadata("engine", ReleaseTarget, annotations={"qex.dev/released": text})
    assert (world.status(ReleaseTarget, "engine").latest, row(world).answer) == (latest, answer)


def test_a_target_that_nobody_awaits_says_that_it_was_not_probed(world):
    target(world)
    assert world.condition("Ready", ReleaseTarget, "engine").reason == "NotProbed"


def test_a_probe_runs_in_a_queue_that_exists(world):
    target(world)
    world.submit("a", queue="absent", awaits=[{"target": "engine", "version": "1"}])
    world.submit("b", awaits=[{"target": "engine", "version": "1"}])
    assert [wish.queue for wish in wishes(world)] == ["default"]
