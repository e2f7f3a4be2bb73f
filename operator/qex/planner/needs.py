"""What a job asks for, with its references resolved. Jobs that ask alike share one Need, and so one verdict."""

from dataclasses import dataclass

from qex.api.base import Key, PauseRecord
from qex.api.job import Job
from qex.api.pod import Template
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.quantities import NOTHING, Resources
from qex.planner import waits
from qex.planner.draft import Draft
from qex.planner.history import Past
from qex.planner.ledger import Account, Ledger, Seat
from qex.planner.matching import pool_for
from qex.planner.sizing import Size, size_of
from qex.planner.waits import Wait


@dataclass(slots=True, eq=False)
class Need:
    namespace: str
    account: Account
    profile: Profile | None
    pool: Pool | None
    template: Template | None
    size: Size
    footprint: Resources
    over: list[str]
    """The resources of which it claims more than the whole budget."""
    seats: list[Seat]
    """The eligible machines that could ever hold it."""
    learns: bool
    """A job's history could change its size."""
    wait: Wait | None = None
    """Why the last job with this Need was blocked, as of `judged_at`."""
    in_line: bool = False
    """That wait gives a job a place in the line for its locks."""
    judged_at: int = -1

    @property
    def claim(self) -> Resources:
        return self.size.claim

    def pause_records(self, draft: Draft) -> list[PauseRecord]:
        return [self.account.queue.status, *([draft.current(self.pool).status] if self.pool else [])]


def template_of(job: Job | None, profile: Profile | None) -> Template | None:
    own = job.spec.pod_template if job else None
    base = profile.spec.pod_template if profile else None
    return base.under(own) if base else own


class Needs:
    def __init__(self, draft: Draft, ledger: Ledger) -> None:
        self._draft = draft
        self._ledger = ledger
        self._history = draft.snapshot.history
        self._known: dict[tuple[object, ...], Need | Wait] = {}
        self._learned: dict[tuple[Need, str], Need] = {}

    def of(self, job: Job) -> Need | Wait:
        """The job's Need, or the reference that it waits for."""
        need = self._known.get(job.ask)
        if need is None:
            pool = pool_for(self._draft, job) if job.spec.runs_on or job.spec.github else None
            need = self._known[job.ask] = pool if isinstance(pool, Wait) else self._resolve(job.namespace, job, pool)
        if self._history and isinstance(need, Need) and need.learns:
            return self._with_history(job, need)
        return need

    def of_runner(self, pool: Pool) -> Need | Wait:
        """At the Profile's full size."""
        key = (pool.uid,)
        if key not in self._known:
            self._known[key] = self._resolve(pool.namespace, None, pool)
        return self._known[key]

    def resized(self, need: Need, size: Size) -> Need:
        return _need(need.namespace, need.account, need.profile, need.pool, need.template, size)

    def _with_history(self, job: Job, plain: Need) -> Need:
        lineage = job.spec.lineage
        need = self._learned.get((plain, lineage))
        if need is None:
            past, need = self._history.get((plain.namespace, lineage)), plain
            # Any job may land on a GitHub runner, so none sizes it alone unless sizes are predictions anyway.
            if past and (plain.account.predicts or not job.spec.github):
                need = self.resized(plain, _size(plain.account, plain.profile, plain.pool, plain.template, job, past))
            self._learned[plain, lineage] = need
        return need

    def _resolve(self, namespace: str, job: Job | None, pool: Pool | None) -> Need | Wait:
        spec = pool.spec if pool else job.spec if job else None
        assert spec is not None
        account = self._ledger.accounts.get(spec.queue)
        if account is None:
            return waits.no_queue(spec.queue)
        if account.problem:
            return waits.broken_queue(account.name, account.problem)
        if account.spec.namespaces and namespace not in account.spec.namespaces:
            return waits.not_allowed(account.name, namespace)
        profile = self._profile((namespace, spec.profile)) if spec.profile else None
        if isinstance(profile, Wait):
            return profile
        template = template_of(job, profile)
        return _need(namespace, account, profile, pool, template, _size(account, profile, pool, template, job, None))

    def _profile(self, key: Key) -> Profile | Wait:
        profile = self._draft.snapshot.profiles.get(key)
        if profile is None:
            return waits.no_profile(key[1], key[0])
        if unreadable := self._draft.snapshot.unreadable.get(profile.uid):
            return waits.broken_profile(profile.name, unreadable.error)
        return profile


def _size(
    account: Account,
    profile: Profile | None,
    pool: Pool | None,
    template: Template | None,
    job: Job | None,
    past: Past | None,
) -> Size:
    return size_of(
        account.spec,
        template,
        account.ceiling(template) if past or pool else {},
        stated=job.spec.resources if job else NOTHING,
        profile=profile.spec.resources if profile else NOTHING,
        past=past,
        grown_memory=job.status.grown_memory if job else None,
        runner=pool is not None,
        predict=account.predicts,
    )


def _need(
    namespace: str, account: Account, profile: Profile | None, pool: Pool | None, template: Template | None, size: Size
) -> Need:
    footprint = account.footprint(size.claim)
    over = [name for name, amount in size.claim.items() if amount > account.budget.get(name, amount)]
    seats = [] if account.spec.elastic else account.fleet(template).able_to_hold(footprint)
    learns = account.predicts or "Queue" in size.sources.values()
    return Need(namespace, account, profile, pool, template, size, footprint, over, seats, learns)
