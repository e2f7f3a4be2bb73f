"""What happened, from two witnesses that do not depend on the operator's word: the jobs' own commands, and a watch."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import requests

from support.cluster import ApiError
from support.release_servers import Response, Server


@dataclass(frozen=True)
class Submitted:
    name: str
    queue: str
    cpu: int
    locks: tuple = ()
    never_twice: bool = False
    exit_code: int = 0
    needs: tuple = ()
    github: bool = False


@dataclass
class Run:
    """One execution of a job's command. It was certainly alive from `first` to `last`."""

    job: str
    host: str
    first: float
    last: float
    completed: bool = False


@dataclass
class History:
    budgets: dict
    """Millicores, by Queue."""
    lock_counts: dict
    jobs: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    phases: dict = field(default_factory=lambda: defaultdict(list))
    statuses: dict = field(default_factory=dict)
    """The last one seen of each job."""
    withdrawn: set = field(default_factory=set)
    """The jobs that a fault deleted."""
    leftovers: list = field(default_factory=list)


class Witness(Server):
    """Each command calls it as it starts, again and again while it runs, and as it ends."""

    def __init__(self, history, address):
        self._history = history
        self._lock = threading.Lock()
        super().__init__(address)

    def script(self, job, beats):
        return f"""
            tell() {{ busybox wget -q -Y off -O - "{self.url}/$1"; }}
            run=`tell start/{job.name}/$HOSTNAME`
            for beat in `seq {beats}`; do sleep 0.3; tell beat/$run; done
            tell end/$run
            exit {job.exit_code}
        """

    def answer(self, request):
        _, verb, *words = request.path.split("/")
        runs, now = self._history.runs, time.monotonic()
        with self._lock:
            if verb == "start":
                runs.append(Run(*words, now, now))
                return Response(str(len(runs) - 1))
            run = runs[int(words[0])]
            run.last, run.completed = now, verb == "end"
        return Response()


class Watcher(threading.Thread):
    def __init__(self, history, cluster):
        super().__init__(daemon=True)
        self.stopping = threading.Event()
        self._history = history
        self._cluster = cluster
        self.start()

    def run(self):
        """Each watch resumes where the last one ended, or it would miss a job that is deleted in between."""
        since = None
        while not self.stopping.wait(0.2):
            with suppress(ApiError, requests.RequestException):
                if since is None:
                    listing = self._cluster.request("GET", self._cluster.path("QexJob")).json()
                    since = listing["metadata"]["resourceVersion"]
                    for job in listing["items"]:
                        self._note(job)
                for kind, job in self._cluster.watch("QexJob", since=since, timeout=30):
                    since = None if kind == "ERROR" else job["metadata"]["resourceVersion"]
                    if since:
                        self._note(job)

    def _note(self, job):
        name, status = job["metadata"]["name"], job.get("status", {})
        self._history.statuses[name] = status
        if self._history.phases[name][-1:] != [status.get("phase")]:
            self._history.phases[name].append(status.get("phase"))
