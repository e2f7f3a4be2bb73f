"""Implements `inOrder`: jobs run one at a time in the order of their runs, and never an older run after a newer one."""

from bisect import bisect_left

from qex.api.base import Key
from qex.api.job import Job
from qex.api.reasons import Reason
from qex.planner.gates.supersede import is_newer
from qex.planner.index import run_groups
from qex.planner.status import run_endings
from qex.planner.status.jobs import withdraw
from qex.planner.steps import Decisions
from qex.planner.view import View
from qex.planner.waits.jobs import StillStopping
from qex.planner.waits.runs import InOrder


def awaits_its_turn(job: Job) -> bool:
    return bool(job.spec.own_in_order and job.status.run) and not job.has_taken_its_turn


def first_in_line(view: View, job: Job) -> Key | None:
    line = view.index.members(run_groups.in_order(job)) if awaits_its_turn(job) else ()
    return line[0][2] if line else None


def cancel_if_overtaken(view: View, job: Job) -> Decisions:
    if awaits_its_turn(job) and not job.goes_back_by_force:
        newest = view.last(run_groups.had_their_turn(job))
        if newest and is_newer(newest, job):
            yield withdraw(view, job, run_endings.overtaken(newest), rests_on=[newest.key])


def gate(view: View, job: Job) -> Decisions:
    if job.spec.in_order and awaits_its_turn(job):
        line = view.index.members(run_groups.in_order(job))
        position = bisect_left(line, run_groups.place_by_run(job))
        # Even the first job may have to wait: it may have joined the line after a later job was admitted.
        ahead = line[position - 1 : position] or view.index.members(run_groups.having_their_turn(job))
        turn = job.namespace, job.spec.in_order
        if ahead:
            yield InOrder(ahead[0][2], job.spec.in_order)
        elif tag := view.still_running(lambda tag: (tag.namespace, tag.in_order) == turn):
            yield StillStopping(Reason.IN_ORDER, tag)
