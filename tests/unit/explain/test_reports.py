"""A World plays the operator, and the reader is given only the objects that it stored."""

import pytest

from qex.api.queue import Queue
from qex.api.reasons import Reason
from qex.explain import replan
from qex.planner.inputs.pod_rules import PodRules, Quota
from qex.planner.inputs.workloads import Taint
from support.external import pod_spec
from support.planning.builders import amounts, key_of, machine
from support.planning.existing import ExistingWorld
from support.planning.world import World
from support.reader import visible_in, why

LINE = [f"job-{number}" for number in range(40)]


def commands(found):
    return [each.command for each in found.remedies]


def blockers(explanation):
    return [each.name for each in explanation.blocked_by]


def priorities(found):
    return [each.priority for each in found.remedies if each.priority is not None]


def test_a_job_deep_in_line_starts_when_it_was_told():
    world = World(cpu=1)
    world.start("first", expectedRunTime="10m")
    world.submit(*LINE, expectedRunTime="10m")
    outlook = why(world, LINE[-1]).outlook
    assert (outlook.start, outlook.end) == (world.now + 40 * 600, world.now + 41 * 600)
    assert outlook.jobs == (key_of("job-38"),)


def test_what_the_history_told_one_job_holds_for_its_whole_lineage():
    world = World(cpu=1)
    world.start("first")
    world.submit(*LINE)
    world.wait(100)
    world.finish("first")
    world.submit("late")
    assert world[LINE[-1]].prediction is None
    assert why(world, "late").outlook.start - world.now == pytest.approx(40 * 100)


@pytest.mark.parametrize("asked", [20, 180])
@pytest.mark.parametrize("time", ["10m", None])
@pytest.mark.parametrize("more", [{}, {"locks": ["db"]}, {"needs": ["first"]}])
def test_leaving_like_jobs_out_of_the_plan_changes_no_answer(more, time, asked, monkeypatch):
    world, spec = World(cpu=2), more | ({"expectedRunTime": time} if time else {})
    world.start("first", expectedRunTime="1m")
    world.submit(*(f"job-{number}" for number in range(200)), **spec)
    found = why(world, f"job-{asked}")
    assert (found.outlook.start is None) == (time is None)
    monkeypatch.setattr(replan, "_DEPTHS", (1000,))
    assert found.data() == why(world, f"job-{asked}").data()


def test_a_job_far_back_is_blocked_by_what_blocks_the_like_jobs_at_the_front_whoever_asks():
    world = World(cpu=4, maxBypass=0)
    world.start("other/running")
    world.submit("other/large", cpu=4)
    world.submit(*LINE)
    assert world[LINE[-1]].blocked_by == ()
    for only in (None, key_of(LINE[0])[0]):
        asked = why(world, LINE[-1], only).asked
        assert (asked.reason, asked.named_jobs) == (Reason.BEHIND_HEAD, [("other", "large")])


def test_a_job_far_back_that_is_like_no_other_is_planned_again():
    world = World(cpu=4, maxBypass=0)
    world.start("running")
    world.submit(*LINE, cpu=4)
    world.submit("small")
    assert world["small"].blocked_by == ()
    asked = why(world, "small").asked
    assert (asked.reason, blockers(asked)) == (Reason.BEHIND_HEAD, [LINE[0]])


def test_a_new_plan_never_contradicts_the_operator():
    world = World(cpu=100)
    world.backend.rules["ci"] = PodRules(quotas=(Quota("team", amounts(2), amounts(0)),))
    world.start("first", cpu=2)
    world.submit(*LINE)
    world.submit("unlike", cpu=2)
    found = why(world, "unlike")
    assert (found.asked.reason, found.position.number, found.outlook.start) == (Reason.QUOTA, 41, None)


def test_learned_sizes_are_taken_from_the_statuses():
    world = World(cpu=4)
    world.start("first", cpu=None)
    world.wait(100)
    world.finish("first", used={"cpu": 2, "memory": "1Gi"})
    world.submit(*LINE, cpu=None)
    assert world[LINE[-1]].claim["cpu"] == 3000
    assert why(world, LINE[-1]).outlook.start - world.now == pytest.approx(39 * 100)


def test_no_estimate_depends_on_a_job_of_unknown_length():
    world = World(cpu=1)
    world.start("first", command=["novel"])
    world.submit("second", expectedRunTime="1m")
    outlook = why(world, "second").outlook
    assert outlook.start is None and outlook.jobs == (key_of("first"),)


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_job_that_fits_no_node_waits_for_a_node_whatever_else_runs(is_busy):
    world = World(cpu=1, machines=[machine(cpu=2)])
    if is_busy:
        world.start("first", command=["novel"])
    world.submit("big", cpu=4, expectedRunTime="1m")
    outlook = why(world, "big").outlook
    assert world["big"].reason == "NoNodeFits"
    assert (outlook.start, outlook.jobs) == (None, ()) and "a node" in outlook.depends_on


