"""Settles what becomes of the jobs that stay queued: they expire, or their status says why they wait."""

from collections import Counter, defaultdict
from operator import itemgetter

from qex.api.reasons import Reason
from qex.planner import expiry, statuses
from qex.planner.admission import Admitter, Waiting
from qex.planner.decisions import Explanation
from qex.planner.draft import Draft
from qex.planner.waits import EXACT_DEPTH, Wait

_ROOM_REASONS = frozenset({Reason.NO_SLOT, Reason.CAPACITY, Reason.BEHIND_HEAD, Reason.BEHIND_START})


def expire(draft: Draft, waiting: list[Waiting]) -> bool:
    """Says whether any job did."""
    expired = False
    for key, job, need in waiting:
        if job.spec.max_queue_time or need is None or need.account.max_queue_time:
            job = draft.live[key]
            if outcome := expiry.outcome(draft, job, need, draft.plan.waits[key]):
                draft.finish(job, outcome, claim=need.claim if need else job.status.claim)
                expired = True
    return expired


def without_the_ended(draft: Draft, waiting: list[Waiting]) -> list[Waiting]:
    for key in draft.plan.waits.keys() - draft.live.keys():
        del draft.plan.waits[key]
    return [entry for entry in waiting if entry[0] in draft.live]


def explain(draft: Draft, admitter: Admitter, waiting: list[Waiting]) -> None:
    plan = draft.plan
    front = {blocked.key for line in admitter.lines.values() for blocked in line.front()}
    depth: defaultdict[tuple[str, ...], int] = defaultdict(int)
    for key, job, need in waiting:
        wait = plan.waits[key]
        if wait.line:
            depth[wait.line] += 1
        if wait.line and depth[wait.line] > EXACT_DEPTH and key not in front:
            if job.current_message == wait.far_back:
                continue
            wait = Wait((wait.then or wait).reason, wait.far_back)
        else:
            if wait.then and job.status.reason in _ROOM_REASONS:
                wait = wait.then  # or each start would cost every job near the front two writes
            if job.current_message == wait.message and (need is None or job.status.claim == need.size.claim):
                continue

        explanation = Explanation(job, wait, need.size if need else None, need.account.name if need else job.queue_name)
        if key in plan.updates:
            draft.note(statuses.explained(explanation._replace(job=draft.live[key]), draft.now))
        else:
            plan.explanations.append(explanation)


def count(draft: Draft, admitter: Admitter, waiting: list[Waiting]) -> None:
    """Tells each Queue, Profile and Pool how many jobs wait for it."""
    ledger = admitter.ledger
    for need, queued in Counter(map(itemgetter(2), waiting)).items():
        if need is None:
            for name in [job.queue_name for _, job, need in waiting if need is None]:
                if account := ledger.accounts.get(name):
                    account.queued += 1
            continue
        need.account.queued += queued
        if need.profile:
            ledger.slots[need.profile.key].queued += queued
        if need.pool:
            admitter.runners.queued[need.pool.key] += queued
    if any(profile.spec.cache for profile in draft.snapshot.profiles.values()):
        for key, _, need in waiting:
            if need and need.profile and draft.plan.waits[key].reason in _ROOM_REASONS:
                ledger.slots[need.profile.key].startable += 1
