"""The status of Queues, Pools and Profiles."""

from collections import Counter

from qex.api.base import Condition, with_condition
from qex.api.durations import format_time
from qex.api.pool import MAX_LISTED_RUNNERS, Pool, RunnerStatus
from qex.api.profile import Profile
from qex.api.quantities import CPU, MEMORY, MIB, Resources
from qex.api.queue import Queue
from qex.api.reasons import Phase
from qex.api.text import one_line
from qex.planner import room
from qex.planner.admission import Admitter
from qex.planner.draft import Draft
from qex.planner.ledger import Account, Occupant
from qex.planner.runners import is_up, view_of
from qex.planner.waits import Wait
from qex.planner.workloads import Role

Verdict = tuple[bool, str, str]
"""A condition's status, reason and message."""


def report(draft: Draft, admitter: Admitter) -> None:
    phases: Counter[tuple[str, Phase | None]] = Counter()
    for job in (*(draft.live[key] for key in draft.active), *draft.awaiting_release()):
        phases[job.queue_name, job.status.phase] += 1
    for account in admitter.ledger.accounts.values():
        _report_queue(draft, admitter, account, phases)
    for pool in draft.snapshot.pools.values():
        _report_pool(draft, admitter, draft.current(pool))
    for profile in draft.snapshot.profiles.values():
        _report_profile(draft, admitter, draft.current(profile))


def _conditions(draft: Draft, conditions: tuple[Condition, ...], **verdicts: Verdict) -> tuple[Condition, ...]:
    for name, (holds, reason, message) in verdicts.items():
        conditions = with_condition(conditions, name, holds, reason, draft.now, one_line(message, 2000))
    return conditions


def _paused(subject: Queue | Pool, starting: int) -> Verdict:
    if subject.status.paused_since is None:
        return False, "NotPaused", ""
    if starting:
        return False, "Pausing", "Nothing more is admitted, but a start is still in flight."
    return True, "Paused", (subject.spec.pause and subject.spec.pause.reason) or ""


def _report_queue(
    draft: Draft, admitter: Admitter, account: Account, phases: Counter[tuple[str, Phase | None]]
) -> None:
    queue, line, site = draft.current(account.queue), admitter.lines[account.name], account.site
    ready: Verdict = True, "Ready", ""
    if account.problem:
        ready = False, "Invalid", f"It cannot be used: {account.problem}."
    elif site and site.problem:
        ready = False, "BackendAway", site.problem
    elif not account.spec.elastic and not account.fleet(None).seats:
        ready = False, "NoMachine", "No machine is ready, not cordoned, selected and tolerated."
    measuring: Verdict = True, "Measuring", ""
    if site and site.sample.problem:
        measuring = False, "NoUsageSource", f"Jobs keep their stated sizes: {site.sample.problem}"

    machines = (machine.allocatable for machine in account.machines)
    starting = phases[account.name, Phase.STARTING]
    draft.set_status(
        queue,
        backend=account.backend if site else queue.status.backend,
        budget=_in_mebibytes(account.budget) if account.has_shares else account.budget,
        used=Resources(dict.fromkeys(account.budget, 0) | account.claimed),
        largest_machine=max(machines, key=lambda each: (each.get(CPU, 0), each.get(MEMORY, 0)), default=None),
        queued=account.queued,
        starting=starting,
        running=phases[account.name, Phase.RUNNING],
        awaiting_release=phases[account.name, Phase.AWAITING_RELEASE],
        head=line.describe(line.head),
        protected=line.describe(line.protected) if line.protected is not line.head else None,
        observed_generation=queue.metadata.generation,
        conditions=_conditions(
            draft, queue.status.conditions, Ready=ready, Paused=_paused(queue, starting), Measuring=measuring
        ),
    )


def _in_mebibytes(budget: Resources) -> Resources:
    """A share of a machine's memory is an odd number of bytes, which nobody can read."""
    return Resources(budget | {MEMORY: budget[MEMORY] // MIB * MIB}) if budget[MEMORY] % 1000 else budget


def _present(occupants: list[Occupant]) -> list[Occupant]:
    return [each for each in occupants if not (each.idle and each.leaving)]


def _pool_readiness(draft: Draft, admitter: Admitter, pool: Pool) -> Verdict:
    status, view = pool.status, view_of(draft, pool)
    if unreadable := draft.snapshot.unreadable.get(pool.uid):
        return False, "Invalid", f"The operator cannot read it: {unreadable.error}."
    if pool.metadata.deletion_timestamp:
        return False, "Draining", "It is being deleted: idle runners stop, and busy ones finish."
    need = admitter.needs.of_runner(pool)
    if isinstance(need, Wait):
        return False, need.reason, need.message
    if view.problem:
        return False, "RateLimited" if view.rate_limited_until else "GitHubUnanswered", view.problem
    if status.backoff and status.backoff.until:
        return False, "Backoff", f"Held until {format_time(status.backoff.until)}: {status.backoff.cause}."
    if hopeless := room.hopeless(need):
        return False, hopeless.reason, hopeless.message
    stuck = (each.workload.problem for each in admitter.runners.of_pool[pool.key] if each.idle and each.workload)
    if problem := next(filter(None, stuck), None):
        return False, problem.reason, f"A runner cannot start: {problem.message}"
    if status.cold:
        return True, "ColdStart", f"No runner is kept warm: {status.cold.cause}."
    return True, "Ready", ""


def _report_pool(draft: Draft, admitter: Admitter, pool: Pool) -> None:
    runners = sorted(_present(admitter.runners.of_pool[pool.key]), key=lambda each: (each.tag.slot or 0, each.name))
    idle = sum(runner.idle and is_up(draft, runner) for runner in runners)
    busy = sum(not runner.idle for runner in runners)
    jobs_starting = sum(
        each.tag.role is Role.JOB and not (each.workload and each.workload.started_at) for each in runners
    )
    profile = draft.snapshot.profiles.get((pool.namespace, pool.spec.profile))
    listed = runners[:MAX_LISTED_RUNNERS]
    draft.set_status(
        pool,
        runners=tuple(RunnerStatus(name=each.name, slot=each.tag.slot, busy=not each.idle) for each in listed),
        idle=idle,
        starting=len(runners) - idle - busy,
        busy=busy,
        queued=admitter.runners.queued[pool.key],
        slots=profile.spec.slots if profile else None,
        rate_limited_until=view_of(draft, pool).rate_limited_until,
        observed_generation=pool.metadata.generation,
        conditions=_conditions(
            draft,
            pool.status.conditions,
            Ready=_pool_readiness(draft, admitter, pool),
            Paused=_paused(pool, jobs_starting),
        ),
    )


def _report_profile(draft: Draft, admitter: Admitter, profile: Profile) -> None:
    slots, cache = admitter.ledger.slots[profile.key], profile.status.cache
    occupants = _present(slots.occupants)
    ready: Verdict = True, "Ready", ""
    if unreadable := draft.snapshot.unreadable.get(profile.uid):
        ready = False, "Invalid", f"The operator cannot read it: {unreadable.error}."
    elif cache and cache.round:
        ready = False, "Upkeep", "Its caches are being tended."
    elif any(each.is_pulling for each in occupants):
        ready = False, "PullingImage", "Its image is being pulled."
    elif cache and cache.failure:
        ready = True, "UpkeepFailed", cache.failure
    draft.set_status(
        profile,
        idle=sum(each.idle and is_up(draft, each) for each in occupants),
        busy=sum(not each.idle for each in occupants),
        queued=slots.queued,
        observed_generation=profile.metadata.generation,
        conditions=_conditions(draft, profile.status.conditions, Ready=ready),
    )
