"""What the leader runs: it puts the parts together, waits until the caches are filled, and starts the loop."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qex.api.job import Job
from qex.api.queue import BackendName
from qex.backends.interface import Backend, Context
from qex.backends.kubernetes import KubernetesBackend
from qex.commit_status.board import Board
from qex.commit_status.service import CommitStatuses
from qex.controller.default_queue import DefaultQueue
from qex.controller.dispatch import Dispatcher
from qex.controller.external import ExternalService
from qex.controller.github.runners import GitHubRunners
from qex.controller.learning.history import History
from qex.controller.learning.sampler import Sampler
from qex.controller.loop import Loop
from qex.controller.metering.bookkeeper import Bookkeeper
from qex.controller.metrics.job_tallies import JobTallies
from qex.controller.metrics.registry import Metrics
from qex.controller.notifier import Notifier
from qex.controller.overflow import Overflow
from qex.controller.policies import PolicyCheck
from qex.controller.prober import Prober
from qex.controller.replica.installation import patiently
from qex.controller.replica.leadership import Leadership
from qex.controller.sender import Sender
from qex.controller.sessions import SessionSweeper
from qex.controller.settings import Settings
from qex.controller.sweepers import CacheSweeper, WorkspaceSweeper
from qex.controller.watching.watches import Watches
from qex.controller.writes.writer import Writer
from qex.github.service import GitHub
from qex.kube.client import Kube
from qex.kube.secrets import Secrets
from qex.net import Web
from qex.planner.inputs.history import Measurement
from qex.releases.probes import Probes
from qex.state.store import Store


def _backends(settings: Settings, context: Context, nodes: Backend) -> dict[BackendName, Backend]:
    """The Docker and process backends are imported only if they are used, which saves memory."""
    backends = [nodes]
    if settings.backend is BackendName.DOCKER or os.environ.get("DOCKER_HOST"):
        from qex.backends.docker import DockerBackend

        backends.append(DockerBackend(context))
    if settings.backend is BackendName.PROCESS:
        from qex.backends.process.backend import ProcessBackend

        backends.append(ProcessBackend(context, settings.state_dir))
    return {backend.name: backend for backend in backends}


@dataclass(frozen=True)
class Term:
    """What a replica has once it holds the Lease."""

    namespace: str
    identity: str
    """The installation's identity."""
    kube: Kube
    """A client that writes only while the Lease is held."""
    web: Web
    leadership: Leadership
    scratch: Path
    tasks: asyncio.TaskGroup


