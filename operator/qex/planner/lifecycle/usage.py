"""Writes what running jobs use to their statuses. To save writes, it records only large changes, and not often."""

from collections.abc import Iterable

from qex.api.job import Job
from qex.api.quantities import NOTHING
from qex.planner.inputs.history import Measurement
from qex.planner.steps import Decisions, Note, Remember
from qex.planner.view import View

_EVERY = 10


def note(view: View, changed: Iterable[Job]) -> Decisions:
    """Updates `status.usage`.

    `changed` has the active jobs with a new sample, whose first sample is written at once.
    """
    if not any(site.sample.uses for site in view.snapshot.sites.values()):
        return
    if due := view.now >= view.carry.usage_noted_at + _EVERY:
        yield Remember(usage_noted_at=view.now)
    for job in view.active_jobs() if due else changed:
        admission, noted = job.status.admission, job.status.usage or NOTHING
        site = admission and view.snapshot.sites.get(admission.backend)
        use = site.sample.uses.get(admission.runner) if admission and site else None
        if use and (due or not noted):
            usage = Measurement(use.memory, use.cpu).rounded()
            if any(abs(amount - noted.get(name, 0)) > amount / 4 for name, amount in usage.items()):
                yield Note(job.with_status(usage=usage))
