"""Keeps an elastic Queue's list of what the autoscaler has refused, and decides when a job asks again."""

from collections.abc import Iterable, Sequence

from qex.api.autoscaling import MAX_GROUPS, MAX_REFUSALS, NodeGroup, NodeRefusal
from qex.api.reasons import Reason
from qex.planner.capacity import growth
from qex.planner.inputs.autoscaling import NodeAnswer, NodeDemand

_FIRST_INTERVAL = 15
_LONGEST_INTERVAL = 300


class NodeRefusals:
    """One Queue's refusals, as one pass changes them."""

    def __init__(self, stored: Iterable[NodeRefusal], groups: Sequence[NodeGroup], now: float) -> None:
        self._refusals = list(stored)
        self._now = round(now, 3)  # as times are stored
        # The limit is included, because a Karpenter NodePool can be below its limit and yet too near it for a Pod.
        self._can_grow = tuple(f"{each.name} {each.limit}"[:512] for each in groups if each.can_grow)[:MAX_GROUPS]
        self._shared_cause = _shared_cause(groups)

    @property
    def current(self) -> tuple[NodeRefusal, ...]:
        return tuple(self._refusals[-MAX_REFUSALS:])

    def add(self, demand: NodeDemand, answer: NodeAnswer, asked_at: float, *, is_gated: bool = False) -> None:
        """Stores a refusal. One for a smaller Pod covers this Pod too, so usually that one is only renewed.

        This Pod gets a refusal of its own where it would otherwise keep the smaller Pods from asking again.
        """
        said = {"reason": answer.reason, "message": answer.words[:1000], "at": self._now}
        if known := growth.closest_refusal(self._refusals, demand):
            has_asked_again = known.at < asked_at
            # A change in the groups resets `asks`. The group that has changed may be able to serve only smaller Pods.
            follows_a_change = has_asked_again and known.asks == 0
            may_differ = is_gated or follows_a_change or known.reason != answer.reason
            is_the_same = known.request == demand.request or not may_differ
            if has_asked_again and (is_the_same or not self._can_grow):
                known = self.postpone(known)
            if is_the_same:
                self._change(known, **said)
                return
        first = {"ask_again_at": round(self._now + _FIRST_INTERVAL, 3), "could_grow": self._can_grow}
        self._refusals.append(NodeRefusal(placement=demand.placement, request=demand.request, **said, **first))

    def lift(self, demand: NodeDemand, since: float) -> None:
        """Drops the refusals from before `since` that cover a Pod for which a node is added."""
        self._refusals = [each for each in self._refusals if not (each.at < since and growth.covers(each, demand))]

    def review(self, pending: Iterable[NodeDemand]) -> None:
        """Drops the refusals that no job needs any longer, and makes the others due if another group can now grow."""
        needed = [growth.closest_refusal(self._refusals, each) for each in pending] if self._refusals else []
        self._refusals = [each for each in self._refusals if self._now < forgotten_at(each) or each in needed]
        for refusal in self.current:
            # The next answer may be minutes away, and the groups may show already that the cause has changed.
            if self._shared_cause and refusal.reason not in (self._shared_cause[0], Reason.NO_NODE_FITS):
                refusal = self._change(refusal, reason=self._shared_cause[0], message=self._shared_cause[1])
            if set(self._can_grow) <= set(refusal.could_grow):
                self._change(refusal, could_grow=self._can_grow)
            else:
                self._change(refusal, could_grow=self._can_grow, ask_again_at=self._now, asks=0)

    def is_due(self, refusal: NodeRefusal) -> bool:
        """A refusal stays due until an answer comes, because a Pod that asks may get an existing node first."""
        return refusal.ask_again_at <= self._now

    def postpone(self, refusal: NodeRefusal) -> NodeRefusal:
        """Starts the next, longer interval before a job asks again. Returns the changed refusal."""
        interval = min(_FIRST_INTERVAL << min(refusal.asks, 16), _LONGEST_INTERVAL)
        return self._change(refusal, asks=refusal.asks + 1, ask_again_at=round(self._now + interval, 3))

    def _change(self, refusal: NodeRefusal, **changes: object) -> NodeRefusal:
        changed = self._refusals[self._refusals.index(refusal)] = refusal.but(**changes)
        return changed


def _shared_cause(groups: Sequence[NodeGroup]) -> tuple[Reason, str] | None:
    """Returns the reason and the autoscaler's words, if no group can grow and all have the same cause."""
    if not groups or any(each.can_grow for each in groups):
        return None
    if not any(each.failure for each in groups):
        return Reason.NODE_LIMIT, ""
    have_all_failed = all(each.failure and all(each.headroom.values()) for each in groups)
    return (Reason.SCALE_UP_FAILED, groups[0].failure) if have_all_failed else None


def forgotten_at(refusal: NodeRefusal) -> float:
    """Returns when the refusal is dropped, if the autoscaler has not repeated it by then and no Pod is asking.

    After a change in the groups that is soon. In a busy Queue, each Pod that asks alone may get an existing node before
    the autoscaler sees it, and the cluster would stay small.
    """
    return round(refusal.ask_again_at + (_LONGEST_INTERVAL if refusal.asks else _FIRST_INTERVAL), 3)
