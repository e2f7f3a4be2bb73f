"""Checks ResourceQuotas, team limits and Profile slots. No capacity is reserved for a job that such a limit blocks."""

from qex.api.quantities import Resources
from qex.planner.capacity.amounts import fits
from qex.planner.capacity.ledger import Ledger
from qex.planner.capacity.request import Request
from qex.planner.waits.base import Wait, part
from qex.planner.waits.capacity import QuotaFull, TeamLimit
from qex.planner.waits.pools import NoSlot, SlotInUse


def reached(ledger: Ledger, request: Request) -> Wait | None:
    return _quota(ledger, request) or of_team(ledger, request) or _slots(ledger, request)


def free_slot(ledger: Ledger, request: Request) -> int | None:
    """Returns a free slot for a request that no limit blocks. None if its Profile has no `slots`."""
    if request.profile is None or request.profile.spec.slots is None:
        return None
    taken = {each.slot for each in ledger.of_profile[request.profile.key]}
    return next(slot for slot in request.slots or range(1, request.profile.spec.slots + 1) if slot not in taken)


def _quota(ledger: Ledger, request: Request) -> Wait | None:
    where, claim = (request.scope.backend, request.namespace), request.quota_claim
    for quota in ledger.sites[where[0]].rules_of(where[1]).quotas:
        ours, counted = ledger.in_namespace[where], ledger.in_quotas[where]
        others = {
            name: max(quota.used.get(name, 0) - counted.get(name, 0), 0) for name in quota.hard if claim.get(name)
        }
        if short := [name for name, n in others.items() if n + ours.get(name, 0) + claim[name] > quota.hard[name]]:
            return QuotaFull(request.scope.name, where[1], quota.name, part(claim, short), part(quota.hard, short))
    return None


def can_never_fit_its_team(ledger: Ledger, request: Request) -> bool:
    """True if the job would exceed its team's limit even after all of the team's finite work has ended."""
    own = (each.claim for each in ledger.queues[request.scope.name].endless if each.team == request.team.name)
    return not fits(claim := Resources.total((request.claim, *own)), claim | request.team.fixed_limit)


def of_team(ledger: Ledger, request: Request) -> Wait | None:
    team, claim = request.team, request.claim
    if not (team.limit and team.name):
        return None
    claimed = ledger.queues[request.scope.name].of_team[team.name]
    limit = team.limit if any(claimed.values()) else team.fixed_limit
    short = [name for name, most in limit.items() if name in claim and claimed.get(name, 0) + claim[name] > most]
    too_large = [name for name in short if claim[name] > team.limit[name] and name not in team.growing]
    return (
        TeamLimit(request.scope.name, team.name, part(team.limit, too_large or short), bool(too_large))
        if short
        else None
    )


def _slots(ledger: Ledger, request: Request) -> Wait | None:
    profile = request.profile
    if profile is None or profile.spec.slots is None:
        return None
    holders = ledger.of_profile[profile.key]
    if request.slots:
        return (
            SlotInUse(profile.name, request.slots[0]) if any(each.slot in request.slots for each in holders) else None
        )
    return NoSlot(request.scope.name, profile.key, profile.spec.slots) if len(holders) >= profile.spec.slots else None
