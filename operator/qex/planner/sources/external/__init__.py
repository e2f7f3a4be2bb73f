"""Batch Jobs, gated Pods and groups of them. Their owners run them, and qex only holds the switch.

Whatever is asked for stands in the QexJob's status, which only the operator writes. So a job can be planned by someone
who cannot read its original, and a `spec.external` that the status does not bear out has no effect.
"""

from qex.api.job import Job
from qex.planner.sources.external.claims import allocation as allocation
from qex.planner.sources.external.claims import request as request
from qex.planner.sources.external.claims import shape as shape
from qex.planner.sources.external.claims import strays as strays
from qex.planner.sources.external.following import advance as advance
from qex.planner.sources.external.joining import discover as discover
from qex.planner.sources.external.joining import review as review
from qex.planner.sources.external.joining import start as start

EXPIRES = True


def owns(job: Job) -> bool:
    return job.spec.external is not None
