"""An elastic Queue together with the other features. Each node holds four jobs of one CPU."""

from random import Random

import pytest

from qex.api.profile import Profile
from qex.api.reasons import FINAL
from qex.planner.inputs.workloads import Cause, Role
from support.planning.builders import machine
from support.planning.cloud import SCAN, CloudWorld, Group
from support.planning.github import SOURCE


def with_an_idle_runner(*groups, slots=None, **queue):
    world = CloudWorld(*groups, machines=[machine("fixed", 4)], **queue)
    world.profile("small", **({"slots": slots} if slots else {}))
    world.pool("small", warm=1)
    return world


def test_the_capacity_of_an_evicted_runner_goes_to_the_job_and_not_to_a_new_runner():
    world = with_an_idle_runner(Group("build", most=9))
    world.start("busy", cpu=3)
    world.submit("a")
    assert world.shown("a") == "Running"


def test_a_github_runner_that_was_evicted_is_not_started_again_on_the_freed_node():
    world = CloudWorld(Group("build", most=3), machines=[machine("fixed", 4)])
    world.profile("large", cpu=4)
    world.pool("large", github=SOURCE, warm=0)
    world.github.queue(1, "self-hosted", "large")
    world.poll()
    world.submit("urgent", cpu=4, priority=5)
    for _ in range(6):
        world.poll()
        world.wait(1)
    assert (world.shown("urgent"), len(world.backend.launches)) == ("Running", 3)


def test_no_runner_is_evicted_for_a_job_that_must_wait_while_the_head_asks_again():
    world = with_an_idle_runner(Group("build", most=0))
    world.start("busy", cpu=3)
    world.submit("large", cpu=4)
    world.run(SCAN)
    while world["large"].phase != "Starting":
        world.wait(1)
    launches = len(world.backend.launches)
    world.submit("small")
    world.settle()
    assert len(world.backend.launches) <= launches + 1


@pytest.mark.parametrize(
    "limit", [{"cpu": 8}, {"slots": 1}, {"fairShare": {"teams": [{"name": "ci", "limit": {"cpu": 8}}]}}]
)
def test_an_idle_runner_gives_up_the_budget_slot_or_team_limit_to_a_job_that_needs_a_new_node(limit):
    world = with_an_idle_runner(Group("big", cpu=16), **limit)
    world.settle()
    world.submit("big", cpu=8, profile="small")
    world.run(140)
    assert world.shown("big") == "Running"


@pytest.mark.parametrize("limit", [{"slots": 1}, {"fairShare": {"teams": [{"name": "ci", "limit": {"cpu": 8}}]}}])
def test_a_refused_job_names_the_refusal_and_not_a_limit_that_only_an_idle_runner_holds(limit):
    world = with_an_idle_runner(Group("big", cpu=16, out_of_stock=True), **limit)
    world.settle()
    world.submit("big", cpu=8, profile="small")
    world.run(100)
    assert (world.shown("big"), len(world.runners())) == ("ScaleUpFailed", 1)
    world.groups[0].out_of_stock = False
    world.run(200)
    assert world.shown("big") == "Running"


def test_no_warm_runner_asks_for_a_node_while_the_pod_of_an_admitted_job_has_yet_to_be_created():
    world = CloudWorld(Group("build", most=9), machines=[machine("fixed", 4)])
    world.profile("small")
    world.submit("a", cpu=4)
    world.pool("small", warm=1)
    while not (launches := world.backend.launches):
        world.step()
    assert [each.tag.role for each in launches.values()] == [Role.JOB]


def test_a_request_that_fits_no_node_does_not_limit_another_jobs_retry_with_more_memory():
    world = CloudWorld(Group("big", cpu=8), machines=[machine("fixed", 4, memory="8Gi")])
    world.start("a", memory="8Gi")
    world.submit("other/mistyped", cpu=640)
    world.run(SCAN)
    world.finish("a", 137, Cause.OUT_OF_MEMORY)
    assert (world.shown("other/mistyped"), world["a"].attempts) == ("NoNodeFits", 2)


