"""Whether an operator runs, as its Lease tells."""

from collections.abc import Callable

from qex.api.durations import parse_time
from qex.api.names import LEASE
from qex.kube.client import LEASES, Kube, Raw

NO_OPERATOR = "No operator is running, so no job starts and statuses may be out of date."
_ROUNDING = 2


async def held_lease(kube: Kube, clock: Callable[[], float]) -> Raw | None:
    leases = await kube.items(LEASES.path(), fieldSelector=f"metadata.name={LEASE}")
    return next((lease for lease in leases if is_held(lease, clock())), None)


def is_held(lease: Raw, now: float) -> bool:
    """`renewTime` is by the operator's clock. `managedFields` is by the API server's, as `now` is."""
    spec = lease.get("spec", {})
    written = [each["time"] for each in lease["metadata"].get("managedFields", ()) if "time" in each]
    renewed = parse_time(max(written, default=spec.get("renewTime", 0)))
    return bool(spec.get("holderIdentity")) and now <= renewed + spec.get("leaseDurationSeconds", 0) + _ROUNDING
