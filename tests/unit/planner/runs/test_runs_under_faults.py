"""Whole runs on the real write path, with writes lost, delayed and refused, and restarts. Each seed is one day."""

import os
from collections import Counter

import pytest

from qex.api.job import Job
from qex.api.queue import Queue
from qex.api.reasons import FINAL
from qex.planner.inputs.workloads import Cause, Ending, State
from qex.planner.plan import Planner
from support.planning.builders import machine, sizes
from support.planning.lossy import LossyWorld
from support.planning.write_path import NO_ANSWER, QUOTA_CONTENDED

RUNS = 4


def submit(world, run):
    def job(stage, *needs, **spec):
        common = {"command": [stage], "resources": sizes(1), "pipeline": f"r{run}", "workspace": {}}
        world.server.create(Job, f"{stage}{run}", needs=[f"{each}{run}" for each in needs], **common | spec)

    chance = world.random.random
    supersede = {"supersede": {"group": "main", "running": chance() < 0.5}} if chance() < 0.5 else {}
    version = [{"name": "V", "valueFrom": {"outputRef": {"job": f"build{run}", "key": "v"}}}]
    matrix = {"values": {"n": [0, 1, 2]}, "maxParallel": 2, "failFast": chance() < 0.5}
    job("build", **supersede)
    job("test", "build", matrix=matrix, env=version, **supersede)
    job("deploy", "build", "test", env=version, inOrder="production", approval={})


def running(world):
    return [each for each in world.backend.workloads.values() if each.state is State.RUNNING]


def end(world, workload, code):
    world.backend.end(workload.name, Ending(Cause.EXITED, world.clock.now, code, outputs=f"v={workload.tag.job}\n"))
    world.wants_pass = True


def approve(world, runs):
    for name in (f"deploy{run}" for run in runs):
        if (raw := world.server.get(Job, name)) and not raw["spec"]["approval"]:
            world.server.edit(Job, name, approval={"approvedBy": "ana"})


def live_a_day(world):
    random, submitted = world.random, 0
    for _ in range(120):
        match random.choice(["submit", "approve", "restart", "delete", *["end"] * 4, *["time"] * 4]):
            case "submit" if submitted < RUNS and random.random() < 0.5:
                submit(world, submitted := submitted + 1)
            case "approve":
                approve(world, [random.randint(1, RUNS)])
            case "restart":
                world.restart()
            case "delete" if children := [job.name for job in world.jobs() if job.spec.matrix_of]:
                if random.random() < 0.3:
                    world.server.delete(Job, random.choice(children))
            case "end" if running(world):
                end(world, random.choice(running(world)), int(random.random() < 0.1))
            case "time":
                world.clock.now += random.choice([0.3, 3.7, 21.3])
        for _ in range(5):
            world.stumble()
        yield
    approve(world, range(1, RUNS + 1))
    for _ in range(8 * RUNS):
        world.wait(70)
        yield
        for workload in running(world):
            end(world, workload, 0)


@pytest.mark.parametrize("seed", range(int(os.environ.get("QEX_SEEDS", 8))))
def test_runs_keep_their_rules_whatever_becomes_of_the_writes(seed):
    world = LossyWorld(seed, [machine()])
    world.server.create(Queue, "default", budget=sizes(4, "64Gi"))
    world.deliver()
    for _ in live_a_day(world):
        names = [each.tag.job for each in running(world)]
        assert sum(name.startswith("deploy") for name in names) <= 1
        assert all(sum(name.startswith(f"test{run}") for name in names) <= 2 for run in range(1, RUNS + 1))

    assert [job.status.message for job in world.jobs() if job.status.phase not in FINAL] == []
    launches = list(world.backend.launches.values())
    assert set(Counter(each.tag.job for each in launches).values()) <= {1}, "a job ran twice"
    deploys = [each.tag.job for each in launches if each.argv == ("deploy",)]
    assert deploys == sorted(deploys)
    workspaces = {(each.tag.job.removeprefix(each.argv[0])[0], each.workspace.name) for each in launches}
    assert len(workspaces) == len(dict(workspaces)) == len({name for _, name in workspaces})
    for launch in (each for each in launches if each.argv != ("build",)):
        assert launch.env[0].value == "build" + launch.tag.job.removeprefix(launch.argv[0])[0]
    for parent in (job for job in world.jobs() if job.spec.matrix and job.status.phase == "Succeeded"):
        assert sum(each.tag.job.startswith(parent.name) for each in launches) == 3

    (fresh := Planner()).plan(world.snapshot(), world.clock.now)
    assert fresh.index.contents() == world.planner.index.contents()


def test_a_matrix_says_that_a_contended_quota_refuses_its_jobs_and_then_makes_them():
    world = LossyWorld(0, [machine()])
    world.server.create(Queue, "default", budget=sizes(4, "64Gi"))
    world.server.create(Job, "test", command=["make"], resources=sizes(1), matrix={"values": {"n": [0, 1, 2]}})
    world.deliver()
    while world.run_pass():
        world.flush(fault=lambda request: QUOTA_CONTENDED if request.method == "POST" else None)
    assert "Operation cannot be fulfilled on resourcequotas" in world.job("test").status.message
    world.wait(15)
    assert len(running(world)) == 3


def test_one_namespaces_matrices_cannot_fill_the_operator_and_all_run_in_the_end():
    world = LossyWorld(0, [machine()])
    world.writer.matrices.max_jobs = 20
    world.server.create(Queue, "default", budget=sizes(64, "640Gi"), defaults={"ttlAfterFinished": 0})
    for name in ("a", "b", "c", "team/d"):
        world.server.create(Job, name, command=["make"], resources=sizes(1), matrix={"values": {"n": list(range(8))}})
    world.deliver()
    world.wait(1)
    assert Counter(each.tag.namespace for each in running(world)) == {"ci": 8, "team": 8}
    assert "--max-jobs" in world.job("c").status.message
    for _ in range(3):
        for workload in running(world):
            end(world, workload, 0)
        world.wait(15)
    assert len(world.backend.launches) == 32 and not world.jobs() and not world.writer.matrices.refused


@pytest.mark.parametrize("stops_running_jobs", [False, True])
def test_a_matrix_records_the_ending_of_its_job_only_after_that_is_stored(stops_running_jobs):
    """In one pass, a write of the job rests on its matrix, and the matrix's rests on the job's ending."""
    world = LossyWorld(0, [machine()])
    world.server.create(Queue, "default", budget=sizes(4, "64Gi"))
    common = {"command": ["make"], "resources": sizes(1), "supersede": {"group": "main", "running": stops_running_jobs}}
    world.server.create(Job, "old", pipeline="r1", matrix={"values": {"n": [0, 1]}}, **common)
    world.deliver()

    def lose_the_last_jobs_status(request):
        return NO_ANSWER if request.method == "PUT" and "/old-1-" in request.path else None

    while world.run_pass():
        world.flush(fault=lose_the_last_jobs_status)
    world.backend.step(world.clock.now)
    end(world, *running(world), 0)
    world.server.create(Job, "new", pipeline="r2", **common)
    world.restart()
    while world.run_pass():
        world.flush(fault=lose_the_last_jobs_status)
    assert world.stored("old")["phase"] == "Running"
    world.restart()
    world.wait(5)
    assert [job.status.reason for job in world.jobs() if job.name.startswith("old")] == [
        "Superseded",
        "Completed",
        "Superseded",
    ]
