"""Holds a Pool whose runners fail, for longer each time, until one takes a job."""

from qex.api.durations import format_duration
from qex.api.pool import Pool, PoolBackoff
from qex.api.text import one_line
from qex.planner.decisions import Event
from qex.planner.draft import Draft

_FIRST = 30
_LONGEST = 600


def _revision(draft: Draft, pool: Pool) -> str:
    profile = draft.snapshot.profiles.get((pool.namespace, pool.spec.profile))
    return f"{pool.metadata.generation}-{profile.spec.revision if profile else ''}"


def review(draft: Draft, pool: Pool) -> None:
    if backoff := pool.status.backoff:
        view = draft.snapshot.repositories.get(pool.key)
        mended = backoff.unanswered and view and view.polled_at and not view.problem
        if mended or backoff.revision != _revision(draft, pool):
            draft.set_status(pool, backoff=None)
        else:
            until = None if backoff.until and draft.reached(backoff.until) else backoff.until
            unanswered = backoff.unanswered or bool(view and view.problem)
            draft.set_status(pool, backoff=backoff.but(until=until, unanswered=unanswered))


def held(draft: Draft, pool: Pool) -> PoolBackoff | None:
    backoff = draft.current(pool).status.backoff
    return backoff if backoff and backoff.until else None


def failed(draft: Draft, pool: Pool, cause: str) -> None:
    """Runners that fail together count once."""
    if held(draft, pool):
        return
    earlier = draft.current(pool).status.backoff
    failures = earlier.failures + 1 if earlier else 1
    hold = min(_FIRST * 2 ** min(failures - 1, 10), _LONGEST)
    cause = one_line(cause, 1000).rstrip(".")
    backoff = PoolBackoff(until=draft.now + hold, failures=failures, cause=cause, revision=_revision(draft, pool))
    draft.reached(draft.now + hold)
    draft.set_status(pool, backoff=backoff)
    draft.do(Event(pool, "Backoff", f"Held for {format_duration(hold)}: {cause}.", warning=True))


def served(draft: Draft, pool: Pool, at: float) -> None:
    """A runner took a job at that time."""
    if round(at, 3) > (draft.current(pool).status.last_job_at or 0):
        draft.set_status(pool, backoff=None, last_job_at=at)
