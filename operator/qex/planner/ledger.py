"""Who uses what: each Queue's budget, each machine's room and each Profile's slots. Balances are signed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from qex.api.base import Key
from qex.api.pod import Template
from qex.api.quantities import CPU, MEMORY, Resources
from qex.api.queue import BackendName, Queue
from qex.api.sizes import Share
from qex.planner import placement
from qex.planner.draft import Draft
from qex.planner.workloads import Health, Machine, Tag, Use, Workload

PODS = "pods"
_HOST_RESERVE = 2 * 2**30


def add(balance: dict[str, int], amounts: Mapping[str, int], sign: int = 1) -> None:
    for name, amount in amounts.items():
        balance[name] = balance.get(name, 0) + sign * amount


def lacking(wanted: Mapping[str, int], *balances: Mapping[str, int]) -> list[str]:
    """The resources of which the balances together have too little."""
    return [name for name, amount in wanted.items() if amount > sum(each.get(name, 0) for each in balances)]


def fits(wanted: Mapping[str, int], balance: Mapping[str, int]) -> bool:
    """`not lacking(...)`, quick enough to ask of every machine."""
    for name, amount in wanted.items():  # noqa: SIM110
        if amount > balance.get(name, 0):
            return False
    return True


class Seat:
    """One machine's balance."""

    def __init__(self, machine: Machine, health: Health | None) -> None:
        self.machine = machine
        self.pressure = health.pressure if health else None
        self.free_memory = health.free_memory if health else None
        """Really free, less the claims of what is only just starting."""
        self.free = dict(machine.allocatable)
        add(self.free, machine.foreign, -1)
        self.claimed: defaultdict[str, dict[str, int]] = defaultdict(dict)
        """By Queue."""
        self.memory_in_use: defaultdict[str, int] = defaultdict(int)
        """By Queue."""
        self.taken_now: dict[str, int] = {}
        """By this very pass."""
        self.emptiness = self._emptiness()

    def take(self, queue: str, footprint: Mapping[str, int]) -> None:
        add(self.free, footprint, -1)
        add(self.claimed[queue], footprint)
        self.emptiness = self._emptiness()

    def _emptiness(self) -> float:
        free, size = self.free, self.machine.allocatable
        return free.get(CPU, 0) / (size.get(CPU) or 1) + free.get(MEMORY, 0) / (size.get(MEMORY) or 1)


class Fleet:
    """The machines on which one kind of Pod may run."""

    def __init__(self, template: Template | None, seats: list[Seat]) -> None:
        self.template = template
        self.seats = seats
        sizes = [seat.machine.allocatable for seat in seats]
        names = {name for size in sizes for name in size}
        self.largest = {name: max(size.get(name, 0) for size in sizes) for name in names}
        self._smallest = {name: min(size.get(name, 0) for size in sizes) for name in names}

    def able_to_hold(self, footprint: Resources) -> list[Seat]:
        if fits(footprint, self._smallest):
            return self.seats
        return [seat for seat in self.seats if fits(footprint, seat.machine.allocatable)]


