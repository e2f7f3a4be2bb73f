"""The operator's process: it serves metrics and health checks, waits for the Lease, leads, and shuts down cleanly."""

import asyncio
import gc
import logging
import signal
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from qex.controller.github.relay import Relay
from qex.controller.leader import Leader, Term
from qex.controller.metrics.registry import Metrics
from qex.controller.replica import installation
from qex.controller.replica.installation import patiently
from qex.controller.replica.leadership import Leadership
from qex.controller.settings import DEFAULT_NAMESPACE, Settings
from qex.github import webhook
from qex.kube.client import Kube
from qex.net import Web

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 5
"""The longest that a clean stop waits for pending writes."""


class _Replica:
    def __init__(self, settings: Settings, kube: Kube, outside: Web) -> None:
        """`kube` is for the Lease. The leader gets a connection of its own."""
        self._settings = settings
        self._kube = kube
        self._outside = outside
        self._namespace = settings.namespace or (kube.namespace if kube.in_cluster else None) or DEFAULT_NAMESPACE
        self._leadership = Leadership(kube, self._namespace, settings.lease_duration)
        self._metrics = Metrics(lambda: self._leadership.leading)
        self._relay = Relay(kube)
        self._leader: Leader | None = None
        self._stop = asyncio.Event()

    async def run(self) -> None:
        self._take_signals()
        async with self._serving(), self._kube.fenced(self._leadership.fence) as fenced:
            work, stop = asyncio.create_task(self._work(fenced)), asyncio.create_task(self._stop.wait())
            try:
                await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
                if work.done():
                    work.result()
                if self._leader:
                    await self._leader.wind_down(_SHUTDOWN_SECONDS)
            finally:
                work.cancel()
                await self._leadership.release()
                await asyncio.wait([work], timeout=2)
                if self._leader:
                    await self._leader.close()
        log.info("Stopped")

    async def _work(self, fenced: Kube) -> None:
        namespace = self._namespace
        if not self._kube.in_cluster:
            await patiently("create the namespace", lambda: installation.ensure_namespace(self._kube, namespace))
        with tempfile.TemporaryDirectory(prefix="qex-") as scratch:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._relay.run())
                await self._leadership.acquire()
                tasks.create_task(self._leadership.keep())
                identity = await patiently("read the installation ID", lambda: installation.identity(fenced, namespace))
                term = Term(namespace, identity, fenced, self._outside, self._leadership, Path(scratch), tasks)
                self._leader = Leader(self._settings, term, self._metrics)
                await self._leader.start(self._take_signals)

    def _on_github_webhook(self, repository: str) -> None:
        (self._leader.poll_github if self._leader else self._relay.pass_on)(repository)

    def _take_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)

    def _readiness_problem(self) -> str | None:
        """A standby replica is ready as long as it can reach the Lease."""
        if self._leadership.leading:
            return self._leader.readiness_problem() if self._leader else "the installation ID has not been read yet"
        return self._leadership.problem or ("the Lease was not renewed in time" if self._leader else None)

    def _liveness_problem(self) -> str | None:
        return self._leader.liveness_problem() if self._leader else None

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        async def metrics(_: web.Request) -> web.Response:
            body = generate_latest(self._metrics.registry)
            return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

        app = web.Application()
        app.router.add_get("/metrics", metrics)
        app.router.add_get("/healthz", _probe(self._liveness_problem))
        app.router.add_get("/readyz", _probe(self._readiness_problem))
        if secret := self._settings.webhook_secret:
            app.router.add_post("/github/webhook", webhook.handler(secret, self._on_github_webhook))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, self._settings.address, self._settings.port).start()
            yield
        finally:
            await runner.cleanup()


def _probe(problem: Callable[[], str | None]) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        text = problem()
        return web.Response(status=503 if text else 200, text=f"{text or 'ok'}\n")

    return handle


async def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Raises if any part fails, or if another replica has become the leader."""
    gc.freeze()  # imported modules live forever, so the garbage collector need not scan them
    gc.set_threshold(20_000)  # a long queue has millions of objects, and each full collection blocks the loop
    async with (
        Web(settings.allowed_hosts) as outside,
        await Kube.connect(settings.kubeconfig, settings.context) as kube,
    ):
        await _Replica(settings, kube, outside).run()
