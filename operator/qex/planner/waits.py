"""Every reason to wait, worded: the cause, then what the reader can do.

A message holds nothing that moves with every start, since each change is a write.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from qex.api.base import Key, Pause
from qex.api.durations import format_duration, format_time
from qex.api.job_status import Delay, ReleaseRow
from qex.api.quantities import MEMORY, Resources, readable
from qex.api.reasons import Reason
from qex.api.text import one_line

EXACT_DEPTH = 32
"""How many jobs in one line, for room or for a lock, have their exact blocker written."""


@dataclass(frozen=True, slots=True)
class Wait:
    reason: Reason
    message: str
    blocker: Key | None = None
    """The job that it waits for, if it is one."""
    line: tuple[str, ...] | None = None
    """The line that it stands in, if the message changes as that line moves."""
    far_back: str = ""
    """What stays true deep in that line."""
    then: "Wait | None" = None
    """For a wait that lasts only this pass, the one that follows it."""


def listed(names: Iterable[str], most: int = 5) -> str:
    texts = [one_line(name, 130) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def _job(job: Key, seen_from: str) -> str:
    return job[1] if job[0] == seen_from else f"{job[0]}/{job[1]}"


def _amounts(resources: Mapping[str, int], names: Iterable[str]) -> str:
    return str(Resources({name: resources.get(name, 0) for name in names}))


def _terms(pause: Pause) -> str:
    until = f" until {format_time(pause.until)}" if pause.until else ""
    return until + (f" ({one_line(pause.reason)})" if pause.reason else "")


# References


def invalid(error: str) -> Wait:
    return Wait(Reason.INVALID, f"The operator cannot read this job: {error}. Correct the field.")


def no_queue(name: str) -> Wait:
    return Wait(Reason.NO_QUEUE, f"Queue {name} does not exist. Create it, or pick one from `kubectl get qexqueues`.")


def broken_queue(name: str, problem: str) -> Wait:
    return Wait(Reason.NO_QUEUE, f"Queue {name} cannot be used: {problem}.")


def not_allowed(queue: str, namespace: str) -> Wait:
    return Wait(
        Reason.NOT_ALLOWED,
        f"Queue {queue} takes no work from namespace {namespace}."
        " Ask its administrator to add it to spec.namespaces, or use another Queue.",
    )


def no_profile(name: str, namespace: str) -> Wait:
    return Wait(Reason.NO_PROFILE, f"Profile {name} does not exist in namespace {namespace}. Apply it.")


def broken_profile(name: str, error: str) -> Wait:
    return Wait(Reason.NO_PROFILE, f"Profile {name} cannot be read: {error}. Correct the field.")


def no_pool(labels: Iterable[str], where: str) -> Wait:
    return Wait(
        Reason.NO_POOL,
        f"No Pool of {where} has all of the labels {listed(labels, 8)}."
        " Apply one that does, or compare them with the Pools' spec.labels.",
    )


# Other jobs


@lru_cache(maxsize=65536)
def dependency_missing(job: Key) -> Wait:
    return Wait(
        Reason.DEPENDENCY_MISSING,
        f"Job {job[1]} has not been applied in namespace {job[0]}. Apply it, or check the spelling.",
    )


@lru_cache(maxsize=65536)
def dependency(job: Key, *, must_succeed: bool) -> Wait:
    goal = "succeed" if must_succeed else "end"
    return Wait(Reason.DEPENDENCY, f"Waits for job {job[1]} to {goal}. `qex why {job[1]}` says how it stands.", job)


def duplicate(job: Key) -> Wait:
    return Wait(
        Reason.DUPLICATE, f"Job {job[1]} has the same dedupeKey. This one runs nothing, and takes its result.", job
    )


def release(rows: Iterable[ReleaseRow], *, way_out: str) -> Wait:
    """The targets share what fits in an Event beside `way_out`."""
    parts = list(dict.fromkeys(f"{row.target or row.repository} is {row.answer}: {row.message}" for row in rows))
    shown = [one_line(part, 820 // min(len(parts), 8)) for part in parts[:8]]
    more = f" And {len(parts) - 8} more." if len(parts) > 8 else ""
    return Wait(Reason.RELEASE, f"Waits for a release. {' '.join(shown)}{more} {way_out}")


def lock_taken(lock: tuple[str, ...], holders: list[Key], count: int, namespace: str, *, kept: bool) -> Wait:
    name = one_line(lock[-1])
    who = listed((_job(holder, namespace) for holder in holders), 3)
    verb = "is kept for earlier job" if kept else "is held by job" if count == 1 else f"({count} at a time) is held by"
    return Wait(
        Reason.LOCK,
        f"Lock {name} {verb} {who}. Jobs get it in queue order.",
        holders[0],
        lock,
        f"Waits for lock {name} behind earlier jobs. `qex why` names the holder.",
    )


def lock_held_by_person(name: str, hold: Pause, queue: str) -> Wait:
    return Wait(
        Reason.LOCK,
        f"A person holds lock {one_line(name)} on Queue {queue}{_terms(hold)}. `qex resume lock` lifts the hold.",
    )


# Time


def paused(kind: str, name: str, pause: Pause) -> Wait:
    return Wait(Reason.PAUSED, f"{kind} {name} is paused{_terms(pause)}. `qex resume {kind.lower()} {name}` lifts it.")


def delayed(delay: Delay) -> Wait:
    return Wait(delay.reason, f"{delay.cause} It is tried again at {format_time(delay.until)}.")


def last_attempt_lingers() -> Wait:
    return Wait(Reason.BACKOFF, "Its last attempt has not ended yet. The next one starts once it has.")


def unwritable(error: str) -> Wait:
    return Wait(Reason.BACKOFF, f"The API server refused this job's status ({error}). It is tried again shortly.")


# Pools and Profiles


def runner_starting(pool: str, *, github: bool) -> Wait:
    then = "GitHub will hand it a job once it is online" if github else "it takes this job once it is up"
    return Wait(Reason.RUNNER_STARTING, f"Pool {pool} has a runner for it: {then}.")


def pool_backoff(pool: str, cause: str, until: float) -> Wait:
    return Wait(
        Reason.BACKOFF,
        f"Pool {pool} is held until {format_time(until)}: {cause}. Editing the Pool or its Profile ends the hold.",
    )


def pulling_image(profile: str) -> Wait:
    return Wait(Reason.PULLING_IMAGE, f"The image of Profile {profile} is being pulled. Its jobs start after that.")


def upkeep(profile: str) -> Wait:
    return Wait(Reason.UPKEEP, f"The caches of Profile {profile} are being tended. Its jobs start after that.")


def no_slot(queue: str, profile: str, slots: int) -> Wait:
    state = (
        f"All of its {slots} slots are in use" if slots > 1 else "Its one slot is in use" if slots else "It has none"
    )
    message = f"Waits for a slot of Profile {profile}. {state}: raise spec.slots to run more."
    return Wait(Reason.NO_SLOT, message, None, ("slot", queue, profile), far_back(queue))


def slot_in_use(profile: str, slot: int) -> Wait:
    return Wait(Reason.NO_SLOT, f"Waits for slot {slot} of Profile {profile}, whose cache it tends.")


# Room


def backend_away(queue: str, problem: str) -> Wait:
    return Wait(Reason.NO_NODE_FITS, f"Queue {queue} has no machine for now: {problem}.")


def no_machine(queue: str) -> Wait:
    return Wait(
        Reason.NO_NODE_FITS,
        f"No machine of Queue {queue} is eligible: ready, not cordoned, selected and tolerated."
        " Check the nodes, and the nodeSelector and tolerations of the Queue and of the job.",
    )


def no_node_fits(claim: Resources, over: list[str], machine: str, allocatable: Resources) -> Wait:
    return Wait(
        Reason.NO_NODE_FITS,
        f"Claims {_amounts(claim, over)}, but the largest eligible machine, {machine}, has"
        f" {_amounts(allocatable, over)}. Claim less, or add a larger machine.",
    )


def _over(queue: str, claim: Resources, over: list[str], budget: Resources) -> str:
    return f"Claims {_amounts(claim, over)}, over the whole budget of Queue {queue} ({_amounts(budget, over)})"


def oversized(queue: str, claim: Resources, over: list[str], budget: Resources) -> str:
    return f"{_over(queue, claim, over, budget)}, which rejects such jobs. Claim less, or raise the budget."


def parked(queue: str, claim: Resources, over: list[str], budget: Resources) -> Wait:
    return Wait(Reason.PARKED, f"{_over(queue, claim, over, budget)}. It stays until it claims less or that is raised.")


def waits_for_idle(queue: str, claim: Resources, over: list[str], budget: Resources, settle: float) -> Wait:
    return Wait(
        Reason.WAITS_FOR_IDLE,
        f"{_over(queue, claim, over, budget)}. It starts alone once nothing has run for {format_duration(settle)}.",
    )


def far_back(queue: str) -> str:
    return f"Waits its turn in Queue {queue} behind earlier jobs. `qex why` gives the exact blocker."


def _for_room(reason: Reason, queue: str, message: str, blocker: Key | None = None) -> Wait:
    return Wait(reason, message, blocker, ("room", queue), far_back(queue))


def capacity(queue: str, claim: Resources, short: list[str], budget: Resources) -> Wait:
    message = (
        f"Needs {_amounts(claim, short)}; running jobs leave too little of Queue {queue}'s budget"
        f" ({_amounts(budget, short)})."
    )
    return _for_room(Reason.CAPACITY, queue, message)


def capacity_on_machines(queue: str, claim: Resources) -> Wait:
    message = f"Needs {claim} on one machine; Queue {queue}'s running jobs leave too little on each."
    return _for_room(Reason.CAPACITY, queue, message)


def capacity_in_use(queue: str, resources: list[str], budget: Resources) -> Wait:
    message = f"Running jobs really use over 90% of Queue {queue}'s budget ({_amounts(budget, resources)})."
    return _for_room(Reason.CAPACITY, queue, message)


def capacity_forced(queue: str) -> Wait:
    return _for_room(Reason.CAPACITY, queue, f"A job larger than Queue {queue}'s budget is running alone.")


def making_room(queue: str) -> Wait:
    return _for_room(Reason.CAPACITY, queue, "Idle runners are stopping to make room for it.")


def at_the_head(wait: Wait, *, reserved: bool, max_bypass: int) -> Wait:
    outlook = "Room is being kept for it." if reserved else f"Later jobs may still pass it, {max_bypass} in all."
    then = wait.then and at_the_head(wait.then, reserved=reserved, max_bypass=max_bypass)
    return replace(wait, message=f"{wait.message} {outlook}", then=then)


def peer(queue: str, claim: Resources, short: list[str], peers: Iterable[str]) -> Wait:
    message = (
        f"Needs {_amounts(claim, short)} on one machine, where the jobs of Queue {listed(peers)} use the room."
        " qex cannot say for how long."
    )
    return _for_room(Reason.PEER, queue, message)


def machine_taken(queue: str, claim: Resources, short: list[str], machine: str, left: Resources) -> Wait:
    message = (
        f"Needs {_amounts(claim, short)} on one machine, but other workloads leave at most"
        f" {_amounts(left, short)} free, on {machine}. Claim less, or free room there."
    )
    return _for_room(Reason.MACHINE, queue, message)


def machine_short_of_memory(queue: str, memory: int, machine: str, free: int, reserve: int) -> Wait:
    # A power of two, since the exact figure would change the message with every sample.
    bound = 1 << max(free, 2**26).bit_length()
    message = (
        f"Needs memory {readable(MEMORY, memory)} beyond a reserve of {readable(MEMORY, reserve)}, but {machine} has"
        f" too little free (under {readable(MEMORY, bound)}). Claim less, or lower the Queue's machine.reserveMemory."
    )
    return _for_room(Reason.MACHINE, queue, message)


def pressure(queue: str, machine: str, limit: float) -> Wait:
    message = (
        f"{machine} is under memory pressure, past the limit of {limit:g}% in the Queue's machine.maxPressure."
        " Jobs start when it eases."
    )
    return _for_room(Reason.PRESSURE, queue, message)


def behind_head(queue: str, head: Key, namespace: str, *, max_bypass: int, waited: float | None) -> Wait:
    if waited is not None:
        why = f"has been blocked for over {format_duration(waited)}"
    elif max_bypass:
        why = f"has been passed {max_bypass} time{'s' * (max_bypass != 1)}"
    else:
        why = "may not be passed (maxBypass is 0)"
    message = f"Room is being kept for earlier job {_job(head, namespace)}, which {why}. That one starts first."
    return _for_room(Reason.BEHIND_HEAD, queue, message, head)


def behind_start(job: Key, namespace: str, *, then: Wait) -> Wait:
    message = f"Earlier job {_job(job, namespace)} is starting, and takes the room."
    return Wait(Reason.BEHIND_START, message, job, then.line, then.far_back, then)
