"""An elastic Queue beside an autoscaler."""

import random

import pytest

from qex.api.job import Job
from qex.api.pool import Pool
from qex.api.reasons import Reason
from qex.planner import decisions as do
from qex.planner.inputs.autoscaling import Autoscaling, NodeAnswer
from qex.planner.inputs.workloads import Role, State
from support.blockers import blockers
from support.oracle import judge
from support.planning.builders import machine
from support.planning.cloud import SCAN, CloudWorld, Group
from support.planning.github import SOURCE
from support.planning.listing import listed


def on(group):
    return {"podTemplate": {"spec": {"nodeSelector": {"group": group}}}}


def names(count, stem="j"):
    return [f"{stem}{number:03}" for number in range(count)]


def at_the_limit(most=1, **queue):
    """Each node is taken by four jobs of one CPU, and the autoscaler has refused one more."""
    world = CloudWorld(Group("build", most=most), **queue)
    world.submit(*names(4 * most, "busy"), expectedRunTime="1h")
    world.run(140)
    world.submit("refused")
    world.run(SCAN)
    world.edit("refused", cancel=True)
    return world


def test_a_job_asks_for_a_node_and_says_that_it_is_coming():
    world = CloudWorld(Group("build"), startTimeout=30)
    world.submit("a")
    assert (world["a"].phase, world["a"].reason) == ("Starting", "Unschedulable")
    world.run(120)
    assert (world["a"].reason, blockers(world, "a"), world["a"].estimated_start) == ("NodeComing", ["build"], None)
    world.run(SCAN)
    assert (world.shown("a"), world["a"].attempts) == ("Running", 1)
    assert [(each.name, each.nodes) for each in world.status().autoscaling.groups] == [("build", 1)]


def test_the_estimate_comes_from_the_nodes_that_came_before():
    world = CloudWorld(Group("quick", most=9, takes=40), Group("slow", most=9, takes=300))
    for name in names(3):
        world.submit(name, cpu=4, **on("slow"))
        world.submit(f"quick-{name}", cpu=4, **on("quick"))
        world.run(320)
    world.submit("next", cpu=4, **on("slow"))
    world.run(SCAN)
    told = world["next"].estimated_start
    world.run(320)
    assert abs(world["next"].started_at - told) <= SCAN
    assert world["next"].estimated_start is None


def test_start_timeout_runs_anew_once_the_pod_is_bound():
    world = CloudWorld(Group("build", takes=580))
    world.backend.starts = False
    world.submit("a")
    world.run(590 + 590)
    assert world["a"].phase == "Starting"
    world.run(20)
    assert world["a"].phase == "Failed"


def test_with_no_answer_a_job_queues_again_after_start_timeout():
    world = CloudWorld(startTimeout=30)
    world.submit("a")
    world.wait(31)
    assert world.shown("a") == "Backoff"


def test_a_burst_gets_its_nodes_in_one_scan():
    world = CloudWorld(Group("build", most=50))
    world.submit(*names(40))
    world.run(140)
    assert set(world.shown(*names(40)).split()) == {"Running"}
    assert (world.scans_that_grew, len(world.backend.machines)) == (1, 10)


def test_the_first_jobs_in_order_keep_the_coming_nodes_and_the_rest_are_taken_back():
    world = CloudWorld(Group("build", most=1))
    world.submit(*names(6), retries=0, locks=[])
    world.submit("urgent", priority=9, retries=0)
    world.run(SCAN)
    order = ["urgent", *names(6)]
    assert [world[name].reason for name in order] == ["NodeComing"] * 4 + ["NodeLimit"] * 3
    assert (world["j005"].attempts, world["j005"].retries, world.status().used["cpu"]) == (0, None, 4000)
    world.run(140)
    assert world.shown(*order[:4]) == "Running Running Running Running"


