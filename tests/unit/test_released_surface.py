"""Nothing that a release offered disappears. tests/node/test_upgrade.py checks what only a running qex shows."""

import json

import pytest

from support.upgrade import releases, surface


@pytest.fixture(scope="module")
def offered_now():
    return surface.declared()


@pytest.mark.parametrize("part", ["kinds", "reasons", "commands", "metrics", "chart"])
@pytest.mark.parametrize("release", releases(), ids=lambda release: release.name)
def test_all_that_a_release_offered_is_still_there(offered_now, release, part):
    offered_then = json.loads((release / "surface.json").read_text())[part]
    assert offered_then
    assert sorted(set(offered_then) - set(offered_now[part])) == []