class Account:
    """One Queue's balance."""

    def __init__(self, draft: Draft, queue: Queue, seats: Iterable[Seat]) -> None:
        self.queue = queue
        self.name = queue.name
        self.spec = queue.spec
        self.max_queue_time = queue.spec.defaults.max_queue_time
        self.backend = draft.backend_of(queue)
        self.site = draft.snapshot.sites.get(self.backend)
        self.on_nodes = self.backend is BackendName.KUBERNETES
        self.seats = list(seats)
        self.machines = [
            seat.machine for seat in self.seats if not self.on_nodes or placement.belongs(seat.machine, self.spec)
        ]
        total = Resources.total(machine.allocatable for machine in self.machines)
        self.budget = Resources(
            {
                name: limit.of(total.get(name, 0)) if isinstance(limit, Share) else limit
                for name, limit in self.spec.budget.items()
            }
        )
        self.has_shares = any(isinstance(limit, Share) for limit in self.spec.budget.values())
        self.problem = self._problem(draft)
        self.used: dict[str, int] = {}
        """What the budget is tested against: claims, promises and, if measured, real use."""
        self.claimed: dict[str, int] = {}
        self.really_used: dict[str, int] = {}
        self.taken_now: dict[str, int] = {}
        self.last_started: Key | None = None
        """In this very pass."""
        self.busy = False
        """Something other than idle runners holds room."""
        self.forced = False
        self.queued = 0
        self._fleets: dict[int, Fleet] = {}
        """By the id of the template, which the Fleet keeps alive."""

    def _problem(self, draft: Draft) -> str | None:
        if unreadable := draft.snapshot.unreadable.get(self.queue.uid):
            return f"the operator cannot read it ({unreadable.error})"
        if self.site is None:
            how = "set DOCKER_HOST" if self.backend is BackendName.DOCKER else f"pass --backend {self.backend}"
            return f"the operator does not serve the {self.backend} backend (for that, {how})"
        if self.spec.elastic and self.has_shares:
            return "it is elastic, so its budget must give cpu and memory as quantities and not as shares"
        return None

    def fleet(self, template: Template | None) -> Fleet:
        if (fleet := self._fleets.get(id(template))) is None:
            shape = template.shape if template else None
            seats = [s for s in self.seats if not self.on_nodes or placement.eligible(s.machine, self.spec, shape)]
            fleet = self._fleets[id(template)] = Fleet(template, seats)
        return fleet

    def ceiling(self, template: Template | None) -> dict[str, int]:
        """The most CPU and memory that one job's own container could ever get. Empty if that is not known."""
        largest = self.budget if self.spec.elastic else self.fleet(template).largest
        beside = template.shape.beside if template else {}
        names = (CPU, MEMORY) if largest else ()
        return {name: max(0, min(largest.get(name, 0), self.budget[name]) - beside.get(name, 0)) for name in names}

    @property
    def predicts(self) -> bool:
        """Claims are predictions, which takes a source of usage."""
        return self.spec.admission == "Measured" and not (self.site and self.site.sample.problem)

    def footprint(self, claim: Resources) -> Resources:
        """What the claim takes of a machine. On a host, the budget alone counts an extended resource."""
        if self.on_nodes:
            return Resources(claim | {PODS: 1})
        return Resources({name: n for name, n in claim.items() if name in (CPU, MEMORY) or name not in self.budget})

    def left(self, name: str) -> int:
        return self.budget[name] - self.used.get(name, 0)

    def short_of(self, claim: Resources) -> list[str]:
        return [name for name, amount in claim.items() if name in self.budget and amount > self.left(name)]

    def reserve_on(self, seat: Seat) -> int:
        if (stated := self.spec.machine.reserve_memory) is not None:
            return stated
        return 0 if self.on_nodes else min(_HOST_RESERVE, seat.machine.allocatable.get(MEMORY, 0) // 8)


@dataclass(slots=True, eq=False)
class Occupant:
    """An attempt or a runner that holds room, a slot or locks."""

    name: str
    tag: Tag
    seat: Seat | None = None
    workload: Workload | None = None
    idle: bool = False
    """A runner with no job, up or on its way."""
    leaving: bool = False
    promised: bool = False
    """An idle runner that a job of this pass counts on."""
    holds_room: bool = True

    @property
    def is_pulling(self) -> bool:
        """Its Profile's own image."""
        return bool(self.workload and self.workload.pulling and self.tag.revision)

    @property
    def profile(self) -> Key:
        return self.tag.namespace, self.tag.profile or ""


@dataclass(slots=True)
class Slots:
    occupants: list[Occupant] = field(default_factory=list)
    promised: int = 0
    queued: int = 0
    startable: int = 0
    """Those of the queued jobs that lack nothing but a slot or room."""

    def free_slot(self, slots: int) -> int | None:
        if len(self.occupants) + self.promised >= slots:
            return None
        taken = {occupant.tag.slot for occupant in self.occupants}
        return next(slot for slot in range(1, slots + 1) if slot not in taken)


class Ledger:
    def __init__(self, draft: Draft) -> None:
        self.seats = {
            backend: {name: Seat(machine, site.sample.health.get(name)) for name, machine in site.machines.items()}
            for backend, site in draft.snapshot.sites.items()
        }
        self.accounts = {
            queue.name: Account(draft, draft.current(queue), self.seats.get(draft.backend_of(queue), {}).values())
            for queue in draft.snapshot.queues.values()
        }
        self.slots: defaultdict[Key, Slots] = defaultdict(Slots)
        self.occupants: list[Occupant] = []
        self.idle: list[Occupant] = []
        self.version = 0
        """Changes whenever a verdict might."""

    def enter(self, occupant: Occupant, use: Use | None = None, *, starting: bool) -> None:
        self.occupants.append(occupant)
        if occupant.idle:
            self.idle.append(occupant)
        if occupant.tag.profile:
            self.slots[occupant.profile].occupants.append(occupant)
        if not occupant.holds_room:
            return
        tag, account = occupant.tag, self.accounts.get(occupant.tag.queue)
        in_use = {CPU: use.cpu or 0, MEMORY: use.memory or 0} if use else {}
        if account:
            account.busy |= not occupant.idle
            add(account.claimed, tag.claim)
            add(account.really_used, in_use)
            add(account.used, tag.claim.at_least(in_use) if account.spec.admission == "Measured" else tag.claim)
        if occupant.seat:
            self._sit(occupant.seat, tag.queue, tag.claim, in_use.get(MEMORY, 0), starting=starting)
        self.version += 1

    def promise(self, account: Account, seat: Seat | None, claim: Resources, profile: Key | None) -> None:
        """Keeps room and a slot from later jobs while the runners that have them stop."""
        add(account.used, claim)
        add(account.taken_now, claim)
        account.busy = True
        if seat:
            self._sit(seat, account.name, claim, 0, starting=False)
        if profile:
            self.slots[profile].promised += 1
        self.version += 1

    def _sit(self, seat: Seat, queue: str, claim: Resources, memory: int, *, starting: bool) -> None:
        seat.take(queue, claim | {PODS: 1})
        if starting and seat.free_memory is not None:
            memory = claim.get(MEMORY, 0)
            seat.free_memory -= memory
        seat.memory_in_use[queue] += memory
