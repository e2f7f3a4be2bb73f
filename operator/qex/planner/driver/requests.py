"""Looks up the request of each line of jobs, once per pass."""

from qex.api.job import Job
from qex.planner import sources
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.ledger import Allocation
from qex.planner.capacity.request import Request
from qex.planner.driver.draft import Draft
from qex.planner.index.lines import JobLine, Likeness
from qex.planner.view import View
from qex.planner.waits.base import Wait


class Requests:
    def __init__(self, view: View, catalog: Catalog, draft: Draft) -> None:
        self._view = view
        self._catalog = catalog
        self._draft = draft
        self._of_line: dict[JobLine, Request | Wait] = {}

    def of_line(self, line: JobLine) -> Request | Wait:
        """Returns the line's request, or a wait if something that its jobs refer to is missing."""
        if line not in self._of_line:
            self._of_line[line] = self._resolve(line.sample, line.likeness)
        return self._of_line[line]

    def of_all_lines(self) -> dict[JobLine, Request | Wait]:
        return {line: self.of_line(line) for line in self._view.index.lines.values() if line.ready or line.gated}

    def of_active(self, job: Job) -> Request | None:
        entry = self._view.index.entries[job.key]
        entry.likeness = entry.likeness or sources.likeness(self._view, job)
        found = self._resolve(job, entry.likeness)
        return found if isinstance(found, Request) else None

    def of_allocation(self, held: Allocation) -> Request | None:
        if held.job and held.job.key in self._view.index.active:
            return self.of_active(held.job)
        pool = self._view.pool(held.namespace, held.pool) if held.idle else None
        found = self._catalog.runner(pool) if pool else None
        return found if isinstance(found, Request) else None

    def _resolve(self, job: Job, likeness: Likeness) -> Request | Wait:
        try:
            return sources.request(self._view, self._catalog, job, likeness)
        except Exception as error:
            return self._draft.fail(job, error)