@pytest.mark.parametrize(("profile_cpu", "runs_with"), [(8, 8000), (64, 2000)])
def test_a_runner_shrinks_to_an_existing_node_only_if_its_own_size_was_refused(profile_cpu, runs_with):
    world = CloudWorld(Group("big", cpu=16), machines=[machine("fixed", 2)])
    world.submit("other/mistyped", cpu=640)
    world.run(SCAN)
    world.profile("large", cpu=profile_cpu)
    world.pool("large", warm=0)
    world.submit("a", cpu=None, runsOn=["large"])
    world.run(200)
    assert (world.shown("a"), world["a"].claim["cpu"]) == ("Running", runs_with)


def test_a_refusal_of_a_jobs_former_size_holds_back_no_job():
    world = CloudWorld(Group("build", most=9))
    world.profile("mistyped", cpu=64)
    world.submit("a", cpu=None, profile="mistyped")
    world.settle()
    world.edit("mistyped", Profile, resources={"cpu": 1, "memory": "1Gi"})
    world.run(2 * SCAN)
    assert (world["a"].reason, world.status().autoscaling.refusals) == ("NodeComing", ())


@pytest.mark.parametrize(("is_bound_first", "outcome"), [(False, "Cancelled"), (True, "Running")])
def test_a_newer_run_supersedes_a_job_whose_node_is_coming_unless_its_pod_is_bound_first(is_bound_first, outcome):
    world = CloudWorld(Group("build", most=2), machines=[machine("full", 1)])
    world.start("busy")
    world.submit("old", pipeline="first", supersede={"group": "main"})
    world.run(SCAN)
    world.backend.binds_when_taken_back = "full" if is_bound_first else None
    world.submit("new", pipeline="second", supersede={"group": "main"})
    world.run(SCAN)
    assert world.shown("old") == outcome


def test_the_rest_of_a_superseded_run_does_not_start_while_one_of_its_pods_is_taken_back():
    world = CloudWorld(Group("build", most=2), machines=[machine("full", 1)])
    world.start("busy", locks=["db"])
    world.submit("asks", cpu=2, pipeline="first", supersede={"group": "main"})
    world.submit("queued", locks=["db"], pipeline="first", supersede={"group": "main"})
    world.run(SCAN)
    world.submit("new", cpu=2, pipeline="second", supersede={"group": "main"})
    world.end("busy")
    world.run(SCAN)
    assert world.shown("asks", "queued") == "Cancelled Cancelled"


def test_a_job_that_was_taken_back_does_not_keep_its_turn_ahead_of_an_older_run():
    world = CloudWorld(Group("build", most=0), machines=[machine("fixed", 1)])
    world.start("build", pipeline="first")
    world.wait(2)
    world.submit("new", pipeline="second", inOrder="deploy")
    world.run(SCAN)
    world.submit("old", pipeline="first", inOrder="deploy")
    world.finish("build")
    world.run(SCAN)
    assert world.shown("old", "new") == "Running InOrder"


def test_a_job_that_was_taken_back_keeps_its_turn_if_an_older_run_needs_its_result():
    world = CloudWorld(Group("build", out_of_stock=True))
    world.submit("approved-later", pipeline="first", approval={})
    world.wait(5)
    world.submit("original", pipeline="second", inOrder="deploy", dedupeKey="same")
    world.settle()
    world.submit("duplicate", pipeline="first", dedupeKey="same")
    world.submit("old", pipeline="first", inOrder="deploy", needs=["duplicate"])
    world.run(SCAN)
    assert world.shown("original", "duplicate", "old") == "ScaleUpFailed Duplicate Dependency"


def reclaim(world, node):
    del world.backend.machines[node]
    for pod in list(world.backend.workloads.values()):
        if pod.machine == node and not pod.ending:
            world.end(pod.name, None, Cause.DISRUPTED)


