"""What a cluster's policies do to a namespace's Pods: what they add to a request, and what they refuse."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from qex.api.pod import Template
from qex.api.quantities import NOTHING, Resources


@dataclass(frozen=True, slots=True)
class Additions:
    """What ends up in a Pod's request beside what its author wrote."""

    container_defaults: Resources = field(default_factory=Resources)
    """What the LimitRanges request for a container that states none."""
    overheads: Mapping[str, Resources] = field(default_factory=dict)
    """By RuntimeClass."""
    injected: Resources = field(default_factory=Resources)
    """What webhooks added to the namespace's latest Pod."""

    def claim(self, request: Resources, template: Template | None) -> Resources:
        """What the scheduler will count for a Pod whose `job` container requests `request`."""
        return template.shape.claim_around(request) if template else request

    def beside(self, template: Template | None) -> Resources:
        """What it will count on top of that container."""
        return template.shape.beside if template else NOTHING


@dataclass(frozen=True, slots=True)
class Quota:
    """A ResourceQuota that applies to every Pod. Amounts are by the resource requested, or `pods`."""

    name: str
    hard: Resources
    used: Resources


@dataclass(frozen=True, slots=True)
class PodRules:
    additions: Additions = Additions()
    quotas: tuple[Quota, ...] = ()
    quota_version: str = ""
    """Changes with any of the namespace's ResourceQuotas, scoped ones too, and with their use."""
    obstacle: str | None = None
    """Why no Pod can be created there for now."""
    prompt: bool = True
    """The API server is known to create Pods there without delay. If not, they are asked for one at a time."""


NO_RULES = PodRules()
