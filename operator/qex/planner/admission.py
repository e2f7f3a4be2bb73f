"""Walks the queued jobs in order, and starts each one or finds what it waits for."""

from dataclasses import replace

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.reasons import WAITING
from qex.planner import backoff, caches, endings, eviction, launches, room, statuses, waits
from qex.planner.bypass import Line
from qex.planner.decisions import Event, HandOver, Register, Start
from qex.planner.draft import Draft
from qex.planner.ledger import Ledger, Occupant, Seat, add
from qex.planner.locks import Locks
from qex.planner.needs import Need, Needs
from qex.planner.room import Fit, Shortage
from qex.planner.runners import Runners, is_up
from qex.planner.waits import Wait

Waiting = tuple[Key, Job, Need | None]


class Admitter:
    def __init__(self, draft: Draft, ledger: Ledger, needs: Needs, runners: Runners) -> None:
        self.draft = draft
        self.ledger = ledger
        self.needs = needs
        self.runners = runners
        self.lines = {name: Line(draft, account) for name, account in ledger.accounts.items()}
        self.short_of_room: dict[Need, Shortage] = {}
        """What blocked jobs wait for, if an ending could give it."""
        self._locks = Locks(draft, ledger)
        self._lingering = (
            {each.tag.job_uid for each in ledger.occupants} - {draft.live[key].uid for key in draft.active} - {None}
        )
        self._verdicts: dict[Need, tuple[int, Fit | Shortage]] = {}
        self._runner_needs: dict[Key, Need] = {}

    def walk(self) -> list[Waiting]:
        """Returns the jobs that stay queued, in order. This loop is the one that 10,000 jobs go through."""
        draft, ledger, need_of, found = self.draft, self.ledger, self.needs.of, self.draft.plan.waits
        queued = [(key, job) for key, job in draft.live.items() if job.only_queues or job.status.phase in WAITING]
        queued.sort(key=lambda entry: entry[1].rank)
        troubled = {*draft.snapshot.unreadable, *draft.snapshot.unwritable, *self._lingering}
        waiting: list[Waiting] = []
        for key, job in queued:
            need = need_of(job)
            if isinstance(need, Wait):
                found[key] = self._unreadable(job) or need
                waiting.append((key, job, None))
                continue
            wait = None
            if not troubled or job.metadata.uid not in troubled:
                if job.only_queues:
                    wait = need.wait if need.judged_at == ledger.version else None
                elif not need.over:
                    wait = draft.gates.get(key)
            if wait := wait or self._consider(job, need):
                found[key] = wait
                waiting.append((key, job, need))
        for line in self.lines.values():
            line.word_protected()
        return waiting

    def _consider(self, job: Job, need: Need) -> Wait | None:
        """Starts or ends the job, or says why not."""
        account = need.account
        if unreadable := self._unreadable(job):
            return unreadable
        if self._is_rejected(job, need):
            message = waits.oversized(account.name, need.claim, need.over, account.budget)
            self.draft.finish(job, endings.rejected(message), claim=need.claim)
            return None
        if gate := self.draft.gates.get(job.key) or self._locks.held_by_person(job, account):
            return gate

        lock = self._locks.held_by_job(job, account)
        if gate := self._pause(need):
            return lock or self._remember(need, gate)
        if gate := self._own_delay(job):
            return lock or gate
        if lock:
            if len(job.spec.locks) > 1 and self._lacks_only_what_can_be_kept(job, need):
                self._locks.stand_in_line(job, account)
            return lock
        if need.pool and job.spec.github and self.runners.may_have_served(need.pool):
            return waits.runner_starting(need.pool.name, github=True)
        if need.pool and (runner := self.runners.runner_for(job, need)):
            return self._give_to_runner(job, need, runner)
        need = self._runner_need(job, need)
        if need.judged_at == self.ledger.version:
            if need.in_line:
                self._locks.stand_in_line(job, account)
            return need.wait
        if gate := self._launch_gate(job, need):
            return self._remember(need, gate)
        return self._find_room(job, need)

    # Gates

    def _unreadable(self, job: Job) -> Wait | None:
        unreadable = self.draft.snapshot.unreadable.get(job.uid)
        return waits.invalid(unreadable.error) if unreadable else None

    def _is_rejected(self, job: Job, need: Need) -> bool:
        account = need.account
        budget_is_known = bool(account.machines) or not account.has_shares
        return bool(need.over) and account.spec.oversized == "Reject" and budget_is_known and not job.spec.github

    def _pause(self, need: Need) -> Wait | None:
        for kind, subject in (("Queue", need.account.queue), ("Pool", need.pool)):
            if subject and subject.spec.pause and subject.spec.pause.holds_at(self.draft.now):
                return waits.paused(kind, subject.name, subject.spec.pause)
        return None

    def _own_delay(self, job: Job) -> Wait | None:
        delay, unwritable = job.status.delay, self.draft.snapshot.unwritable.get(job.uid)
        if delay and not self.draft.reached(delay.until):
            return waits.delayed(delay)
        if unwritable and not self.draft.reached(unwritable.until):
            return waits.unwritable(unwritable.error)
        return waits.last_attempt_lingers() if job.uid in self._lingering else None

    def _launch_gate(self, job: Job, need: Need) -> Wait | None:
        if need.pool and (held := backoff.held(self.draft, need.pool)) and held.until:
            return waits.pool_backoff(need.pool.name, held.cause, held.until)
        return None if job.spec.upkeep else self.profile_gate(need)

    def profile_gate(self, need: Need) -> Wait | None:
        if need.profile is None:
            return None
        occupants = self.ledger.slots[need.profile.key].occupants
        if any(occupant.is_pulling for occupant in occupants):
            return waits.pulling_image(need.profile.name)
        return waits.upkeep(need.profile.name) if caches.is_being_tended(self.draft, need.profile) else None

    def slot_for(self, need: Need, job: Job | None = None) -> int | Wait | None:
        """None if the Profile does not count them."""
        if need.profile is None or need.profile.spec.slots is None:
            return None
        slots = self.ledger.slots[need.profile.key]
        if job and job.spec.upkeep:
            wanted = {job.spec.upkeep.slot, *[1] * job.spec.upkeep.reseed}
            in_use = any(occupant.tag.slot in wanted for occupant in slots.occupants)
            return waits.slot_in_use(need.profile.name, job.spec.upkeep.slot) if in_use else job.spec.upkeep.slot
        count = need.profile.spec.slots
        return slots.free_slot(count) or waits.no_slot(need.account.name, need.profile.name, count)

    # Room

    def _judge(self, need: Need) -> Fit | Shortage:
        known = self._verdicts.get(need)
        if known is None or known[0] != self.ledger.version:
            known = self._verdicts[need] = self.ledger.version, room.judge(self.draft, need)
        return known[1]

    def _lacks_only_what_can_be_kept(self, job: Job, need: Need) -> bool:
        if need.pool and self.runners.runner_for(job, need):
            return True
        if self._launch_gate(job, need) or isinstance(self.slot_for(need), Wait):
            return False
        verdict = self._judge(need)
        return isinstance(verdict, Fit) or verdict.helpable

    def _remember(self, need: Need, wait: Wait, *, in_line: bool = False) -> Wait:
        """Later jobs with this Need wait for the same until the ledger changes, unless a runner could take them."""
        if not (need.pool and self.runners.spare(need.pool)):
            need.wait, need.in_line, need.judged_at = wait, in_line, self.ledger.version
        return wait

    def _find_room(self, job: Job, need: Need) -> Wait | None:
        line, slot, verdict = self.lines[need.account.name], self.slot_for(need, job), self._judge(need)
        objection = line.objection(need)
        if isinstance(verdict, Fit) and not isinstance(slot, Wait):
            if not objection:
                return self._start(job, need, verdict.seat, slot)
            wait = objection
        elif not objection and not (job.spec.upkeep and isinstance(slot, Wait)) and self._evict_for(need):
            self._locks.stand_in_line(job, need.account)
            return slot if isinstance(slot, Wait) else waits.making_room(need.account.name)
        elif isinstance(slot, Wait):
            return self._remember(need, slot)
        else:
            assert isinstance(verdict, Shortage)
            wait = verdict.wait
            if line.block(job, need, verdict):
                self.ledger.version += 1
            if not verdict.hopeless:
                self.short_of_room[need] = verdict
        if in_line := isinstance(verdict, Fit) or verdict.helpable:
            self._locks.stand_in_line(job, need.account)
        return self._remember(need, wait, in_line=in_line)

    def _evict_for(self, need: Need) -> bool:
        found = eviction.victims(self.draft, self.ledger, need)
        if found:
            victims, seat = found
            for victim in victims:
                self.runners.retire(victim)
            self.ledger.promise(need.account, seat, need.claim, need.profile.key if need.profile else None)
        return found is not None

    def _runner_need(self, job: Job, need: Need) -> Need:
        """A GitHub runner may get any of its Pool's jobs, so it is as large as the largest of them."""
        if not job.spec.github or not need.pool or not need.account.predicts:
            return need
        if known := self._runner_needs.get(need.pool.key):
            return known
        size, served = need.size, need.pool.spec.served_labels
        for other in self.draft.involved_jobs():
            if not other.spec.github or other.status.phase not in WAITING:
                continue
            theirs = self.needs.of(other)
            same_repository = other.spec.github.repository == job.spec.github.repository
            if isinstance(theirs, Need) and same_repository and {*map(str.lower, other.spec.runs_on)} <= served:
                full = self.needs.of_runner(need.pool)
                wanted = theirs.size if theirs.pool is need.pool or isinstance(full, Wait) else full.size
                size = replace(
                    size,
                    claim=size.claim.at_least(wanted.claim),
                    request=size.request.at_least(wanted.request),
                    memory_limit=max(size.memory_limit, wanted.memory_limit),
                )
        return self._runner_needs.setdefault(need.pool.key, self.needs.resized(need, size))

    # Starts

    def _give_to_runner(self, job: Job, need: Need, runner: Occupant) -> Wait | None:
        assert need.pool is not None
        if not job.spec.github and (objection := self.lines[need.account.name].objection(need)):
            self._locks.stand_in_line(job, need.account)
            return objection
        runner.promised = True
        if job.spec.github or not is_up(self.draft, runner):
            self._locks.stand_in_line(job, need.account)
            return self.profile_gate(need) or waits.runner_starting(need.pool.name, github=bool(job.spec.github))
        runner.idle, need.account.busy = False, True
        runner_need = self.needs.of_runner(need.pool)
        assert isinstance(runner_need, Need)
        self._admit(job, runner_need, runner.seat, runner.tag.slot, runner.name)
        return None

    def _start(self, job: Job, need: Need, seat: Seat | None, slot: int | None) -> Wait | None:
        account = need.account
        account.last_started = job.key
        account.forced |= bool(need.over)
        if job.spec.github and need.pool:
            self.lines[account.name].be_passed()
            self.start_runner(need, seat, slot, promised=True)
            return waits.runner_starting(need.pool.name, github=True)
        self._seat(self._admit(job, need, seat, slot, None), need)
        return None

    def start_runner(self, need: Need, seat: Seat | None, slot: int | None, *, promised: bool) -> None:
        assert need.pool is not None
        launch = launches.for_runner(self.draft, need, slot)
        self.draft.do(Register(need.pool, launch) if need.pool.spec.github else Start(launch))
        self._seat(Occupant(launch.name, launch.tag, seat, idle=True, promised=promised), need)

    def _seat(self, occupant: Occupant, need: Need) -> None:
        self.ledger.enter(occupant, starting=True)
        add(need.account.taken_now, need.claim)
        if occupant.seat:
            add(occupant.seat.taken_now, need.footprint)
        if need.pool:
            self.runners.add(need.pool.key, occupant)

    def _admit(self, job: Job, need: Need, seat: Seat | None, slot: int | None, warm_runner: str | None) -> Occupant:
        draft, account, line = self.draft, need.account, self.lines[need.account.name]
        number = job.status.admission.number + 1 if job.status.admission else 1
        admission = Admission(
            number=number,
            runner=warm_runner or launches.attempt_name(job, number),
            at=draft.now,
            backend=account.backend,
            machine=seat.machine.name if seat else None,
            request=need.size.request,
            memory_limit=need.size.memory_limit,
            locks=job.spec.locks,
            profile=need.profile.name if need.profile else None,
            pool=need.pool.name if need.pool else None,
            slot=slot,
            warm=warm_runner is not None,
            passed=line.be_passed(),
        )
        job = statuses.admitted(job, admission, need.size, account.name, draft.now, forced=bool(need.over))
        launch = launches.for_job(draft, job, admission, need.profile)
        draft.commit(job, HandOver(launch) if warm_runner else Start(launch))
        if need.over:
            draft.note(job, Event(job, "Forced", "It is larger than the budget, and starts alone.", warning=True))
        for blocked in line.front():
            draft.rest_on(blocked.key, [job.key])
        draft.set_status(account.queue, last_start_at=int(draft.now))
        draft.plan.carry.idle_since.pop(account.name, None)
        self._locks.take(job, account)
        self.ledger.version += 1
        return Occupant(admission.runner, launch.tag, seat)
