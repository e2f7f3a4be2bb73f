"""Settles what becomes of the jobs that stay queued: they expire, or their status says why they wait."""

from collections import defaultdict

from qex.api.reasons import Reason
from qex.planner import expiry, statuses
from qex.planner.admission import Admitter, Waiting
from qex.planner.decisions import Explanation
from qex.planner.draft import Draft
from qex.planner.waits import EXACT_DEPTH, Wait

_NEARLY_STARTING = (Reason.NO_SLOT, Reason.CAPACITY, Reason.BEHIND_HEAD, Reason.BEHIND_START)


def expire(draft: Draft, waiting: list[Waiting]) -> bool:
    """Says whether any job did."""
    expired = False
    for key, job, need in waiting:
        if job.spec.max_queue_time or need is None or need.account.spec.defaults.max_queue_time:
            job = draft.live[key]
            if outcome := expiry.outcome(draft, job, need, draft.plan.waits[key]):
                draft.finish(job, outcome, claim=need.claim if need else job.status.claim)
                expired = True
    return expired


def explain(draft: Draft, admitter: Admitter, waiting: list[Waiting]) -> None:
    plan, live = draft.plan, draft.live
    front = {blocked.key for line in admitter.lines.values() for blocked in line.front()}
    depth: defaultdict[tuple[str, ...], int] = defaultdict(int)
    for key, _, need in waiting:
        job = live.get(key)
        if job is None:
            del plan.waits[key]
            continue
        wait, status = plan.waits[key], job.status
        if need:
            need.account.queued += 1
            if need.profile:
                slots = admitter.ledger.slots[need.profile.key]
                slots.queued += 1
                slots.startable += wait.reason in _NEARLY_STARTING
            if need.pool:
                admitter.runners.queued[need.pool.key] += 1
        elif account := admitter.ledger.accounts.get(job.queue_name):
            account.queued += 1

        current = status.observed_generation == job.metadata.generation
        if wait.line:
            depth[wait.line] += 1
        if wait.line and depth[wait.line] > EXACT_DEPTH and key not in front:
            if current and status.message == wait.far_back:
                continue
            wait = Wait(Reason.CAPACITY if wait.reason is Reason.BEHIND_START else wait.reason, wait.far_back)
        elif current and status.message == wait.message and (need is None or status.claim == need.size.claim):
            continue

        explanation = Explanation(job, wait, need.size if need else None, need.account.name if need else job.queue_name)
        if key in plan.updates:
            draft.note(statuses.explained(explanation, draft.now))
        else:
            plan.explanations.append(explanation)
