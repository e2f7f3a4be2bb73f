"""The jobs that one `qex submit -f` made. Each says how many they are, so that a missing one is noticed."""

import re
from collections import defaultdict
from collections.abc import Iterable

from qex.api.names import GROUP
from qex.api.reasons import Phase
from qex.cli import rows
from qex.kube.client import Raw

ANNOTATION = f"{GROUP}/batch"
"""TOKEN/SIZE. The name of each job ends in the token."""


def unaccounted(jobs: Iterable[Raw]) -> int:
    """How many jobs of their batches are not among them, nor recorded by one of them as having succeeded."""
    known: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
    for job in jobs:
        if batch := re.fullmatch(r"(\w+)/(\d{1,9})", job["metadata"].get("annotations", {}).get(ANNOTATION, "")):
            links = rows.status_of(job).get("dependencies", ())
            names = [job["metadata"]["name"], *(each["name"] for each in links if each.get("phase") == Phase.SUCCEEDED)]
            known[batch[1], int(batch[2])].update(name for name in names if name.endswith(f"-{batch[1]}"))
    return sum(max(size - len(names), 0) for (_, size), names in known.items())
