"""What differs between kinds of work. The scheduler sees a request, and the source says how to start and end it."""

from collections.abc import Iterator

from qex.api.job import Job
from qex.planner.capacity import workspaces
from qex.planner.capacity.catalog import Catalog, for_team
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.index.lines import Likeness
from qex.planner.sources import external, github, manifest, matrix, scale_set
from qex.planner.sources.interface import Source
from qex.planner.view import View
from qex.planner.waits.base import Wait

ALL: tuple[Source, ...] = (external, scale_set, github, matrix, manifest)
"""A job's source is the first of these that owns it."""


def of(job: Job) -> Source:
    for source in ALL:
        if source.owns(job):
            return source
    return manifest


def strays(view: View) -> Iterator[Allocation]:
    """Allocations that hold capacity, but belong to neither a workload nor an admitted job."""
    return external.strays(view)


def likeness(view: View, job: Job) -> Likeness:
    spec, labels, prediction = job.spec, job.metadata.labels, job.status.prediction
    lineage = key if (key := job.lineage) in view.snapshot.history else None
    teams = tuple((name, labels[name]) for name in view.snapshot.team_labels() if name in labels) if labels else ()
    told = prediction if not lineage and prediction and prediction.basis == "History" else None
    return Likeness(
        job.namespace,
        of(job).shape(job),
        lineage,
        teams,
        (spec.expected_run_time, spec.timeout, told),
        spec.priority,
        spec.locks,
        job.status.keeps_locks,
        workspaces.in_use(view, job),
    )


def request(view: View, catalog: Catalog, job: Job, like: Likeness) -> Request | Wait:
    """What jobs like this one ask for, or the reference that they wait for."""
    past = view.snapshot.history.get(like.lineage) if like.lineage else None
    past = past if past and past.affects_size else None
    kind = like.namespace, like.shape, like.team_labels

    def resolve() -> Request | Wait:
        return catalog.shared(kind, for_team(of(job).request(view, catalog, job, past), job))

    found = catalog.remembered((kind, past and like.lineage), past, resolve)
    if like.workspace and isinstance(found, Request):
        return workspaces.tied(view, catalog, found, like.workspace, job)
    return found
