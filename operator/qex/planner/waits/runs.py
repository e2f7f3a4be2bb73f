"""Waits that come from a run's features: approvals, `inOrder`, matrices and workspaces."""

from dataclasses import dataclass

from qex.api.base import Key
from qex.api.matrix import lock_terms
from qex.api.reasons import Reason
from qex.api.text import clause, one_line
from qex.planner.waits.base import Blockers, OnJob, Wait, Wrapped, job_blockers, queue_blockers
from qex.planner.waits.jobs import LockTaken


@dataclass(frozen=True)
class AwaitsApproval(Wait):
    job: str
    question: str | None
    reason = Reason.APPROVAL

    @property
    def message(self) -> str:
        question = f" ({one_line(self.question, 600)})" if self.question else ""
        return f"Waiting for approval{question}. Run `qex approve {self.job}` to approve, or `qex cancel` to reject."


@dataclass(frozen=True)
class InOrder(OnJob):
    name: str
    reason = Reason.IN_ORDER

    @property
    def message(self) -> str:
        ahead = self.job[1]
        return (
            f"Waiting for the earlier job {ahead}, which has the same inOrder ({one_line(self.name)})."
            f" Run `qex why {ahead}` to see its state."
        )


@dataclass(frozen=True)
class MatrixIncomplete(Wait):
    """The wait of a matrix's job while the matrix's other jobs are still being created."""

    matrix: Key
    reason = Reason.MATRIX

    @property
    def message(self) -> str:
        name = self.matrix[1]
        return f"Waiting for the other jobs of matrix {name} to be created. If this takes long, run `qex why {name}`."

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(self.matrix)


@dataclass(frozen=True)
class CreatingMatrix(Wait):
    total: int
    refusal: str | None
    reason = Reason.MATRIX

    @property
    def message(self) -> str:
        if self.refusal is None:
            return f"Creating the matrix's {self.total} jobs." if self.total > 1 else "Creating the matrix's only job."
        return (
            f"Not all of the matrix's {self.total} jobs can be created: {clause(self.refusal)}."
            " qex keeps trying until you cancel this job."
        )


@dataclass(frozen=True)
class MatrixRuns(Wait):
    total: int
    live: tuple[Key, ...]
    unsuccessful: int
    halted: bool
    reason = Reason.MATRIX
    then_ends = True

    @property
    def message(self) -> str:
        finished = f"{self.total - len(self.live)} of the matrix's {self.total} jobs have finished"
        failed = f", and {self.unsuccessful} did not succeed" if self.unsuccessful else ""
        return f"{finished}{failed}." + (" The others are being stopped." if self.halted else "")

    @property
    def blockers(self) -> tuple[Key, ...]:
        return self.live


@dataclass(frozen=True)
class MaxParallel(LockTaken):
    reason = Reason.MAX_PARALLEL

    @property
    def message(self) -> str:
        return self.lock.far_back

    def blocked_by(self, namespace: str) -> Blockers:
        terms = lock_terms(self.lock.name)
        assert terms is not None
        return job_blockers((namespace, terms[0]))


@dataclass(frozen=True)
class WorkspaceUnplaced(Wait):
    first: Key
    reason = Reason.WORKSPACE

    @property
    def message(self) -> str:
        name = self.first[1]
        return (
            f"Waiting for job {name} to get a node, because that decides where the run's workspace is."
            f" Run `qex why {name}` to see its state."
        )

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(self.first)


@dataclass(frozen=True)
class LimitedByWorkspace(Wrapped):
    """Wraps a wait for a node when the job's workspace limits which nodes it can use."""

    nodes: str

    @property
    def message(self) -> str:
        return f"This job must run where its workspace is ({self.nodes}). {self.wait.message}"


@dataclass(frozen=True)
class WorkspaceElsewhere(Wait):
    backend: str
    queue: str
    reason = Reason.WORKSPACE

    @property
    def message(self) -> str:
        return (
            f"The run's workspace is on the {self.backend} backend, but Queue {self.queue} uses another backend."
            " Cancel this job. All jobs that share a workspace must use Queues with the same backend."
        )

    def blocked_by(self, namespace: str) -> Blockers:
        return queue_blockers(self.queue)
