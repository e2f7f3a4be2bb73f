"""Tracks LimitRanges, ResourceQuotas and RuntimeClasses: what they add to Pods, and what they require of Pods."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from qex.api.pod import Toleration
from qex.api.quantities import CPU, MEMORY, NOTHING, Resources, is_bytes
from qex.backends.kubernetes.requests import amounts
from qex.kube.cache import ObjectCache, key_of
from qex.kube.client import QUOTAS, Endpoint, Raw
from qex.planner.inputs.pod_rules import Additions, Quota, Scheduling, SizeRange

_LIMIT_RANGES = Endpoint("v1", "limitranges")
_RUNTIME_CLASSES = Endpoint("node.k8s.io/v1", "runtimeclasses")


@dataclass(frozen=True, slots=True)
class CpuLimits:
    """How a namespace treats a container that has no CPU limit."""

    demanded: bool = False
    default: int | None = None
    """The default limit that the namespace adds, if that limit is certain to be valid for any request up to it."""

    def needs_own(self, request: int) -> bool:
        return self.demanded and (self.default is None or self.default < request)


@dataclass(frozen=True, slots=True)
class _LimitRange:
    namespace: str
    name: str
    default_requests: Resources
    default_cpu_limit: int | None
    bounds_cpu: bool
    """True if it sets a limit/request ratio or a Pod maximum for CPU. Both need a limit, and may reject the default."""
    limits: tuple[Raw, ...]


@dataclass(frozen=True, slots=True)
class _ResourceQuota:
    namespace: str
    name: str
    version: str
    quota: Quota | None
    counts_cpu_limits: bool
    memory_limits: Raw
    """The quota's `limits.memory`, which is also an upper bound for one Pod's memory."""


@dataclass(frozen=True, slots=True)
class _RuntimeClass:
    overhead: Resources
    scheduling: Scheduling


def _limit_range(raw: Raw, _: object) -> _LimitRange:
    """Parse a LimitRange.

    The API server has already defaulted `default` to `max`, and `defaultRequest` to `default`.
    """
    limits = raw.get("spec", {}).get("limits") or ()
    of_containers = [each for each in limits if each["type"] == "Container"]
    defaults = (amounts(each.get("default")).get(CPU) for each in of_containers)
    return _LimitRange(
        *key_of(raw),
        default_requests=reduce(Resources.at_least, (amounts(e.get("defaultRequest")) for e in of_containers), NOTHING),
        default_cpu_limit=next(filter(None, defaults), None),
        bounds_cpu=any(
            CPU in each.get("maxLimitRequestRatio", ()) or (each["type"] == "Pod" and CPU in each.get("max", ()))
            for each in limits
        ),
        limits=tuple(limits),
    )


def _strictest(pick: Callable[[int, int], int], bounds: Iterable[Raw | None]) -> Resources:
    found = Resources()
    for bound in bounds:
        for name, amount in amounts(bound).items():
            found[name] = pick(amount, found.get(name, amount))
    return found


def _resource_quota(raw: Raw, _: object) -> _ResourceQuota:
    """Parse a ResourceQuota. The limits come from its status, because that is what quota admission enforces."""
    spec, status = raw.get("spec", {}), raw.get("status", {})
    namespace, name = key_of(raw)
    selected = (each["scopeName"] for each in spec.get("scopeSelector", {}).get("matchExpressions", ()))
    # NotBestEffort matches all of qex's Pods, since they all have requests. Other scopes depend on the template.
    applies = {*spec.get("scopes", ()), *selected} <= {"NotBestEffort"}
    hard, used = Resources(), Resources()
    for key, text in status.get("hard", {}).items():
        if resource := _requested(key):
            most = amounts({resource: text}).get(resource)
            taken = amounts({resource: status.get("used", {}).get(key, 0)}).get(resource, 0)
            if most is not None and (resource not in hard or most - taken < hard[resource] - used[resource]):
                hard[resource], used[resource] = most, taken
    quota = Quota(name, hard, used) if applies and hard else None
    stated = spec.get("hard", {}) if applies else {}
    memory = {MEMORY: stated["limits.memory"]} if "limits.memory" in stated else {}
    return _ResourceQuota(namespace, name, raw["metadata"]["resourceVersion"], quota, "limits.cpu" in stated, memory)


def _requested(key: str) -> str | None:
    """The resource whose requests this quota key counts, or None if it counts something else."""
    if key in ("pods", "count/pods"):
        return "pods"
    if key.startswith("requests.") and key != "requests.storage":
        return key.removeprefix("requests.")
    return key if key == CPU or is_bytes(key) else None


def _runtime_class(raw: Raw, _: object) -> _RuntimeClass:
    scheduling = raw.get("scheduling", {})
    tolerations = (each for each in scheduling.get("tolerations", ()) if each.get("operator") not in ("Gt", "Lt"))
    return _RuntimeClass(
        amounts(raw.get("overhead", {}).get("podFixed")),
        Scheduling(scheduling.get("nodeSelector", {}), tuple(map(Toleration.model_validate, tolerations))),
    )


class Policies:
    """`changed(namespace)` is called after each change. It gets None for a change that affects all namespaces."""

    def __init__(self, changed: Callable[[str | None], None]) -> None:
        self._changed = changed
        self._ranges: defaultdict[str, dict[str, _LimitRange]] = defaultdict(dict)
        self._quotas: defaultdict[str, dict[str, _ResourceQuota]] = defaultdict(dict)
        self._classes: ObjectCache[_RuntimeClass] = ObjectCache(_RUNTIME_CLASSES, _runtime_class, self._class_changed)
        self.everywhere = Additions()
        self.watched: tuple[ObjectCache[Any], ...] = (
            ObjectCache(_LIMIT_RANGES, _limit_range, partial(self._update_index, self._ranges)),
            ObjectCache(QUOTAS, _resource_quota, partial(self._update_index, self._quotas)),
            self._classes,
        )

    @property
    def listed(self) -> bool:
        return all(cache.listed for cache in self.watched)

    def additions(self, namespace: str) -> Additions:
        """What the policies add to a Pod.

        If several LimitRanges have defaults, any may apply, so the largest is assumed.
        """
        defaults = (each.default_requests for each in self._ranges.get(namespace, {}).values())
        return replace(self.everywhere, container_defaults=reduce(Resources.at_least, defaults, NOTHING))

    def size_range(self, namespace: str) -> SizeRange:
        limits = [limit for each in self._ranges.get(namespace, {}).values() for limit in each.limits]
        of_containers = [each for each in limits if each["type"] == "Container"]
        of_pods = [each.get("max") for each in limits if each["type"] == "Pod"]
        of_quotas = [each.memory_limits for each in self._quotas.get(namespace, {}).values()]
        # A ratio is a quantity such as 1500m. Parsing it as CPU keeps its thousandths.
        ratios = _strictest(min, ({CPU: r} for e in limits if (r := e.get("maxLimitRequestRatio", {}).get(MEMORY))))
        return SizeRange(
            container_min=_strictest(max, (each.get("min") for each in of_containers)),
            container_max=_strictest(min, (each.get("max") for each in of_containers)),
            pod_max=_strictest(min, (*of_pods, *of_quotas)),
            memory_ratio=ratios[CPU] / 1000 if ratios else None,
        )

    def quotas(self, namespace: str) -> tuple[Quota, ...]:
        return tuple(each.quota for _, each in sorted(self._quotas.get(namespace, {}).items()) if each.quota)

    def quota_version(self, namespace: str) -> str:
        return ",".join(sorted(each.version for each in self._quotas.get(namespace, {}).values()))

    def cpu_limits(self, namespace: str) -> CpuLimits:
        ranges, quotas = self._ranges.get(namespace, {}).values(), self._quotas.get(namespace, {}).values()
        defaults = {each.default_cpu_limit for each in ranges if each.default_cpu_limit}
        if len(defaults) > 1 or any(each.bounds_cpu for each in ranges):
            return CpuLimits(demanded=True)
        return CpuLimits(bool(defaults) or any(each.counts_cpu_limits for each in quotas), min(defaults, default=None))

    def _update_index(self, by_namespace: defaultdict[str, dict[str, Any]], old: Any, new: Any, _: Raw | None) -> None:
        namespace, name = (new or old).namespace, (new or old).name
        if new:
            by_namespace[namespace][name] = new
        else:
            del by_namespace[namespace][name]
            if not by_namespace[namespace]:
                del by_namespace[namespace]
        self._changed(namespace)

    def _class_changed(self, old: _RuntimeClass | None, new: _RuntimeClass | None, _: Raw | None) -> None:
        if old != new:
            classes = {name: each for (_, name), each in self._classes.objects.items()}
            self.everywhere = Additions(
                overheads={name: each.overhead for name, each in classes.items()},
                scheduling={name: each.scheduling for name, each in classes.items()},
            )
            self._changed(None)
