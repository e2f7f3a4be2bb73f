from qex.releases.turns import AT_ONCE, AT_ONCE_IN_A_NAMESPACE, Waiter, choose


def waiters(namespace, count, due=0, can_wait=True):
    return [Waiter(can_wait, due + number, f"{namespace}-{due + number}", namespace) for number in range(count)]


def test_a_namespace_with_many_targets_leaves_turns_for_others():
    assert choose(waiters("many", 500) + waiters("one", 1, due=900), []) == [
        "many-0",
        "one-900",
        "many-1",
        "many-2",
        "many-3",
    ]
    assert choose(waiters("slow", 9), ["slow"] * AT_ONCE_IN_A_NAMESPACE) == []


def test_no_more_run_than_the_limit():
    everyone = [waiter for number in range(40) for waiter in waiters(f"n{number}", 5)]
    assert len(choose(everyone, [])) == AT_ONCE
    assert choose(everyone, [f"other-{number}" for number in range(AT_ONCE)]) == []


def test_the_last_turn_goes_to_the_namespace_with_the_fewest_running():
    running = [*"aaaa", *"bbbb", *"cccc", *"ddd"]
    assert choose(waiters("d", 9, can_wait=False) + waiters("e", 1, due=900), running) == ["e-900"]


def test_a_baseline_goes_first_and_then_the_longest_overdue():
    assert choose(waiters("a", 9) + waiters("a", 1, due=900, can_wait=False), ["a", "a"]) == ["a-900", "a-0"]
