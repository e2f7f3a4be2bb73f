"""Turns a schedule into decisions. The starts themselves are left to each job's source."""

from qex.planner.pools import health
from qex.planner.scheduling import preemption
from qex.planner.scheduling.scheduler import Schedule
from qex.planner.steps import Decisions, Remember, SetStatus
from qex.planner.view import View


def make_way(view: View, schedule: Schedule) -> Decisions:
    for victim, job in schedule.stopped.items():
        yield from preemption.stop(view, victim, victim.job, job) if victim.job else health.retire(view, victim)


def record(view: View, schedule: Schedule) -> Decisions:
    for front in schedule.fronts.values():
        yield from front.record()
    kept = {front.kept: front.has_objected for front in schedule.fronts.values() if front.kept}
    holding = frozenset(key for key, objected in kept.items() if objected or key in view.carry.holding)
    yield Remember(holding=holding, making_way=frozenset(schedule.making_way))
    admitted = [turn for turn in schedule.turns if not turn.request.via_runner]
    started = {turn.request.scope.name for turn in admitted}
    for name in {turn.request.scope.name for turn in admitted if not turn.allocation.unbound}:
        yield SetStatus(view.snapshot.queues["", name], last_start_at=int(view.now))
    if started:
        yield Remember(idle_since={name: since for name, since in view.carry.idle_since.items() if name not in started})
