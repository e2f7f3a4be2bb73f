"""Decides whether the work in one release row has been released."""

from collections.abc import Generator
from typing import NamedTuple

from qex.api import versions
from qex.api.job import Job
from qex.api.job_status import Landed, ReleaseRow, Work
from qex.api.names import RELEASED_FOR_TARGET_PREFIX
from qex.api.reasons import Answer
from qex.api.release_target import Probe, ReleaseTarget
from qex.api.text import clause, is_word
from qex.planner.inputs.probes import Observation
from qex.planner.releases import targets
from qex.planner.releases.landing import is_commit
from qex.planner.steps import Ask, Decision, WakeAt
from qex.planner.view import View


class Finding(NamedTuple):
    answer: Answer
    message: str
    version: str = ""


Check = Generator[Decision, None, Finding]
"""A generator that yields requests to the probes, and returns the finding."""


def _released(version: str) -> Finding:
    return Finding(Answer.RELEASED, "", version)


PENDING = Finding(Answer.NO_ANSWER_YET, "waiting for the result of the first probe.")
_NOT_A_WORD = Finding(Answer.NOT_ANSWERED, "the acknowledged version is not one word. Run `qex acknowledge` again.")


def _unusable_target(view: View, row: ReleaseRow, target: ReleaseTarget | None) -> Finding | None:
    if not row.target:
        advice = "Mark one as default, or delete this job and apply it again with the target named in consumes."
        return Finding(Answer.NOT_ANSWERED, f"qex cannot choose a ReleaseTarget for the repository. {advice}")
    if target is None:
        return Finding(Answer.NOT_ANSWERED, f"ReleaseTarget {row.target} does not exist. Apply it.")
    if unreadable := view.snapshot.unreadable.get(target.uid):
        return Finding(Answer.NOT_ANSWERED, f"the operator cannot read the ReleaseTarget ({unreadable.error}).")
    return None


def _unanswered(seen: Observation | None) -> Finding:
    if seen is None:
        return PENDING
    return Finding(Answer.NOT_ANSWERED, f"the probe failed: {clause(seen.problem or '', 450)}.")


def _human_step(target: ReleaseTarget, command: str, more: str = "") -> Finding:
    action = clause(target.spec.human_step.action, 300) if target.spec.human_step else ""
    return Finding(Answer.AWAITING_HUMAN_STEP, f"a person must {action}, then run `qex acknowledge {command}`{more}.")


def _not_yet(what: str) -> Finding:
    return Finding(Answer.NOT_RELEASED, f"{what}.")


def for_awaited(view: View, job: Job, row: ReleaseRow) -> Check:
    """Checks a row that comes from an entry of `awaits`."""
    target = view.snapshot.targets.get((job.namespace, row.target))
    if unusable := _unusable_target(view, row, target):
        return unusable
    assert target is not None
    try:
        accepts = versions.parse_range(row.wanted)
    except ValueError as error:
        return Finding(Answer.NOT_ANSWERED, f"{error}.")
    acknowledged = targets.acknowledged(target)
    if is_word(acknowledged) and accepts(acknowledged):
        return _released(acknowledged)
    command = f"{row.target} VERSION"
    if target.spec.probe is None:
        if acknowledged and not is_word(acknowledged):
            return _NOT_A_WORD
        mismatch = f". The acknowledged version, {acknowledged}, does not match" if acknowledged else ""
        return _human_step(target, command, f" with a version that matches {row.wanted}{mismatch}")
    yield Ask(target.key, job.queue_name)
    seen = targets.observation(view, target)
    if seen is None or seen.problem:
        return _unanswered(seen)
    version = next(filter(accepts, reversed(seen.versions)), None)
    if version:
        return _released(version)
    undetectable = _undetectable(row.wanted.lstrip("= "), target.spec.probe, seen, command)
    return undetectable or _not_yet(f"no published version matches {row.wanted}")


