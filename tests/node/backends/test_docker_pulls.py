"""The engine pulls from a registry on loopback, which the test can slow down, break and lock."""

import base64
import gzip
import io
import json
import secrets
import tarfile
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from qex.api.pod import Template
from qex.api.reasons import Reason
from qex.backends.docker import engine
from support import sandbox
from support.backends import PATIENCE, on

on_docker = on("docker")

MEDIA = "application/vnd.docker"


def digest(data):
    return f"sha256:{sha256(data).hexdigest()}"


class Registry(ThreadingHTTPServer):
    """Serves busybox, in a layer that the engine has not seen."""

    def __init__(self, login):
        super().__init__(("127.0.0.1", 0), Handler)
        self.login = login and base64.b64encode(login.encode()).decode()
        self.host = f"127.0.0.1:{self.server_port}"
        self.image = f"{self.host}/tools:1"
        self.has_layer = True
        self.flowing = threading.Event()
        self.flowing.set()
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
            tar.add(sandbox.home() / "rootfs", ".")
            tar.addfile(tarfile.TarInfo(secrets.token_hex(4)))
        self.layer = gzip.compress(archive.getvalue(), 1)
        rootfs = {"type": "layers", "diff_ids": [digest(archive.getvalue())]}
        self.config = json.dumps({"os": "linux", "rootfs": rootfs, "config": {"Entrypoint": ["false"]}}).encode()

    def manifest(self):
        def entry(kind, data):
            return {"mediaType": f"{MEDIA}.{kind}", "size": len(data), "digest": digest(data)}

        return {
            "schemaVersion": 2,
            "mediaType": f"{MEDIA}.distribution.manifest.v2+json",
            "config": entry("container.image.v1+json", self.config),
            "layers": [entry("image.rootfs.diff.tar.gzip", self.layer)],
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        if registry.login and self.headers["Authorization"] != f"Basic {registry.login}":
            self.answer(401, b"{}", {"WWW-Authenticate": 'Basic realm="test"'})
        elif "/manifests/" in self.path:
            manifest = registry.manifest()
            self.answer(200, json.dumps(manifest).encode(), {"Content-Type": manifest["mediaType"]})
        elif self.path.endswith(digest(registry.layer)):
            registry.flowing.wait(PATIENCE)
            self.answer(*((200, registry.layer) if registry.has_layer else (404, b"{}")))
        else:
            self.answer(200, registry.config)

    do_HEAD = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(login=None):
    with Registry(login) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        try:
            yield registry
        finally:
            registry.flowing.set()
            registry.shutdown()


@on_docker
def test_a_slow_pull_shows_and_a_job_can_be_stopped_during_it(driver):
    with serving() as registry:
        registry.flowing.clear()
        patient, stopped = (driver.launch(driver.job("true", image=registry.image)) for _ in range(2))
        for name in (patient, stopped):
            assert driver.until(name, lambda workload: workload.pulling).problem is None
        driver.stop(stopped)
        assert driver.ended(stopped).started_at is None
        registry.flowing.set()
        assert driver.ended(patient).ending.exit_code == 0


@on_docker
def test_a_pull_that_fails_midway_is_a_problem_that_heals(driver):
    with serving() as registry:
        registry.has_layer = False
        name = driver.launch(driver.job("true", image=registry.image))
        problem = driver.until(name, lambda workload: workload.problem).problem
        assert problem.reason is Reason.IMAGE_PULL
        assert "blob" in problem.message
        registry.has_layer = True
        assert driver.ended(name).ending.exit_code == 0


@on_docker
def test_a_private_image_needs_a_pull_secret(driver):
    with serving("ci:hunter2") as registry:
        anonymous = driver.launch(driver.job("true", image=registry.image))
        assert "auth" in driver.until(anonymous, lambda workload: workload.problem).problem.message
        login = [f"--docker-server={registry.host}", "--docker-username=ci", "--docker-password=hunter2"]
        driver.space.kubectl("create", "secret", "docker-registry", "login", *login)
        template = Template({"spec": {"imagePullSecrets": [{"name": "login"}]}})
        assert driver.run(driver.job("true", image=registry.image, template=template)).ending.exit_code == 0


@pytest.mark.parametrize("driver", ["docker"], indirect=True)  # after the others, whose pulls it would cut short
def test_a_pull_that_stalls_is_given_up_and_tried_again(driver, monkeypatch):
    with serving() as registry:
        registry.flowing.clear()
        monkeypatch.setattr(engine, "PULL_SILENCE", 3)
        name = driver.launch(driver.job("true", image=registry.image))
        assert "no progress" in driver.until(name, lambda workload: workload.problem).problem.message
        monkeypatch.undo()
        registry.flowing.set()
        assert driver.ended(name).ending.exit_code == 0
