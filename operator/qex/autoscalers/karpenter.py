"""Reads Karpenter: its NodePools and NodeClaims, and its Events."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from qex.api.autoscaling import NODES, NodeGroup
from qex.api.durations import parse_time
from qex.api.quantities import CPU, MEMORY, NOTHING, Resources
from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.autoscalers.optional import OptionalCache
from qex.autoscalers.reader import LONGEST_NAME, MOST_WORDS, SETTLES_WITHIN, Statement, refusal
from qex.kube.client import EVENTS, ApiError, Endpoint, Kube, Raw
from qex.planner.inputs.autoscaling import Autoscaling

_VERSION = "karpenter.sh/v1"
NODE_POOLS, NODE_CLAIMS = Endpoint(_VERSION, "nodepools"), Endpoint(_VERSION, "nodeclaims")
_OUT_OF_STOCK_FOR = 180
"""Seconds for which Karpenter does not ask again for what the cloud has refused."""
_DISCOVER_EVERY = 30

_NOMINEE = re.compile(r"nodeclaim/([-.\w]+)")
_OUT_OF_STOCK = re.compile("has the required offering|had a required offering")
_AT_THE_LIMIT = re.compile("exceed limits for nodepool|limits have been exhausted")


@dataclass(frozen=True, slots=True)
class NodePool:
    name: str
    limits: Resources
    headroom: Resources
    is_full: bool
    problem: str


@dataclass(frozen=True, slots=True)
class NodeClaim:
    name: str
    pool: str
    size: Resources
    launched_at: float | None
    is_ready: bool
    failure: str
    """Why the cloud has not launched the node."""

    @property
    def is_coming(self) -> bool:
        return not (self.is_ready or self.failure)


class KarpenterReader:
    name = "Karpenter"

    def __init__(self, changed: Callable[[], None]) -> None:
        self.events = OptionalCache(EVENTS, _statement, changed, fields="source=karpenter")
        self.pools = OptionalCache(NODE_POOLS, _pool, changed)
        self.claims = OptionalCache(NODE_CLAIMS, _claim, changed)
        self._is_served = False
        self._discovered = asyncio.Event()
        self._refused: dict[str, Statement] = {}
        """By NodeClaim: the cloud's refusal, after which Karpenter deletes the claim."""
        self._coming_at: dict[str, float] = {}
        """When each NodeClaim was last seen on its way."""

    @property
    def is_installed(self) -> bool:
        return bool(self.pools.objects) or (self._is_served and self.pools.forbidden)

    async def run(self, kube: Kube) -> NoReturn:
        # Use discovery, which needs no permission. Listing a kind is forbidden even where the kind does not exist.
        while not self._is_served:
            with suppress(ApiError):
                self._is_served = await kube.find(f"/apis/{_VERSION}") is not None
            self._discovered.set()
            await asyncio.sleep(0 if self._is_served else _DISCOVER_EVERY)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.claims.run(kube))
            await self.pools.run(kube)

    async def listed(self) -> None:
        await self._discovered.wait()
        if self._is_served:
            await self.pools.settled.wait()
            await self.claims.settled.wait()

    def review(self, now: float) -> Autoscaling:
        self._refused = {
            each.node_claim: each
            for each in sorted(self.events.objects, key=lambda each: each.version)
            if each.node_claim and each.reason is Reason.SCALE_UP_FAILED
        }
        self._coming_at = {
            each.name: now if each.is_coming else self._coming_at.get(each.name, 0) for each in self.claims.objects
        }
        by_pool: defaultdict[str, list[NodeClaim]] = defaultdict(list)
        for claim in self.claims.objects:
            by_pool[claim.pool].append(claim)
        hidden = [kind for kind, cache in (("NodePools", self.pools), ("NodeClaims", self.claims)) if cache.forbidden]
        return Autoscaling(
            groups=tuple(self._group(pool, by_pool[pool.name], now) for pool in self.pools.objects),
            coming=Resources.total(claim.size for claim in self.claims.objects if claim.is_coming),
            unseen=f"qex may not list and watch Karpenter's {' and '.join(hidden)}." if hidden else "",
        )

    def check(self, statement: Statement, now: float) -> Statement | None:
        if statement.reason is not Reason.NODE_COMING:
            return statement
        if refusal := self._refused.get(statement.node_claim):
            return replace(statement, reason=Reason.SCALE_UP_FAILED, words=refusal.words)
        if claim := self.claims.stored.objects.get(("", statement.node_claim)):
            if claim.failure:
                return replace(statement, reason=Reason.SCALE_UP_FAILED, words=claim.failure)
            statement = replace(statement, groups=(claim.pool,))
        last_sign = max(statement.at, self._coming_at.get(statement.node_claim, 0))
        return None if self.claims.stored.listed and now - last_sign >= SETTLES_WITHIN else statement

    def _group(self, pool: NodePool, claims: list[NodeClaim], now: float) -> NodeGroup:
        since = max([now - _OUT_OF_STOCK_FOR, *(claim.launched_at or 0 for claim in claims)])
        failures = [each.words for each in self._refused.values() if pool.name in each.groups and each.at > since]
        failures += [claim.failure for claim in claims if claim.failure]
        failure = pool.problem or (failures[-1] if failures else "")
        return NodeGroup(
            name=pool.name,
            nodes=sum(claim.is_ready for claim in claims),
            coming=sum(claim.is_coming for claim in claims),
            limit=str(pool.limits),
            headroom=pool.headroom,
            can_grow=not (pool.is_full or failure),
            failure=failure,
        )


