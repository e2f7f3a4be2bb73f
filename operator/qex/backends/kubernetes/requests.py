"""What a Pod requests, as the scheduler counts it."""

from qex.api.pod import init_requests
from qex.api.quantities import NOTHING, Resources
from qex.kube.client import Raw


def of_pod(spec: Raw) -> Resources:
    first = spec.get("initContainers") or ()
    sidecars, peak_before = init_requests((_own(each), each.get("restartPolicy")) for each in first)
    containers = Resources.total((sidecars, *map(_own, spec["containers"]))).at_least(peak_before)
    return Resources.total((containers | _own(spec), amounts(spec.get("overhead"))))


def amounts(quantities: Raw | None) -> Resources:
    try:
        return Resources.parse(quantities or {})
    except ValueError:  # the API server takes sizes, such as 1e999, that no node has
        return NOTHING


def _own(holder: Raw) -> Resources:
    return amounts((holder.get("resources") or {}).get("requests"))