def test_no_estimate_depends_on_jobs_that_the_asker_may_not_read():
    world = World(cpu=1)
    world.start("other/first", expectedRunTime="1m")
    world.submit(*LINE, expectedRunTime="1m")
    world.wait(10)
    own = key_of(LINE[0])[0]
    assert why(world, LINE[0], own).outlook.start == world[LINE[0]].estimated_start > world.now
    deep = why(world, LINE[-1], own).outlook
    assert (deep.start, deep.jobs) == (None, ())


@pytest.mark.parametrize(
    ("queue", "ahead", "advised"),
    [
        ({}, 7, [8]),
        ({"maxPriority": 8}, 7, [8]),
        ({"maxPriority": 7}, 7, []),
        ({"maxPriority": 7}, 1000, []),
        ({"maxPriority": 100, "fairShare": {"teams": [{"name": "modest", "maxPriority": 0}]}}, 7, []),
        ({"maxPriority": 7, "fairShare": {"teams": [{"name": "modest", "maxPriority": 50}]}}, 1000, [8]),
    ],
)
def test_only_a_priority_that_would_count_is_advised(queue, ahead, advised):
    world = World(cpu=1, **queue)
    world.start("first")
    world.submit("urgent", priority=ahead)
    world.submit("modest/last")
    assert priorities(why(world, "modest/last")) == advised


def test_the_priority_that_is_advised_under_a_cap_moves_the_job_ahead_of_its_own_team():
    world = World(cpu=1, maxPriority=0)
    world.start("first")
    world.submit("second", priority=3)
    world.submit("last")
    (advised,) = priorities(why(world, "last"))
    world.edit("last", priority=advised)
    world.finish("first")
    assert world.shown("last", "second") == "Running Capacity"


def test_a_job_behind_a_quota_is_held_by_its_own_namespace_and_told_which_quota_to_raise():
    world = World()
    world.backend.rules["ci"] = PodRules(quotas=(Quota("team", amounts(1), amounts(0)),))
    world.start("first", "other/apart")
    world.submit("second")
    found = why(world, "second")
    assert (found.asked.reason, [job.name for job in found.holders]) == (Reason.QUOTA, ["first"])
    assert {"kubectl edit -n ci qexjob/second", "kubectl edit -n ci resourcequota/team"} < set(commands(found))
    assert not priorities(found)


def test_a_preempted_job_is_held_by_the_one_that_took_its_capacity_and_told_how_to_go_next():
    world = World(cpu=1)
    world.start("victim", preemptible=True)
    world.submit("urgent", priority=5)
    world.submit("next", priority=2)
    found = why(world, "victim")
    assert (found.asked.reason, [job.name for job in found.holders]) == (Reason.PREEMPTED, ["urgent"])
    assert priorities(found) == [3]


def test_a_queue_is_resumed_with_no_namespace():
    world = World(pause={})
    world.submit("job")
    assert why(world, "job").remedies[0].command == "qex resume queue default"


def test_a_team_that_has_had_more_is_told_its_standing():
    world = World(cpu=2, fairShare={"teams": [{"name": "a", "weight": 3}]})
    world.start("a/one", "a/two")
    world.wait(3600)
    world.submit("a/three", "a/four")
    world.submit("b/one")
    found = why(world, "a/four")
    assert found.asked.reason is Reason.FAIR_SHARE and "kubectl edit qexqueue/default" in commands(found)
    assert (found.team.team, found.team.claimed, found.team.use) == ("a", 1, pytest.approx(0.5))
    assert (found.position.number, found.position.of, found.position.team) == (2, 2, "a")


def test_a_team_at_its_limit_is_held_by_its_own_jobs():
    world = World(cpu=4, fairShare={"teams": [{"name": "a", "limit": {"cpu": "1"}}]})
    world.start("a/one", "b/one")
    world.submit("a/two")
    found = why(world, "a/two")
    assert [job.key for job in found.holders] == [("a", "one")]
    assert "kubectl edit qexqueue/default" in commands(found) and not priorities(found)


@pytest.mark.parametrize(
    ("node", "cpu"), [({"cordoned": True}, 1), ({"taints": (Taint("gpu", "", "NoSchedule"),)}, 1), ({}, 1000)]
)
def test_requesting_less_is_advised_only_where_size_rules_the_nodes_out(node, cpu):
    world = World(cpu=1000, machines=[machine(**node)])
    world.submit("job", cpu=cpu)
    found = why(world, "job")
    assert found.asked.reason is Reason.NO_NODE_FITS
    assert ("kubectl edit -n ci qexjob/job" in commands(found)) == (cpu == 1000)
    assert ("kubectl get nodes" in commands(found)) == (cpu == 1)


