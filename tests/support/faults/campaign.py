"""Keeps jobs coming while the faults strike, then lets everything end, and looks for what was left."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

from support.faults.bystanders import Bystanders
from support.faults.stage import patiently
from support.faults.workload import Workload
from support.oracle import judge, list_objects
from support.waiting import eventually

_FEEDERS = 3
_SETTLES_WITHIN = 180
_QUIET = 2
"""Seconds in which no job changes phase, after which things have settled."""


class Campaign:
    def __init__(self, stage, seed, *, patience=120, say=lambda _: None):
        self.stage, self.history, self.replicas, self.cluster = stage, stage.history, stage.replicas, stage.cluster
        self.workload, self.random = Workload(stage), Random(seed)
        self._seed, self._patience, self._say = seed, patience, say
        self._struck, self._over = threading.Event(), threading.Event()

    def run(self, faults, jobs=0):
        """Strikes with each (name, fault) in turn, spread over at least `jobs` QexJobs. Returns the history."""
        with ThreadPoolExecutor(_FEEDERS + 1) as pool:
            self._helping = [pool.submit(self._feed, Random(f"{self._seed} {number}")) for number in range(_FEEDERS)]
            self._helping.append(pool.submit(self._stand_by))
            try:
                for number, (name, fault) in enumerate(faults, start=1):
                    self._until_submitted(max(jobs * number // len(faults), len(self.history.statuses) + 2))
                    self._say(f"{number}/{len(faults)} after {len(self.history.statuses)} jobs: {name}")
                    self._strike(name, fault)
                self._struck.set()
                self._until_none(self.workload.unfinished)
                self.history.leftovers += self._until_none(self.stage.strays)
                self.stage.clear()
                self.history.leftovers += self._until_none(self.stage.remains)
            finally:
                self._struck.set()
                self._over.set()
        return self.history

    def _strike(self, name, fault):
        try:
            fault(self)
        except Exception as error:  # a long run goes on, so that the rest of it still tells something
            pools = [pool.get("status") for pool in self.stage.space.list("Pool")]
            self.history.missed.append(f"{name}: {error!r}")
            self._say(f"It missed: {error!r}. The Pools: {pools}")
        self.stage.witness.standstill = False

    def stand_still(self):
        """No fault: nothing ends and nothing is submitted, until the oracle has judged every reason."""

        def settled():
            return self.replicas.leader() and time.monotonic() > max(began, self.stage.recorder.changed_at) + _QUIET

        def all_true():
            eventually(settled, _SETTLES_WITHIN)
            listed.update(patiently(lambda: list_objects(self.cluster)))
            verdicts[:] = judge(listed, time.time())
            return all(each.true is not False for each in verdicts)

        self.stage.witness.standstill, began, listed, verdicts = True, time.monotonic(), {}, []
        deadline = None
        while not all_true() and time.monotonic() < (deadline := deadline or time.monotonic() + self._patience / 8):
            time.sleep(0.5)  # a new reason is written less urgently than a new phase
        self.history.verdicts.update((each.reason, each.true) for each in verdicts)
        untruths = [f"{each.job[1]} says {each.reason}: {each.message}" for each in verdicts if each.true is False]
        self.history.untruths += untruths
        self.history.evidence += [listed] * bool(untruths)
        for each in untruths:
            self._say(each)

    def _feed(self, random):
        while not self._struck.wait(0.03):
            if not self.stage.witness.standstill and len(self.workload.unfinished()) < self.stage.site.backlog:
                self.workload.submit(random)

    def _stand_by(self):
        bystanders, random = Bystanders(self.stage, self.workload), Random(self._seed)
        while not self._over.wait(0.5):
            bystanders.act(random)

    def _until_submitted(self, count):
        jobs = self.history.statuses
        while (before := len(jobs)) < count:
            for each in self._helping:
                if each.done():
                    each.result()
            with suppress(AssertionError):
                eventually(lambda: len(jobs) > before or not self.replicas.leader(), _SETTLES_WITHIN, interval=0.3)
            stuck = {
                job.name: self.history.statuses.get(job.name, {}).get("message") for job in self.workload.unfinished()
            }
            assert len(jobs) > before, f"the queue has stopped: {stuck}"

    def _until_none(self, find):
        deadline = time.monotonic() + self._patience
        while self.replicas.leader() and (found := find()) and time.monotonic() < deadline:
            time.sleep(0.5)
        return found
