"""Records pauses, and works out how much of a job's wait they took."""

from collections.abc import Iterable

from qex.api.base import PastPause, PauseRecord
from qex.api.job import Job
from qex.api.pool import Pool
from qex.api.queue import Queue
from qex.planner.decisions import Event
from qex.planner.draft import Draft

_KEPT = 64
# The server dates an edit in whole seconds, so that date serves only for one that was not seen as it came.
_SEEN_LATE = 2


def record(draft: Draft) -> None:
    pausable: list[Queue | Pool] = [*draft.snapshot.queues.values(), *draft.snapshot.pools.values()]
    pausable = [each for each in pausable if each.spec.pause or each.status.paused_since or each.status.pauses]
    if pausable:
        oldest = min((job.metadata.creation_timestamp for job in draft.live.values()), default=draft.now)
        for each in pausable:
            if each.uid not in draft.snapshot.unreadable:
                _record(draft, each, oldest)


def _record(draft: Draft, subject: Queue | Pool, oldest: float) -> None:
    now, pause, since = draft.now, subject.spec.pause, subject.status.paused_since
    past = list(subject.status.pauses)
    written = subject.metadata.pause_written_at or now
    began = max(written if now - written > _SEEN_LATE else now, past[-1].end if past else 0)
    if pause and (pause.until is None or not draft.reached(pause.until)):
        if since is None:
            since = began
            draft.do(Event(subject, "Paused", "No job starts or expires until the pause ends."))
    elif since is not None:
        past.append(PastPause(start=since, end=max(since, pause.until) if pause and pause.until else now))
        since = None
        draft.do(Event(subject, "Resumed", "Jobs start again."))
    elif pause and pause.until and began < pause.until:
        past.append(PastPause(start=began, end=pause.until))

    past = [each for each in past if each.end > oldest]
    if len(past) > _KEPT:
        first, second, *rest = past
        past = [PastPause(start=second.start - (first.end - first.start), end=second.end), *rest]
    draft.set_status(subject, paused_since=since, pauses=tuple(past))


def paused_time(records: Iterable[PauseRecord], start: float, now: float) -> float:
    """How long, since `start`, any of them was paused."""
    spans = []
    for each in records:
        spans += [(pause.start, pause.end) for pause in each.pauses]
        if each.paused_since is not None:
            spans.append((each.paused_since, now))
    total, counted = 0.0, start
    for begin, end in sorted(spans):
        if end > counted:
            total += end - max(begin, counted)
            counted = end
    return total


def queue_time(job: Job, records: list[PauseRecord], now: float) -> float:
    """How long the job has waited, pauses and past release holds aside."""
    created, hold = job.metadata.creation_timestamp, job.status.hold
    return now - created - (hold.earlier if hold else 0) - paused_time(records, created, now)
