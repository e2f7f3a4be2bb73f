"""When and where a job's work landed, and which version each of its targets had then."""

import re

from qex.api.job import COMMIT, Job
from qex.api.job_status import Baseline, Landed, Work
from qex.api.release_target import ReleaseTarget
from qex.api.text import is_word
from qex.planner.draft import Draft
from qex.planner.releases.targets import Targets

_MEANINGFUL = ("branch", "commit", "changeRequest", "version")
_MOST_BASELINES = 32
_ROUNDING = 0.001
"""A stored time may be this much later than the true one."""


def is_commit(text: str) -> bool:
    return re.fullmatch(COMMIT, text) is not None


def output(job: Job, name: str) -> str:
    """Empty if the job reported none, or nothing usable."""
    value = (job.status.outputs or {}).get(name, "")
    # A control character is stored spelt out, with a backslash, which no version or git name has.
    return value if is_word(value) and "\\" not in value and (name != "commit" or is_commit(value)) else ""


def work_of(job: Job) -> Work:
    unusable = [name for name in _MEANINGFUL if (job.status.outputs or {}).get(name) and not output(job, name)]
    if job.spec.landing:
        unusable = [name for name in unusable if name == "version"]
    return Work(
        landing=job.spec.landing or "",
        change_request=output(job, "changeRequest"),
        version=output(job, "version"),
        landed=job.status.landed,
        unusable=next(iter(unusable), ""),
    )


def open_change(job: Job) -> str:
    """The change request or branch whose merge is yet to be seen."""
    if job.spec.landing:
        unresolved = not is_commit(job.spec.landing) and not (job.status.landed and job.status.landed.commit)
        return job.spec.landing if unresolved else ""
    return "" if job.status.landed else output(job, "changeRequest") or output(job, "branch")


def record(draft: Draft, targets: Targets, job: Job, its_targets: list[ReleaseTarget]) -> None:
    """For a job that has succeeded."""
    landing, landed = job.spec.landing or "", job.status.landed
    if landed is None or landed.landing != landing:
        landed = _landed_by_its_own_word(draft, job)
    if change := open_change(job.with_status(landed=landed) if landed is not job.status.landed else job):
        merges = (seen.merges.get(change) for target in its_targets if (seen := targets.observation(target)))
        if merge := next(filter(None, merges), None):
            landed = (landed or Landed(at=min(merge.at, draft.now))).but(commit=merge.commit)
    if landed:
        landed = _with_baselines(draft, targets, job, landed, its_targets)
    if landed is not job.status.landed:
        draft.commit(job.with_status(landed=landed))


def _landed_by_its_own_word(draft: Draft, job: Job) -> Landed | None:
    if landing := job.spec.landing:
        return Landed(at=draft.now, landing=landing, commit=landing if is_commit(landing) else "")
    reported = job.status.outputs or {}
    if output(job, "commit") or not any(reported.get(name) for name in ("branch", "changeRequest", "commit")):
        return Landed(at=job.status.finished_at or draft.now, commit=output(job, "commit"))
    return None


def _with_baselines(
    draft: Draft, targets: Targets, job: Job, landed: Landed, its_targets: list[ReleaseTarget]
) -> Landed:
    """Only a fetch after the landing serves: an earlier one could miss a release that lacks the work."""
    for target in its_targets:
        probe, seen = target.spec.probe, targets.observation(target)
        known = [baseline.target for baseline in landed.baselines]
        if probe is None or target.name in known or len(known) >= _MOST_BASELINES:
            continue
        if seen and not seen.problem and landed.at - _ROUNDING <= seen.at <= landed.at + probe.interval:
            baseline = Baseline(target=target.name, version=seen.versions[-1] if seen.versions else "")
            landed = landed.but(baselines=(*landed.baselines, baseline))
        elif not draft.reached(landed.at + probe.interval):
            draft.plan.carry.landing.add(job.key)
            wish = targets.wish(target, job)
            wish.fresh_after = max(wish.fresh_after or 0, landed.at)
    return landed
