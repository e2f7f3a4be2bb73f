"""For tests that call the stand-in from their own event loop, with no operator."""

import asyncio
from functools import partial

import pytest

from qex.net import Web
from support.github import StandIn
from support.waiting import eventually


@pytest.fixture
def until():
    """`eventually`, for tests whose event loop must go on meanwhile."""
    return partial(asyncio.to_thread, eventually, interval=0.02)


@pytest.fixture
async def web():
    async with Web(["127.0.0.1"]) as web:
        yield web


@pytest.fixture
def github():
    with StandIn() as github:
        yield github


@pytest.fixture
def app(github):
    return github.repository("acme/app")
