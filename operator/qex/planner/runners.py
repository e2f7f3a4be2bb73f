"""A Pool's runners: which are idle, which have failed, and which must go."""

from collections import defaultdict

from qex.api.base import Key
from qex.api.job import Job
from qex.api.pool import ColdStart, Pool
from qex.api.reasons import Reason
from qex.planner import backoff, caches
from qex.planner.decisions import Deregister, Event, PollSoon, Remove
from qex.planner.draft import Draft
from qex.planner.launch import NO_SHELL
from qex.planner.ledger import Ledger, Occupant, lacking
from qex.planner.needs import Need, Needs
from qex.planner.outside import RepositoryView
from qex.planner.waits import Wait
from qex.planner.workloads import Cause, Role, State, Workload

DRAIN_LIMIT = 60
"""Seconds that a deleted Pool waits for GitHub before its idle runners are removed unasked."""
_ORPHAN_LIMIT = 5 * 86400
"""GitHub's own limit for a job on a self-hosted runner."""
_START_LIMIT = 600
_UNPOLLED = RepositoryView()


def pool_of(draft: Draft, workload: Workload) -> Pool | None:
    return draft.snapshot.pools.get((workload.tag.namespace, workload.tag.pool or ""))


def view_of(draft: Draft, pool: Pool | None) -> RepositoryView:
    return draft.snapshot.repositories.get(pool.key, _UNPOLLED) if pool else _UNPOLLED


def is_busy(draft: Draft, runner: Workload) -> bool:
    """Only a GitHub runner gets a job without qex's knowing. When in doubt, it has one."""
    if not runner.tag.github:
        return False
    pool = pool_of(draft, runner)
    if pool is None or runner.name in draft.snapshot.unretirable:
        return True
    view = view_of(draft, pool)
    if registration := view.runners.get(runner.name):
        return registration.busy or any(job.runner == runner.name for job in view.jobs.values())
    # It is gone from GitHub once it has done its job.
    return runner.started_at is not None and (view.polled_at or 0) > runner.started_at + 1


def is_up(draft: Draft, runner: Occupant) -> bool:
    workload = runner.workload
    if workload is None or workload.state is not State.RUNNING:
        return False
    registration = view_of(draft, pool_of(draft, workload)).runners.get(workload.name)
    return not workload.tag.github or bool(registration and registration.online)


