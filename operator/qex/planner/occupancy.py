"""Enters in the ledger all that holds room: workloads, and admissions that have none yet."""

from qex.api.job import Job
from qex.api.job_status import Admission
from qex.api.queue import BackendName
from qex.planner import launches, runners
from qex.planner.draft import Draft
from qex.planner.ledger import Ledger, Occupant, Seat, fits
from qex.planner.workloads import Role, State, Tag, Workload

LOST_ROOM_AFTER = 300
"""Seconds after which the room on a silent machine is given up. The locks stay."""


def count(draft: Draft, ledger: Ledger) -> None:
    workloads = {each.name: each for each in draft.workloads if each.state is not State.ENDED}
    for key in sorted(draft.active):
        job = draft.live[key]
        if admission := job.status.admission:
            workload = draft.workload_of(job)
            if workload:
                workloads.pop(workload.name, None)
            occupant = Occupant(admission.runner, _tag(draft, job, admission, workload), workload=workload)
            _enter(draft, ledger, occupant, admission.backend, admission.machine)
            if job.status.forced and occupant.holds_room and (account := ledger.accounts.get(job.queue_name)):
                account.forced = True
    for workload in workloads.values():
        if workload.tag.role is not Role.PROBE:
            idle = workload.tag.role is Role.RUNNER and not runners.is_busy(draft, workload)
            leaving = workload.stopping or workload.name in draft.snapshot.retiring
            occupant = Occupant(workload.name, workload.tag, workload=workload, idle=idle, leaving=leaving)
            _enter(draft, ledger, occupant, workload.backend, None)

    for account in ledger.accounts.values():
        if not account.busy and account.queue.status.paused_since is None:
            since = draft.snapshot.carry.idle_since.get(account.name, draft.now)
            draft.plan.carry.idle_since[account.name] = since


def _tag(draft: Draft, job: Job, admission: Admission, workload: Workload | None) -> Tag:
    if workload and workload.tag.job_uid == job.uid:
        return workload.tag
    return launches.job_tag(job, admission, draft.snapshot.profiles.get((job.namespace, admission.profile or "")))


def _enter(draft: Draft, ledger: Ledger, occupant: Occupant, backend: BackendName, guess: str | None) -> None:
    workload, site = occupant.workload, draft.snapshot.sites.get(backend)
    machine = (workload and workload.machine) or guess
    occupant.seat = ledger.seats.get(backend, {}).get(machine) if machine else _likely_seat(ledger, occupant.tag)
    occupant.holds_room = not _given_up(draft, workload)
    ledger.enter(
        occupant,
        site.sample.uses.get(occupant.name) if site else None,
        starting=workload is None or workload.state is State.STARTING,
    )


def _given_up(draft: Draft, workload: Workload | None) -> bool:
    return bool(workload and workload.lost_since and draft.reached(workload.lost_since + LOST_ROOM_AFTER))


def _likely_seat(ledger: Ledger, tag: Tag) -> Seat | None:
    """For a Pod that the scheduler has not placed yet."""
    account = ledger.accounts.get(tag.queue)
    if account is None or account.spec.elastic:
        return None
    footprint = account.footprint(tag.claim)
    return next((seat for seat in account.fleet(None).seats if fits(footprint, seat.free)), None)
