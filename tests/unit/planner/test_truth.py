"""Every queued job's reason is true, by a judge that shares no code with the planner."""

import os
from collections import Counter

import pytest

from support.oracle import JUDGES, judge
from support.planning.cloud import SCAN
from support.planning.cloud_day import CloudDay
from support.planning.day import Day
from support.planning.listing import listed

SEEDS = range(int(os.environ.get("QEX_SEEDS", 4)))
EVENTS = 120
SCANS_FOR_AN_ANSWER = 2


@pytest.fixture(scope="module")
def tally():
    """The verdicts of all days, by reason and truth. `pytest -s` shows it."""
    tally = Counter()
    yield tally
    for truth in (True, None, False):
        counts = {reason: tally[reason, truth] for reason in JUDGES if tally[reason, truth]}
        print(f"\n{truth}: {sum(counts.values())} {counts}", end="")
    print("\nNever met:", *(reason for reason in JUDGES if not tally[reason, True]))


@pytest.mark.parametrize("seed", SEEDS)
def test_every_reason_and_every_blocker_is_true_once_things_have_settled(seed, tally):
    day, met = Day(seed), set()
    for number, event in enumerate(day.events(EVENTS)):
        verdicts = judge(listed(day), day.now)
        tally.update((each.reason, each.true) for each in verdicts)
        assert not [each for each in verdicts if each.true is False], f"after event {number}, {event}"
        met |= {each.reason for each in verdicts if each.true}
    assert len(met) >= 5


@pytest.mark.parametrize("seed", SEEDS[1::3])
def test_on_an_elastic_queue_no_reason_stays_false_for_longer_than_it_takes_to_ask_the_autoscaler(seed, tally):
    day = CloudDay(seed)

    def untruths():
        return {(each.job, each.reason) for each in judge(listed(day), day.now) if each.true is False}

    for number, event in enumerate(day.events(EVENTS // 3)):
        lasting = untruths()
        for _ in range(SCANS_FOR_AN_ANSWER * bool(lasting)):
            day.run(SCAN)
            lasting &= untruths()
        assert not lasting, f"after event {number}, {event}"
        tally.update((each.reason, each.true) for each in judge(listed(day), day.now) if each.true is not False)
    assert tally["NodeLimit", True]