class Runners:
    def __init__(self, draft: Draft, ledger: Ledger, needs: Needs) -> None:
        self._draft = draft
        self._needs = needs
        self.of_pool: defaultdict[Key, list[Occupant]] = defaultdict(list)
        """Busy ones too: a job that a Pool started cold counts as a runner."""
        self.queued: defaultdict[Key, int] = defaultdict(int)
        self._spare: defaultdict[Key, list[Occupant]] = defaultdict(list)
        self._undecided: defaultdict[Key, int] = defaultdict(int)
        for occupant in ledger.occupants:
            if occupant.tag.pool:
                self.add((occupant.tag.namespace, occupant.tag.pool), occupant)
        for spare in self._spare.values():
            spare.sort(key=lambda each: (not is_up(draft, each), each.tag.slot or 0, each.name))

    def add(self, pool: Key, occupant: Occupant) -> None:
        self.of_pool[pool].append(occupant)
        if occupant.idle:
            self._spare[pool].append(occupant)

    def review(self) -> None:
        """Deals with runners that have ended, are stuck, or are no longer wanted."""
        draft = self._draft
        for workload in draft.workloads:
            if workload.tag.role is Role.RUNNER and workload.state is State.ENDED:
                self._bury(workload, pool_of(draft, workload))
        for key, occupants in self.of_pool.items():
            pool = draft.snapshot.pools.get(key)
            for runner in occupants:
                if runner.tag.role is Role.RUNNER and runner.workload and not runner.leaving:
                    self._review(runner, runner.workload, pool)

    def spare(self, pool: Pool) -> list[Occupant]:
        """Idle runners that no job counts on, those that are up first."""
        spare = self._spare[pool.key] = [each for each in self._spare[pool.key] if not (each.leaving or each.promised)]
        return spare

    def runner_for(self, job: Job, need: Need) -> Occupant | None:
        """An idle runner, up or on its way, that could take the job."""
        assert need.pool is not None
        spare = self.spare(need.pool)
        if not spare or job.spec.github:
            return next(iter(spare), None)
        runner_need, spec = self._needs.of_runner(need.pool), job.spec
        if (
            isinstance(runner_need, Wait)
            or (need.profile and spec.image not in (None, need.profile.spec.image))
            or (spec.pod_template or spec.env_from or any(variable.value_from for variable in spec.env))
            or (spec.repository or job.status.releases)
            or need.size.memory_limit > runner_need.size.memory_limit
        ):
            return None
        return next((runner for runner in spare if not lacking(need.claim, runner.tag.claim)), None)

    def may_have_served(self, pool: Pool) -> bool:
        """Spends one runner that has ended, and may have run a job that GitHub still lists as queued."""
        self._undecided[pool.key] -= 1
        return self._undecided[pool.key] >= 0

    def undecided(self, pool: Pool) -> int:
        """Runners that have ended and may have failed, beyond those that jobs have spent."""
        return max(self._undecided[pool.key], 0)

    def retire(self, runner: Occupant) -> None:
        if runner.workload and not runner.leaving:
            pool = pool_of(self._draft, runner.workload)
            self._draft.do(Deregister(pool, runner.workload) if pool and runner.tag.github else Remove(runner.workload))
        runner.leaving = True

    def _review(self, runner: Occupant, workload: Workload, pool: Pool | None) -> None:
        draft = self._draft
        if pool is None:
            if runner.idle or draft.reached(workload.created_at + _ORPHAN_LIMIT):
                self.retire(runner)
            return
        deleted = pool.metadata.deletion_timestamp
        if deleted and draft.reached(deleted + DRAIN_LIMIT):
            registration = view_of(draft, pool).runners.get(runner.name)
            if not (registration and registration.busy):
                draft.do(Remove(workload))
        elif not runner.idle:
            if runner.name not in draft.snapshot.unretirable:
                backoff.served(draft, pool, workload.started_at or workload.created_at)
        elif deleted or self._is_unwanted(runner, pool):
            self.retire(runner)
        elif trouble := self._trouble(runner, workload):
            backoff.failed(draft, pool, trouble)
            self.retire(runner)

    def _is_unwanted(self, runner: Occupant, pool: Pool) -> bool:
        draft, tag = self._draft, runner.tag
        need = self._needs.of_runner(pool)
        if isinstance(need, Wait) or need.profile is None:
            return True
        slots = need.profile.spec.slots
        return (
            is_paused(draft, need)
            or (tag.revision, tag.queue) != (need.profile.spec.revision, need.account.name)
            or (not tag.github and tag.claim != need.claim)
            or (slots is not None and (tag.slot is None or tag.slot > slots))
            or caches.is_due(draft, need.profile)
        )

    def _trouble(self, runner: Occupant, workload: Workload) -> str | None:
        problem = workload.problem
        if problem and problem.reason is Reason.IMAGE_PULL:
            return f"a runner cannot start: {problem.message}"
        if workload.lost_since:
            return f"machine {workload.machine} has stopped answering"
        queue = self._draft.queue(runner.tag.queue)
        limit = queue.spec.start_timeout if queue else _START_LIMIT
        if not is_up(self._draft, runner) and self._draft.reached(workload.created_at + limit):
            return f"a runner cannot start: {problem.message}" if problem else "a runner did not come up in time"
        return None

    def _bury(self, workload: Workload, pool: Pool | None) -> None:
        draft, ending = self._draft, workload.ending
        assert ending is not None
        if pool is None or workload.stopping or pool.metadata.deletion_timestamp:
            draft.do(Remove(workload))
            return
        ran = workload.started_at is not None
        words = f"exited with code {ending.exit_code} before it took a job" if ran else "cannot start"
        words += f": {ending.message}" if ending.message else ""
        if workload.tag.github and ran:
            # The runner exits with 0 whatever happened. Only a job takes its registration away.
            view = view_of(draft, pool)
            if (view.polled_at or 0) <= ending.at:
                draft.do(PollSoon(pool, ending.at))
                self._undecided[pool.key] += 1
                return
            registration = view.runners.get(workload.name)
            if registration and not registration.busy:
                backoff.failed(draft, pool, f"a runner {words}")
            else:
                backoff.served(draft, pool, ending.at)
                caches.record_use(draft, workload.tag)
        elif ending.exit_code == NO_SHELL and not workload.tag.github:
            cause = "its image lacks /bin/sh or the tools that a hand-over needs, so every job starts cold"
            draft.set_status(pool, cold=ColdStart(revision=workload.tag.revision or "", cause=cause))
            draft.do(Event(pool, "ColdStart", f"No runner is kept warm: {cause}.", warning=True))
        elif not (ran and ending.cause is Cause.DISRUPTED):
            backoff.failed(draft, pool, f"a runner {words}")
        draft.do(Remove(workload))


def is_paused(draft: Draft, need: Need) -> bool:
    paused_pool = need.pool is not None and draft.current(need.pool).status.paused_since is not None
    return paused_pool or need.account.queue.status.paused_since is not None
