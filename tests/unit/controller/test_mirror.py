"""Events, listings and answers arrive in any order."""

from itertools import permutations

import pytest

from qex.kube.client import PODS
from qex.kube.mirror import Mirror


def pod(version, name="a"):
    return {"metadata": {"namespace": "ci", "name": name, "resourceVersion": str(version)}}


@pytest.mark.parametrize(("deleted_at", "left"), [(2, [pod(3)]), (4, [])])
def test_the_highest_version_wins_deletions_included(deleted_at, left):
    for versions in permutations([1, 3, deleted_at]):
        mirror = Mirror(PODS, lambda raw, _: raw, lambda *_: None)
        for version in versions:
            (mirror.observe_deletion if version == deleted_at else mirror.observe)(pod(version))
        assert list(mirror.objects.values()) == left


def test_a_listener_that_raises_is_reported_and_stops_nothing():
    mirror, failures = Mirror(PODS, lambda raw, _: raw, lambda *_: 1 / 0), []
    mirror.failed = lambda what, _: failures.append(what)
    mirror.observe(pod(1))
    mirror.observe(pod(2, "b"))
    mirror.observe_deletion(pod(3))
    assert (failures, list(mirror.objects)) == (["pods ci/a", "pods ci/b", "pods ci/a"], [("ci", "b")])
