"""When what is in the ledger should give its room back."""

from qex.planner import timing
from qex.planner.capacity.ledger import Allocation
from qex.planner.launch import STOP_GRACE
from qex.planner.view import View


def of(view: View, held: Allocation, *, cautious: bool = False) -> float | None:
    """None if that is not known."""
    job = held.job
    if job is None and held.idle:
        return view.now  # it stops for any job that needs its room
    if is_stopping(held):
        return view.now + STOP_GRACE
    if job is None or (held.workload and held.workload.lost_since):
        return None
    return timing.end_of(view, job, held.started_at or view.now, cautious=cautious)


def is_stopping(held: Allocation) -> bool:
    if held.workload and held.workload.lost_since:
        return False
    admission = held.job.status.admission if held.job and held.workload else None
    told = admission and (admission.timed_out or admission.expiring or admission.preempted_by)
    return bool(
        held.leaving or told or (held.job and held.job.is_withdrawn) or (held.workload and held.workload.stopping)
    )