def test_a_retry_that_fits_no_node_gives_up_its_locks_though_another_job_does_the_asking():
    world = CloudWorld(Group("spot", out_of_stock=True), machines=[machine("fixed", 1), machine("spot", 4)])
    world.start("holder", cpu=4, locks=["db"])
    world.submit("asks", cpu=4, priority=1)
    world.run(2 * SCAN)
    reclaim(world, "spot")
    world.submit("small", locks=["db"])
    world.run(SCAN)
    assert world.shown("holder", "small") == "Lock Running"


def test_a_retry_whose_pod_gets_no_answer_gives_up_its_locks_after_start_timeout():
    world = CloudWorld(machines=[machine("fixed", 1), machine("spot", 4)], startTimeout=60)
    world.start("holder", cpu=4, locks=["db"])
    reclaim(world, "spot")
    world.submit("small", locks=["db"])
    assert (world["holder"].reason, world.shown("small")) == ("Unschedulable", "Lock")
    world.wait(60)
    assert world.shown("small") == "Running"


def test_a_workspace_does_not_limit_a_retry_to_the_memory_of_its_last_node():
    nodes = [machine("small", 4, memory="8Gi"), machine("spare", 4, memory="64Gi")]
    world = CloudWorld(machines=nodes, elastic=False)
    world.start("a", memory="8Gi", pipeline="run", workspace={})
    world.finish("a", 137, Cause.OUT_OF_MEMORY)
    assert world["a"].attempts == 2


def test_a_request_for_a_node_counts_as_the_queues_last_start_only_when_the_job_starts():
    world = CloudWorld(Group("build", out_of_stock=True))
    world.submit("a")
    world.run(100)
    assert world.status().last_start_at is None
    world.groups[0].out_of_stock = False
    world.run(600)
    assert world.status().last_start_at == int(world["a"].started_at)


def random_spec(random, step):
    features = [
        {"locks": random.sample(["db", "gpu"], random.choice([1, 2]))},
        {"preemptible": True},
        {"retries": 1},
        {"maxQueueTime": 40},
        {"pipeline": f"run-{step // 6}", "workspace": {}},
        {"podTemplate": {"spec": {"nodeSelector": {"group": random.choice(["small", "large"])}}}},
    ]
    spec = {field: value for each in features if random.random() < 0.3 for field, value in each.items()}
    return {"runsOn": ["warm"]} if random.random() < 0.2 else spec


@pytest.mark.parametrize("seed", range(6))
def test_every_job_ends_and_leaves_no_pod_whatever_it_is_combined_with(seed):
    random = Random(seed)
    groups = Group("small", most=1, takes=30), Group("large", cpu=8, most=1, takes=50)
    world = CloudWorld(*groups, fairShare={}, backfill=True, cpu=random.choice(["100%", 10]))
    world.profile("warm")
    world.pool("warm", warm=1)
    names = [f"job-{step}" for step in range(20)]

    def run_and_end_some(submitted, *endings):
        world.run(SCAN)
        for name in submitted:
            if world[name].phase == "Running" and random.random() < 0.4:
                world.finish(name, *random.choice(endings))

    for step, name in enumerate(names):
        world.submit(name, cpu=random.choice([1, 2, 4]), priority=random.randrange(3), **random_spec(random, step))
        random.choice(groups).out_of_stock = random.random() < 0.2
        if random.random() < 0.1:
            world.settle()
            world.restart(1)
        run_and_end_some(names[: step + 1], (0,), (1,), (137, Cause.OUT_OF_MEMORY), (1, Cause.DISRUPTED))
    for group in groups:
        group.out_of_stock = False
    for _ in range(100):
        if not (unfinished := [name for name in names if world[name].phase not in FINAL]):
            break
        run_and_end_some(unfinished, (0,))
    assert unfinished == []
    assert all(each.ending for each in world.backend.workloads.values() if each.tag.role is Role.JOB)
