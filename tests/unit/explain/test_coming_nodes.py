"""A job whose node is coming is `Starting`, but it is its start that people wait for."""

from qex.cli.output import estimates
from support.planning.cloud import SCAN, CloudWorld, Group
from support.reader import screen, why


def with_a_node_coming(*, came_before):
    world = CloudWorld(Group("build", most=9, takes=120))
    if came_before:
        world.submit("earlier", cpu=4)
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
    assert "has not started" in why(world, "a").outlook.depends_on


def test_once_the_pod_is_bound_the_estimate_is_of_its_end():
    world = with_a_node_coming(came_before=True)
    world.backend.starts = False
    world.run(130)
    assert (world["a"].phase, world["a"].is_under_way) == ("Starting", True)
