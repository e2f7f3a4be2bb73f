"""GitHub's deliveries, through whichever replica the Service picks."""

import hmac
import json

import requests

from support.github import StandIn
from support.space import SMALL_CLAIM
from support.waiting import eventually


def deliver(operator, secret):
    body = json.dumps({"action": "queued", "repository": {"full_name": "Acme/App"}}).encode()
    signature = "sha256=" + hmac.new(secret, body, "sha256").hexdigest()
    with requests.Session() as http:
        http.trust_env = False
        headers = {"X-GitHub-Event": "workflow_job", "X-Hub-Signature-256": signature}
        return http.post(f"{operator.url}/github/webhook", body, headers=headers, timeout=30).status_code


def test_a_delivery_to_either_replica_brings_the_job_in_without_waiting_for_the_poll(start_operator, space, tmp_path):
    (tmp_path / "secret").write_text("shared\n")
    flags = "--allow-host", "127.0.0.1", "--webhook-secret-file", tmp_path / "secret"
    replicas = start_operator(*flags), start_operator(*flags)
    with StandIn() as github:
        app = github.repository("acme/app")
        space.secret("github", token=github.token)
        space.create("Profile", "small", resources=SMALL_CLAIM, slots=0)
        space.create("Pool", "small", profile="small", warm=0, github=github.source(app, pollInterval="1h"))
        app.queue_job()
        deliver(replicas[0], b"shared")
        space.wait("small", "Pool", queued=1)

        for count, replica in enumerate(replicas, start=2):
            app.queue_job()
            assert (deliver(replica, b"wrong"), deliver(replica, b"shared")) == (401, 202)
            space.wait("small", "Pool", queued=count)
        space.delete("Pool")
        eventually(lambda: not space.list("Pool"))
