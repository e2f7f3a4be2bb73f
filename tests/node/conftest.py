"""This tier runs inside `hack/sandbox --node`, with a real kubelet and Docker engine."""

import pytest

from support import sandbox


@pytest.fixture(scope="session", autouse=True)
def inside_the_sandbox():
    if not sandbox.has_node():
        pytest.fail("Run tests/node with `hack/test node` or under `hack/sandbox --node`.", pytrace=False)


@pytest.fixture(scope="session")
def cluster():
    return sandbox.cluster()
