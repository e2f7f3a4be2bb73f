"""What would change a wait, as things to type where there are any."""

import json
import shlex

from qex.api.job import Job
from qex.api.queue import Queue
from qex.api.reasons import Answer, Phase, Reason
from qex.cli.diagnosis import Finding

_LINES = (Reason.CAPACITY, Reason.BEHIND_HEAD, Reason.BEHIND_START, Reason.NO_SLOT, Reason.LOCK)
_OF_BUDGET = (Reason.CAPACITY, Reason.PARKED, Reason.WAITS_FOR_IDLE)
_OF_SIZE = (*_OF_BUDGET, Reason.NO_NODE_FITS, Reason.PEER, Reason.MACHINE, Reason.QUOTA)

Remedy = tuple[str, str]
"""What to do, and a command for it, which may be empty."""


def remedies(finding: Finding, queue: Queue | None, top_priority: int) -> list[Remedy]:
    """`top_priority` is the highest among the Queue's waiting jobs."""
    job, reason, found = finding.job, finding.reason, []
    here = f"-n {job.namespace}"
    if finding.holders:
        found.append(("One of the jobs above ends, or is cancelled.", ""))
    if reason in _LINES and finding.place and finding.place.number > 1:
        found.append(("It goes to the front.", _patch(job, priority=min(top_priority + 1, 2**31 - 1))))
    if reason in _OF_SIZE and not job.spec.github:
        found.append(("It claims less, in spec.resources.", f"kubectl edit {here} qexjob/{job.name}"))
    if reason in _OF_BUDGET and queue:
        found.append(("An administrator raises spec.budget.", f"kubectl edit qexqueue/{queue.name}"))
    if reason is Reason.RELEASE or job.status.phase is Phase.AWAITING_RELEASE:
        found += _for_releases(job)
    if reason is Reason.DEPENDENCY_MISSING:
        found.append(("That job is applied. If its name is misspelt, this one cannot start.", ""))
    if not job.spec.github:
        found.append(("It is given up.", f"qex cancel {here} {job.name}"))
    return found


def _for_releases(job: Job) -> list[Remedy]:
    found, here = [], f"-n {job.namespace}"
    rows = [row for row in job.status.releases if row.answer is not Answer.RELEASED]
    for row in rows[:8]:
        if row.answer is Answer.NOT_LANDED:
            found.append((f"The work of job {row.dependency} lands.", f"qex land {here} {row.dependency} COMMIT"))
        elif row.target:
            whose = f" --job {row.dependency}" if row.dependency else ""
            found.append((f"You know that {row.target} is out.", f"qex acknowledge {here} {row.target} VERSION{whose}"))
    if job.status.phase is Phase.QUEUED and all(row.dependency for row in rows):
        found.append(("It goes ahead on a git pin.", _patch(job, adoption="fast")))
    return found


def _patch(job: Job, **spec: object) -> str:
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return f"kubectl patch -n {job.namespace} qexjob/{job.name} --type merge -p {shlex.quote(patch)}"
