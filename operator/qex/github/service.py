"""What the loop sees of GitHub: a view for each Pool, and the registration of runners."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine, Mapping
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import NamedTuple
from weakref import WeakValueDictionary

from qex.api.job import GitHubJob
from qex.api.pool import GitHubSource, Pool
from qex.github import GitHubError
from qex.github.actions import Actions
from qex.github.client import Client
from qex.github.credentials import Credentials, from_secret
from qex.github.poller import Poller
from qex.kube.client import ApiError
from qex.kube.secrets import SecretError, Secrets
from qex.net import Web
from qex.planner.outside import Registration, RepositoryView

log = logging.getLogger(__name__)

_SECRET_AGE = (1.0, 30.0)
"""A Pool's Secret is read again at its poll interval, within these bounds."""


@dataclass(eq=False)
class _Member:
    """A Pool, and what its Secret last gave."""

    namespace: str
    source: GitHubSource
    actions: Actions | None = None
    """It outlives the Secret, so that runners can still be deregistered while their namespace is deleted."""
    problem: str | None = None
    poller: Poller | None = None
    earlier: RepositoryView = field(default_factory=RepositoryView)
    """The last view of its former poller, which stands until the present one has an answer."""

    @property
    def view(self) -> RepositoryView:
        now = self.poller.view if self.poller else RepositoryView(problem=self.problem)
        if now.polled_at is not None:
            return now
        return replace(self.earlier, problem=now.problem, rate_limited_until=now.rate_limited_until)


class _Made(NamedTuple):
    """A registration made by this process, which GitHub may not list yet."""

    place: tuple[str, str]
    id: int


