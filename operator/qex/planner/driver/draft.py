"""Applies the decisions that steps yield. This is how a step changes the plan and the index."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf

from qex.api.base import Key, Resource
from qex.api.job import Job
from qex.api.reasons import Phase
from qex.api.text import one_line
from qex.planner.decisions import Plan, Update
from qex.planner.index.index import Review
from qex.planner.index.lines import Likeness
from qex.planner.steps import Ask, Commit, Decision, Explain, Note, Remember, SetStatus, WakeAt, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.references import OperatorFault


class Draft:
    def __init__(self, view: View, plan: Plan) -> None:
        self._view = view
        self._plan = plan
        self._untracked: dict[Key, None] = {}
        self._of_a_step = Review()
        """Reused by `apply`, which reads only its `wake_at` and runs dozens of times in a pass."""
        self.due_at: dict[str, float | None] = {}
        """For each subject's UID, when its steps asked to run again."""
        self.acted_on: set[str] = set()
        """The UIDs of the subjects whose steps failed or asked for an action."""

    def apply(self, decisions: Iterable[Decision], *, subject: Resource | None = None) -> OperatorFault | None:
        """Runs a step that is part of every pass. If it has a `subject`, an exception affects only that object."""
        review, actions = self._of_a_step, len(self._plan.actions)
        review.wake_at = None
        fault = self.collect(decisions, review, subject)
        if review.wake_at:
            self.wake_at(review.wake_at)
        if subject and review.wake_at:
            self.due_at[subject.uid] = self._sooner(self.due_at.get(subject.uid), review.wake_at)
        if subject and (fault or len(self._plan.actions) > actions):
            self.acted_on.add(subject.uid)
        return fault

    def collect(self, decisions: Iterable[Decision], review: Review, subject: Resource | None) -> OperatorFault | None:
        """Runs a step, and stores its wait and its requests to run again in `review`."""
        try:
            for decision in decisions:
                self._apply(decision, review)
        except Exception as error:
            if subject is None:
                raise
            return self.fail(subject, error)
        return None

    def fail(self, subject: Resource, error: Exception) -> OperatorFault:
        self._plan.failures.append((subject, error))
        return OperatorFault(one_line(f"{type(error).__name__}: {error}"))

    def wake_at(self, at: float | None) -> None:
        self._plan.wake_at = self._sooner(self._plan.wake_at, at)

    def update_index(self) -> None:
        """Tells the index about the updated jobs.

        This is not done for each decision, because the step may still be iterating over the index's lines and groups.
        """
        untracked, self._untracked = self._untracked, {}
        for key in untracked:
            self._view.index.track(key, self._view.job(key), stored=self._view.is_stored(key))

    def file(self, key: Key, review: Review, likeness: Likeness | None) -> None:
        self.update_index()
        self._view.index.file(key, review, likeness)

    def _sooner(self, planned: float | None, at: float | None) -> float | None:
        return at if at is not None and self._view.now < at < (inf if planned is None else planned) else planned

    def _apply(self, decision: Decision, review: Review) -> None:
        match decision:
            case WakeOn(topic):
                review.topics.add(topic)
            case WakeAt(at):
                review.wake_at = self._sooner(review.wake_at, at)
            case Wait():
                review.wait = decision
                review.topics.update(decision.ended_by)
                review.wake_at = self._sooner(review.wake_at, decision.until)
            case Note():
                if decision.then or decision.job is not self._view.job(decision.job.key):
                    self._update(decision.job).then += decision.then
            case Commit():
                self._commit(decision)
            case Explain(job) if job.key in self._plan.updates:
                self._plan.updates[job.key].job = job
            case Explain(job):
                self._plan.explanations.append(job)
            case SetStatus():
                self._set_status(self._view.current(decision.resource), decision.changes)
            case Remember():
                if any(getattr(self._plan.carry, name) != value for name, value in decision.changes.items()):
                    self._plan.carry = replace(self._plan.carry, **decision.changes)
            case Ask():
                review.asks.append(decision)
            case _:
                self._plan.actions.append(decision)

    def _update(self, job: Job) -> Update:
        # If an earlier write of this job may still be lost, this update must also wait until it is stored.
        update = self._plan.updates.setdefault(job.key, Update(job, binding=job.key in self._view.snapshot.writing))
        update.job = job
        self._untracked[job.key] = None
        return update

    def _commit(self, commit: Commit) -> None:
        update = self._update(commit.job)
        update.binding = True
        update.then += commit.then
        for cause in commit.rests_on:
            if cause != commit.job.key and not self._view.is_stored(cause):
                # A skipped job never runs, even if its write is lost. So depend on its cause, and store a long chain in
                # parallel.
                earlier = self._plan.updates.get(cause)
                skipped = earlier and earlier.job.status.phase is Phase.SKIPPED and earlier.rests_on
                update.rests_on |= skipped or {cause}

    def _set_status(self, resource: Resource, changes: dict[str, object]) -> None:
        # Times are stored in milliseconds. A more precise time would never equal the stored one.
        changes = {name: round(value, 3) if isinstance(value, float) else value for name, value in changes.items()}
        if any(getattr(resource.status, name) != value for name, value in changes.items()):
            self._plan.statuses[resource.uid] = resource.with_status(**changes)
