"""A cluster in memory, with a clock that moves only when told to.

Changes pile up until something is read; then passes run until one decides nothing. While time goes by, a pass
runs only when the planner has asked to be woken, so a forgotten deadline fails a test.
"""

import itertools

from qex.api import matrix_jobs
from qex.api.job import Job
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.queue import BackendName, Queue
from qex.api.reasons import FINAL, Phase
from qex.api.release_target import ReleaseTarget
from qex.planner import decisions as do
from qex.planner.inputs.history import Measurement
from qex.planner.inputs.pasts import Pasts
from qex.planner.inputs.probes import Observation
from qex.planner.inputs.snapshot import Carry, Snapshot
from qex.planner.inputs.workloads import Cause, Ending, Role, State
from qex.planner.plan import Planner, plan
from qex.simulation.interpreter import Interpreter
from support.planning.backend import Backend
from support.planning.builders import START, amounts, key_of, machine, sizes
from support.planning.github import Repository

REPEATED = (do.Stop, do.HandOver, do.SetReleases, do.Protect, do.PollSoon, do.Remove)
"""The planner asks for these again until they have happened."""


class World(Interpreter):
    def __init__(self, cpu=4, memory="64Gi", gpu=None, *, machines=None, backend="kubernetes", **queue):
        self.now = START
        pasts, machines = Pasts(), [machine()] if machines is None else machines
        snapshot = Snapshot(default_backend=BackendName(backend), unreadable={}, unwritable={}, measured={})
        snapshot.history = pasts.by_lineage
        super().__init__(snapshot, Backend(machines, lambda: self.now), pasts)
        self.other_sites = {}
        """Backends on which nothing ever starts."""
        self.github = Repository()
        self.planner = Planner()
        self.snapshot.unretirable = set()
        self.stores = {
            Job: self.snapshot.jobs,
            Queue: self.snapshot.queues,
            Profile: self.snapshot.profiles,
            Pool: self.snapshot.pools,
            ReleaseTarget: self.snapshot.targets,
        }
        self.actions = []
        self.writes = 0
        self.last_plan = None
        self.reads_back = True
        """Each status goes through its wire form, as it does through the API server."""
        self._versions = itertools.count(1)
        self._manifests = {}
        self._settled = False
        self.queue("default", cpu, memory, gpu, **queue)

    # What people do

    def apply(self, kind, name, **spec):
        key = key_of(name) if kind.namespaced else ("", name)
        self._manifests[kind, key] = spec
        self._create(kind.model_validate({"metadata": {"namespace": key[0], "name": key[1]}, "spec": spec}))

    def submit(self, *names, cpu=1, memory=None, gpu=None, **spec):
        for name in names:
            self.apply(Job, name, **{"command": ["make"], "resources": sizes(cpu, memory, gpu)} | spec)

    def start(self, *names, **spec):
        """Submits jobs that start before anything else happens."""
        self.submit(*names, **spec)
        assert [self[name].phase for name in names] == [Phase.RUNNING] * len(names)

    def queue(self, name, cpu=4, memory="64Gi", gpu=None, **spec):
        self.apply(Queue, name, budget=sizes(cpu, memory, gpu), **spec)

    def profile(self, name, cpu=1, memory="1Gi", gpu=None, **spec):
        self.apply(Profile, name, **{"image": "runner:1", "resources": sizes(cpu, memory, gpu)} | spec)

    def pool(self, name, **spec):
        self.apply(Pool, name, **{"profile": name, "labels": [name]} | spec)

    def edit(self, name, kind=Job, **changes):
        old = self.get(kind, name, settle=False)
        spec = self._manifests[kind, old.key] = self._manifests[kind, old.key] | changes
        metadata = old.metadata.but(generation=old.metadata.generation + 1)
        self.put(old.but(spec=type(old.spec).model_validate(spec), metadata=metadata))

    def edit_metadata(self, name, kind=Job, **changes):
        old = self.get(kind, name, settle=False)
        self.put(old.but(metadata=old.metadata.but(**changes)))

    def edit_queue(self, **changes):
        self.edit("default", Queue, **changes)

    def delete(self, name, kind=Job):
        old = self.get(kind, name, settle=False)
        if old.metadata.finalizers:
            self.edit_metadata(name, kind, deletion_timestamp=int(self.now))
        else:
            del self.stores[kind][old.key]
            self._settled = False

    # What happens

    def end(self, name, code=0, cause=Cause.EXITED, *, outputs=None, used=None, message=""):
        """Ends a job's attempt, or a runner. `used` is its peak, as keywords of `amounts`."""
        workload = name if name in self.backend.workloads else self.get(Job, name, settle=False).status.runner
        if used:
            self.snapshot.measured[workload] = Measurement(**amounts(**used))
        text = "".join(f"{key}={value}\n" for key, value in (outputs or {}).items())
        self.backend.end(workload, Ending(cause, self.now, code, message, text))
        self._settled = False

    def finish(self, name, code=0, cause=Cause.EXITED, **more):
        """`end`, between two moments of rest."""
        self.settle()
        self.end(name, code, cause, **more)
        self.settle()

    def change(self, name, **changes):
        """Changes what the backend reports of a job's attempt, or of a runner."""
        self.backend.change(name if name in self.backend.workloads else self[name].runner, **changes)
        self.settle()

    def probe(self, target, *versions, **more):
        self.snapshot.observations[self.get(ReleaseTarget, target).uid] = Observation(
            self.now, versions=versions, **more
        )
        self.settle()

    def poll(self):
        self.github.poll(self.now)
        self.settle()

    def restart(self, down=0):
        """The operator is away for that long, and forgets all that is not stored."""
        self.now += down
        self.snapshot.carry, self.planner = Carry(), Planner()
        self.snapshot.observations.clear()
        self._settled = False

    def wait(self, seconds):
        until = self.now + seconds
        self._catch_up()
        while (wake_at := self.last_plan.wake_at) is not None and wake_at <= until:
            assert wake_at > self.now, "the planner asks to be woken in the past"
            self.now = wake_at
            self.settle()
        self.now = until

    # What can be seen

    def get(self, kind, name, *, settle=True):
        if settle:
            self._catch_up()
        return self.stores[kind].get(key_of(name) if kind.namespaced else ("", name))

    def __getitem__(self, name):
        return self.get(Job, name).status

    def shown(self, *names):
        """Each job's reason while it is queued, else its phase."""
        found = [self[name] for name in names]
        return " ".join(status.reason if status.phase is Phase.QUEUED else status.phase for status in found)

    def status(self, kind=Queue, name="default"):
        return self.get(kind, name).status

    def condition(self, type_, kind=Queue, name="default"):
        return next(each for each in self.status(kind, name).conditions if each.type == type_)

    def did(self, action):
        self._catch_up()
        return [each for each in self.actions if isinstance(each, action)]

    def events(self, reason):
        return [event.message for event in self.did(do.Event) if event.reason == reason]

    @property
    def waits(self):
        """The exact wait of each queued job as of the last pass, in order of priority and submission."""
        index = self.planner.index
        entries = sorted(index.entries.values(), key=lambda each: (-each.job.spec.priority, each.place))
        return {each.job.key: wait for each in entries if (wait := index.exact_wait(each.job.key))}

    def launch(self, name):
        return self.backend.launches[self[name].runner]

    def runners(self, pool=None):
        """Those that are up or on their way, and have not been handed a job."""
        self._catch_up()
        alive = (each for each in self.backend.workloads.values() if each.state is not State.ENDED)
        return [each for each in alive if each.tag.role is Role.RUNNER and pool in (None, each.tag.pool)]

    # The loop

    def look(self):
        snapshot = self.snapshot
        snapshot.sites = {snapshot.default_backend: self.backend.site(), **self.other_sites}
        snapshot.repositories = {key: self.github.view for key, pool in snapshot.pools.items() if pool.spec.github}
        return snapshot

    def decide(self):
        """One pass of a planner that knows only the snapshot, not carried out."""
        return plan(self.look(), self.now)

    def step(self):
        """One pass, carried out. Says whether it changed anything."""
        return self.carry_out(self.planner.plan(self.look(), self.now))

    def carry_out(self, decided):
        self.last_plan, writes = decided, self.writes
        actions = self.apply_plan(decided)
        self.actions += actions
        return self.writes > writes or decided.more or not all(isinstance(action, REPEATED) for action in actions)

    def settle(self):
        for _ in range(100 + len(self.snapshot.jobs) // 5):
            if not self.step() | self.backend.step(self.now):
                self._settled = True
                return
        raise AssertionError(f"the planner never comes to rest: {self.last_plan}")

    def put(self, resource):
        metadata = resource.metadata.but(resource_version=str(next(self._versions)))
        self.stores[type(resource)][resource.key] = resource.but(metadata=metadata)
        self._settled = False

    def store(self, resource):
        old, status = self.stores[type(resource)][resource.key], resource.status
        if isinstance(old, Job) and old.status.phase in FINAL:
            assert status.phase is old.status.phase, f"{old.name} changed its final phase"
        self.writes += 1
        self.put(old.but(status=type(status).model_validate(status.wire()) if self.reads_back else status))

    def _catch_up(self):
        if not self._settled:
            self.settle()

    def _create(self, resource):
        if resource.key not in self.stores[type(resource)]:
            version = next(self._versions)
            metadata = resource.metadata.but(uid=f"uid-{version}", creation_timestamp=int(self.now))
            resource = resource.with_status(order=version) if isinstance(resource, Job) else resource
            self.put(resource.but(metadata=metadata))

    def _perform(self, action):
        jobs = self.snapshot.jobs
        match action:
            case do.SetReleases(workload, text):
                self.backend.releases[workload.name] = text
            case do.Register(_, launch):
                self.github.register(launch.name)
                self.backend.launch(launch)
            case do.Deregister(_, workload) if self.github.runners[workload.name].busy:
                self.snapshot.unretirable.add(workload.name)
            case do.Deregister(_, workload):
                del self.github.runners[workload.name]
                self.backend.remove(workload.name)
            case do.SetFinalizer(pool, True):
                self.edit_metadata("/".join(pool.key), Pool, finalizers=("qex.dev/drain",))
            case do.SetFinalizer(pool, False):
                del self.snapshot.pools[pool.key]
            case do.Create(job):
                self._create(job)
            case do.MakeMatrix(job) if job.uid not in self.snapshot.refused_matrices:
                for number, (_, name) in enumerate(matrix_jobs.keys_of(job)):
                    self._create(matrix_jobs.job_for(job, number, name))
            case do.Discard(job):
                jobs.pop(job.key, None)
            case do.Notify(job):
                self.store(jobs[job.key].with_status(notify=False))
            case _:
                super()._perform(action)
