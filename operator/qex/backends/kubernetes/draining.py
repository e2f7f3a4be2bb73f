"""What a Pod tells those who drain nodes: a job must not be disturbed, and an idle runner may go."""

from collections.abc import Mapping

from qex.api.names import GROUP

_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_IDLE = f"{GROUP}/idle"
"""Says that the Pod's safe-to-evict is qex's, and not its author's."""

_BUSY = {_DO_NOT_DISRUPT: "true", _SAFE_TO_EVICT: "false"}


def when_idle(written: Mapping[str, str]) -> dict[str, str]:
    """The annotations to add to those that a template has."""
    return {} if _SAFE_TO_EVICT in written else {_SAFE_TO_EVICT: "true", _IDLE: "true"}


def when_busy(present: Mapping[str, str]) -> dict[str, str | None]:
    """A merge patch for these annotations, which leaves their author's alone."""
    missing: dict[str, str | None] = {name: value for name, value in _BUSY.items() if name not in present}
    return missing | ({_SAFE_TO_EVICT: "false", _IDLE: None} if _IDLE in present else {})


def wishes(written: Mapping[str, str]) -> dict[str, str]:
    return {name: written[name] for name in _BUSY if name in written}
