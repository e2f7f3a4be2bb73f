import pytest

from qex.github.client import Client
from qex.github.credentials import Token
from qex.github.scalesets.connection import Connection, Scope
from qex.github.scalesets.sets import ScaleSet
from support.github.fixtures import app, github, until, web

__all__ = ["app", "github", "until", "web"]


@pytest.fixture
def reach(web, github, app):
    """Makes a client of a scale set of the stand-in."""

    def reach(kind="orgs", scope="acme", name="small", group=None, credentials=None):
        client = Client(web, github.api_url, credentials or Token(github.token))
        return ScaleSet(Connection(web, client, Scope(github.api_url, kind, scope)), name, group)

    return reach
