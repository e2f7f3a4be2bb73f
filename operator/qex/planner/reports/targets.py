"""Builds a ReleaseTarget's status."""

from qex.api import instructions
from qex.api.release_target import ReleaseTarget
from qex.api.text import is_word
from qex.planner.index import groups
from qex.planner.releases import targets
from qex.planner.reports import conditions
from qex.planner.reports.conditions import READY, Verdict
from qex.planner.steps import Decisions, SetStatus
from qex.planner.view import View


def report(view: View, target: ReleaseTarget) -> Decisions:
    spec, status, seen = target.spec, target.status, targets.observation(view, target)
    changed = status.observed_generation != target.metadata.generation
    latest, failing_since = (None, None) if changed else (status.latest, status.failing_since)
    if seen and not seen.problem:
        latest, failing_since = seen.versions[-1] if seen.versions else None, None
    elif seen:
        failing_since = failing_since or seen.at
    acknowledged = targets.acknowledged(target)
    if spec.human_step and is_word(acknowledged):
        latest = acknowledged

    verdict: Verdict | None = READY
    if unreadable := view.snapshot.unreadable.get(target.uid):
        verdict = conditions.invalid(unreadable)
    elif seen and seen.problem:
        verdict = False, "NotAnswered", seen.problem
    elif spec.instructions and (broken := instructions.problem(spec.instructions)):
        verdict = False, "BrokenTemplate", f"The instructions template is broken, so jobs get a default text: {broken}"
    elif failing_since:
        verdict = None  # keep the condition: the last probe failed, and none has run since the restart
    elif spec.probe and not seen and not status.last_probe_at:
        verdict = True, "NotProbed", "Not probed yet. Probing starts when a job waits for this target."
    yield SetStatus(
        target,
        style=spec.probe.style if spec.probe else "human" if spec.human_step else None,
        latest=latest,
        last_probe_at=seen.at if seen else status.last_probe_at,
        failing_since=failing_since,
        waiting=len(view.index.members(groups.awaiting(target.key))),
        observed_generation=target.metadata.generation,
        conditions=conditions.updated(status.conditions, view.now, Ready=verdict) if verdict else status.conditions,
    )