def for_dependency(view: View, job: Job, row: ReleaseRow, producer: Job | None) -> Check:
    """Checks a row that comes from a job in `needs`. `producer` is that job, or None if it was deleted."""
    work, target = row.work, view.snapshot.targets.get((job.namespace, row.target))
    # If the producer was deleted, `qex acknowledge` annotates the waiting job instead.
    annotations = (producer or job).metadata.annotations or {}
    acknowledged = annotations.get(RELEASED_FOR_TARGET_PREFIX + row.target, "").strip()
    if work and acknowledged:
        return _released(acknowledged) if is_word(acknowledged) else _NOT_A_WORD
    if unusable := _unusable_target(view, row, target):
        return unusable
    assert target is not None
    if work is None:
        return Finding(Answer.NO_ANSWER_YET, f"job {row.dependency} has not succeeded yet.")
    command = f"{row.target} VERSION --job {row.dependency if producer else job.name}"
    if work.unusable:
        cause = f"the {work.unusable} that job {row.dependency} reported is not usable"
        return Finding(Answer.NOT_ANSWERED, f"{cause}. To name the release, run `qex acknowledge {command}`.")
    not_landed = Finding(
        Answer.NOT_LANDED, f"qex has not seen the work of job {row.dependency} merged. If it is, use `qex land`."
    )
    probe = target.spec.probe
    if probe is None:
        return _human_step(target, command) if work.landed else not_landed
    if work.landed is None and not work.version:
        seen = targets.observation(view, target) if probe.github else None
        return _unanswered(seen) if seen and seen.problem else not_landed

    commit = work.landed.commit if work.landed and not work.version and (probe.git or probe.github) else ""
    yield Ask(target.key, job.queue_name, commit=commit)
    seen = targets.observation(view, target)
    if seen is None or seen.problem:
        return _unanswered(seen)
    if work.version:
        finding = _by_version(work, probe, seen, command)
        return finding if work.landed or finding.answer is Answer.RELEASED else not_landed
    assert work.landed is not None
    if commit:
        return _by_commit(commit, seen)
    if probe.github and work.landing and not is_commit(work.landing):
        return not_landed if work.landing in seen.merges else PENDING
    yield WakeAt(work.landed.at + probe.interval)
    return _by_baseline(view, row.target, work.landed, probe, seen, command)


def _by_version(work: Work, probe: Probe, seen: Observation, command: str) -> Finding:
    if published := next((each for each in seen.versions if versions.same(each, work.version)), None):
        return _released(published)
    return _undetectable(work.version, probe, seen, command) or _not_yet(f"version {work.version} is not published yet")


def _undetectable(version: str, probe: Probe, seen: Observation, command: str) -> Finding | None:
    """Returns a finding if the probe could not see this version even if it were published."""
    if not versions.is_version(version):
        return None
    if versions.is_prerelease(version) and not probe.prereleases:
        return _not_yet(f"{version} is a pre-release, which counts only if the ReleaseTarget sets probe.prereleases")
    if seen.versions and not seen.complete and versions.compare(seen.versions[-1], version) > 0:
        cause = f"the source names only its latest version, which is newer than {version}"
        return _not_yet(f"{cause}. If {version} was published, run `qex acknowledge {command}`")
    return None


def _by_commit(commit: str, seen: Observation) -> Finding:
    if commit not in seen.containing:
        return PENDING
    version = seen.containing[commit]
    return _released(version) if version else _not_yet(f"no release contains commit {commit} yet")


def _by_baseline(view: View, target: str, landed: Landed, probe: Probe, seen: Observation, command: str) -> Finding:
    """Assumes that the first version newer than the baseline contains the work.

    The baseline is the newest version at the time when the work landed.
    """
    baseline = next((each.version for each in landed.baselines if each.target == target), None)
    if baseline is None:
        if view.now < landed.at + probe.interval:
            return PENDING
        cause = "no probe answered soon enough after the work landed, so qex cannot tell which version contains it"
        return Finding(Answer.NOT_ANSWERED, f"{cause}. To name the release, run `qex acknowledge {command}`.")
    newer = next((each for each in seen.versions if not baseline or versions.compare(each, baseline) > 0), None)
    return _released(newer) if newer else _not_yet(f"nothing has been published since {baseline or 'the work landed'}")
