"""Gives one job its capacity, or finds what it waits for. It changes only the ledger."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from qex.api.autoscaling import NodeRefusal
from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import Reason
from qex.planner.capacity import fitting, growth, limits, refusals, workspaces
from qex.planner.capacity.fitting import Fit, Shortage
from qex.planner.capacity.ledger import Allocation, Ledger
from qex.planner.capacity.locks import LockLines
from qex.planner.capacity.request import Request
from qex.planner.gates import pause
from qex.planner.pools import backoff, runners
from qex.planner.scheduling import node_probes, occupancy, preemption
from qex.planner.scheduling.autoscaling import Growth
from qex.planner.scheduling.reservation import Front, Standings
from qex.planner.sources.interface import Turn
from qex.planner.view import View
from qex.planner.waits.base import Wait, first_of
from qex.planner.waits.capacity import BehindEndless, BehindStart, MakingWay, TeamLimit
from qex.planner.waits.nodes import BehindNodeRequest, ManyAskForNodes, NoNewNode, RunnersNodeComing
from qex.planner.waits.pools import RunnerStarting
from qex.planner.waits.runs import WorkspaceUnplaced

_MOST_ASKING = 1000
"""The most Pending Pods of one Queue, so that a deep queue does not flood the API server before the first answer."""


@dataclass(slots=True)
class Held:
    wait: Wait
    in_line: bool = False
    """True if the job lacks only what can be reserved for it. Its free locks are then reserved too."""
    served: bool = False
    """True if the job was promised something, so that the next job of its line may get a different verdict."""


@dataclass(slots=True)
class Schedule:
    fronts: dict[str, Front]
    """By Queue."""
    turns: list[Turn] = field(default_factory=list)
    stopped: dict[Allocation, Job] = field(default_factory=dict)
    """The idle runners and preemptible jobs that must stop, each with the job that needs its capacity."""
    making_way: set[Key] = field(default_factory=set)
    promises: list[Allocation] = field(default_factory=list)
    short_of_capacity: dict[Request, Shortage] = field(default_factory=dict)
    """What each blocked request lacks, if the end of other work could provide it."""
    wanted_profiles: set[Key] = field(default_factory=set)
    """The Profiles for which a job lacks only a slot or capacity."""
    postponed: defaultdict[str, list[NodeRefusal]] = field(default_factory=lambda: defaultdict(list))
    """By Queue: the autoscaler's refusals that are due, but about which no job can ask with its own Pod."""
    asking_without_budget: list[tuple[Job, Request]] = field(default_factory=list)
    """The jobs that should ask again, but need a probe Pod to ask for them."""


