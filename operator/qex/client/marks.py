"""The labels and annotations that give a job its place in a run."""

import json
from contextlib import suppress

from qex.api.names import GROUP, MATRIX_PARENT_LABEL, MATRIX_VALUES_ANNOTATION
from qex.kube.client import Raw

BATCH = f"{GROUP}/batch"
"""TOKEN/SIZE of one `qex submit -f`. The name of each of its jobs ends in the token."""
RERUN_OF = f"{GROUP}/rerun-of"
"""The job of the first attempt."""
RUN_ATTEMPT = f"{GROUP}/run-attempt"
ATTEMPT_SIZE = f"{GROUP}/attempt-size"
"""How many jobs that rerun made."""
KEPT = f"{GROUP}/kept"
"""How many entries at the end of `matrix.exclude` stand for jobs that succeeded in an earlier attempt."""

PARAM_PREFIX = "QEX_PARAM_"


def annotation(job: Raw, key: str) -> str:
    return str(job["metadata"].get("annotations", {}).get(key, ""))


def number(job: Raw, key: str, default: int = 0) -> int:
    text = annotation(job, key)
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else default


def first_name(job: Raw) -> str:
    """The same for every attempt at one stage."""
    return annotation(job, RERUN_OF) or job["metadata"]["name"]


def run_attempt(job: Raw) -> int:
    return number(job, RUN_ATTEMPT, 1)


def parent_of(job: Raw) -> str | None:
    parent: str | None = job["metadata"].get("labels", {}).get(MATRIX_PARENT_LABEL)
    return parent


def matrix_values(job: Raw) -> Raw:
    with suppress(ValueError):
        if isinstance(values := json.loads(annotation(job, MATRIX_VALUES_ANNOTATION)), dict):
            return values
    return {}


def kept_combinations(parent: Raw) -> list[Raw]:
    kept = number(parent, KEPT)
    return list(parent["spec"].get("matrix", {}).get("exclude", ())[-kept:]) if kept else []
