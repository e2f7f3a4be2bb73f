"""A short run of what `hack/faults` does at length."""

from collections import Counter

import pytest

from support.faults import campaign
from support.faults.checker import violations
from support.faults.faults import OTHERS
from support.faults.stage import Stage

STEPS = ["before the admission", "after the admission", "after the Pod", "before the hand-over", "before the ending"]


@pytest.mark.timeout(900)
def test_no_fault_doubles_or_loses_a_job_or_a_runner(cluster, tmp_path):
    with Stage(cluster, tmp_path, budget=400) as stage:
        history = campaign.run(stage, seed=1, faults=[*(f"kill -9 {step}" for step in STEPS), *OTHERS], say=print)

    assert violations(history) == []
    succeeded = [job for name, job in history.jobs.items() if history.phases[name][-1:] == ["Succeeded"]]
    assert Counter(job.queue for job in succeeded).keys() == set(stage.queues.values())