def test_a_node_is_coming_for_a_pod_that_differs_from_the_answered_one_only_in_default_tolerations():
    world = CloudWorld(Group("build", most=2))
    default = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}
    world.submit("asked")
    world.run(SCAN)
    world.submit("unanswered", podTemplate={"spec": {"tolerations": [default]}})
    world.run(1)
    assert [world[name].reason for name in ("asked", "unanswered")] == ["NodeComing"] * 2


def test_teams_take_turns_at_the_coming_nodes():
    world = CloudWorld(Group("build", most=1), fairShare={})
    world.submit(*names(6, "flood/j"))
    world.submit(*names(2, "other/j"))
    world.run(140)
    assert world.shown("flood/j000", "flood/j001", "other/j000", "other/j001") == "Running Running Running Running"


def test_a_job_that_is_taken_back_frees_its_lock_and_still_expires():
    world = CloudWorld(Group("build", most=0), machines=[machine("system", 1)])
    world.submit("large", cpu=4, locks=["db"], maxQueueTime=100)
    world.submit("small", locks=["db"])
    world.run(SCAN)
    assert world.shown("small") == "Running"
    world.run(100)
    assert world.shown("large") == "Expired"


def test_a_pod_that_is_bound_just_as_it_is_taken_back_runs_once():
    world = CloudWorld(Group("build", most=0), machines=[machine("full", 1)])
    world.start("busy")
    world.submit("a", retries=0)
    world.backend.binds_when_taken_back = "full"
    world.run(SCAN)
    assert world.did(do.TakeBack)
    assert (world.shown("a"), world["a"].admission.number, world["a"].admission.taken_back) == ("Running", 1, False)


def test_a_pod_that_was_taken_back_is_kept_until_its_job_is_stored_as_queued():
    world = CloudWorld(Group("build", most=0))
    world.submit("a", retries=0)
    pod = world["a"].runner
    world.backend.change(pod, answer=NodeAnswer(Reason.NODE_LIMIT, world.now))
    while not world.backend.workloads[pod].ending:
        world.step()
    world.restart()
    assert not any(isinstance(each, do.Remove) for each in world.decide().actions)
    assert (world.shown("a"), world["a"].attempts, list(world.backend.workloads)) == ("NodeLimit", 0, [])


def test_at_the_limit_priority_decides_and_jobs_have_an_estimate():
    world = at_the_limit()
    world.submit("low", expectedRunTime="1h")
    world.submit("high", priority=9, expectedRunTime="1h")
    world.wait(4)
    assert world.shown("low", "high") == "NodeLimit NodeLimit"
    assert world["high"].estimated_start == pytest.approx(world["busy000"].started_at + 3600, abs=60)
    world.finish("busy000")
    assert world.shown("low", "high") == "NodeLimit Running"


def test_small_jobs_pass_a_large_one_only_a_bounded_number_of_times_even_while_it_asks_again():
    world = at_the_limit(reserveAfter="1h")
    world.submit("large", cpu=4)
    world.submit(*names(8, "small"))
    started = []
    while world["large"].phase != "Running":
        world.run(SCAN)
        running = [job.name for job in world.snapshot.jobs.values() if job.status.phase == "Running"]
        started += [name for name in running if name.startswith("small") and name not in started]
        if "large" not in running:
            world.finish(running[0])
    assert len(started) == 2


def test_a_short_job_is_backfilled_at_the_limit():
    world = at_the_limit(maxBypass=0, backfill=True)
    world.submit("large", cpu=4)
    world.submit("long", expectedRunTime="5h")
    world.submit("short", expectedRunTime="1m")
    world.finish("busy000")
    assert world.shown("long", "short") == "NodeLimit Running"


def test_only_the_first_job_asks_again_and_at_growing_intervals():
    world = at_the_limit()
    world.submit(*names(5))
    world.run(1200)
    asks = [world[name].admission.number if world[name].admission else 0 for name in names(5)]
    assert 5 <= asks[0] <= 8 and asks[1:] == [0] * 4


