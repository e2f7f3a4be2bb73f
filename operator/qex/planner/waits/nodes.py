"""Waits for a node that the cluster's autoscaler is adding, does not add, or is not asked for."""

from dataclasses import dataclass

from qex.api.base import Key
from qex.api.reasons import Reason
from qex.api.text import clause, one_line
from qex.planner.waits.base import Blockers, Wait, Wrapped, job_blockers, named, objects
from qex.planner.waits.capacity import ForCapacity


@dataclass(frozen=True)
class NoNewNode(ForCapacity):
    code: Reason
    """NODE_LIMIT, SCALE_UP_FAILED or NO_NODE_FITS."""
    words: str
    """The autoscaler's message."""
    fits_a_node: bool
    """True if a node that exists could hold the job."""

    @property
    def reason(self) -> Reason:
        return self.code

    @property
    def message(self) -> str:
        said = f" The autoscaler says: {clause(self.words, 900)}." if self.words else ""
        if self.code is Reason.NO_NODE_FITS:
            nowhere = f"No node of Queue {self.queue}, and no node that the autoscaler can add, could hold this job."
            return f"{nowhere}{said} Request less, or check its nodeSelector and tolerations."
        cause = "its node groups are at their limits" if self.code is Reason.NODE_LIMIT else "the cloud gave no node"
        then = "when a node has enough free capacity, or" if self.fits_a_node else "only"
        return f"Queue {self.queue} cannot grow, because {cause}.{said} This job starts {then} when a node is added."


@dataclass(frozen=True)
class ManyAskForNodes(ForCapacity):
    count: int

    @property
    def message(self) -> str:
        return f"{self.count} Pods of Queue {self.queue} are waiting for nodes. This job asks after them."


@dataclass(frozen=True)
class BehindNodeRequest(ForCapacity):
    asking: Key
    seen_from: str
    reason = Reason.BEHIND_START

    @property
    def message(self) -> str:
        return (
            f"This job needs a new node, and job {named(self.asking, self.seen_from)} has asked for one first."
            " A gated Pod cannot be queued again, so qex releases it only when it is likely to get a node."
        )

    @property
    def blockers(self) -> tuple[Key, ...]:
        return (self.asking,)

    def blocked_by(self, namespace: str) -> Blockers:
        return job_blockers(self.asking)


@dataclass(frozen=True)
class RunnersNodeComing(Wait):
    pool: str
    group: str
    reason = Reason.NODE_COMING

    @property
    def message(self) -> str:
        return f"{adding_a_node(self.group)} for the runner of Pool {self.pool} that will take this job."

    def blocked_by(self, namespace: str) -> Blockers:
        return *objects("Pool", namespace, self.pool), *the_group(self.group)


@dataclass(frozen=True)
class NotElastic(Wrapped):
    """Shows a wait that a new node could end, on a Queue that does not ask the autoscaler for nodes."""

    queue: str

    @property
    def message(self) -> str:
        return f"{self.wait.message} To let the autoscaler add nodes, set `elastic: true` on Queue {self.queue}."


def adding_a_node(group: str) -> str:
    """`group` is empty if its name is not known."""
    return f"The autoscaler is adding a node{f' to group {one_line(group)}' if group else ''}"


def the_group(group: str) -> Blockers:
    return objects("NodeGroup", "", group) if group else ()
