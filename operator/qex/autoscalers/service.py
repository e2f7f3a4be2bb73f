"""Runs the readers, and turns what they see into one answer for each Pod that waits for a node.

The API server reads every Event of the cluster to serve a watch of a few. So an autoscaler's Events are watched only
where it was found, or while a Pod waits: that finds an autoscaler that publishes no status.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NoReturn

from qex.api.base import Key
from qex.api.quantities import Resources
from qex.api.reasons import Reason
from qex.autoscalers.cluster_autoscaler import ClusterAutoscalerReader
from qex.autoscalers.karpenter import KarpenterReader
from qex.autoscalers.reader import Reader, Statement
from qex.kube.client import Kube
from qex.planner.inputs.autoscaling import Autoscaling, NodeAnswer
from qex.waking import sleep_until_set

_LONGEST_ANSWER = 16 * 60
"""Seconds for which an answer counts. Both autoscalers give up on a node after 15 minutes, and repeat refusals."""
_SLOWEST_ANSWER = 30
"""Seconds for which one autoscaler's refusal waits for the other autoscaler's answer."""
_EVENTS_LINGER = 120
"""Seconds for which Events stay watched after the last Pod has stopped waiting."""
_REVIEW_EVERY = 5
_GATHER = 0.2
"""Seconds between reviews, so that the many Events of one scan are read together."""
_FIRST_LOOK = 30
_BEST_FIRST = (Reason.NODE_COMING, Reason.SCALE_UP_FAILED, Reason.NODE_LIMIT, Reason.NO_NODE_FITS)


@dataclass(slots=True)
class NodeQuestion:
    tell: Callable[[NodeAnswer | None], None]
    asked_at: float = field(default_factory=time.time)
    answer: NodeAnswer | None = None
    group: str = ""


class Autoscalers:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.state = Autoscaling()
        self._changed = changed
        self._has_news = asyncio.Event()
        self.readers: tuple[Reader, ...] = (
            ClusterAutoscalerReader(self._has_news.set),
            KarpenterReader(self._has_news.set),
        )
        self._questions: dict[Key, NodeQuestion] = {}
        self._asked_at = 0.0

    def follow(self, pod: Key, tell: Callable[[NodeAnswer | None], None]) -> None:
        """Calls `tell` with each new answer about the Pod of this namespace and UID, which has no node."""
        if pod not in self._questions:
            self._questions[pod] = NodeQuestion(tell)
            self._has_news.set()

    def forget(self, pod: Key) -> None:
        """Stops following a Pod that is bound or gone."""
        self._questions.pop(pod, None)

    async def run(self, kube: Kube) -> NoReturn:
        watching: dict[Reader, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            for reader in self.readers:
                tasks.create_task(reader.run(kube))
            while True:
                self._has_news.clear()
                self.review(now := time.time())
                for reader in self.readers:
                    is_wanted = self._wants_events(reader, now)
                    if is_wanted and reader not in watching:
                        watching[reader] = tasks.create_task(reader.events.run(kube))
                    elif reader in watching and not is_wanted:
                        watching.pop(reader).cancel()
                await sleep_until_set(self._has_news, _REVIEW_EVERY)
                await asyncio.sleep(_GATHER)

    async def listed(self) -> None:
        """Returns once `state` says which autoscalers there are. A slow server does not hold up the operator."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LOOK):
                for reader in self.readers:
                    await reader.listed()
                    await reader.events.settled.wait()
        self.review(time.time())

    def review(self, now: float) -> None:
        views = {reader: reader.review(now) for reader in self.readers}
        found = {reader: view for reader, view in views.items() if _is_found(reader)}
        unseen = [view.unseen for view in views.values()]
        if any(reader.events.forbidden for reader in self.readers):
            unseen.append("qex may not list and watch Events, so it cannot see what an autoscaler answers.")
        state = Autoscaling(
            autoscalers=tuple(reader.name for reader in found),
            groups=tuple(sorted((each for view in found.values() for each in view.groups), key=lambda each: each.name)),
            coming=Resources.total(view.coming for view in found.values()),
            unseen=" ".join(filter(None, unseen)),
        )
        if state != self.state:
            self.state = state
            self._changed()
        if self._questions:
            self._asked_at = now
            self._answer(found, now)

    def _wants_events(self, reader: Reader, now: float) -> bool:
        return _is_found(reader) or not reader.events.settled.is_set() or now - self._asked_at < _EVENTS_LINGER

    def _answer(self, found: dict[Reader, Autoscaling], now: float) -> None:
        latest: dict[tuple[Reader, Key], Statement] = {}
        for reader in found:
            about_ours = (each for each in reader.events.objects if each.reason and each.subject in self._questions)
            for each in sorted(about_ours, key=lambda each: each.version):
                if each.groups:
                    self._questions[each.subject].group = each.groups[0]
                if now - each.at < _LONGEST_ANSWER:
                    latest[reader, each.subject] = each
        growing = {reader for reader, view in found.items() if any(group.coming for group in view.groups)}
        for pod, question in list(self._questions.items()):
            said = {reader: (last := latest.get((reader, pod))) and reader.check(last, now) for reader in found}
            # Where both run, one may add the node that the other refuses, and its Event may be late or lost.
            is_early = now - question.asked_at < _SLOWEST_ANSWER
            in_doubt = any(not each and (is_early or reader in growing) for reader, each in said.items())
            answer = _best(list(filter(None, said.values())), question.group, in_doubt=in_doubt)
            if answer and (old := question.answer) and answer.at <= old.at:  # the status has corrected an Event
                answer = replace(answer, at=old.at if answer.reason is old.reason else now)
            if answer != question.answer:
                question.answer = answer
                question.tell(answer)


def _is_found(reader: Reader) -> bool:
    return reader.is_installed or bool(reader.events.objects)


def _best(statements: list[Statement], last_group: str, *, in_doubt: bool) -> NodeAnswer | None:
    best = min(statements, key=lambda each: _BEST_FIRST.index(each.reason), default=None)
    if best is None or best.reason is None or (in_doubt and best.reason is not Reason.NODE_COMING):
        return None
    return NodeAnswer(best.reason, best.at, best.words, best.groups[0] if best.groups else last_group)