class Leader:
    def __init__(self, settings: Settings, term: Term, metrics: Metrics) -> None:
        self._term = term
        self._metrics = metrics
        kube, tasks, changed, stirred = term.kube, term.tasks, asyncio.Event(), asyncio.Event()
        store = self._store = Store(changed.set)
        writer = self._writer = Writer(
            store,
            time,
            perform=lambda action: self._dispatcher.perform(action),
            stored=self._count,
            failed=metrics.failed,
            stirred=stirred.set,
            max_jobs=settings.max_jobs,
        )
        self._sender = Sender(kube, writer, stirred)
        self._overflow = Overflow(store, writer.queue, time, settings.max_jobs)
        self._bookkeeper = Bookkeeper(kube, store, writer.queue)
        self._tallies = JobTallies(store)

        secrets, prefix = Secrets(kube, settings.secret_namespaces), f"qex-{term.identity}-"
        context = Context(kube, secrets, term.identity, changed.set)
        backends = _backends(settings, context, nodes := KubernetesBackend(context))
        self._default_queue = DefaultQueue(kube, store, settings, nodes.autoscalers, writer.do)
        measured: dict[str, Measurement] = {}
        failed = partial(metrics.failed, "act")
        self._github = GitHub(
            term.web, secrets, runner_prefix=prefix, changed=changed.set, failed=failed, fence=kube.fence
        )
        self._dispatcher: Dispatcher = Dispatcher(
            store=store,
            backends=backends,
            nodes=nodes,
            default_backend=settings.backend,
            samplers={name: Sampler(backend, measured, changed.set) for name, backend in backends.items()},
            measured=measured,
            history=History(kube, term.namespace, writer.queue),
            runners=GitHubRunners(self._github, store, backends, tasks, changed.set, failed),
            runner_prefix=prefix,
            policies=PolicyCheck(kube, store, settings.required_policies),
            external=ExternalService(settings, store, nodes, writer.queue, time, changed.set),
            prober=Prober(Probes(term.web, secrets, term.scratch), store, backends, tasks, changed.set, failed),
            # Only an administrator writes a Queue, so its signing Secret may be wherever the operator can read.
            notifier=Notifier(
                term.web,
                Secrets(kube),
                term.namespace,
                tasks,
                fence=kube.fence,
                announce=writer.do,
                changed=changed.set,
            ),
        )
        board = Board(store, update=writer.update, pasts=self._dispatcher.history.pasts, failed=failed)
        self._statuses = CommitStatuses(board, kube, sign_in=self._github.client, announce=writer.do, failed=failed)
        self._sweepers = (
            CacheSweeper(store, backends.values()),
            WorkspaceSweeper(store, backends.values()),
            SessionSweeper(store, kube, writer.do),
        )
        others = [*self._dispatcher.external.watched, *(each for one in backends.values() for each in one.watched)]
        for cache in (*store.stored, *others):
            cache.failure_listeners.append(partial(metrics.failed, "read"))
        self._watches = Watches(kube, store, others)
        self._loop = Loop(self._dispatcher, writer, self._overflow, term.leadership, metrics, self._bookkeeper, changed)
        self._looping: asyncio.Task[None] | None = None

    def readiness_problem(self) -> str | None:
        return self._watches.problem() or (None if self._loop.passes else "the first pass has not run yet")

    def liveness_problem(self) -> str | None:
        """A problem that a restart might cure."""
        return self._watches.problem() if self._looping else None

    def poll_github(self, repository: str) -> None:
        self._github.poll_repository_soon(repository)

    async def start(self, take_signals: Callable[[], None]) -> None:
        """Starts every part in the term's task group, and the loop last."""
        dispatcher, spawn = self._dispatcher, self._term.tasks.create_task
        backends, samplers = dispatcher.backends.values(), dispatcher.samplers.values()
        spawn(self._watches.run(take_signals))
        spawn(dispatcher.policies.run())
        spawn(dispatcher.nodes.autoscalers.run(self._term.kube))
        for backend in backends:
            spawn(backend.run())

        await patiently("read the usage history", dispatcher.history.load)
        await self._watches.listed()
        await patiently("read the jobs that other jobs depend on", self._take_in_bound_jobs)
        await dispatcher.nodes.autoscalers.listed()
        await self._default_queue.apply()
        await dispatcher.policies.judged()
        for backend in backends:
            await backend.listed()

        dispatcher.prober.sweep()
        spawn(self._default_queue.keep())
        spawn(dispatcher.nodes.tolerations.run())
        spawn(self._bookkeeper.run())
        spawn(self._sender.run())
        spawn(self._statuses.run())
        for sweeper in self._sweepers:
            spawn(sweeper.run())
        for sampler in samplers:
            spawn(sampler.run())
        await asyncio.gather(*(sampler.first_sample() for sampler in samplers))
        self._metrics.report_on(
            self._store, self._tallies, self._writer, self._overflow, self._bookkeeper.meter, dispatcher.policies
        )
        self._looping = spawn(self._loop.run())

    async def wind_down(self, limit: float) -> None:
        """Sends the pending writes within `limit` seconds, so that no job is left admitted but not launched."""
        if self._looping:
            self._looping.cancel()
            self._bookkeeper.save()
            await asyncio.gather(self._sender.drain(limit - 0.1), self.close())
            await asyncio.sleep(0.1)  # the backends' requests go out

    async def close(self) -> None:
        """Ends the sessions at GitHub. Also for a leader that was deposed or has failed, and does not wind down."""
        await self._github.close()

    async def _take_in_bound_jobs(self) -> None:
        for key in self._overflow.bound_to():
            if raw := await self._term.kube.find(self._store.jobs.stored.endpoint.path(*key)):
                self._overflow.take_in(raw)

    def _count(self, before: Job, after: Job) -> None:
        self._metrics.count(before, after)
        self._bookkeeper.count(before, after)
