"""Jobs as rows of a table. They stay plain dicts, so that 10,000 of them are quick."""

from collections import Counter
from collections.abc import Iterable

from qex.api.durations import NEVER, parse_time
from qex.api.quantities import parse_quantity, readable
from qex.api.reasons import ACTIVE, FINAL, Phase
from qex.cli import wording
from qex.kube.client import Raw


def status_of(job: Raw) -> Raw:
    return job.get("status") or {}


def phase_of(job: Raw) -> str | None:
    return status_of(job).get("phase")


def queue_of(job: Raw) -> str:
    return str(status_of(job).get("queue") or job["spec"].get("queue", "default"))


def is_kept(job: Raw) -> bool:
    return bool(job["spec"].get("ttlAfterFinished") == NEVER)


def submitted(job: Raw) -> tuple[str, int]:
    meta = job["metadata"]
    return meta["creationTimestamp"], status_of(job).get("order") or int(meta["resourceVersion"])


def finished_at(job: Raw) -> float:
    return parse_time(status_of(job).get("finishedAt") or job["metadata"]["creationTimestamp"])


def in_order(jobs: Iterable[Raw]) -> list[Raw]:
    """What runs, then what waits in queue order, then what has ended, latest first."""

    def rank(job: Raw) -> tuple[int, float, tuple[str, int]]:
        if (phase := phase_of(job)) in FINAL:
            return 2, -finished_at(job), submitted(job)
        return (0, 0, submitted(job)) if phase in ACTIVE else (1, -job["spec"].get("priority", 0), submitted(job))

    return sorted(jobs, key=rank)


def amount(job: Raw, field: str, resource: str) -> str:
    """Of `claim`, `usage` or `peak`."""
    text = (status_of(job).get(field) or {}).get(resource)
    return readable(resource, parse_quantity(resource, text)) if text else "-"


def age(job: Raw, now: float) -> str:
    return wording.span(now - parse_time(job["metadata"]["creationTimestamp"]))


def tally(jobs: Iterable[Raw]) -> str:
    counts = Counter(map(phase_of, jobs))
    return ", ".join(f"{counts[phase]:,} {wording.phase(phase)[0]}" for phase in (None, *Phase) if counts[phase])