def test_a_raised_limit_is_noticed_at_once_and_then_all_ask():
    world = at_the_limit()
    world.submit(*names(8))
    world.run(300)
    world.groups[0].most = 3
    world.run(3 * SCAN)
    assert {world[name].reason for name in names(8)} == {"NodeComing"}


def test_a_raised_limit_is_noticed_though_the_job_that_asks_gets_an_existing_node_first():
    world = at_the_limit()
    world.submit(*names(8))
    world.run(600)
    world.groups[0].most = 3
    world.publish()
    world.settle()
    assert world.shown("j000", "j001") == "Starting NodeLimit"
    world.finish("busy000")
    world.run(SCAN)
    assert world.shown("j000") == "Running" and {world[name].reason for name in names(8)[1:]} == {"NodeComing"}


def test_all_jobs_ask_after_a_raised_limit_if_no_single_pod_stays_pending_until_a_scan():
    world = at_the_limit()
    world.submit(*names(12))
    world.run(600)
    world.groups[0].most = 3
    world.publish()
    for name in names(4, "busy"):
        world.finish(name)
        world.wait(6)
    assert set(world.shown(*names(12)[4:]).split()) == {"Starting"}


def test_a_restart_at_the_limit_does_not_make_every_job_ask():
    world = at_the_limit()
    world.submit(*names(5))
    world.restart()
    assert set(world.shown(*names(5)).split()) == {"NodeLimit"}


@pytest.mark.parametrize(("stuck", "reason"), [({"cpu": 64}, "NoNodeFits"), ({"cpu": 4} | on("spot"), "ScaleUpFailed")])
def test_a_job_that_gets_no_node_delays_no_other(stuck, reason):
    world = CloudWorld(Group("spot", out_of_stock=True), Group("build"), cpu=64, maxBypass=0)
    world.submit("stuck", **stuck)
    world.submit("other", cpu=4, **on("build"))
    world.run(SCAN)
    assert world.shown("stuck") == reason and "the autoscaler's words" in world["stuck"].message
    world.run(130)
    assert world.shown("other") == "Running"


def test_a_job_runs_once_the_cloud_has_nodes_again():
    world = CloudWorld(Group("spot", out_of_stock=True))
    world.submit("a")
    world.run(300)
    world.groups[0].out_of_stock = False
    world.run(150)
    assert (world.shown("a"), world.status().autoscaling.refusals) == ("Running", ())


def test_the_reason_follows_the_groups_without_waiting_for_the_next_answer():
    world = CloudWorld(Group("spot", most=2, takes=SCAN))
    world.submit("running", cpu=4)
    world.run(3 * SCAN)
    world.groups[0].out_of_stock = True
    world.submit("it")
    world.run(400)
    assert world.shown("it") == "ScaleUpFailed"
    world.groups[0].out_of_stock, world.groups[0].most = False, 1
    world.publish()
    world.settle()
    assert world.shown("it") == "NodeLimit" and "autoscaler's words" not in world["it"].message
    world.groups[0].out_of_stock, world.groups[0].most = True, 2
    world.publish()
    world.settle()
    assert world.shown("it") == "ScaleUpFailed" and "out of stock" in world["it"].message


def test_growing_comes_before_preempting():
    world = CloudWorld(Group("build", most=2))
    world.submit(*names(4), preemptible=True)
    world.run(140)
    world.submit("grows", cpu=4, priority=5)
    world.run(140)
    assert world.shown("grows") == "Running" and not world.events("Preempted")
    world.submit("preempts", priority=5)
    world.run(2 * SCAN)
    assert world.shown("preempts") == "Running" and len(world.events("Preempted")) == 1


def test_nothing_is_preempted_for_a_node_that_does_not_exist():
    world = CloudWorld(Group("build"), cpu=4)
    world.submit(*names(4), preemptible=True)
    world.run(140)
    world.submit("arm", cpu=4, priority=9, **on("arm"))
    world.run(60)
    assert not world.events("Preempted")