class Scheduler:
    """Judges the jobs of one walk of the queue."""

    def __init__(
        self,
        view: View,
        ledger: Ledger,
        standings: Standings,
        growing: Mapping[str, Growth],
        *,
        forecasting: bool = False,
    ) -> None:
        """`growing` is by Queue. Without an entry there, no job asks the autoscaler again."""
        self._due = {name: list(each.due) for name, each in growing.items()}
        self._asking_again = [job for each in growing.values() for job in each.asking_again]
        self._gated = {name: each.gated for name, each in growing.items()}
        self._forecasting = forecasting
        self._placing: dict[Key | None, Key] = {}
        """By workspace, the job whose node will decide where it is."""
        self._awaiting_capacity: list[tuple[Key, Request, Shortage]] = []
        """The jobs for which others are stopping."""
        self._view = view
        self._ledger = ledger
        self._locks = LockLines(ledger)
        self._at_limit: dict[tuple[str, str | None], tuple[Job, TeamLimit]] = {}
        """By Queue and team, the first job that the team's limit blocks."""
        self._remembered: dict[tuple[Request, int, bool], tuple[int, Held]] = {}
        self._would_have_fitted: dict[Request, tuple[int, bool]] = {}
        fronts = {name: Front(view, ledger, usage.scope, standings) for name, usage in ledger.queues.items()}
        self.schedule = Schedule(fronts)

    def consider(self, job: Job, request: Request, *, backfill: bool = False) -> Held | None:
        """Starts the job and returns None, or returns its wait. With `backfill`, the job may use reserved capacity."""
        if request.rejection:
            return Held(request.rejection)
        lock = self._locks.wait(job, request.scope.name)
        if gate := pause.of_line(self._view, job, request):
            return Held(first_of(gate, lock) or gate)
        if self._placing and (first := self._placing.get(workspaces.key_of(job))):
            return Held(lock) if lock else Held(WorkspaceUnplaced(first), served=True)
        if lock:
            held: Held | None = Held(lock, in_line=len(job.spec.locks) > 1 and self._will_have_its_turn(job, request))
        elif job.spec.is_nested:  # it runs within its parent's request, so only a lock holds it back
            held = self._start(job, request, Fit(()), backfill=False)
        elif runner := self._runner_for(job, request):
            held = self._give_to_runner(job, request, runner, backfill)
        else:
            held = self._find_capacity(job, request, backfill) if backfill else self._remember(job, request)
        if held and held.in_line:
            self._locks.keep_for(job, request.scope.name)
        return held

    def is_out_of_reach(self, request: Request) -> bool:
        """A quick test that the job could not start, evict a runner or become the head."""
        queue = request.scope.name
        protected, usage = self.schedule.fronts[queue].protected, self._ledger.queues[queue]
        return bool(protected and not self._ledger.idle and not usage.has_left(request.claim))

    def as_it_happened(self, request: Request, wait: Wait) -> Wait:
        """Returns `wait`, or BehindStart if the job would have fitted before this walk started other jobs."""
        shortage = self.schedule.short_of_capacity.get(request)
        if not (self.schedule.turns and shortage and shortage.helpable and shortage.wait is wait):
            return wait
        version, fitted = self._would_have_fitted.get(request, (-1, False))
        taken = [
            turn for turn in self.schedule.turns if turn.request.scope is request.scope and turn.allocation.starting
        ]
        if version != self._ledger.version:
            with self._ledger.trial(without=[turn.allocation for turn in taken]):
                fitted = bool(taken and not request.over and fitting.fit(self._ledger, request, self._view.now))
            self._would_have_fitted[request] = self._ledger.version, fitted
        return BehindStart(request.scope.name, taken[-1].job.key, request.namespace, wait) if fitted else wait

    def _remember(self, job: Job, request: Request) -> Held | None:
        """Finds capacity, and caches a wait for the later jobs with this request until the ledger changes."""
        key = request, job.spec.priority, bool(self._limit_ahead(job, request))
        version, held = self._remembered.get(key, (-1, None))
        if version != self._ledger.version:
            held = self._find_capacity(job, request, backfill=False)
            if held and not held.served:
                self._remembered[key] = self._ledger.version, held
        return held

    def _limit_ahead(self, job: Job, request: Request) -> TeamLimit | None:
        """A team's jobs wait behind one that its limit blocks, or its small jobs would starve a large one.

        Backfill visits jobs out of order, so the blocked job may be a later one.
        """
        if (blocked := self._at_limit.get((request.scope.name, request.team.name))) is None:
            return None
        first, wait = blocked
        return wait if (-first.spec.priority, first.submitted) <= (-job.spec.priority, job.submitted) else None

    def _launch_gate(self, request: Request) -> Wait | None:
        view, ledger = self._view, self._ledger
        pool_held = backoff.current_wait(view, request.pool) if request.pool else None
        return pool_held or refusals.of_pods(view, ledger, request) or runners.profile_wait(view, ledger, request)

    def _runner_for(self, job: Job, request: Request) -> Allocation | None:
        """Returns an idle runner that may take the job. A hand-over moves the runner's whole size to the job's team."""
        ledger, runner = self._ledger, runners.for_job(self._ledger, request)
        if runner is None or request.warm is None:  # GitHub hands out its jobs without asking
            return runner
        if self._limit_ahead(job, request):
            return None
        as_runner = replace(request.warm, team=request.team)
        with ledger.trial(without=[runner]):
            is_refused = limits.of_team(ledger, as_runner) or fitting.budget_wait(ledger, as_runner, self._view.now)
        return None if is_refused else runner

    def _will_have_its_turn(self, job: Job, request: Request) -> bool:
        """True if a job that waits for a lock could start once all work that is meant to end has ended."""
        if self._locks.waits_for_endless_work(job, request.scope.name):
            return False
        if self._runner_for(job, request):
            return True
        if self._launch_gate(request) or limits.reached(self._ledger, request):
            return False
        verdict = fitting.judge(self._ledger, request, self._view.now)
        return isinstance(verdict, Fit) or verdict.helpable

    def _find_capacity(self, job: Job, request: Request, backfill: bool) -> Held | None:
        ledger, front = self._ledger, self.schedule.fronts[request.scope.name]
        if gate := self._launch_gate(request):
            return Held(gate)
        if (limit := self._limit_ahead(job, request)) and not limits.can_never_fit_its_team(ledger, request):
            return Held(limit)
        if request.profile and not request.hopeless:
            self.schedule.wanted_profiles.add(request.profile.key)
        verdict = limits.reached(ledger, request) or fitting.judge(ledger, request, self._view.now)
        if isinstance(verdict, Fit) and not verdict.asks_for_a_node:
            objection = None if backfill else front.objection(request)
            wait = objection or self._evicted_again(request) or self._behind_a_job_that_asks_again(request)
            return Held(wait, in_line=True) if wait else self._start(job, request, verdict, backfill)
        # Stopping idle runners is quicker than a new node, and a new node loses no work as preempting does.
        may_ask_again = isinstance(verdict, Shortage) and not (request.is_gated_group and verdict.helpable)
        refusal = self._due_refusal(job, request) if may_ask_again else None
        made = self._make_way(job, request, front, preempting=not (refusal or isinstance(verdict, Fit)))
        if not made and (refusal or isinstance(verdict, Fit)):
            return self._ask_for_a_node(job, request, refusal, backfill)
        if made:
            fit, making_way = made
            if not isinstance(verdict, Wait):  # without this record, a new warm runner could take what is being freed
                shortage = verdict if isinstance(verdict, Shortage) else Shortage(making_way, helpable=True)
                self.schedule.short_of_capacity[request] = shortage
                self._awaiting_capacity.append((job.key, request, shortage))
            return self._promise(request, fit, verdict if isinstance(verdict, Wait) else making_way)
        if isinstance(verdict, Wait) and (cause := self._wait_apart_from_idle_runners(request)):
            return Held(cause)
        if isinstance(verdict, TeamLimit) and not limits.can_never_fit_its_team(ledger, request):
            self._at_limit[request.scope.name, request.team.name] = job, verdict
            ledger.version += 1
        if isinstance(verdict, Wait):
            return Held(verdict)
        assert isinstance(verdict, Shortage)
        if front.block(job, request, verdict):
            ledger.version += 1
        if not (request.hopeless or isinstance(verdict.wait, BehindEndless)):
            self.schedule.short_of_capacity[request] = verdict
        return Held(verdict.wait, in_line=verdict.helpable)

    def _wait_apart_from_idle_runners(self, request: Request) -> Wait | None:
        """For a job that was refused a node: what it really waits for, if only idle runners keep it at a limit."""
        ledger = self._ledger
        if not (ledger.idle and growth.refusal_of(ledger, request)):
            return None
        with ledger.trial(without=preemption.evictable_runners(ledger)):
            verdict = limits.reached(ledger, request) or fitting.judge(ledger, request, self._view.now)
        return verdict.wait if isinstance(verdict, Shortage) and isinstance(verdict.wait, NoNewNode) else None

    def _due_refusal(self, job: Job, request: Request) -> NodeRefusal | None:
        """Returns the refusal that holds the job back, if it is time to ask again and the budget has capacity."""
        due = self._due.get(request.scope.name)
        refusal = growth.refusal_of(self._ledger, request) if due and request.could_use_a_new_node else None
        if not due or refusal is None or refusal not in due:
            return None
        if fitting.budget_wait(self._ledger, request, self._view.now) is None:
            return refusal
        if node_probes.can_ask_for(request) and self.schedule.fronts[request.scope.name].protected is None:
            self.schedule.asking_without_budget.append((job, request))
            self._postpone(request.scope.name, refusal)
        elif refusal.reason is Reason.NO_NODE_FITS:  # if that were forgotten, budget would be reserved for the job
            self._postpone(request.scope.name, refusal)
        return None

    def _postpone(self, queue: str, refusal: NodeRefusal) -> None:
        self._due[queue].remove(refusal)
        self.schedule.postponed[queue].append(refusal)

    def _ask_for_a_node(self, job: Job, request: Request, refusal: NodeRefusal | None, backfill: bool) -> Held | None:
        queue = request.scope.name
        if len(self._ledger.queues[queue].unbound) >= _MOST_ASKING:
            return Held(ManyAskForNodes(queue, _MOST_ASKING), in_line=True)
        if not backfill and (objection := self.schedule.fronts[queue].objection(request, asks_for_a_node=True)):
            return Held(objection, in_line=True)
        if wait := self._evicted_again(request):  # a Pending Pod would be bound to the node that is being freed
            return Held(wait, in_line=True)
        gated = self._gated.get(queue) if request.is_gated_pod else None
        if gated and (asking := gated.job_to_wait_for(request)):
            return Held(BehindNodeRequest(queue, asking, request.namespace), in_line=True)
        turns = len(self.schedule.turns)
        held = self._start(job, request, Fit((), asks_for_a_node=True), backfill)
        if len(self.schedule.turns) == turns:
            return held
        if gated:
            gated.note_release(job.key, request)
        if refusal:
            self._due[queue].remove(refusal)
            self._asking_again.append((job.key, request))
        return held

    def _behind_a_job_that_asks_again(self, request: Request) -> BehindStart | None:
        """A job that asks again leaves the queue for a moment, and must not lose what was reserved for it."""
        for key, asking in self._asking_again:
            shortage = Shortage(wait := BehindStart(request.scope.name, key, request.namespace), helpable=True)
            if not asking.hopeless and fitting.would_deprive(self._ledger, asking, shortage, request):
                return wait
        return None

    def _evicted_again(self, request: Request) -> BehindStart | None:
        """Prevents a loop in which a new runner is placed just where another one is stopping to free capacity."""
        for key, earlier, shortage in self._awaiting_capacity if request.via_runner else ():
            if fitting.would_deprive(self._ledger, earlier, shortage, request):
                return BehindStart(request.scope.name, key, request.namespace)
        return None

    def _make_way(self, job: Job, request: Request, front: Front, *, preempting: bool) -> tuple[Fit, MakingWay] | None:
        ledger, now = self._ledger, self._view.now
        may_evict = ledger.idle and not (front.objection(request) or self._behind_a_job_that_asks_again(request))
        found = preemption.of_idle_runners(ledger, request, now) if may_evict else None
        # Do not preempt behind a protected job, which might get the victim's capacity.
        if preempting and found is None and front.protected is None and ledger.queues[request.scope.name].preemptible:
            found = preemption.choose(ledger, job, request, now)
        if found is None:
            return None
        victims, fit = found
        for victim in victims:
            if not occupancy.is_stopping(victim):
                self.schedule.stopped[victim] = job
            victim.leaving = True
        self.schedule.making_way.add(job.key)
        return fit, MakingWay(request.scope.name, by_jobs=not all(victim.idle for victim in victims))

    def _promise(self, request: Request, fit: Fit, wait: Wait) -> Held:
        """Reserves capacity and a slot from later jobs."""
        promise = replace(Allocation.of(request, fit.packing), pool=None, forced=False, starting=False, phantom=True)
        self._ledger.add(promise)
        self.schedule.promises.append(promise)
        return Held(wait, in_line=True, served=True)

    def _start(self, job: Job, request: Request, fit: Fit, backfill: bool) -> Held | None:
        if wait := refusals.in_flight(self._view, self._ledger, request):
            return self._promise(request, fit, wait) if wait.reserved_until else Held(wait)
        slot = None if job.spec.is_nested else limits.free_slot(self._ledger, request)
        allocation = Allocation.of(request, fit.packing, slot)
        allocation.unborn_since, allocation.unbound = self._view.now, fit.asks_for_a_node
        allocation.idle = allocation.promised = bool(request.via_runner)
        self._give(job, request, allocation, backfill)
        return Held(RunnerStarting(allocation.pool or "", github=True), served=True) if request.via_runner else None

    def _give_to_runner(self, job: Job, request: Request, runner: Allocation, backfill: bool) -> Held | None:
        front = self.schedule.fronts[request.scope.name]
        if not (request.via_runner or backfill) and (objection := front.objection(request)):
            return Held(objection, in_line=True)
        if request.via_runner or not runner.up:
            runner.promised, runner.job = True, job
            if (group := self._view.carry.nodes_coming.get(runner.key)) is not None:
                return Held(RunnersNodeComing(runner.pool or "", group), in_line=True, served=True)
            return Held(runners.wait_for(self._view, self._ledger, request, runner), in_line=True, served=True)
        self._ledger.remove(runner)
        self._give(job, request, replace(runner, idle=False, team=request.team.name), backfill)
        return None

    def _give(self, job: Job, request: Request, allocation: Allocation, backfill: bool) -> None:
        allocation.job, allocation.holder = job, job.key
        allocation.locks = job.spec.locks
        self._ledger.add(allocation)
        self._locks.leave(job, request.scope.name)
        if not self._forecasting and workspaces.decides_its_node(self._view, job, request):
            self._placing[workspaces.key_of(job)] = job.key
        front = self.schedule.fronts[request.scope.name]
        passed = (
            front.be_backfilled(allocation) if backfill else front.be_passed(job, asks_for_a_node=allocation.unbound)
        )
        self.schedule.turns.append(Turn(job, request, allocation, passed, backfill))
