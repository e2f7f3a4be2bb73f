"""Polls one repository. All Pools with the same repository and credential share one poller."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace

from qex.api.durations import format_time
from qex.api.hosted_labels import is_hosted
from qex.api.job import GitHubJob
from qex.github import GitHubError
from qex.github.actions import Actions
from qex.github.client import EtagCache
from qex.planner.inputs.github import Registration, RepositoryView, WorkflowJob
from qex.waking import sleep_until_set

_SHORTEST_GAP = 1.0
_GAP_PER_CALL = 0.1
"""GitHub allows 900 calls a minute. That limit also counts the calls that it answers with 304."""
_AT_ONCE = 4
_HOSTED_RUN_AGE = 120
_MOST_DOUBLINGS = 3
_LONGEST_BACKOFF = 120
_DELAYED = "GitHub's rate limit delays the next poll until"


class Poller:
    def __init__(
        self,
        actions: Actions,
        interval: float,
        *,
        followed: Callable[[], Collection[GitHubJob]],
        doubted: Callable[[Actions, Mapping[str, Registration]], Mapping[str, int]],
        changed: Callable[[], None],
        failed: Callable[[str, Exception], None],
        sweep: Callable[[Actions, Mapping[str, Registration]], Awaitable[None]],
    ) -> None:
        self.actions = actions
        self.view = RepositoryView()
        self._interval = interval
        self._followed = followed
        self._doubted = doubted
        self._changed = changed
        self._failed = failed
        self._sweep = sweep
        self._cache = EtagCache()
        self._hosted_runs: dict[int, float] = {}
        """The runs whose unfinished jobs are all for GitHub-hosted runners, and when each was last read."""
        self._failures = 0
        self._asked = False
        self._reconsider = asyncio.Event()

    def poll_soon(self) -> None:
        self._asked = True
        self._reconsider.set()

    def hear_of_job(self) -> None:
        """Polls soon and reads every run, because a webhook has reported a job that may be in any of them."""
        self._hosted_runs = {}
        self.poll_soon()

    def set_interval(self, interval: float) -> None:
        if interval != self._interval:
            self._interval = interval
            self._reconsider.set()

    async def run(self) -> None:
        while True:
            asked, self._asked = self._asked, False
            before, self.view = self.view, await self._poll()
            if asked or before.polled_at is None or replace(before, polled_at=self.view.polled_at) != self.view:
                self._changed()
            self._failures = self._failures + 1 if self.view.problem else 0
            if not self._failures:
                await self._sweep(self.actions, self.view.runners)
            await self._rest()

    async def _rest(self) -> None:
        since = time.monotonic()
        while (left := self._time_left(since)) > 0:
            self._reconsider.clear()
            await sleep_until_set(self._reconsider, left)

    def _time_left(self, since: float) -> float:
        if self.view.rate_limited_until:
            return self.view.rate_limited_until - time.time()
        pause = self._interval
        if self._failures:
            pause = max(pause, min(pause * 2 ** min(self._failures - 1, _MOST_DOUBLINGS), _LONGEST_BACKOFF))
        elif self._asked:
            pause = min(pause, max(_SHORTEST_GAP, self._cache.swept * _GAP_PER_CALL))
        return max(since + pause - time.monotonic(), self._delayed_until() - time.time())

    def _delayed_until(self) -> float:
        return self.actions.client.rate_limit.next_poll_at

    async def _poll(self) -> RepositoryView:
        began = time.time()
        try:
            # Read runners before jobs. In the other order, a job that gets its runner during the poll would still look
            # queued while the runner looks busy, and qex would start a runner that is not needed.
            runners = await self._runners()
            view = RepositoryView(began, runners, await self._jobs())
            self._cache.sweep()
        except GitHubError as error:
            view = replace(self.view, problem=str(error))
        except Exception as error:
            self._failed(f"the poll of {self.actions.repository}", error)
            view = replace(self.view, problem="qex failed to poll GitHub: see the operator's log")
        until = self.actions.client.rate_limited_until
        # Report a long wait for the rate limit, so that users know why new jobs do not appear.
        if until is None and self._delayed_until() > time.time() + max(self._interval, _LONGEST_BACKOFF):
            until = self._delayed_until()
        if until and not view.problem:
            view = replace(view, problem=f"{_DELAYED} {format_time(until)}: poll less often, or use a GitHub App")
        return replace(view, rate_limited_until=until)

    async def _runners(self) -> dict[str, Registration]:
        runners = await self.actions.runners(self._cache)
        for name, runner_id in self._doubted(self.actions, runners).items():
            runners.pop(name, None)
            if registration := await self.actions.runner(runner_id, self._cache):
                runners[name] = registration
        return runners

    async def _jobs(self) -> dict[int | str, WorkflowJob]:
        listed = await self._jobs_of(await self._runs_to_read())
        followed = {
            ref.id: ref
            for ref in self._followed()
            if not ref.pool and (ref.api_url, (ref.repository or "").lower()) == self.actions.place
        }
        jobs = {job.ref.id: job for job, active in listed if active or job.ref.id in followed}
        for job_id in followed.keys() - jobs.keys():
            last = self.view.jobs.get(job_id)
            ended = last and last.status == "completed"
            jobs[job_id] = last if last and ended else await self.actions.job(followed[job_id], self._cache)
        return jobs

    async def _runs_to_read(self) -> list[int]:
        """The unfinished runs. If the rate limit is short, runs with only GitHub-hosted jobs are read less often."""
        runs, oldest = await self.actions.unfinished_runs(self._cache), time.monotonic() - _HOSTED_RUN_AGE
        spared = self._hosted_runs if self.actions.client.rate_limit.strained else {}
        self._hosted_runs = {run: read_at for run, read_at in spared.items() if run in runs and read_at > oldest}
        return sorted(runs - self._hosted_runs.keys())

    async def _jobs_of(self, runs: list[int]) -> list[tuple[WorkflowJob, bool]]:
        found, hosted_runs = [], self._hosted_runs

        async def work() -> None:
            while runs:
                jobs = await self.actions.jobs_of(run := runs.pop(), self._cache)
                found.extend(jobs)
                unfinished = [job for job, _ in jobs if job.status != "completed"]
                if unfinished and all(is_hosted(job.labels) for job in unfinished):
                    hosted_runs[run] = time.monotonic()

        workers = [asyncio.create_task(work()) for _ in range(_AT_ONCE)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return found
