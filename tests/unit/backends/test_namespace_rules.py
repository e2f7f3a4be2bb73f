"""What is remembered of a namespace's webhooks, and when it is forgotten."""

import pytest

from qex.api.quantities import NOTHING, Resources
from qex.backends.kubernetes import namespaces

PROXY = Resources(cpu=100)


@pytest.fixture
def known():
    known = namespaces.Namespaces(lambda: None)
    known.note_injection("team", PROXY)
    known.answered_quickly("team")
    return known


def test_an_injection_counts_until_sixteen_pods_in_a_row_have_gone_without(known):
    rules = known.rules["team"]
    for added in (*[NOTHING] * 15, PROXY, *[NOTHING] * 15):
        known.note_injection("team", added)
        assert known.rules["team"] is rules
    known.note_injection("team", NOTHING)
    assert known.rules["team"].additions.claim(Resources(cpu=5), None) == {"cpu": 5}


def test_only_an_idle_namespace_is_forgotten_and_its_next_pod_is_asked_for_alone(known, monkeypatch):
    known.forget_idle(busy=())
    monkeypatch.setattr(namespaces, "_FORGOTTEN_AFTER", -1)
    known.forget_idle(busy={"team"})
    assert known.rules["team"].additions.injected == PROXY
    known.forget_idle(busy=())
    assert "team" not in known.rules and not known.default_rules.prompt


def test_a_quick_answer_does_not_make_up_for_one_that_is_overdue(known):
    known.count_overdue("team", 1)
    known.answered_quickly("team")
    assert not known.rules["team"].prompt
    known.count_overdue("team", -1)
    assert not known.rules["team"].prompt
    known.answered_quickly("team")
    assert known.rules["team"].prompt
