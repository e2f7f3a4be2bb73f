"""Gives one job its room, or finds what it waits for. It changes the ledger, and nothing else."""

from dataclasses import dataclass, field, replace

from qex.api.base import Key
from qex.api.job import Job
from qex.planner.capacity import limits, refusals, room
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.locks import LockLines
from qex.planner.capacity.request import Request
from qex.planner.capacity.room import Fit, Shortage
from qex.planner.gates import pause
from qex.planner.pools import backoff, runners
from qex.planner.scheduling import eviction
from qex.planner.scheduling.front import Front, Standings
from qex.planner.sources.interface import Turn
from qex.planner.view import View
from qex.planner.waits import Wait, first_of
from qex.planner.waits.pools import RunnerStarting
from qex.planner.waits.room import BehindStart, MakingRoom


@dataclass(frozen=True, slots=True)
class Held:
    wait: Wait
    in_line: bool = False
    """It lacks only what can be kept for it, so its free locks are kept too."""
    served: bool = False
    """It has been promised something, so the next job of its line may fare otherwise."""


@dataclass(slots=True)
class Schedule:
    fronts: dict[str, Front]
    """By Queue."""
    turns: list[Turn] = field(default_factory=list)
    evicted: list[Allocation] = field(default_factory=list)
    short_of_room: dict[Request, Shortage] = field(default_factory=dict)
    """What blocked jobs wait for, if an ending could give it."""
    wanted_profiles: set[Key] = field(default_factory=set)
    """Those for which a job lacks nothing but a slot or room."""


class Scheduler:
    """For one walk of the queue."""

    def __init__(self, view: View, ledger: Ledger, standings: Standings) -> None:
        self._view = view
        self._ledger = ledger
        self._locks = LockLines(ledger)
        self._remembered: dict[Request, tuple[int, Held]] = {}
        fronts = {name: Front(view, ledger, usage.scope, standings) for name, usage in ledger.queues.items()}
        self.schedule = Schedule(fronts)

    def consider(self, job: Job, request: Request) -> Held | None:
        """None if it starts."""
        if request.rejection:
            return Held(request.rejection)
        lock = self._locks.wait(job, request.scope.name)
        if gate := pause.of_line(self._view, job, request):
            return Held(first_of(gate, lock) or gate)
        if lock:
            held: Held | None = Held(lock, in_line=len(job.spec.locks) > 1 and self._lacks_only_room(request))
        elif runner := runners.for_job(self._ledger, request):
            held = self._give_to_runner(job, request, runner)
        else:
            held = self._remember(job, request)
        if held and held.in_line:
            self._locks.keep_for(job, request.scope.name)
        return held

    def is_out_of_reach(self, request: Request) -> bool:
        """A quick test that it could neither start, nor evict, nor come to the front."""
        queue = request.scope.name
        protected, usage = self.schedule.fronts[queue].protected, self._ledger.queues[queue]
        return bool(protected and not self._ledger.idle and usage.short_of(request.claim))

    def as_it_happened(self, request: Request, wait: Wait) -> Wait:
        """`wait`, unless the job would have fitted before this walk started others."""
        taken = [
            turn for turn in self.schedule.turns if turn.request.scope is request.scope and turn.allocation.starting
        ]
        shortage = self.schedule.short_of_room.get(request)
        if not (taken and shortage and shortage.helpable and shortage.wait is wait):
            return wait
        with self._ledger.trial(without=[turn.allocation for turn in taken]):
            fitted = not request.over and room.fit(self._ledger, request, self._view.now)
        return BehindStart(request.scope.name, taken[-1].job.key, request.namespace, wait) if fitted else wait

    def _remember(self, job: Job, request: Request) -> Held | None:
        """Later jobs with this request wait for the same, until the ledger changes."""
        version, held = self._remembered.get(request, (-1, None))
        if version != self._ledger.version:
            gate = self._launch_gate(request)
            held = Held(gate) if gate else self._find_room(job, request)
            if held and not held.served:
                self._remembered[request] = self._ledger.version, held
        return held

    def _launch_gate(self, request: Request) -> Wait | None:
        view, ledger = self._view, self._ledger
        pool_held = backoff.held(view, request.pool) if request.pool else None
        return pool_held or refusals.of_pods(view, ledger, request) or runners.profile_wait(view, ledger, request)

    def _lacks_only_room(self, request: Request) -> bool:
        if runners.for_job(self._ledger, request):
            return True
        if self._launch_gate(request) or limits.reached(self._ledger, request):
            return False
        verdict = room.judge(self._ledger, request, self._view.now)
        return isinstance(verdict, Fit) or verdict.helpable

    def _find_room(self, job: Job, request: Request) -> Held | None:
        ledger, now, front = self._ledger, self._view.now, self.schedule.fronts[request.scope.name]
        limit, objection = limits.reached(ledger, request), front.objection(request)
        verdict = limit or room.judge(ledger, request, now)
        if request.profile and not request.hopeless:
            self.schedule.wanted_profiles.add(request.profile.key)
        if isinstance(verdict, Fit):
            return Held(objection, in_line=True) if objection else self._start(job, request, verdict)
        if not objection and (found := eviction.of_idle_runners(ledger, request, now)):
            victims, fit = found
            self.schedule.evicted += [victim for victim in victims if not victim.leaving]
            for victim in victims:
                victim.leaving = True
            return self._promise(request, fit, limit or MakingRoom(request.scope.name))
        if isinstance(verdict, Wait):
            return Held(verdict)
        if front.block(job, request, verdict):
            ledger.version += 1
        if not request.hopeless:
            self.schedule.short_of_room[request] = verdict
        return Held(verdict.wait, in_line=verdict.helpable)

    def _promise(self, request: Request, fit: Fit, wait: Wait) -> Held:
        """Keeps room and a slot from later jobs."""
        promise = replace(Allocation.of(request, fit.packing), pool=None, forced=False, starting=False, phantom=True)
        self._ledger.add(promise)
        return Held(wait, in_line=True, served=True)

    def _start(self, job: Job, request: Request, fit: Fit) -> Held | None:
        if wait := refusals.in_flight(self._view, self._ledger, request):
            return self._promise(request, fit, wait) if wait.room_kept_until else Held(wait)
        allocation = Allocation.of(request, fit.packing, limits.free_slot(self._ledger, request))
        allocation.unborn_since = self._view.now
        allocation.idle = allocation.promised = bool(request.via_runner)
        self._give(job, request, allocation)
        return Held(RunnerStarting(allocation.pool or "", github=True), served=True) if request.via_runner else None

    def _give_to_runner(self, job: Job, request: Request, runner: Allocation) -> Held | None:
        if not request.via_runner and (objection := self.schedule.fronts[request.scope.name].objection(request)):
            return Held(objection, in_line=True)
        if request.via_runner or not runner.up:
            runner.promised = True
            starting = RunnerStarting(runner.pool or "", github=bool(request.via_runner))
            return Held(runners.profile_wait(self._view, self._ledger, request) or starting, in_line=True, served=True)
        self._ledger.remove(runner)
        self._give(job, request, replace(runner, idle=False))
        return None

    def _give(self, job: Job, request: Request, allocation: Allocation) -> None:
        allocation.job, allocation.holder = job, job.key
        allocation.locks = () if job.status.keeps_locks else job.spec.locks
        self._ledger.add(allocation)
        passed = self.schedule.fronts[request.scope.name].be_passed(job)
        self.schedule.turns.append(Turn(job, request, allocation, passed))
