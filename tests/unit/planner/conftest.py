import pytest

from support.planning.world import World


@pytest.fixture
def world():
    """One large node, and a Queue of 4 CPU."""
    return World()
