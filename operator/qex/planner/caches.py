"""Upkeep and reseeding of a Profile's caches.

Each runs as a round of ordinary jobs, one for each slot, so it takes room like any other work and has logs.
A round begins when the Profile is idle, or else once it is overdue and jobs have had their turn.
"""

from qex.api.base import Meta
from qex.api.job import Job, JobSpec, UpkeepJob
from qex.api.profile import CacheStatus, Profile, Round
from qex.api.reasons import FINAL, Phase
from qex.api.text import one_line
from qex.planner.decisions import Create, Event
from qex.planner.draft import Draft
from qex.planner.ledger import Slots
from qex.planner.workloads import Tag

PUT_OFF_AT_MOST = 3600
"""Seconds; for upkeep, `every` if that is shorter."""
_QUEUE_LIMIT = 600
_RESEED_TIMEOUT = 1800

# The old cache goes only once the copy is whole, so a failed reseed keeps it.
_RESEED = """cd "$QEX_CACHE"
rm -rf .qex-seed && mkdir .qex-seed
trap 'rm -rf .qex-seed' EXIT
each() {
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    case ${entry##*/} in .qex-seed | lost+found) continue ;; esac
    if [ -e "$entry" ] || [ -L "$entry" ]; then "$2" "$entry"; fi
  done
}
copy() { cp -a "$1" .qex-seed/; }
drop() { chmod -R u+w "$1" 2>/dev/null || :; rm -rf "$1"; }
keep() { mv "$1" .; }
each "$QEX_SEED" copy
each . drop
each .qex-seed keep
"""


def record_use(draft: Draft, tag: Tag) -> None:
    """A job has run in the tag's slot."""
    profile = draft.snapshot.profiles.get((tag.namespace, tag.profile or ""))
    if profile and profile.spec.cache and tag.slot:
        cache = draft.current(profile).status.cache or CacheStatus(
            queue=tag.queue, slots_used=0, first_used_at=draft.now
        )
        changes_seed = tag.slot == 1 and profile.spec.cache.reseed
        cache = cache.but(
            queue=tag.queue,
            slots_used=max(cache.slots_used, tag.slot),
            used_since_upkeep=True,
            seed_changed_at=cache.seed_changed_at or (draft.now if changes_seed else None),
        )
        draft.set_status(profile, cache=cache)


def is_being_tended(draft: Draft, profile: Profile) -> bool:
    cache = draft.current(profile).status.cache
    return bool(cache and cache.round)


def is_due(draft: Draft, profile: Profile) -> bool:
    return is_being_tended(draft, profile) or _due(draft, draft.current(profile)) is not None


def _due(draft: Draft, profile: Profile) -> tuple[Round, float] | None:
    """The next round, and the time from which it waits for idleness no longer."""
    spec, cache, slots = profile.spec, profile.status.cache, profile.spec.slots or 0
    if not spec.cache or not cache or not slots:
        return None
    if spec.upkeep and draft.reached(due := (cache.last_upkeep_at or cache.first_used_at) + spec.upkeep.every):
        used = range(1, min(cache.slots_used, slots) + 1)
        return Round(started_at=draft.now, slots=tuple(used)), due + min(spec.upkeep.every, PUT_OFF_AT_MOST)
    if spec.cache.reseed and cache.seed_changed_at and slots > 1:
        others = tuple(range(2, slots + 1))
        return Round(started_at=draft.now, reseed=True, slots=others), cache.seed_changed_at + PUT_OFF_AT_MOST
    return None


def tend(draft: Draft, profile: Profile, slots: Slots) -> None:
    profile = draft.current(profile)
    cache = profile.status.cache
    if cache is None or profile.uid in draft.snapshot.unreadable:
        return
    if cache.round:
        _follow(draft, profile, cache, cache.round)
    elif due := _due(draft, profile):
        round_, overdue_at = due
        idle = not slots.startable and all(occupant.idle for occupant in slots.occupants)
        if idle or (cache.used_since_upkeep and draft.reached(overdue_at)):
            _follow(draft, draft.set_status(profile, cache=(cache := cache.but(round=round_))), cache, round_)


def _follow(draft: Draft, profile: Profile, cache: CacheStatus, round_: Round) -> None:
    wanted = profile.spec.cache and (profile.spec.cache.reseed if round_.reseed else profile.spec.upkeep)
    jobs = []
    for slot in round_.slots if wanted else ():
        name = f"{profile.name[:32].rstrip('.-')}-{_kind(round_)}-{int(round_.started_at * 1000):x}-{slot}"
        job = draft.job((profile.namespace, name))
        jobs.append(job)
        if job is None:
            meta = Meta(name=name, namespace=profile.namespace)
            draft.do(Create(Job(metadata=meta, spec=_spec(profile, cache, round_, slot)), owner=profile))
    abandoned = None in jobs and draft.reached(round_.started_at + _QUEUE_LIMIT)
    if not abandoned and not all(job and job.status.phase in FINAL for job in jobs):
        return

    failed = next((job for job in jobs if job and job.status.phase is not Phase.SUCCEEDED), None)
    failure = None
    if failed or abandoned:
        cause = f"job {failed.name}: {failed.status.message}" if failed else "its jobs could not be created"
        failure = one_line(f"The last {_kind(round_)} failed, and the caches are kept: {cause}", 1500)
        draft.do(Event(profile, "UpkeepFailed", failure, warning=True))
    cache = cache.but(round=None, failure=failure, used_since_upkeep=False)
    if round_.reseed:
        cache = cache.but(
            last_reseed_at=draft.now, seed_changed_at=None, slots_used=max(cache.slots_used, *round_.slots)
        )
    else:
        cache = cache.but(last_upkeep_at=draft.now)
    draft.set_status(profile, cache=cache)
    draft.reached(draft.now + 0.001)  # the Profile's jobs were judged while the round was on


def _kind(round_: Round) -> str:
    return "reseed" if round_.reseed else "upkeep"


def _spec(profile: Profile, cache: CacheStatus, round_: Round, slot: int) -> JobSpec:
    upkeep = None if round_.reseed else profile.spec.upkeep
    return JobSpec(
        command=upkeep.command if upkeep else ("sh", "-ec", _RESEED),
        profile=profile.name,
        queue=cache.queue,
        upkeep=UpkeepJob(slot=slot, reseed=round_.reseed),
        # Slot 1's volume may be one that only a single node can mount.
        locks=() if upkeep else (f"reseed-{profile.name}",),
        timeout=upkeep.timeout if upkeep else _RESEED_TIMEOUT,
        max_queue_time=max(_QUEUE_LIMIT, 2 * (upkeep.timeout if upkeep else _RESEED_TIMEOUT)),
        ttl_after_finished=3600 + len(round_.slots) * (upkeep.timeout if upkeep else _RESEED_TIMEOUT),
    )