def test_no_budget_is_reserved_for_a_job_that_no_node_could_hold():
    world = CloudWorld(Group("build"), cpu=4, maxBypass=0)
    world.submit("arm", cpu=4, **on("arm"))
    world.submit("first")
    world.run(700)
    world.submit("second")
    assert world.shown("arm", "first", "second") == "NoNodeFits Running Running"


def with_a_full_budget():
    """The budget of 8 CPU is taken, and the group `large` has no node yet."""
    world = CloudWorld(Group("build", most=2), Group("large", cpu=8), cpu=8, maxBypass=0)
    world.submit(*names(8, "busy"), **on("build"))
    world.run(140)
    return world


def probe_pods(world):
    return [each for each in world.backend.launches.values() if each.tag.role is Role.PROBE]


def test_the_budget_does_not_drain_for_a_job_that_can_never_fit():
    world = with_a_full_budget()
    world.submit("arm", cpu=8, **on("arm"))
    world.submit(*names(3), **on("build"))
    for number, name in enumerate(names(3)):
        world.finish(f"busy00{number}")
        world.run(SCAN)
        assert world.shown("arm", name) == "NoNodeFits Running"
        world.run(700)
    assert world["arm"].admission is None and {each.argv for each in probe_pods(world)} == {("true",)}


def test_the_budget_is_reserved_for_a_job_that_a_new_node_can_hold():
    world = with_a_full_budget()
    world.submit("large", cpu=8, **on("large"))
    world.submit("small", **on("build"))
    world.finish("busy000")
    world.run(140)
    assert world.shown("large", "small") == "Capacity BehindHead"
    assert len(probe_pods(world)) == 1 and probe_pods(world)[0].name not in world.backend.workloads
    for name in names(8, "busy")[1:]:
        world.finish(name)
    assert world.shown("large") == "Running"


def test_a_new_group_is_noticed_while_the_budget_is_full():
    world = with_a_full_budget()
    world.submit("arm", cpu=8, **on("arm"))
    world.run(700)
    world.groups += (Group("arm", cpu=8),)
    world.run(3 * SCAN)
    assert (world.shown("arm"), world.status().head.reserved) == ("Capacity", True)


def test_no_probe_pod_asks_for_a_node_beyond_the_budget_while_like_pods_wait_for_theirs():
    world = CloudWorld(Group("build", most=9), cpu=4, maxBypass=0)
    world.submit(*names(6))
    world.run(300)
    assert (probe_pods(world), len(world.backend.machines)) == ([], 1)


def test_a_probe_pod_that_gets_no_answer_is_deleted():
    world = CloudWorld(machines=[machine("system", 4)], cpu=4, maxBypass=0)
    world.start("busy")
    world.submit("arm", cpu=4, **on("arm"))
    world.wait(61)
    assert len(probe_pods(world)) == 1 and not world.backend.pending


@pytest.mark.parametrize("cpu", [8, 64], ids=["its group is still full", "it can never fit"])
def test_a_larger_job_at_the_front_does_not_keep_smaller_ones_from_a_raised_limit(cpu):
    world = at_the_limit()
    world.groups += (Group("large", cpu=8, most=0),)
    world.submit("large", cpu=cpu)
    world.submit("small")
    world.run(900)
    world.groups[0].most = 2
    world.run(3 * SCAN)
    assert world["small"].reason == "NodeComing"


def test_a_queue_that_is_not_elastic_says_that_it_could_be():
    world = CloudWorld(Group("build"), machines=[machine("system", 2)], elastic=False)
    world.submit("arm", **on("arm"))
    world.submit("locked", needs=["arm"])
    assert "elastic: true" in world["arm"].message and "elastic" not in world["locked"].message
    world.backend.autoscaling = Autoscaling()
    world.settle()
    assert "elastic" not in world["arm"].message


