"""Posts the statuses: one at a time for each Secret, results first, and with retries until the forge accepts them."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus

from qex.api.errors import INTERNAL_ERROR
from qex.api.reasons import ended_well
from qex.api.text import clause
from qex.client.runs import find_run
from qex.commit_status.allowance import Allowance
from qex.commit_status.board import Board
from qex.commit_status.reports import Account, CommitReport, Place, Status, Urgency
from qex.github import GitHubError, statuses
from qex.github.client import Client
from qex.kube.client import ApiError, Kube
from qex.kube.secrets import SecretError
from qex.planner.decisions import Event
from qex.waking import sleep_until_set

_TICK = 0.25
_LONGEST_BACKOFF = 30


@dataclass(eq=False)
class _Lane:
    """The reports that are posted with one Secret."""

    reports: dict[CommitReport, None] = field(default_factory=dict)
    client: Client | None = None
    """Kept after the Secret is deleted, so that deleting a namespace leaves no status pending."""
    is_busy: bool = False
    failures: int = 0
    retry_at: float = 0


class CommitStatuses:
    def __init__(
        self,
        board: Board,
        kube: Kube,
        *,
        sign_in: Callable[[str, str, str], Awaitable[Client]],
        announce: Callable[[Event], None],
        failed: Callable[[str, Exception], None],
    ) -> None:
        """`sign_in` takes the fields of an Account, and returns the client that Pools with that credential also use."""
        self._board = board
        self._kube = kube
        self._wakeup = board.wakeup
        self._sign_in = sign_in
        self._announce = announce
        self._failed = failed
        self._lanes: dict[Account, _Lane] = {}
        self._allowances: dict[Client, Allowance] = {}
        self._in_flight: set[Place] = set()

    async def run(self) -> None:
        """Must be started only after the caches are filled."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._wakeup.clear()
                now = time.time()
                for report in self._board.review(now):
                    self._lanes.setdefault(report.account, _Lane()).reports[report] = None
                due = [self._serve(account, lane, tasks, now) for account, lane in list(self._lanes.items())]
                self._allowances = {key: each for key, each in self._allowances.items() if not each.is_idle(now)}
                wake_at = min([self._board.due_at, *due])
                await asyncio.sleep(_TICK)
                await sleep_until_set(self._wakeup, None if wake_at == math.inf else wake_at - time.time())

    def _serve(self, account: Account, lane: _Lane, tasks: asyncio.TaskGroup, now: float) -> float:
        """Starts posting if one of the lane's reports is due. Returns when to check the lane again."""
        lane.reports = {each: None for each in lane.reports if each.account == account and not each.outcome}
        if lane.is_busy:
            return math.inf
        if not lane.reports:
            del self._lanes[account]
        report, due_at = self._next(lane, now)
        if report:
            lane.is_busy = True
            tasks.create_task(self._drain(lane))
        return due_at

    def _next(self, lane: _Lane, now: float) -> tuple[CommitReport | None, float]:
        """The most urgent report that is due. If none is due, None and the time at which the next one will be."""
        allowance = self._allowances.get(lane.client) if lane.client else None
        held_until = max(lane.retry_at, (lane.client and lane.client.rate_limited_until) or 0)
        free_at = {each: max(held_until, allowance.free_at(each) if allowance else 0) for each in Urgency}
        times = [
            (max(free_at[urgency], report.due_at(urgency), now), urgency, report)
            for report in lane.reports
            if (urgency := report.urgency(now)) is not None
            and report.place not in self._in_flight
            and not self._board.is_stale(report)
        ]
        due_at, _, report = min(times, key=lambda each: each[:2], default=(math.inf, None, None))
        return (report, math.inf) if due_at <= now else (None, due_at)

    async def _drain(self, lane: _Lane) -> None:
        while report := self._next(lane, time.time())[0]:
            status, place = report.wanted, report.place
            assert status is not None
            self._in_flight |= {place} if place else set()
            report.is_posting = True
            try:
                is_posted = await self._post(lane, report, status)
            except Exception as error:
                is_posted = False
                self._fail(lane, report, error)
            report.is_posting = False
            self._in_flight -= {place}
            if is_posted:
                lane.failures = 0
                report.posted(status, time.time())
            else:
                report.back_off(time.time())
            lane.reports[report] = lane.reports.pop(report, None)  # to the back of the line
            self._board.touch(report)
        lane.is_busy = False
        self._wakeup.set()

    async def _post(self, lane: _Lane, report: CommitReport, status: Status) -> bool:
        """Returns False if the status must be posted later."""
        if status.state == "success" and await self._has_unseen_jobs(report, status):
            return False
        client = lane.client = await self._client_for(lane, report, status)
        if client.rate_limited_until:
            return False
        if report.place is None:
            assert report.run_id is not None
            found = await statuses.place_of_run(client, report.repository, report.run_id)
            report.place = Place(report.account.api_url, report.repository, *found)
        self._kube.fence()
        words = {"state": status.state, "context": report.place.context, "description": status.description}
        try:
            await statuses.post(client, report.repository, report.place.commit, **words)
        except GitHubError as error:
            if error.transient:  # the status may have been created, whereas a refusal creates nothing
                self._count_post(client, report)
            raise
        self._count_post(client, report)
        return True

    async def _has_unseen_jobs(self, report: CommitReport, status: Status) -> bool:
        """True if the API server has a job of the run that the cache lacks, and that has not succeeded."""
        if status.known_uids is None:
            return False
        run = await find_run(self._kube, report.account.namespace, report.subject.spec.pipeline or "")
        unseen = (job for job in (run.records if run else ()) if job.uid not in status.known_uids)
        return not all(ended_well(job.status.phase, job.status.reason) for job in unseen)

    async def _client_for(self, lane: _Lane, report: CommitReport, status: Status) -> Client:
        try:
            return await self._sign_in(*report.account)
        except GitHubError as error:
            raise SecretError(str(error)) from None
        except SecretError:
            # Deleting a namespace deletes the Secret, and also the Role that lets qex read it.
            if lane.client and status.end is not None:
                return lane.client
            raise

    def _count_post(self, client: Client, report: CommitReport) -> None:
        report.shown, report.has_tried = None, True
        if client.is_github:
            self._allowances.setdefault(client, Allowance()).spend(time.time())

    def _fail(self, lane: _Lane, report: CommitReport, error: Exception) -> None:
        now, problem = time.time(), clause(str(error), 600)
        if isinstance(error, ApiError) or (isinstance(error.__cause__, ApiError) and error.__cause__.transient):
            return  # the API server failed, or this operator is no longer the leader
        if not isinstance(error, GitHubError | SecretError):
            self._failed(f"the commit status of job {'/'.join(report.subject.key)}", error)
            problem = INTERNAL_ERROR
        code = error.status if isinstance(error, GitHubError) else 0
        is_transient = isinstance(error, GitHubError) and error.transient
        # If the forge is down or the credential is wrong, all reports of the lane back off together.
        affected = [report]
        if (
            code in (0, HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)
            or code > HTTPStatus.INTERNAL_SERVER_ERROR
        ):
            lane.retry_at = now + min(2**lane.failures, _LONGEST_BACKOFF)
            lane.failures = min(lane.failures + 1, 10)
            affected = [each for each in lane.reports if each is report or each.urgency(now) is not None]
        for each in affected:
            if each.failed(problem, now, refused=not is_transient):
                message = f"qex could not post a status on the commit: {problem}."
                self._announce(Event(each.subject, "CommitStatusFailed", message, warning=True))
            self._board.touch(each)