def _statement(event: Raw) -> Statement:
    message, subject = event.get("message", ""), event["involvedObject"]
    match subject.get("kind"), event.get("reason"):
        case "Pod", "Nominated":
            claim = found[1][:LONGEST_NAME] if (found := _NOMINEE.search(message)) else ""
            return Statement.of(event, Reason.NODE_COMING, _pool_of(claim), claim)
        case "Pod", "FailedScheduling":
            return Statement.of(event, refusal(message, failed=_OUT_OF_STOCK, at_the_limit=_AT_THE_LIMIT))
        case "Pod", "InsufficientCapacityError":
            return Statement.of(event, Reason.SCALE_UP_FAILED)
        # Events about what has no namespace are stored in `default`.
        case "NodeClaim", "InsufficientCapacityError" if event["metadata"]["namespace"] == "default":
            claim = subject.get("name", "")[:LONGEST_NAME]
            return Statement.of(event, Reason.SCALE_UP_FAILED, _pool_of(claim), claim)
    return Statement.of(event, None)


def _pool_of(claim: str) -> tuple[str, ...]:
    """A NodeClaim's name is its NodePool's, and a random suffix."""
    return (claim.rpartition("-")[0],) if "-" in claim else ()


def _pool(raw: Raw) -> NodePool | None:
    if "deletionTimestamp" in raw["metadata"]:
        return None
    limits, used = _amounts(raw["spec"].get("limits")), _amounts(raw.get("status", {}).get("resources"))
    ready = _conditions(raw).get("Ready", {})
    problem = f"the NodePool is not ready: {ready.get('message', '')}" if ready.get("status") == "False" else ""
    headroom = Resources({name: max(most - used.get(name, 0), 0) for name, most in limits.items()})
    # A limit of 0 on another resource, such as a GPU, only rules out the nodes that have it.
    is_full = any(not left and (limits[name] or name in (CPU, MEMORY, NODES)) for name, left in headroom.items())
    return NodePool(raw["metadata"]["name"], limits, headroom, is_full, one_line(problem, MOST_WORDS))


def _claim(raw: Raw) -> NodeClaim | None:
    metadata, conditions = raw["metadata"], _conditions(raw)
    if "deletionTimestamp" in metadata:
        return None
    launch = conditions.get("Launched", {})
    is_launched = launch.get("status") == "True"
    has_failed = not is_launched and launch.get("reason") not in (None, "AwaitingReconciliation")
    return NodeClaim(
        name=metadata["name"],
        pool=metadata.get("labels", {}).get("karpenter.sh/nodepool", ""),
        size=_amounts(raw.get("status", {}).get("allocatable")),
        launched_at=parse_time(launch["lastTransitionTime"]) if is_launched else None,
        is_ready=conditions.get("Initialized", {}).get("status") == "True",
        failure=one_line(launch.get("message") or launch["reason"], MOST_WORDS) if has_failed else "",
    )


def _conditions(raw: Raw) -> dict[str, Raw]:
    return {each["type"]: each for each in raw.get("status", {}).get("conditions") or ()}


def _amounts(quantities: Raw | None) -> Resources:
    try:
        return Resources.parse(quantities or {})
    except ValueError:
        return NOTHING
