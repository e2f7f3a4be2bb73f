from random import Random

import pytest

from qex.api.quantities import Resources
from qex.api.queue import QueueSpec
from qex.simulation import figures
from qex.simulation.replay import replay
from qex.simulation.work import Task


def task(submitted, runtime, cpu=1, **more):
    return Task(submitted, runtime, Resources(cpu=cpu * 1000), **more)


def run(*tasks, cpu=2, **queue):
    return replay(tasks, QueueSpec.model_validate(queue), Resources(cpu=cpu * 1000))


def starts(outcomes):
    return [each.started for each in outcomes]


def test_strict_order_gives_the_schedule_that_plain_arithmetic_does():
    random = Random(1)
    tasks = [task(at, random.randrange(40), random.randint(1, 4)) for at in sorted(random.choices(range(900), k=80))]
    expected, free_at = [0], [0] * 4
    for each in tasks:
        cpus = each.claim["cpu"] // 1000
        expected.append(start := max(each.submitted, expected[-1], free_at[cpus - 1]))
        free_at = sorted(free_at[cpus:] + [start + each.runtime] * cpus)
    assert starts(run(*tasks, cpu=4, maxBypass=0)) == expected[1:]


@pytest.mark.parametrize("locks", [(), ("a", "b")])
@pytest.mark.parametrize("queue", [{}, {"backfill": True}, {"backfill": True, "fairShare": {}}])
def test_leaving_out_reasons_and_passes_changes_no_start_and_no_estimate(queue, locks):
    random = Random(0)
    tasks = [
        task(
            at,
            random.randint(1, 900),
            random.choice([1, 1, 2, 3, 6]),
            team=random.choice("xyz"),
            learn_key=random.choice("pqrs"),
            timeout=random.choice([600, 3600]),
            priority=random.choice([0, 0, 0, 1]),
            after=(random.randrange(number),) if number and random.random() < 0.1 else (),
            spec={"locks": tuple(each for each in locks if random.random() < 0.2), "preemptible": number % 7 == 0},
        )
        for number, at in enumerate(sorted(random.choices(range(4000), k=40)))
    ]
    quick = run(*tasks, cpu=6, **queue)
    with_reasons = run(*tasks, cpu=6, **queue, oversized="Reject")  # a Queue that may reject a job needs them
    assert quick == with_reasons
    assert any(each.wait for each in quick)


@pytest.mark.parametrize("queue", [{"oversized": "Reject"}, {"defaults": {"maxQueueTime": "1m"}}])
def test_a_job_that_is_rejected_or_expires_frees_the_jobs_that_come_after_it(queue):
    outcomes = run(task(0, 500), task(1, 10, cpu=3), task(100, 10, after=(1,)), **queue)
    assert starts(outcomes) == [0, None, 100]
    assert outcomes[1].why_never_started


def test_outcomes_keep_the_traces_order_and_its_clock():
    assert starts(run(task(1.7e9 + 5.25, 1), task(1.7e9, 10.5), task(0, None), cpu=1)) == [1.7e9 + 10.5, 1.7e9, None]


@pytest.mark.parametrize("runtime", [150, 5000])
def test_what_is_told_rests_on_runs_that_have_ended_and_never_on_one_that_has_not(runtime):
    tasks = task(0, 100, learn_key="a"), task(10, 1), task(200, runtime, learn_key="a"), task(210, 1)
    assert [each.estimated for each in run(*tasks, cpu=1)] == [0, None, 200, 300]


def test_a_job_is_stopped_at_its_limit_but_may_use_all_of_it():
    outcomes = run(task(0, 500, timeout=60), task(1000, 60, timeout=60))
    assert [(each.ended, each.timed_out) for each in outcomes] == [(60, True), (1060, False)]


def test_a_short_job_is_backfilled_only_if_the_queue_says_so():
    tasks = task(0, 1000, timeout=1000), task(1, 10, cpu=2), task(500, 10, timeout=60)
    assert starts(run(*tasks)) == [0, 1000, 1010]
    assert [(each.started, each.backfilled) for each in run(*tasks, backfill=True)][1:] == [(1000, False), (500, True)]


def test_the_owner_is_the_team_whatever_label_the_queue_names():
    tasks = [*(task(0, 100, team="flood") for _ in range(5)), task(1, 100, team="other")]
    assert starts(run(*tasks, cpu=1))[-1] == 500
    assert starts(run(*tasks, cpu=1, fairShare={"label": "example.com/team"}))[-1] == 100


def test_a_preempted_job_runs_again_and_both_attempts_count():
    victim, urgent = run(task(0, 100, spec={"preemptible": True}), task(40, 10, priority=1), cpu=1)
    assert (urgent.started, victim.started, victim.preemptions, victim.cpu_seconds) == (40, 50, 1, 140)


def test_the_time_spent_on_a_dependency_is_no_wait():
    outcomes = run(task(0, 10, after=(1,)), task(0, 100), task(500, 1, after=(1,)))
    assert [(each.started, each.wait) for each in outcomes] == [(100, 0), (0, 0), (500, 0)]


def test_a_job_that_can_never_start_is_reported_and_holds_up_nothing():
    outcomes = run(task(0, 10, cpu=3), task(500, 10), pause={}, namespaces=["other"], nodeSelector={"a": "b"})
    assert starts(outcomes) == [None, 500]
    assert "cpu" in outcomes[0].why_never_started
    assert figures.overall(outcomes, 2000).never_started == 1


def test_the_figures_are_those_worked_out_by_hand():
    tasks = task(0, 600, timeout=720, team="a"), task(0, 2, team="b"), task(1000, 200, team="a")
    found = figures.overall(outcomes := run(*tasks, cpu=1), 1000)
    assert (found.mean_wait, found.longest_wait, found.cpu_use) == (200, 600, 802 / 1200)
    assert found.bounded_slowdown == pytest.approx((1 + 60.2 + 1) / 3)
    assert (found.long_waits, found.estimates_given, found.median_estimate_error) == (1, 1, 0.2)
    assert [(team, each.jobs) for team, each in figures.by_team(outcomes, 1000).items()] == [("a", 2), ("b", 1)]
