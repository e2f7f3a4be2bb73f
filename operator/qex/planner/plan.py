"""One pass."""

from qex.planner import (
    attempts,
    backoff,
    bypass,
    caches,
    dependencies,
    explaining,
    github,
    occupancy,
    pauses,
    reports,
    tidying,
    warmth,
)
from qex.planner.admission import Admitter
from qex.planner.decisions import Plan
from qex.planner.draft import Draft
from qex.planner.ledger import Ledger
from qex.planner.needs import Needs
from qex.planner.releases import holds
from qex.planner.runners import Runners
from qex.planner.snapshot import Snapshot


def plan(snapshot: Snapshot, now: float) -> Plan:
    """Decides all that should happen now. The snapshot is not changed."""
    draft = Draft(snapshot, now)

    # 1. Catch up with the clock, and with what an earlier operator left half written.
    pauses.record(draft)
    bypass.restore_counts(draft)
    for pool in snapshot.pools.values():
        backoff.review(draft, pool)
    ledger = Ledger(draft)
    needs = Needs(draft, ledger)

    # 2. Follow what runs. Endings free room for the steps below.
    attempts.follow(draft, needs)
    github.mirror(draft)
    tidying.end_withdrawn(draft)
    tidying.stop_strays(draft)

    # 3. Find the jobs that wait for other jobs, or for releases.
    dependencies.resolve(draft)
    holds.judge(draft)

    # 4. Count the room, and give it out in order. Only a job that could not start can expire.
    occupancy.count(draft, ledger)
    runners = Runners(draft, ledger, needs)
    runners.review()
    admitter = Admitter(draft, ledger, needs, runners)
    waiting = admitter.walk()
    if explaining.expire(draft, waiting):
        dependencies.resolve(draft)
        waiting = explaining.without_the_ended(draft, waiting)
    explaining.explain(draft, admitter, waiting)
    explaining.count(draft, admitter, waiting)

    # 5. What no job wants goes to upkeep, then to warm runners.
    for profile in snapshot.profiles.values():
        caches.tend(draft, profile, ledger.slots[profile.key])
    warmth.keep(draft, admitter)

    # 6. Say how things stand.
    tidying.tidy(draft)
    reports.report(draft, admitter)
    return draft.plan
