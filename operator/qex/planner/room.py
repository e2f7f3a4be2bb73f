"""The three tests of a claim: the budget, one machine's room, and that machine's health."""

from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from qex.api.quantities import CPU, MEMORY, Resources
from qex.planner import waits
from qex.planner.draft import Draft
from qex.planner.ledger import Account, Seat, fits, lacking
from qex.planner.needs import Need
from qex.planner.waits import Wait

_MEASURED_BRAKE = 0.9
_EMPTINESS = attrgetter("emptiness")


@dataclass(frozen=True, slots=True)
class Fit:
    seat: Seat | None
    """None on an elastic Queue."""


@dataclass(frozen=True, slots=True)
class Shortage:
    wait: Wait
    helpable: bool = False
    """The job would start if this Queue's own work ended, so room can be kept for it."""
    hopeless: bool = False
    """No ending, of anyone's work, would let it start."""


def judge(draft: Draft, need: Need) -> Fit | Shortage:
    account = need.account
    if wait := hopeless(need):
        return Shortage(wait, hopeless=True)
    queue_wait = _idleness_wait(draft, need) if need.over else _budget_wait(need)
    if account.spec.elastic:
        return Shortage(_just_taken(need, queue_wait), helpable=True) if queue_wait else Fit(None)

    footprint, memory = need.footprint, need.claim[MEMORY]
    roomy = [] if queue_wait else [seat for seat in need.seats if fits(footprint, seat.free)]
    # Like the scheduler, prefer the emptiest machine, so that the guess of where the Pod lands is a fair one.
    for seat in sorted(roomy, key=_EMPTINESS, reverse=True):
        if is_healthy(account, seat, memory):
            return Fit(seat)

    if not any(_own_work_is_in_the_way(need, seat, has_budget=not queue_wait) for seat in need.seats):
        return Shortage(_others_wait(need, roomy))
    wait = queue_wait or waits.capacity_on_machines(account.name, need.claim)
    return Shortage(_just_taken(need, wait), helpable=True)


def awaited_seats(need: Need, shortage: Shortage) -> list[Seat]:
    """The machines on which it waits for room."""
    if not shortage.helpable:
        return need.seats
    return [seat for seat in need.seats if _own_work_is_in_the_way(need, seat, has_budget=False)]


def is_healthy(account: Account, seat: Seat, memory: int) -> bool:
    return not _under_pressure(account, seat) and _has_memory(account, seat, memory)


def would_deprive(kept: Need, seats: list[Seat], other: Need) -> bool:
    """Whether starting `other` would use what `kept` is short of, or leave it short. It waits on `seats`."""
    account = kept.account
    if other.account is account:
        shared = other.claim.keys() & kept.claim.keys() & account.budget.keys()
        if kept.over or any(account.left(name) - other.claim[name] < kept.claim[name] for name in shared):
            return True
    if not seats:
        return False
    memory = kept.claim[MEMORY]
    ready = list(islice((s for s in seats if fits(kept.footprint, s.free) and _has_memory(account, s, memory)), 2))
    if len(ready) > 1:
        return False
    # Kubernetes places the Pod, so any machine that it could land on and that `kept` counts on must be spared.
    target = max(ready or seats, key=lambda seat: _slack(seat, kept.footprint))
    if target not in other.seats:
        return False
    shared = other.footprint.keys() & kept.footprint.keys()
    return not _has_memory(account, target, memory + other.claim[MEMORY]) or any(
        target.free.get(name, 0) - other.footprint[name] < kept.footprint[name] for name in shared
    )


def _slack(seat: Seat, wanted: Resources) -> float:
    """The share of the machine that would be left of the scarcest resource."""
    size = seat.machine.allocatable
    return min((seat.free.get(name, 0) - amount) / (size.get(name) or 1) for name, amount in wanted.items() if amount)


def _under_pressure(account: Account, seat: Seat) -> bool:
    return seat.machine.under_pressure or (seat.pressure or 0) > account.spec.machine.max_pressure


def _has_memory(account: Account, seat: Seat, memory: int) -> bool:
    return seat.free_memory is None or seat.free_memory - account.reserve_on(seat) >= memory


