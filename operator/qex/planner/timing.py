"""Predicts how long a job will run, from its history, or else its `expectedRunTime`, or else its timeout."""

from functools import lru_cache
from statistics import median
from typing import Literal

from qex.api.job import Job
from qex.api.job_status import Prediction
from qex.planner.view import View

SLOW_START = 5
"""Seconds after which a start is slow enough that the status should say what it waits for."""
_OVERRUN = 0.5
"""A job that has exceeded every known running time is predicted to need this fraction of its elapsed time more."""
_LEAST_OVERRUN = 1


def timeout_of(view: View, job: Job) -> float | None:
    return job.spec.timeout if job.spec.timeout is not None else view.defaults(job).timeout


def _times(view: View, job: Job) -> tuple[float, ...]:
    past = view.snapshot.history.get(job.lineage)
    return past.times if past else ()


def predict(view: View, job: Job) -> Prediction | None:
    if job.status.is_endless:
        return None
    past, timeout = view.snapshot.history.get(job.lineage), timeout_of(view, job)
    if past and (learned := past.run_time):
        if timeout and timeout < learned.longest:
            return learned.but(likely=min(learned.likely, timeout), longest=timeout)
        return learned
    if (told := job.status.prediction) and told.basis == "History":
        return told  # `qex why` also plans, and its user may not be allowed to read the history
    if expected := job.spec.expected_run_time:
        return _stated(min(expected, timeout or expected), "ExpectedRunTime")
    return _stated(timeout, "Timeout") if timeout else None


@lru_cache(maxsize=1024)
def _stated(seconds: float, basis: Literal["ExpectedRunTime", "Timeout"]) -> Prediction:
    return Prediction(likely=seconds, longest=seconds, basis=basis)


def end_of(view: View, job: Job, started_at: float, *, cautious: bool = False) -> float | None:
    """Returns when the job should end, which is always in the future, or None if that is unknown.

    If the job has exceeded its prediction, the past runs that took longer give a new one.
    """
    if (prediction := predict(view, job)) is None:
        return None
    elapsed, length = view.now - started_at, prediction.longest if cautious else prediction.likely
    if length <= elapsed:
        longer = [time for time in _times(view, job) or (prediction.longest,) if time > elapsed]
        length = (max if cautious else median)(longer) if longer else elapsed * (1 + _OVERRUN)
        length = max(min(length, timeout_of(view, job) or length), elapsed + _LEAST_OVERRUN)
    return started_at + length
