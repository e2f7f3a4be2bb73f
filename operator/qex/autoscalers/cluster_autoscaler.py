"""Reads cluster-autoscaler: its status ConfigMap, and its Events on Pods."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NoReturn

import yaml

from qex.api.autoscaling import NODES, NodeGroup
from qex.api.durations import parse_time
from qex.api.quantities import Resources
from qex.api.reasons import Reason
from qex.api.text import clause, one_line
from qex.autoscalers.optional import OptionalCache
from qex.autoscalers.reader import LONGEST_NAME, MOST_WORDS, SETTLES_WITHIN, Statement, refusal
from qex.kube.client import CONFIG_MAPS, EVENTS, Kube, Raw
from qex.planner.inputs.autoscaling import Autoscaling

NAME = "cluster-autoscaler"
_NAMESPACE, _STATUS = "kube-system", "cluster-autoscaler-status"
_THE_STATUS = f"the ConfigMap {_NAMESPACE}/{_STATUS}"
_STALE_AFTER = 600
"""cluster-autoscaler writes its status after every scan, and restarts itself after this many seconds without one."""
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_GROWN = re.compile(r"\{(\S+) \d+->\d+ ")
_FAILED = re.compile("in backoff after failed scale-up|not ready for scale-up")
_AT_THE_LIMIT = re.compile(r"max node group size reached|max cluster .* limit reached|max total nodes|exceeded quota")


@dataclass(frozen=True, slots=True)
class PublishedStatus:
    groups: dict[str, NodeGroup] | None
    """None if the status is not in the YAML format of version 1.30 and later."""
    written_at: float
    seen_at: float


class ClusterAutoscalerReader:
    name = NAME

    def __init__(self, changed: Callable[[], None]) -> None:
        self.events = OptionalCache(EVENTS, _statement, changed, fields=f"source={NAME}")
        self.status = OptionalCache(CONFIG_MAPS, _status, changed, _NAMESPACE, f"metadata.name={_STATUS}")
        self._groups: dict[str, NodeGroup] = {}
        self._seen_at = 0.0
        self._growing_at: dict[str, float] = {}
        """When each group was last seen with a node coming."""

    @property
    def is_installed(self) -> bool:
        return any(time.time() - status.written_at < _STALE_AFTER for status in self.status.objects)

    async def run(self, kube: Kube) -> NoReturn:
        await self.status.run(kube)

    async def listed(self) -> None:
        await self.status.settled.wait()

    def review(self, now: float) -> Autoscaling:
        status, self._groups, unseen = next(iter(self.status.objects), None), {}, ""
        if self.status.forbidden:
            unseen = f"qex may not list and watch {_THE_STATUS}, so it cannot see the node groups of {NAME}."
        elif status is None:
            unseen = f"qex cannot see the node groups, because {_THE_STATUS} is missing." if self.events.objects else ""
        elif now - status.written_at >= _STALE_AFTER:
            unseen = f"{NAME} has stopped writing {_THE_STATUS}. Check that it runs."
        elif status.groups is None:
            unseen = f"qex cannot see the node groups, because {_THE_STATUS} is not the YAML of {NAME} 1.30 or later."
        else:
            self._groups, self._seen_at = status.groups, status.seen_at
        self._growing_at = {
            name: now if group.coming else self._growing_at.get(name, 0) for name, group in self._groups.items()
        }
        return Autoscaling(groups=tuple(self._groups.values()), unseen=unseen)

    def check(self, statement: Statement, now: float) -> Statement | None:
        if statement.reason is Reason.SCALE_UP_FAILED:  # the Event does not say why a group is backing off
            return replace(statement, words=_failures(list(self._groups.values())) or statement.words)
        groups = [self._groups[name] for name in statement.groups if name in self._groups]
        if not groups or self._seen_at <= statement.at or any(group.coming for group in groups):
            return statement
        if all(group.failure for group in groups):
            return replace(statement, reason=Reason.SCALE_UP_FAILED, words=_failures(groups))
        last_sign = max(statement.at, *(self._growing_at[group.name] for group in groups))
        return statement if now - last_sign < SETTLES_WITHIN else None


def _failures(groups: list[NodeGroup]) -> str:
    return one_line("; ".join(f"{each.name}: {clause(each.failure)}" for each in groups if each.failure), MOST_WORDS)


def _statement(event: Raw) -> Statement:
    message = event.get("message", "")
    match event.get("reason"):
        case "TriggeredScaleUp":
            return Statement.of(event, Reason.NODE_COMING, tuple(map(_short, _GROWN.findall(message))))
        # The message gives one cause for each group. The Pod is not tested against a group that cannot grow.
        case "NotTriggerScaleUp":
            return Statement.of(event, refusal(message, failed=_FAILED, at_the_limit=_AT_THE_LIMIT))
        case "FailedScaleUp":  # only GKE's autoscaler sends this
            return Statement.of(event, Reason.SCALE_UP_FAILED)
    return Statement.of(event, None)


def _status(config_map: Raw) -> PublishedStatus:
    text, now = (config_map.get("data") or {}).get("status", ""), time.time()
    stamp = re.search(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)[.\d]* ([-+]\d\d)(\d\d)", text)
    try:
        status = yaml.load(text, _Loader)
        groups = [_group(each) for each in status.get("nodeGroups") or ()] if "autoscalerStatus" in status else None
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        groups = None
    by_name = None if groups is None else {group.name: group for group in groups}
    return PublishedStatus(by_name, parse_time("{}T{}{}:{}".format(*stamp.groups())) if stamp else now, now)


def _group(raw: Raw) -> NodeGroup:
    health, scale_up = raw.get("health") or {}, raw.get("scaleUp") or {}
    ready = int(((health.get("nodeCounts") or {}).get("registered") or {}).get("ready", 0))
    target, most = int(health.get("cloudProviderTarget", 0)), int(health.get("maxSize", 0))
    backoff, state = scale_up.get("backoffInfo") or {}, scale_up.get("status")
    failure = ""
    if state == "Backoff":
        failure = backoff.get("errorMessage") or backoff.get("errorCode") or "in backoff after failed scale-up"
    elif state == "Unhealthy":
        failure = "not ready for scale-up"
    return NodeGroup(
        name=one_line(_short(raw["name"]), LONGEST_NAME),
        nodes=ready,
        coming=max(target - ready, 0) if state == "InProgress" else 0,
        limit=f"{most} node{'' if most == 1 else 's'}",
        headroom=Resources({NODES: max(most - target, 0)}),
        can_grow=target < most and not failure,
        failure=one_line(failure, MOST_WORDS),
    )


def _short(group: str) -> str:
    """On Google's cloud, a group's name is a URL."""
    return group.rpartition("/")[2] if group.startswith("https://") else group
