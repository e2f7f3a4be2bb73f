"""A job whose node is coming is `Starting`, but it is its start that people wait for."""

import pytest

from qex.api.job import Job
from qex.cli.output import estimates
from qex.client.runs import Run, RunState
from support.planning.builders import machine
from support.planning.cloud import SCAN, CloudWorld, Group
from support.reader import screen, why


def with_a_node_coming(*, came_before):
    world = CloudWorld(Group("build", most=9, takes=120))
    if came_before:
        world.submit("earlier", cpu=4, expectedRunTime="1h")
        world.run(140)
    world.submit("a", cpu=4, expectedRunTime="10m")
    world.run(SCAN)
    assert (world["a"].phase, world["a"].reason) == ("Starting", "NodeComing")
    return world


def test_why_gives_the_arrival_of_the_node_as_the_start():
    world = with_a_node_coming(came_before=True)
    outlook, start = why(world, "a").outlook, world["a"].estimated_start
    assert start > world.now + 60
    assert (outlook.start, outlook.end) == (start, start + 600)


def test_a_list_shows_the_start_and_not_the_end():
    world = with_a_node_coming(came_before=True)
    ((cell,),) = estimates.column([why(world, "a").asked.job], {}, world.now)
    assert cell.startswith("starts")


def test_a_list_shows_a_job_whose_node_is_late_as_overdue():
    world = with_a_node_coming(came_before=True)
    assert estimates.column([why(world, "a").asked.job], {}, world.now + 3600) == [("overdue",)]


def test_the_page_is_told_that_the_job_has_yet_to_start():
    world = with_a_node_coming(came_before=True)
    row = screen(world, "job", namespace="ci", name="a")["job"]
    assert (row["underWay"], row["estimatedStart"]) == (False, world["a"].estimated_start)


def test_before_the_first_node_has_come_there_is_no_estimate():
    outlook = why(with_a_node_coming(came_before=False), "a").outlook
    assert (outlook.start, outlook.end) == (None, None)
    assert "new node" in outlook.depends_on


def test_a_node_that_is_late_leaves_no_estimate():
    world = with_a_node_coming(came_before=True)
    world.now += 3600
    outlook = why(world, "a").outlook
    assert (outlook.start, outlook.end) == (None, None)


def test_a_job_whose_pod_has_no_answer_yet_is_not_said_to_have_run():
    world = CloudWorld(Group("build"))
    world.submit("a", expectedRunTime="10m")
    assert world["a"].reason == "Unschedulable"
    outlook = why(world, "a").outlook
    assert (outlook.start, world["a"].is_under_way) == (None, False)
    assert "has not started" in outlook.depends_on


def test_once_the_pod_is_bound_the_estimate_is_of_its_end():
    world = with_a_node_coming(came_before=True)
    world.backend.starts = False
    world.run(130)
    assert (world["a"].phase, world["a"].is_under_way) == ("Starting", True)


def test_a_job_whose_node_is_coming_is_counted_and_drawn_as_waiting():
    world = with_a_node_coming(came_before=True)
    page = screen(world, "queue")
    assert (page["counts"]["running"], page["counts"]["waiting"]) == (1, 1)
    blocks = [(each["when"], each["start"]) for each in page["timeline"]["blocks"] if each["name"] == "a"]
    assert blocks == [("future", world["a"].estimated_start)]
    assert Run("ci", "run", [world.get(Job, "a")]).state is RunState.QUEUED


def test_a_dependant_should_start_when_the_job_whose_node_is_coming_has_ended():
    world = with_a_node_coming(came_before=True)
    world.submit("b", cpu=4, needs=["a"], expectedRunTime="10m")
    assert why(world, "b").outlook.start - world["a"].estimated_start == pytest.approx(600, abs=1)


def test_a_dependant_is_told_of_the_node_if_no_time_is_known_for_it():
    world = with_a_node_coming(came_before=False)
    world.submit("b", needs=["a"], expectedRunTime="10m")
    outlook = why(world, "b").outlook
    assert (outlook.start, outlook.jobs) == (None, (("ci", "a"),))
    assert "a node" in outlook.depends_on


@pytest.mark.parametrize("group", [Group("big", cpu=16, out_of_stock=True), Group("big", cpu=16, most=0)])
def test_a_reader_without_the_nodes_gets_no_start_for_a_job_that_only_a_refused_node_could_hold(group):
    world = CloudWorld(group, machines=[machine("small", 4)])
    world.submit("a", cpu=8, expectedRunTime="10m")
    world.run(SCAN)
    assert world["a"].phase == "Queued"
    assert why(world, "a").outlook.start is None
