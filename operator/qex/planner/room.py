"""The three tests of a claim: the budget, one machine's room, and that machine's health."""

from dataclasses import dataclass, field

from qex.api.quantities import CPU, MEMORY, Resources
from qex.planner import waits
from qex.planner.draft import Draft
from qex.planner.ledger import Account, Seat, lacking
from qex.planner.needs import Need
from qex.planner.waits import Wait

_MEASURED_BRAKE = 0.9


@dataclass(frozen=True, slots=True)
class Fit:
    seat: Seat | None
    """None on an elastic Queue."""


@dataclass(frozen=True, slots=True)
class Shortage:
    wait: Wait
    helpable: bool = False
    """The job would start if this Queue's own work ended, so room can be kept for it."""
    seats: list[Seat] = field(default_factory=list)
    """The machines on which it waits for room."""


def judge(draft: Draft, need: Need) -> Fit | Shortage:
    account = need.account
    if wait := hopeless(need):
        return Shortage(wait)
    queue_wait = _idleness_wait(draft, need) if need.over else _budget_wait(need)
    if account.spec.elastic:
        return Shortage(queue_wait, helpable=True) if queue_wait else Fit(None)

    roomy = [] if queue_wait else [seat for seat in need.seats if not lacking(need.footprint, seat.free)]
    # Like the scheduler, prefer the emptiest machine, so that the guess of where the Pod lands is a fair one.
    if healthy := [seat for seat in roomy if is_healthy(account, seat, need.claim[MEMORY])]:
        return Fit(max(healthy, key=lambda seat: _slack(seat, need.footprint)))

    helpable = [seat for seat in need.seats if _own_work_is_in_the_way(need, seat, only_health=seat in roomy)]
    if not helpable:
        return Shortage(_others_wait(need, roomy), seats=need.seats)
    short = lacking(need.footprint, closest(helpable, need).free) or [MEMORY]
    wait = queue_wait or waits.capacity_on_machines(account.name, need.footprint, short)
    return Shortage(_just_taken(need) or wait, helpable=True, seats=helpable)


def is_healthy(account: Account, seat: Seat, memory: int) -> bool:
    return not _under_pressure(account, seat) and _has_memory(account, seat, memory)


def closest(seats: list[Seat], need: Need) -> Seat:
    return max(seats, key=lambda seat: _slack(seat, need.footprint))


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
    ready = [seat for seat in seats if not lacking(kept.footprint, seat.free) and _has_memory(account, seat, memory)]
    target = closest(ready or seats, kept)
    if len(ready) > 1 or target not in other.seats:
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
        machines = [seat.machine for seat in account.eligible(need.template)]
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


def _own_work_is_in_the_way(need: Need, seat: Seat, *, only_health: bool) -> bool:
    account = need.account
    own = seat.claimed.get(account.name, {})
    if _under_pressure(account, seat) and (only_health or not own):
        return False
    memory = need.claim[MEMORY] - seat.memory_in_use.get(account.name, 0)
    return not lacking(need.footprint, seat.free, own) and _has_memory(account, seat, memory)


def _others_wait(need: Need, roomy: list[Seat]) -> Wait:
    account, wanted = need.account, need.footprint
    without_own = [s for s in need.seats if not lacking(wanted, s.free, s.claimed.get(account.name, {}))]
    shared = [s for s in need.seats if s not in without_own and not lacking(wanted, s.free, *s.claimed.values())]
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


def _just_taken(need: Need) -> Wait | None:
    """If the job would have fitted before this pass started others."""
    account = need.account
    if account.last_started is None or need.over or braked(account):
        return None
    if any(
        need.claim[name] > account.left(name) + account.taken_now.get(name, 0) for name in account.short_of(need.claim)
    ):
        return None
    if all(lacking(need.footprint, seat.free, seat.taken_now) for seat in need.seats):
        return None
    return waits.behind_start(account.name, account.last_started, need.namespace)
