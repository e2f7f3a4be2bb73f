"""Creates one Pool's scale set on GitHub and listens to it. The result is the same kind of view that a poller gives."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus

from qex.api.job import GitHubJob
from qex.github import GitHubError
from qex.github.scalesets.jobs import KnownJobs
from qex.github.scalesets.messages import EntryKind, Message
from qex.github.scalesets.runners import KnownRunners
from qex.github.scalesets.session import MessageSession
from qex.github.scalesets.sets import ScaleSet, SetRecord
from qex.kube.client import ApiError
from qex.planner.inputs.github import RepositoryView, SetView, WorkflowJob
from qex.planner.inputs.workloads import State
from qex.waking import sleep_until_set

log = logging.getLogger(__name__)

MOST_UNNAMED = 1000
_TICK = 1
_LONGEST_BACKOFF = 15
_RECORDING_TIME = 5
_PARTING_TIME = 2
_REMOVAL_TIME = 180
"""Seconds to keep trying to remove a set. The session of a dead operator expires sooner than this."""
_IDLE_INTERVALS = 4
_SWEEP_INTERVALS = 20
_TAKEN = (
    "another listener has the scale set's session. If an operator has just died, its session expires within two"
    " minutes. Otherwise stop the other listener, such as actions-runner-controller's, or choose another scaleSet.name"
)


@dataclass(frozen=True, slots=True)
class ListenerOrders:
    """The set's desired settings, with the QexJobs and runners that the operator has for it."""

    labels: frozenset[str]
    capacity: int
    interval: float
    remove: bool = False
    jobs: Collection[WorkflowJob] = ()
    runners: Mapping[str, State] = field(default_factory=dict)


