import random
from itertools import combinations

import pytest

from qex.ui.packing import Stretch, pack

BUDGET = 16


def schedule(seed):
    """Jobs that start as soon as they fit."""
    chance, now, stretches = random.Random(seed), 0, []
    for name in range(80):
        size = chance.choice([1, 1, 2, 3, 5, 12])
        while sum(each.size for each in stretches if each.end > now) + size > BUDGET:
            now = min(each.end for each in stretches if each.end > now)
        stretches.append(Stretch(name, now, now + 10 * chance.randint(1, 20), size))
    return stretches


@pytest.mark.parametrize("seed", range(10))
def test_what_fitted_the_budget_is_drawn_within_it_at_its_size_and_on_nothing_else(seed):
    stretches = schedule(seed)
    placed = pack(stretches, BUDGET, {})
    for each in stretches:
        assert sum(top - bottom for bottom, top in placed[each.name]) == each.size
        assert all(0 <= bottom < top <= BUDGET for bottom, top in placed[each.name])
    for one, other in combinations(stretches, 2):
        if one.start < other.end and other.start < one.end:
            assert all(a[1] <= b[0] or b[1] <= a[0] for a in placed[one.name] for b in placed[other.name])


def test_nothing_moves_when_the_earliest_leave_the_picture():
    stretches = schedule(0)
    before = pack(stretches, BUDGET, {})
    assert pack(stretches[30:], BUDGET, before) == {each.name: before[each.name] for each in stretches[30:]}


def test_a_job_over_the_budget_sticks_out_of_it():
    assert pack([Stretch("forced", 0, 10, 20)], BUDGET, {}) == {"forced": [(0, 20)]}


def test_a_start_that_rounding_put_before_an_ending_takes_that_room():
    assert pack([Stretch("one", 0, 10.5, BUDGET), Stretch("next", 10, 20, 4)], BUDGET, {})["next"] == [(0, 4)]
