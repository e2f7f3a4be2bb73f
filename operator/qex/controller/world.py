"""All that lies outside the planner: it gives a snapshot, and carries out actions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import assert_never

from qex.api.queue import BackendName
from qex.backends.interface import Backend
from qex.controller.caches import CacheSweeper
from qex.controller.chores import Chores
from qex.controller.github_runners import GitHubRunners
from qex.controller.history import History
from qex.controller.notifier import Notifier
from qex.controller.probing import Prober
from qex.controller.statuses import Statuses
from qex.controller.store import Store
from qex.controller.usage import Sampler
from qex.planner import decisions
from qex.planner.history import Run
from qex.planner.snapshot import Carry, Snapshot


@dataclass(frozen=True)
class World:
    store: Store
    statuses: Statuses
    chores: Chores
    backends: Mapping[BackendName, Backend]
    default_backend: BackendName
    samplers: Mapping[BackendName, Sampler]
    measured: Mapping[str, Run]
    history: History
    runners: GitHubRunners
    runner_prefix: str
    prober: Prober
    notifier: Notifier
    sweeper: CacheSweeper

    def snapshot(self, carry: Carry) -> Snapshot:
        self.sweeper.follow()
        self.runners.follow()
        for reported in self.notifier.take_done():
            job = self.store.jobs.objects.get(reported.key)
            if job and job.uid == reported.uid:
                self.statuses.note(job.with_status(notify=False))
        sites = {
            name: self.runners.amend(name, replace(backend.site(), sample=self.samplers[name].sample))
            for name, backend in self.backends.items()
        }
        return self.store.snapshot(
            sites,
            unwritable=self.statuses.unwritable,
            default_backend=self.default_backend,
            history=self.history.pasts,
            measured=self.measured,
            repositories=self.runners.views(),
            retiring=self.runners.retiring,
            unretirable=self.runners.unretirable,
            observations=self.prober.observations(),
            runner_prefix=self.runner_prefix,
            carry=carry,
        )

    def perform(self, action: decisions.Action) -> None:
        """Returns at once: the work goes on in the background."""
        match action:
            case decisions.Start(launch):
                self.backends[launch.backend].launch(launch)
            case decisions.Event():
                self.chores.announce(action)
            case decisions.HandOver(launch):
                self.backends[launch.backend].hand_over(launch)
            case decisions.Stop(workload):
                self.backends[workload.backend].stop(workload.name)
            case decisions.Remove(workload) if workload.tag.github:
                self.runners.remove(workload)
            case decisions.Remove(workload):
                self.backends[workload.backend].remove(workload.name)
            case decisions.SetReleases(workload, text):
                self.backends[workload.backend].set_releases(workload.name, text)
            case decisions.Register(pool, launch):
                self.runners.register(pool, launch)
            case decisions.Deregister(pool, workload):
                self.runners.deregister(pool, workload)
            case decisions.PollSoon(pool, after):
                self.runners.poll_soon(pool, after)
            case decisions.SetFinalizer(pool, present):
                self.chores.set_finalizer(pool, present)
            case decisions.Create(job, owner):
                self.chores.create(job, owner)
            case decisions.Delete(job):
                self.chores.delete(job)
            case decisions.Notify(job):
                queue = self.store.queues.objects.get(("", job.queue_name))
                self.notifier.notify(job, queue.spec.on_stop if queue else None)
            case decisions.Learn(lineage, lesson):
                self.history.learn(lineage, lesson)
            case _:
                assert_never(action)