class Listener:
    """Runs two loops. One reads the set's messages, and the other checks its runners and GitHub's count of jobs.

    The second loop needs no session, so jobs get runners even while another listener holds the session.
    """

    def __init__(
        self,
        scale_set: ScaleSet,
        blank: GitHubJob,
        orders: ListenerOrders,
        *,
        owner: str,
        claim: Callable[[int], None],
        is_orphan: Callable[[str], bool],
        changed: Callable[[], None],
        failed: Callable[[str, Exception], None],
        fence: Callable[[], None],
    ) -> None:
        """`claim` raises GitHubError if the set with that id is another Pool's."""
        self.scale_set = scale_set
        self.found: SetRecord | None = None
        self.view = RepositoryView()
        self._orders = orders
        self._owner = owner
        self._claim = claim
        self._is_orphan = is_orphan
        self._changed = changed
        self._failed = failed
        self._fence = fence
        self._jobs = KnownJobs(blank, scale_set.connection.scope.site)
        self._runners = KnownRunners()
        self._session: MessageSession | None = None
        self._proven: MessageSession | None = None
        """The latest session whose message queue has answered."""
        self._problems: dict[str, str] = {}
        self._labelled: frozenset[str] | None = None
        self._locating = asyncio.Lock()
        self._wake, self._retry, self._capacity_changed = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._asked = self._has_left_offers = False
        self._looked_at: float | None = None
        self._counted_at = self._heard_at = self._swept_at = -math.inf
        self._removable_since = math.inf
        self._removed = False
        self.set_orders(orders)

    def set_orders(self, orders: ListenerOrders) -> None:
        before, self._orders, now = self._orders, orders, time.time()
        self._jobs.recall(orders.jobs, now)
        self._runners.recall(orders.runners, now)
        if orders.capacity != before.capacity:
            self._capacity_changed.set()
        if (orders.labels, orders.remove) != (before.labels, before.remove):
            self._wake.set()
            self.retry_now()
        self._publish()

    def retry_now(self) -> None:
        """Ends the backoff after a failure."""
        self._retry.set()
        self._retry = asyncio.Event()

    def poll_soon(self) -> None:
        self._asked = True
        self._wake.set()

    async def register(self, name: str, _labels: Collection[str]) -> tuple[int, str]:
        """Registers a runner. It always gets the set's labels."""
        runner_id, config = await self.scale_set.register((await self._locate()).id, name)
        self._runners.note(name, runner_id)
        self._publish()
        return runner_id, config

    async def remove(self, name: str, runner_id: int | None = None) -> bool:
        """Returns True if no runner has this name any more, and False if the runner is busy."""
        runner_id = runner_id or self._runners.id_of(name) or await self.scale_set.runner_id(name)
        gone = runner_id is None or await self.scale_set.remove(runner_id)
        if gone:
            self._runners.note(name, None)
        else:
            self._runners.mark_busy(name)
        self._publish()
        return gone

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                listening = tasks.create_task(self._repeat("listening", self._listen))
                await self._repeat("tending", self._tend)
                listening.cancel()
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PARTING_TIME):
                    await self._close_session()

    async def _repeat(self, what: str, step: Callable[[], Awaitable[None]]) -> None:
        failures = 0
        while not self._removed:
            try:
                await step()
            except Exception as error:
                self._problems[what] = self._explain(error)
                self._publish()
                await asyncio.sleep(error.retry_after if isinstance(error, GitHubError) else 0)
                await sleep_until_set(self._retry, min(self._tick * 2**failures, _LONGEST_BACKOFF))
                failures = min(failures + 1, 10)
            else:
                failures = 0
                self._clear_problem(what)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, GitHubError | ApiError):  # the fence raises ApiError
            return str(error)
        self._failed(f"scale set {self.scale_set.name}", error)
        return "qex failed to serve the scale set: see the operator's log"

    @property
    def _tick(self) -> float:
        return min(self._orders.interval, _TICK)

    def _clear_problem(self, what: str) -> None:
        self._problems.pop(what, None)
        self._publish()

    def _publish(self) -> None:
        now, runners, found = time.time(), self._runners, self.found
        listening = self._session is not None and self._session is self._proven
        self._jobs.review(
            now,
            listening=listening and not self._problems,
            alive=runners.alive,
            busy=runners.busy,
            idle_since=runners.idle_since,
        )
        jobs = self._jobs.shown(MOST_UNNAMED)
        working = {job.runner for job in jobs if job.runner and job.status == "in_progress"}
        for name in working:
            runners.mark_busy(name)
        missing = tuple(sorted(self._orders.labels - found.labels)) if found and self._labelled else ()
        view = RepositoryView(
            self._looked_at,
            runners.registrations(working, self._jobs.waiting_since, now),
            {job.ref.id: job for job in jobs},
            problem=self._problems.get("tending") or self._problems.get("listening"),
            scale_set=SetView(
                self.scale_set.name,
                id=found.id if found else None,
                capacity=self._orders.capacity,
                missing_labels=missing,
                listening=listening,
                removed=self._removed,
            ),
        )
        before, self.view = self.view, view
        if replace(before, polled_at=view.polled_at) != view or (before.polled_at is None) != (view.polled_at is None):
            self._changed()

    async def _locate(self) -> SetRecord:
        """Finds the set, or creates it."""
        async with self._locating:
            found, labels = self.found or await self.scale_set.find(), self._orders.labels
            if found is None:
                if self._orders.remove:
                    self._removed = True
                    raise GitHubError("the scale set has been removed")
                self._fence()
                found, self._labelled = await self.scale_set.create(labels), labels
            self.found = None
            self._claim(found.id)
            self.found = found
            # Change labels only while qex has the session. Until then, another controller may be using the set.
            if self._session and self._labelled != labels:
                self._fence()
                self.found, self._labelled = await self.scale_set.relabel(found, labels), labels
            return self.found

    # Listening

    async def _listen(self) -> None:
        try:
            session = await self._connect()
            began = time.monotonic()
            message = await self._receive(session)
            self._proven = session
            repeated = message and message.id == session.last_message
            if message:
                await self._handle(session, message)
            if repeated or not message:
                await asyncio.sleep(began + self._tick - time.monotonic())
        except GitHubError as error:
            # The errors for an expired session or a deleted set vary. A new session fixes all of them.
            if self._session and (not error.transient or error.is_kind("SessionExpired")):
                await self._close_session()
                self._counted_at = -math.inf
            raise

    async def _connect(self) -> MessageSession:
        try:
            found = await self._locate()
        except GitHubError:
            if self.found is None:
                await self._close_session()
            raise
        if self._session and self._session.set_id != found.id:
            await self._close_session()
        if self._session is None:
            self._fence()
            try:
                self._session = await MessageSession.open(self.scale_set.connection, found.id, self._owner)
            except GitHubError as error:
                raise GitHubError(_TAKEN, error.status) if error.status == HTTPStatus.CONFLICT else error from None
            if self._session.statistics:
                self._jobs.count(self._session.statistics, time.time(), from_queue=True)
            self._runners.doubt_all()
            self._swept_at = -math.inf
            self._wake.set()
        return self._session

    async def _receive(self, session: MessageSession) -> Message | None:
        """Waits for a message. Stops early if the capacity changes: GitHub delivers a missed message again."""
        self._capacity_changed.clear()
        poll = asyncio.create_task(session.receive(self._orders.capacity))
        change = asyncio.create_task(self._capacity_changed.wait())
        try:
            done, _ = await asyncio.wait([poll, change], timeout=self._tick, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                self._proven = session  # GitHub keeps the request open, so the session works
                self._clear_problem("listening")
                await asyncio.wait([poll, change], return_when=asyncio.FIRST_COMPLETED)
            return poll.result() if poll.done() else None
        finally:
            poll.cancel()
            change.cancel()

    async def _handle(self, session: MessageSession, message: Message) -> None:
        now = self._heard_at = time.time()
        for entry in message.entries:
            self._jobs.hear(entry, now)
            if entry.runner and (entry.kind is EntryKind.STARTED or entry.started_at):
                self._runners.mark_busy(entry.runner, done=entry.kind is EntryKind.COMPLETED)
        if message.statistics:
            self._jobs.count(message.statistics, now, from_queue=True)
        self._publish()
        await self._acquire(
            session, [entry.request_id for entry in message.entries if entry.kind is EntryKind.AVAILABLE]
        )
        # GitHub never repeats an acknowledged message, so first wait for its QexJobs to be stored. The wait is limited,
        # so that QexJobs that cannot be written do not block the queue.
        keys, deadline = {entry.key for entry in message.entries}, time.monotonic() + _RECORDING_TIME
        while not self._jobs.has_recorded(keys) and time.monotonic() < deadline:
            self._changed()  # the next pass reports which QexJobs are stored
            await asyncio.sleep(0.05)
        self._fence()
        await session.acknowledge(message)

    async def _acquire(self, session: MessageSession, request_ids: Sequence[int]) -> None:
        """Acquires offered jobs. Those beyond the capacity are left, but only if the server can list them later."""
        free = max(self._orders.capacity - self._jobs.named, 0)
        if len(request_ids) > free and await session.offers() is not None:
            request_ids, self._has_left_offers = request_ids[:free], True
        if request_ids and not self._orders.remove:
            self._fence()
            await session.acquire(request_ids)

    async def _close_session(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    # Tending

    async def _tend(self) -> None:
        self._wake.clear()
        began, asked = time.time(), self._asked
        self._asked = False
        if self._is_past_removing(began):
            log.warning("scale set %s could not be removed. GitHub deletes it after 7 days", self.scale_set.name)
            self._removed = True
            return
        found = await self._locate()
        quiet = self._session and self._jobs.is_idle
        due = began >= self._counted_at + self._orders.interval * (_IDLE_INTERVALS if quiet else 1)
        if due:
            await self._count(found, began)
        for name in self._runners.doubted(finishing_too=due):
            known, runner_id = self._runners.id_of(name), await self.scale_set.runner_id(name)
            if self._runners.id_of(name) == known:  # else it was registered or removed meanwhile
                self._runners.note(name, runner_id)
        for name in self._runners.strays:
            self._fence()
            await self.remove(name)
        self._looked_at = began
        if self._removable_since <= began and self._session:
            self._fence()
            await self.scale_set.delete(found.id)
            self._removed = True
            return
        self._clear_problem("tending")
        if asked:
            self._changed()
        if began >= self._swept_at + self._orders.interval * _SWEEP_INTERVALS:
            self._swept_at = began
            await self._remove_orphans(found)
        await sleep_until_set(self._wake, self._tick)

    async def _count(self, found: SetRecord, began: float) -> None:
        fresh = await self.scale_set.read(found.id)
        if fresh is None:
            self.found, self._labelled = None, None
            self._capacity_changed.set()
            raise GitHubError("the scale set no longer exists on GitHub, so qex is creating it again")
        self._counted_at = began
        if fresh.statistics and self._heard_at < began:
            self._jobs.count(fresh.statistics, time.time(), from_queue=False)
        offered = self._has_left_offers or any(
            each and each.available for each in (fresh.statistics, self._jobs.latest)
        )
        if offered and (session := self._session) and (offers := await session.offers()) is not None:
            self._has_left_offers = False
            await self._acquire(session, offers)

    async def _remove_orphans(self, found: SetRecord) -> None:
        """Removes registrations that have no runner. An operator that dies just after registering leaves one."""
        try:
            for name, runner_id in (await self.scale_set.runners(found.id)).items():
                if self._is_orphan(name):
                    self._fence()
                    if await self.scale_set.remove(runner_id):
                        log.info("deregistered the orphaned runner %s from scale set %s", name, self.scale_set.name)
        except GitHubError as error:  # this cleanup delays no job
            log.info("orphaned runners of scale set %s stay until the next sweep: %s", self.scale_set.name, error)

    def _is_past_removing(self, now: float) -> bool:
        """True if qex should stop trying to remove the set. The time counts only once no runner is left."""
        removable = self._orders.remove and not self._runners.alive
        self._removable_since = min(self._removable_since, now) if removable else math.inf
        never_reached = self.found is None and "tending" in self._problems
        return now >= self._removable_since + (0 if never_reached else _REMOVAL_TIME)