def test_a_field_that_the_chart_manages_is_changed_through_the_chart():
    world = World(cpu=4, memory="1Gi")
    world.edit_metadata("default", Queue, annotations={"qex.dev/managed-spec": '{"budget": {"memory": "1Gi"}}'})
    world.start("first", memory="1Gi")
    world.submit("second", memory="1Gi")
    advised = commands(why(world, "second"))
    assert "kubectl edit qexqueue/default" not in advised
    assert any(each.startswith("helm upgrade") and "defaultQueue.spec.budget.memory=" in each for each in advised)


def test_a_running_job_lists_those_that_wait_for_it():
    world = World()
    world.start("first", locks=["db"])
    world.submit("needs", needs=["first"])
    world.submit("locked", locks=["db"])
    world.submit("apart", needs=["needs"])
    assert [(each.job.name, each.reason) for each in why(world, "first").waiters] == [
        ("needs", Reason.DEPENDENCY),
        ("locked", Reason.LOCK),
    ]


def test_the_job_at_the_root_is_the_one_that_holds_up_the_most():
    world = World()
    world.start("holder", locks=["db"])
    world.start("alone")
    world.submit("locked", locks=["db"])
    world.submit("gate", approval={})
    world.submit("left", needs=["locked"])
    world.submit("right", needs=["locked", "left", "gate"])
    worst = visible_in(world).diagnosis().holding_up_most(3)
    assert [(job.name, count) for job, count in worst] == [("holder", 3), ("gate", 1)]


def test_a_job_that_the_operator_has_left_out_is_told_so():
    world = World()
    visible = visible_in(world)
    metadata = {"namespace": "a", "name": "late", "uid": "late", "resourceVersion": "99"}
    status = {"phase": "Queued", "reason": "Overloaded", "message": "Too many."}
    visible.store.jobs.stored.observe({"metadata": metadata, "spec": {"command": ["make"]}, "status": status})
    found = why(world, "a/late", visible=visible)
    assert (found.asked.reason, found.outlook.start) == (Reason.OVERLOADED, None)
    assert "qex clean --all-namespaces --dry-run" in commands(found)


@pytest.mark.parametrize("needs", [[], ["build"]])
def test_a_matrix_ends_with_its_last_job(needs):
    world = World()
    world.start("build", expectedRunTime=50)
    world.submit("test", needs=needs, matrix={"values": {"n": [1, 2, 3]}, "maxParallel": 1}, expectedRunTime=100)
    assert why(world, "test").outlook.end == world.now + 300 + 50 * len(needs)


def test_a_matrix_has_no_end_if_its_jobs_have_none():
    world = World()
    world.submit("test", matrix={"values": {"n": [1, 2]}})
    assert why(world, "test").outlook.end is None


def test_an_idle_team_takes_no_part_of_the_share():
    world = World(cpu=2, fairShare={})
    world.start("idle/one")
    world.wait(600)
    world.finish("idle/one")
    world.start("a/one", "b/one")
    world.submit("a/two")
    team = why(world, "a/two").team
    assert (team.share, team.of) == (0.5, 2)


@pytest.mark.parametrize("asked", ["a/two", "a/after"])
def test_hidden_jobs_are_not_blamed_for_a_teams_limit(asked):
    world = World(cpu=4, fairShare={"teams": [{"name": "a", "limit": {"cpu": "1"}}]})
    world.start("a/one", "b/one")
    world.submit("a/two")
    world.submit("a/after", needs=["two"])
    found = why(world, asked, "a")
    assert "team's limit" in found.outlook.depends_on and "may not read" not in found.outlook.depends_on
    assert found.hidden_holders == 0


def test_hidden_jobs_are_not_blamed_for_a_cordoned_node():
    world = World(cpu=4, machines=[machine(cordoned=True)])
    world.submit("a/one", "b/one")
    found = why(world, "a/one", "a")
    assert found.asked.reason is Reason.NO_NODE_FITS
    assert "a node" in found.outlook.depends_on and "may not read" not in found.outlook.depends_on


def test_hidden_jobs_are_counted_where_they_do_use_the_capacity():
    world = World(cpu=2)
    world.start("b/one", "b/two")
    world.submit("a/one")
    found = why(world, "a/one", "a")
    assert (found.holders, found.hidden_holders) == ([], 2) and "may not read" in found.outlook.depends_on


def test_acknowledging_is_not_advised_for_a_release_target_that_does_not_exist():
    world = World()
    world.submit("app", awaits=[{"target": "enigne", "version": "2.1.0"}])
    assert not any("acknowledge" in each for each in commands(why(world, "app")))


@pytest.mark.parametrize("cpu", [4, 5])
def test_waiting_is_not_advised_behind_work_that_never_ends(cpu):
    world = ExistingWorld()
    world.pod("agent", pod=pod_spec("1", restartPolicy="Always"))
    world.settle()
    world.submit("large", cpu=cpu)
    found = why(world, "large")
    changes = [each.change for each in found.remedies]
    assert changes[0].startswith("Stop ") and "agent" in changes[0]
    assert not any(each.startswith("Wait") for each in changes)
    assert "never ends" in found.outlook.depends_on
