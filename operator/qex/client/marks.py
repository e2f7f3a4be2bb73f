"""The annotations that record a job's place in a run."""

import json
from contextlib import suppress

from qex.api.job import Job
from qex.api.matrix import Combination
from qex.api.names import GROUP, MATRIX_VALUES_ANNOTATION, RERUN_OF_ANNOTATION

BATCH = f"{GROUP}/batch"
"""TOKEN/SIZE: identifies one `qex submit -f` and its number of jobs. Each job's name ends in the token."""
RUN_ATTEMPT = f"{GROUP}/run-attempt"
ATTEMPT_SIZE = f"{GROUP}/attempt-size"
"""How many jobs the rerun created."""
KEPT = f"{GROUP}/kept"
"""How many entries at the end of `matrix.exclude` are there because their jobs succeeded in an earlier attempt."""

PARAM_PREFIX = "QEX_PARAM_"


def annotation(job: Job, key: str) -> str:
    return (job.metadata.annotations or {}).get(key, "")


def number(job: Job, key: str, default: int = 0) -> int:
    text = annotation(job, key)
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else default


def first_name(job: Job) -> str:
    """The name that the job had in its run's first attempt."""
    return annotation(job, RERUN_OF_ANNOTATION) or job.name


def name_in_file(job: Job) -> str:
    """The job's name without the suffixes that `qex submit` and reruns add."""
    token = annotation(job, BATCH).partition("/")[0]
    return first_name(job).removesuffix(f"-{token}")


def run_attempt(job: Job) -> int:
    return number(job, RUN_ATTEMPT, 1)


def parent_of(job: Job) -> str | None:
    """The name of the matrix that the job belongs to."""
    return job.spec.matrix_of.job if job.spec.matrix_of else None


def matrix_values(job: Job) -> Combination:
    with suppress(ValueError):
        if isinstance(values := json.loads(annotation(job, MATRIX_VALUES_ANNOTATION)), dict):
            return values
    return {}


def kept_combinations(parent: Job) -> list[Combination]:
    kept = number(parent, KEPT)
    return list(parent.spec.matrix.exclude[-kept:]) if kept and parent.spec.matrix else []
