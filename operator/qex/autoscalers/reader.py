"""What the reader of an autoscaler provides, and what the readers share."""

import re
import time
from dataclasses import dataclass
from typing import NoReturn, Protocol

from qex.api.base import Key
from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.autoscalers.optional import OptionalCache
from qex.kube.client import Kube, Raw
from qex.kube.events import time_of
from qex.planner.inputs.autoscaling import Autoscaling

MOST_WORDS = 600
LONGEST_NAME = 253
SETTLES_WITHIN = 60
"""Seconds by which an autoscaler's Events, its status and the scheduler may lag behind each other."""
_FRESH = 30
_OF_ONE_POD = re.compile(r"volume|pod (anti-)?affinity|topology (spread )?constraint|free ports", re.IGNORECASE)


def refusal(message: str, *, failed: re.Pattern[str], at_the_limit: re.Pattern[str]) -> Reason | None:
    """Returns the answer in a message that says why no node is added for a Pod.

    If any of its causes concerns only that Pod, such as a volume in another zone, it is no answer. A refusal would hold
    back every job with that Pod's size and placement.
    """
    if _OF_ONE_POD.search(message):
        return None
    if failed.search(message):
        return Reason.SCALE_UP_FAILED
    return Reason.NODE_LIMIT if at_the_limit.search(message) else Reason.NO_NODE_FITS


@dataclass(frozen=True, slots=True)
class Statement:
    """One Event of an autoscaler."""

    subject: Key
    """The namespace and UID of the object that it is about. An Event cannot speak for another namespace."""
    version: int
    at: float
    reason: Reason | None
    """None if the Event is no answer about a node, and shows only that the autoscaler exists."""
    words: str = ""
    groups: tuple[str, ...] = ()
    node_claim: str = ""

    @classmethod
    def of(cls, event: Raw, reason: Reason | None, groups: tuple[str, ...] = (), node_claim: str = "") -> "Statement":
        metadata, now = event["metadata"], time.time()
        stamp = time_of(event)
        return cls(
            subject=(metadata["namespace"], event["involvedObject"].get("uid", "")),
            version=int(metadata["resourceVersion"]),
            # An Event's time is in whole seconds, from another clock. Use it only for Events from before the watch
            # began.
            at=now if now - stamp < _FRESH else stamp,
            reason=reason,
            words=one_line(event.get("message", ""), MOST_WORDS) if reason else "",
            groups=tuple(one_line(group, LONGEST_NAME) for group in groups),
            node_claim=node_claim,
        )


class Reader(Protocol):
    name: str
    events: OptionalCache[Statement]
    """The autoscaler's Events. The caller decides when they are watched."""

    @property
    def is_installed(self) -> bool:
        """True if the autoscaler's own objects show that it is there."""

    async def run(self, kube: Kube) -> NoReturn:
        """Keeps the reader's caches current, except `events`."""

    async def listed(self) -> None:
        """Returns once `is_installed` is known."""

    def review(self, now: float) -> Autoscaling:
        """Reads the caches again. Returns the groups, the nodes that are coming, and what cannot be seen."""

    def check(self, statement: Statement, now: float) -> Statement | None:
        """Compares a Pod's latest Event with the last review, because the Event that corrects it may be lost.

        Returns what is true now, or None if nothing is known any longer.
        """