def test_a_job_that_is_too_large_for_the_node_of_its_workspace_waits_until_that_is_free():
    world = CloudWorld(
        Group("large", cpu=8), machines=[machine("small", 2, labels={"kubernetes.io/hostname": "small"})]
    )
    world.start("checkout", pipeline="one", workspace={})
    world.submit("build", cpu=8, pipeline="one", workspace={})
    assert world.shown("build") == "NoNodeFits"
    world.finish("checkout")
    world.run(140)
    assert world.shown("build") == "Running"


def test_a_share_of_a_growing_cluster_never_keeps_a_team_from_its_first_job():
    world = CloudWorld(Group("build", most=9), fairShare={"teams": [{"name": "ci", "limit": {"cpu": "50%"}}]})
    world.submit("first", "second", "third")
    assert world.shown("first", "second") == "Starting TeamLimit"
    world.run(140)
    assert (world.shown("first", "second", "third"), world.status().budget["cpu"]) == (
        "Running Running TeamLimit",
        4000,
    )


def test_warm_runners_ask_for_a_node_but_not_while_a_job_waits_at_the_limit():
    world = CloudWorld(Group("build", most=1), startTimeout=30)
    world.profile("small")
    world.pool("small", warm=1)
    world.run(140)
    assert [each.state for each in world.runners()] == [State.RUNNING]
    assert world.status(Pool, "small").backoff is None
    world.submit(*names(6))
    world.run(600)
    assert world.runners() == []


def test_github_jobs_say_that_a_runners_node_is_coming_or_that_the_limit_is_reached():
    world = CloudWorld(Group("build", most=1))
    world.profile("large", cpu=4)
    world.pool("large", github=SOURCE, warm=0)
    for number in (1, 2):
        world.github.queue(number, "self-hosted", "large")
    world.poll()
    jobs = [job.name for job in world.snapshot.jobs.values()]
    world.run(2 * SCAN)
    assert (world.shown(*jobs), blockers(world, jobs[0])) == ("NodeComing NodeLimit", ["large", "build"])
    assert [each.true for each in judge(listed(world), world.now)] == [True, True]
    world.groups[0].most = 2
    world.run(160)
    assert [each.state for each in world.runners()] == [State.RUNNING] * 2
    assert world.status(Pool, "large").backoff is None


@pytest.mark.parametrize("seed", range(3))
def test_every_job_runs_exactly_once_whatever_the_cloud_does(seed):
    chance = random.Random(seed)
    world = CloudWorld(Group("a", most=1, takes=30), Group("b", cpu=8, most=1, takes=50), fairShare={}, backfill=True)
    for step in range(60):
        if step < 30:
            where = chance.choice([{}, on("a"), on("b")])
            name = f"{chance.choice(['x', 'y'])}/j{step}"
            world.submit(name, cpu=chance.choice([1, 2, 4]), priority=chance.randrange(2), retries=0, **where)
        group = chance.choice(world.groups)
        group.out_of_stock, group.most = chance.random() < 0.2, group.most + (chance.random() < 0.05)
        if chance.random() < 0.1:
            world.restart()
        world.run(SCAN)
        end_some(world, chance)
    for group in world.groups:
        group.out_of_stock = False
    for number in range(60):
        world.run(SCAN)
        # By then each refusal from the time of the stock-outs has been asked about again.
        assert number < 3 or [each for each in judge(listed(world), world.now) if each.true is False] == []
        end_some(world, chance)
    jobs = [world.get(Job, "/".join(key)) for key in world.snapshot.jobs]
    assert {(job.status.phase, job.status.attempts) for job in jobs} == {("Succeeded", 1)}


def end_some(world, chance):
    for key, job in list(world.snapshot.jobs.items()):
        if job.status.phase == "Running" and chance.random() < 0.3:
            world.finish("/".join(key))
