"""Finds ReleaseTargets, collects what the pass wants to know of each, and writes their status."""

from collections import defaultdict

from qex.api import instructions
from qex.api.base import Key, with_condition
from qex.api.job import Job
from qex.api.names import RELEASED_ANNOTATION
from qex.api.release_target import ReleaseTarget
from qex.api.text import is_word, one_line
from qex.planner.decisions import ProbeWish
from qex.planner.draft import Draft
from qex.planner.outside import Observation, Questions


def _normal(repository: str | None) -> str:
    return (repository or "").lower().rpartition("://")[2].rstrip("/").removesuffix(".git")


def same_repository(one: str | None, other: str | None) -> bool:
    return _normal(one) == _normal(other)


class Targets:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._by_repository: defaultdict[Key, list[ReleaseTarget]] = defaultdict(list)
        self.waiting: defaultdict[Key, set[Key]] = defaultdict(set)
        """The jobs that await each target."""
        for target in draft.snapshot.targets.values():
            if target.spec.repository:
                self._by_repository[target.namespace, _normal(target.spec.repository)].append(target)

    def named(self, namespace: str, name: str) -> ReleaseTarget | None:
        return self._draft.snapshot.targets.get((namespace, name))

    def of_repository(self, job: Job) -> list[ReleaseTarget]:
        return self._by_repository.get((job.namespace, _normal(job.spec.repository)), [])

    def observation(self, target: ReleaseTarget) -> Observation | None:
        return self._draft.snapshot.observations.get(target.uid)

    def wish(self, target: ReleaseTarget, job: Job) -> ProbeWish:
        """A `job` probe runs on the first Queue that is of use, so that one job's misspelt Queue holds up no other."""
        draft = self._draft
        wish = draft.plan.probes.get(target.uid)
        if wish is None or not self._may_use(wish.queue, target):
            backend = draft.backend_of(draft.queue(job.queue_name))
            wish = draft.plan.probes.setdefault(target.uid, ProbeWish(target, backend, job.queue_name))
            wish.backend, wish.queue = backend, job.queue_name
        return wish

    def _may_use(self, queue_name: str, target: ReleaseTarget) -> bool:
        queue = self._draft.queue(queue_name)
        if queue is None or self._draft.backend_of(queue) not in self._draft.snapshot.sites:
            return False
        return not queue.spec.namespaces or target.namespace in queue.spec.namespaces

    def ask(self, target: ReleaseTarget, job: Job, *, commit: str = "", change: str = "") -> None:
        """Has the target fetched once an interval."""
        wish = self.wish(target, job)
        wish.awaited = True
        asked = wish.questions
        if (commit and commit not in asked.commits) or (change and change not in asked.changes):
            wish.questions = Questions(asked.commits | {commit} - {""}, asked.changes | {change} - {""})

    def report(self) -> None:
        for target in self._draft.snapshot.targets.values():
            self._report(target)

    def _report(self, target: ReleaseTarget) -> None:
        draft, spec, status, seen = self._draft, target.spec, target.status, self.observation(target)
        changed = status.observed_generation != target.metadata.generation
        latest, failing_since = (None, None) if changed else (status.latest, status.failing_since)
        if seen and not seen.problem:
            latest, failing_since = seen.versions[-1] if seen.versions else None, None
        elif seen:
            failing_since = failing_since or seen.at
        acknowledged = (target.metadata.annotations or {}).get(RELEASED_ANNOTATION, "")
        if spec.human_step and is_word(acknowledged):
            latest = acknowledged

        verdict: tuple[bool, str, str] | None = True, "Ready", ""
        if unreadable := draft.snapshot.unreadable.get(target.uid):
            verdict = False, "Invalid", f"The operator cannot read it: {unreadable.error}."
        elif seen and seen.problem:
            verdict = False, "NotAnswered", seen.problem
        elif spec.instructions and (broken := instructions.problem(spec.instructions)):
            verdict = False, "BrokenTemplate", f"A stock sentence stands in for its instructions: {broken}"
        elif failing_since:
            verdict = None  # the last probe before a restart failed, and none has run since
        elif spec.probe and not seen and not status.last_probe_at:
            verdict = True, "NotProbed", "It has not been probed yet. That begins when a job awaits it."
        conditions = status.conditions
        if verdict:
            conditions = with_condition(conditions, "Ready", *verdict[:2], draft.now, one_line(verdict[2], 2000))
        draft.set_status(
            target,
            style=spec.probe.style if spec.probe else "human" if spec.human_step else None,
            latest=latest,
            last_probe_at=seen.at if seen else status.last_probe_at,
            failing_since=failing_since,
            waiting=len(self.waiting[target.key]),
            observed_generation=target.metadata.generation,
            conditions=conditions,
        )