def hopeless(need: Need) -> Wait | None:
    """A wait that no ending, of anyone's work, would end."""
    account = need.account
    if account.site and account.site.problem:
        return waits.backend_away(account.name, account.site.problem)
    if not need.seats and not account.spec.elastic:
        machines = [seat.machine for seat in account.fleet(need.template).seats]
        if not machines:
            return waits.no_machine(account.name)
        largest = max(
            machines,
            key=lambda each: sorted(each.allocatable.get(name, 0) / (n or 1) for name, n in need.footprint.items()),
        )
        over = lacking(need.footprint, largest.allocatable)
        return waits.no_node_fits(need.footprint, over, largest.name, largest.allocatable)
    if need.over and account.spec.oversized != "RunWhenIdle":
        return waits.parked(account.name, need.claim, need.over, account.budget)
    return None


def has_settled(draft: Draft, account: Account) -> bool:
    idle_since = draft.plan.carry.idle_since.get(account.name)
    return not account.busy and idle_since is not None and draft.reached(idle_since + account.spec.settle)


def _idleness_wait(draft: Draft, need: Need) -> Wait | None:
    account = need.account
    if has_settled(draft, account) and not any(account.used.values()):
        return None
    return waits.waits_for_idle(account.name, need.claim, need.over, account.budget, account.spec.settle)


def braked(account: Account) -> list[str]:
    """The resources whose real use stops every start."""
    if account.spec.admission != "Measured":
        return []
    return [name for name in (CPU, MEMORY) if account.really_used.get(name, 0) > _MEASURED_BRAKE * account.budget[name]]


def _budget_wait(need: Need) -> Wait | None:
    account = need.account
    if short := account.short_of(need.claim):
        return waits.capacity(account.name, need.claim, short, account.budget)
    if account.forced:
        return waits.capacity_forced(account.name)
    if nearly_full := braked(account):
        return waits.capacity_in_use(account.name, nearly_full, account.budget)
    return None


def _own_work_is_in_the_way(need: Need, seat: Seat, *, has_budget: bool) -> bool:
    account = need.account
    own = seat.claimed.get(account.name, {})
    if _under_pressure(account, seat) and (not own or (has_budget and fits(need.footprint, seat.free))):
        return False
    memory = need.claim[MEMORY] - seat.memory_in_use.get(account.name, 0)
    return not lacking(need.footprint, seat.free, own) and _has_memory(account, seat, memory)


def _others_wait(need: Need, roomy: list[Seat]) -> Wait:
    account, wanted = need.account, need.footprint
    without_own, shared = [], []
    for seat in need.seats:
        if not lacking(wanted, seat.free, seat.claimed.get(account.name, {})):
            without_own.append(seat)
        elif not lacking(wanted, seat.free, *seat.claimed.values()):
            shared.append(seat)
    if shared:
        peers = sorted({queue for seat in shared for queue in seat.claimed} - {account.name})
        short = lacking(wanted, shared[0].free, shared[0].claimed.get(account.name, {}))
        return waits.peer(account.name, wanted, short, peers)
    if not without_own:
        left = {seat: Resources.total((seat.free, *seat.claimed.values())) for seat in need.seats}
        seat = max(left, key=lambda each: min(left[each].get(name, 0) / (n or 1) for name, n in wanted.items()))
        shown = Resources({name: max(0, amount) for name, amount in left[seat].items()})
        return waits.machine_taken(account.name, wanted, lacking(wanted, left[seat]), seat.machine.name, shown)
    memory = need.claim[MEMORY]
    seat = max(roomy or without_own, key=lambda each: each.free_memory or 0)
    if _has_memory(account, seat, memory):
        return waits.pressure(account.name, seat.machine.name, account.spec.machine.max_pressure)
    free, reserve = seat.free_memory or 0, account.reserve_on(seat)
    return waits.machine_short_of_memory(account.name, memory, seat.machine.name, free, reserve)


def _just_taken(need: Need, wait: Wait) -> Wait:
    """`wait`, unless the job would have fitted before this pass started others."""
    account = need.account
    if account.last_started is None or need.over or braked(account):
        return wait
    left = {name: account.left(name) for name in account.short_of(need.claim)}
    if lacking({name: need.claim[name] for name in left}, left, account.taken_now):
        return wait
    if need.seats and all(lacking(need.footprint, seat.free, seat.taken_now) for seat in need.seats):
        return wait
    return waits.behind_start(account.last_started, need.namespace, then=wait)
