"""The checker of the fault runs finds each kind of damage."""

import pytest

from support.faults.checker import violations
from support.faults.history import History, Run, Submitted

SUCCEEDED = {"phase": "Succeeded", "reason": "Completed", "attempts": 1, "exitCode": 0}


@pytest.fixture
def history():
    history = History(budgets={"q": 200}, lock_counts={"db": 1})
    history.jobs = {"a": Submitted("a", "q", 100, ("db",)), "b": Submitted("b", "q", 100, ("db",), needs=("a",))}
    history.jobs["c"] = Submitted("c", "q", 100, never_twice=True)
    history.runs = [Run("a", "a-1", 0, 2, True), Run("b", "b-1", 3, 5, True), Run("c", "c-1", 1, 4, True)]
    history.statuses = dict.fromkeys("abc", SUCCEEDED)
    return history


def test_a_clean_history_passes(history):
    assert violations(history) == []


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (lambda h: h.runs.append(Run("a", "a-1", 6, 7)), "a-1 ran a command 2 times"),
        (lambda h: h.runs.append(Run("a", "a-2", 6, 7)), "a ran 2 times in 1 attempts"),
        (lambda h: h.runs.append(Run("c", "c-2", 2.1, 2.2)), "c ran twice at once"),
        (lambda h: h.budgets.update(q=150), "c exceeded the budget of q"),
        (lambda h: setattr(h.runs[1], "first", 1.5), "b exceeded lock db"),
        (lambda h: setattr(h.runs[1], "first", 1.5), "b started before a had succeeded"),
        (lambda h: h.phases["a"].extend(["Failed", "Succeeded"]), "a changed a final phase"),
        (lambda h: h.statuses.update(a={"phase": "Running", "attempts": 1}), "a never ended"),
        (lambda h: setattr(h.runs[2], "completed", False), "c ended wrongly"),
        (lambda h: h.statuses.update(a={"phase": "Failed", "reason": "Disrupted", "attempts": 1}), "a ended wrongly"),
        (lambda h: h.leftovers.append("Pod x"), "left behind: Pod x"),
    ],
)
def test_damage_is_found(history, damage, finding):
    damage(history)
    assert any(each.startswith(finding) for each in violations(history))