class GitHub:
    def __init__(
        self, web: Web, secrets: Secrets, *, runner_prefix: str, changed: Callable[[], None], fence: Callable[[], None]
    ) -> None:
        self._web = web
        self._secrets = secrets
        self._prefix = runner_prefix
        self._changed = changed
        self._fence = fence
        self._members: dict[tuple[str, ...], _Member] = {}
        self._pollers: dict[tuple[Client, str], Poller] = {}
        self._tasks: dict[_Member | Poller, asyncio.Task[None]] = {}
        self._clients: WeakValueDictionary[tuple[str, Credentials], Client] = WeakValueDictionary()
        self._followed: Collection[GitHubJob] = ()
        self._runners: set[str] = set()
        self._ended: Collection[str] = ()
        self._made: dict[str, _Made] = {}
        self._in_flight: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def track(
        self,
        pools: Collection[Pool],
        followed: Collection[GitHubJob],
        runners: Collection[str],
        ended: Collection[str] = (),
    ) -> None:
        """`runners` must be complete from the first call: any other registration with our prefix is deleted."""
        self._followed = tuple(followed)
        self._runners = set(runners)
        self._ended = ended
        self._made = {name: made for name, made in self._made.items() if name in self._runners}
        wanted = {_key(pool): pool for pool in pools}
        for key in self._members.keys() - wanted.keys():
            self._tasks[self._members.pop(key)].cancel()
        for key, pool in wanted.items():
            if member := self._members.get(key):
                member.source = _source(pool)
            else:
                member = self._members[key] = _Member(pool.namespace, _source(pool))
                self._start(member, self._follow_secret(member))
        self._regroup()

    def view(self, pool: Pool) -> RepositoryView:
        """In it, a job's repository is in lower case."""
        member = self._members.get(_key(pool))
        return member.view if member else RepositoryView()

    def poll_soon(self, pool: Pool) -> None:
        """Asks for a poll that begins after this call. It does not cut a backoff or a rate limit short."""
        if (member := self._members.get(_key(pool))) and member.poller:
            member.poller.poll_soon()

    def poll_repository_soon(self, repository: str) -> None:
        for poller in self._pollers.values():
            if poller.actions.repository == repository.lower():
                poller.hear_of_job()

    async def register(self, pool: Pool, name: str) -> str:
        """The runner's encoded just-in-time configuration."""
        self._fence()
        async with self._in_flight.setdefault(name, asyncio.Lock()):
            actions = await self._actions(pool, even_without_secret=False)
            try:
                runner_id, config = await actions.register(name, pool.spec.served_labels)
            except GitHubError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                # An earlier try got through but its answer was lost, and GitHub gives a configuration only once.
                if not await self._remove(actions, name):
                    raise GitHubError(f"a runner called {name} is already registered, and is busy") from None
                self._fence()
                runner_id, config = await actions.register(name, pool.spec.served_labels)
            self._made[name] = _Made(actions.place, runner_id)
            self._runners.add(name)
            return config

    async def deregister(self, pool: Pool, name: str) -> bool:
        """True once the runner is not registered; False if it is busy."""
        self._fence()
        async with self._in_flight.setdefault(name, asyncio.Lock()):
            return await self._remove(await self._actions(pool, even_without_secret=True), name)

    async def close(self) -> None:
        self.track((), (), ())
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _remove(self, actions: Actions, name: str) -> bool:
        if not name.startswith(self._prefix):
            raise GitHubError(f"runner {name} was not registered by this installation of qex, so it is left alone")
        return await actions.remove(name, self._made[name].id if name in self._made else None)

    def _doubted(self, actions: Actions, listed: Mapping[str, Registration]) -> dict[str, int]:
        """In a list that lags, a new runner seems to have done its job, and one that has done it to have failed."""
        made = {name: each.id for name, each in self._made.items() if each.place == actions.place}
        unlisted = {name: made[name] for name in made.keys() - listed.keys()}
        return unlisted | {name: listed[name].id for name in self._ended if name in listed}

    async def _remove_orphans(self, actions: Actions, listed: Mapping[str, Registration]) -> None:
        try:
            for name, registration in listed.items():
                accounted_for = name in self._runners or name in self._in_flight
                if name.startswith(self._prefix) and not accounted_for and not registration.busy:
                    await self._remove_orphan(actions, name, registration)
        except Exception as error:  # the fence's too
            log.warning("orphaned runners of %s stay until the next poll: %s", actions.repository, error)

    async def _remove_orphan(self, actions: Actions, name: str, registration: Registration) -> None:
        self._fence()
        # By id, so that a newer registration of the same name is safe.
        if await actions.delete(registration.id):
            log.info("deregistered the orphaned runner %s from %s", name, actions.repository)

    async def _actions(self, pool: Pool, *, even_without_secret: bool) -> Actions:
        member = self._members.get(_key(pool)) or _Member(pool.namespace, _source(pool))
        if member.poller is None:
            await self._read_secret(member)
        if member.actions is None or (member.problem and not even_without_secret):
            raise GitHubError(member.problem or "")
        return member.actions

    async def _follow_secret(self, member: _Member) -> None:
        while True:
            await self._read_secret(member)
            await asyncio.sleep(min(max(member.source.poll_interval, _SECRET_AGE[0]), _SECRET_AGE[1]))

    async def _read_secret(self, member: _Member) -> None:
        source, before = member.source, member.view
        try:
            name = source.secret_ref.name
            credentials = from_secret(name, await self._secrets.secret(member.namespace, name))
        except (SecretError, GitHubError) as error:
            if member.poller and isinstance(error.__cause__, ApiError) and error.__cause__.transient:
                return  # the API server's trouble says nothing about the Secret
            member.problem = str(error)
        except Exception:
            log.exception("reading a Pool's Secret in %s failed", member.namespace)
            member.problem = "qex failed to read the Secret: see the operator's log"
        else:
            # One client for an identity, whatever the repository: GitHub limits its calls as a whole.
            identity = source.api_url, credentials
            client = self._clients.setdefault(identity, Client(self._web, *identity))
            member.actions, member.problem = Actions(client, source.api_url, source.repository.lower()), None
        self._regroup()
        if member.view != before:
            self._changed()

    def _regroup(self) -> None:
        """Gives each Pool with credentials the poller for them, and stops the pollers that no Pool needs."""
        intervals: dict[Poller, float] = {}
        for member in self._members.values():
            interval = member.source.poll_interval
            poller = self._poller(member.actions, interval) if member.actions and not member.problem else None
            if poller is not member.poller:
                member.earlier, member.poller = member.view, poller
            if poller:
                intervals[poller] = min(interval, intervals.get(poller, interval))
        for key, poller in list(self._pollers.items()):
            if poller in intervals:
                poller.set_interval(intervals[poller])
            else:
                self._tasks[self._pollers.pop(key)].cancel()

    def _poller(self, actions: Actions, interval: float) -> Poller:
        key = actions.client, actions.repository
        if key not in self._pollers:
            poller = self._pollers[key] = Poller(
                actions,
                interval,
                followed=lambda: self._followed,
                doubted=self._doubted,
                changed=self._changed,
                sweep=self._remove_orphans,
            )
            self._start(poller, poller.run())
        return self._pollers[key]

    def _start(self, owner: _Member | Poller, work: Coroutine[None, None, None]) -> None:
        self._tasks[owner] = asyncio.create_task(work)
        self._tasks[owner].add_done_callback(lambda _: self._tasks.pop(owner))


def _source(pool: Pool) -> GitHubSource:
    assert pool.spec.github, "only a GitHub Pool has a repository"
    return pool.spec.github


def _key(pool: Pool) -> tuple[str, ...]:
    source = _source(pool)
    return *pool.key, source.api_url, source.repository.lower()
