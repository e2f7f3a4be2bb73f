import asyncio
import hmac
import json
from urllib.parse import urlencode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient as Client
from aiohttp.test_utils import TestServer as Server

from qex.github import webhook

DELIVERY = json.dumps({"action": "queued", "repository": {"full_name": "acme/app"}}).encode()


def signature(body, secret=b"shared"):
    return "sha256=" + hmac.new(secret, body, "sha256").hexdigest()


@pytest.fixture
def notified():
    return []


@pytest.fixture
async def client(notified):
    app = web.Application()
    app.router.add_post("/", webhook.handler(b"shared", notified.append))
    async with Client(Server(app)) as client:
        yield client


async def deliver(client, body, signed=None, event="workflow_job"):
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature(body) if signed is None else signed}
    return (await client.post("/", data=body, headers=headers)).status


@pytest.mark.parametrize("body", [DELIVERY, urlencode({"payload": DELIVERY}).encode()], ids=["json", "form"])
async def test_a_signed_delivery_names_its_repository(client, notified, body):
    assert await deliver(client, body) == 202
    assert notified == ["acme/app"]


@pytest.mark.parametrize("signed", ["", "sha256=é", signature(DELIVERY, b"other"), signature(b"another body")])
async def test_a_bad_signature_is_refused(client, notified, signed):
    assert await deliver(client, DELIVERY, signed) == 401
    assert not notified


@pytest.mark.parametrize("event", ["ping", "push"])
async def test_other_events_are_answered_and_prompt_nothing(client, notified, event):
    assert await deliver(client, DELIVERY, event=event) == 200
    assert not notified


@pytest.mark.parametrize(("labels", "prompts"), [(["ubuntu-latest"], 0), (["self-hosted", "ubuntu-latest"], 1)])
async def test_a_hosted_job_prompts_no_poll(client, notified, labels, prompts):
    await deliver(client, json.dumps(json.loads(DELIVERY) | {"workflow_job": {"labels": labels}}).encode())
    assert len(notified) == prompts


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", b"payload="])
async def test_a_signed_body_that_names_no_repository_is_refused(client, body):
    assert await deliver(client, body) == 400


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + bytes(webhook.MAX_BODY + 1),
    ],
    ids=["declared", "chunked"],
)
async def test_an_oversized_body_is_refused_before_it_ends(client, rest):
    reader, writer = await asyncio.open_connection(client.host, client.port)
    writer.write(b"POST / HTTP/1.1\r\nHost: qex\r\n" + rest)
    assert b" 413 " in await reader.readline()
    writer.close()


def test_an_empty_secret_is_refused():
    with pytest.raises(ValueError, match="empty"):
        webhook.handler(b"", print)
