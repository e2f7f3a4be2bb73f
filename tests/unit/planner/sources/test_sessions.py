"""The jobs of `qex run`: nested ones, their history, and a borrowed workspace."""

import pytest

from qex.api.job import JobSpec
from support.planning.world import World

LOCAL = {"socket": "/s", "local": True}
NESTED = LOCAL | {"parent": "outer"}


@pytest.fixture
def host():
    return World(cpu=2, backend="process", maxBypass=0)


def test_a_nested_job_starts_on_a_full_and_paused_queue_and_takes_nothing(host):
    host.start("outer", cpu=2, session=LOCAL)
    host.submit("head", cpu=2)
    host.edit_queue(pause={})
    host.submit("inner", session=NESTED)
    assert host.shown("head", "inner") == "Paused Running"
    assert not host["inner"].claim


def test_a_nested_job_waits_for_a_locks_holder_but_not_for_a_job_that_waits_for_its_parent(host):
    host.start("outer", session=LOCAL)
    host.start("holder", locks=["db"])
    host.submit("head", cpu=2, locks=["db"])
    host.submit("inner", session=NESTED, locks=["db"])
    assert host.shown("head", "inner") == "Lock Lock"
    host.finish("holder")
    assert host.shown("head", "inner") == "Lock Running"


def test_a_nested_job_needs_no_slot_of_its_profile(host):
    host.profile("builder", slots=1)
    host.start("outer", profile="builder", session=LOCAL)
    host.submit("inner", profile="builder", session=NESTED)
    assert (host.shown("inner"), host["inner"].admission.slot) == ("Running", None)


def test_a_job_cannot_pass_the_queue_of_a_cluster_by_calling_itself_nested(world):
    world.submit("inner", session=NESTED)
    assert world.shown("inner") == "NotAllowed"


def test_the_same_command_in_another_folder_has_another_history():
    one, again, other = (JobSpec(command=["make"], working_dir=each, session=LOCAL) for each in ("/a", "/a", "/b"))
    assert one.lineage == again.lineage != other.lineage


def test_a_session_borrows_a_workspace_only_from_its_own_namespace(world):
    world.start("build", pipeline="run", workspace={})
    world.finish("build", 1)
    world.submit("shell", "other/shell", session={"socket": "/s", "workspaceOf": "build"})
    mount = world.launch("shell").workspace
    assert (mount.name, mount.exists) == (world["build"].workspace, True)
    assert world["other/shell"].phase == "Failed"
