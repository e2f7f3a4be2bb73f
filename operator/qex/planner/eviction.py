"""Which idle runners must stop so that a job can start."""

from qex.api.quantities import MEMORY
from qex.planner import room
from qex.planner.draft import Draft
from qex.planner.ledger import Ledger, Occupant, Seat
from qex.planner.needs import Need

Lack = dict[tuple[str, str], int]
"""Amounts by place (`budget`, `machine` or `profile`) and resource."""

_SLOT = ("profile", "slot")


def victims(draft: Draft, ledger: Ledger, need: Need) -> tuple[list[Occupant], Seat | None] | None:
    """The fewest that are enough together, those that are stopping anyway included, and the machine."""
    account, own = need.account, need.profile and need.profile.key
    candidates = [runner for runner in ledger.idle if runner.idle and not runner.promised]
    if not candidates or account.forced or room.braked(account) or (account.site and account.site.problem):
        return None
    if need.over and (account.spec.oversized != "RunWhenIdle" or not room.has_settled(draft, account)):
        return None
    candidates.sort(key=lambda runner: (not runner.leaving, runner.profile != own, -(runner.tag.slot or 0)))
    seats: list[Seat | None] = [seat for seat in need.seats if room.is_healthy(account, seat, need.claim[MEMORY])]
    options = [
        (chosen, seat)
        for seat in ([None] if account.spec.elastic else seats)
        if (chosen := _choose(candidates, _lack(ledger, need, seat), need, seat))
    ]
    return min(options, key=lambda option: sum(not runner.leaving for runner in option[0]), default=None)


def _lack(ledger: Ledger, need: Need, seat: Seat | None) -> Lack:
    account = need.account
    if need.over:
        lack = {("budget", name): amount for name, amount in account.used.items()}
    else:
        lack = {("budget", name): need.claim[name] - account.left(name) for name in account.short_of(need.claim)}
    if seat:
        lack |= {("machine", name): amount - seat.free.get(name, 0) for name, amount in need.footprint.items()}
    if need.profile and need.profile.spec.slots is not None:
        slots = ledger.slots[need.profile.key]
        lack[_SLOT] = len(slots.occupants) + slots.promised + 1 - need.profile.spec.slots
    return {what: amount for what, amount in lack.items() if amount > 0}


def _gives(runner: Occupant, need: Need, seat: Seat | None) -> Lack:
    claim = runner.tag.claim
    gives = {("budget", name): n for name, n in claim.items()} if runner.tag.queue == need.account.name else {}
    if seat and runner.seat is seat:
        gives |= {("machine", name): amount for name, amount in need.account.footprint(claim).items()}
    if need.profile and runner.profile == need.profile.key:
        gives[_SLOT] = 1
    return gives


def _choose(candidates: list[Occupant], lack: Lack, need: Need, seat: Seat | None) -> list[Occupant]:
    chosen: list[tuple[Occupant, Lack]] = []
    for runner in candidates:
        gives = _gives(runner, need, seat)
        if any(amount > 0 and gives.get(what) for what, amount in lack.items()):
            chosen.append((runner, gives))
            lack = {what: amount - gives.get(what, 0) for what, amount in lack.items()}
    if any(amount > 0 for amount in lack.values()):
        return []
    # A later, larger runner may have made an earlier choice needless.
    needed = []
    for runner, gives in reversed(chosen):
        without = {what: amount + gives.get(what, 0) for what, amount in lack.items()}
        if any(amount > 0 for amount in without.values()):
            needed.append(runner)
        else:
            lack = without
    return needed
