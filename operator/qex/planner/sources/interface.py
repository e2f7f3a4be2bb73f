"""The interface between a pass and one kind of job. Each source is a module that implements `Source`."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

from qex.api.job import Job
from qex.api.job_status import Passed
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.inputs.history import Past
from qex.planner.steps import Decisions
from qex.planner.view import View
from qex.planner.waits.base import Wait


@dataclass(frozen=True, slots=True)
class Turn:
    """The scheduler's decision to give a job capacity."""

    job: Job
    request: Request
    allocation: Allocation
    """If this already has a name, it belongs to an idle runner that takes the job."""
    passed: tuple[Passed, ...]
    backfilled: bool


class Source(Protocol):
    EXPIRES: bool
    """True if `maxQueueTime` applies to this source's jobs."""

    def owns(self, job: Job) -> bool:
        """True if the job belongs to this source."""

    def discover(self, view: View) -> Decisions:
        """Creates a QexJob for outside work that has none.

        This runs in every pass, so check `view.index.changed` before doing anything expensive.
        """

    def review(self, view: View, job: Job) -> Decisions:
        """Ends a cancelled job, or applies outside changes. This runs first in the review of any unfinished job."""

    def shape(self, job: Job) -> Hashable:
        """Returns a value that is equal for jobs of one namespace that make the same request."""

    def request(self, view: View, catalog: Catalog, job: Job, past: Past | None) -> Request | Wait:
        """Returns what the job asks for. It is cached by shape and history until `topics.CAPACITY` changes."""

    def start(self, view: View, turn: Turn) -> Decisions:
        """Starts a job that has been given capacity."""

    def advance(self, view: View, job: Job, request: Request | None) -> Decisions:
        """Updates a starting or running job whose status is stored.

        This runs in every pass, unless the job is dormant.
        """

    def allocation(self, view: View, job: Job) -> Allocation | None:
        """Returns what an active job holds. A workload that no job's allocation covers is counted separately."""
