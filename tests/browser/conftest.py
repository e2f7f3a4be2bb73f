"""This tier drives the page in headless Chromium, against a real API server and operator."""

import pytest
from playwright.sync_api import expect

from support import browser as browsing
from support.loopback import cluster
from support.waiting import TIMEOUT

__all__ = ["cluster"]

expect.set_options(timeout=TIMEOUT * 1000)


@pytest.fixture(scope="session")
def address(cluster):
    with browsing.served("ui", env=cluster.env) as address:
        yield address


@pytest.fixture(scope="session")
def chromium():
    with browsing.chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A script error, a breach of the content security policy, or a request to anywhere else fails the test."""
    faults = []
    page = chromium.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(TIMEOUT * 1000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults
