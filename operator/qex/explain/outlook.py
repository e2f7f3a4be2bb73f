"""When a job should start and end, and what that depends on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from qex.api.base import Key
from qex.api.job import Job
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, FINAL, FOR_CAPACITY, Phase, Reason
from qex.explain.diagnosis import FOR_THE_BUDGET
from qex.explain.inferred import can_grow
from qex.explain.replan import Replan
from qex.explain.visible import Visible
from qex.planner.forecast.play import Estimate
from qex.planner.waits.base import EXACT_DEPTH, listed, named

_NO_TIME = "no history, expectedRunTime or timeout"
_BASES = {"History": "its history", "ExpectedRunTime": "its expectedRunTime", "Timeout": "its timeout"}
_UNPREDICTABLE = {
    Reason.APPROVAL: "an approval",
    Reason.RELEASE: "a release",
    Reason.PAUSED: "a pause that has no end time",
    Reason.MACHINE: "workloads that qex does not queue",
    Reason.NO_NODE_FITS: "a node that could run it, and no such node exists now",
    Reason.NODE_COMING: "a new node, and qex does not know when one will arrive",
    Reason.NODE_LIMIT: "free capacity or a higher limit in the node groups",
    Reason.SCALE_UP_FAILED: "free capacity, or a node that the cloud has failed to provide",
    Reason.NO_QUEUE: "a Queue that does not exist or cannot be used",
    Reason.TEAM_LIMIT: "its team's limit",
    Reason.QUOTA: "its namespace's ResourceQuota",
}
_SOON_MOVES_ON = FOR_CAPACITY | {None, Reason.WAITS_FOR_IDLE, Reason.DEPENDENCY, Reason.LOCK, Reason.RUNNER_STARTING}
"""The operator usually starts a job with such a reason moments after capacity frees."""


@dataclass(frozen=True)
class Outlook:
    start: float | None = None
    end: float | None = None
    backfilled: bool = False
    depends_on: str = ""
    """Sentences that say what the times follow from, or why there are none."""
    jobs: tuple[Key, ...] = ()
    """The jobs that those sentences name."""


class Outlooks:
    """The forecast for the `wanted` jobs, and for all the jobs that should start before them."""

    def __init__(self, visible: Visible, wanted: Collection[Key], now: float) -> None:
        self.replan = Replan(visible, wanted, now)
        self._visible = visible
        self._diagnosis = visible.diagnosis()
        self._now = now
        self._estimates = self.replan.forecast.estimates
        self._blind_spots = self._find_blind_spots()
        self.reservations = [
            each
            for each in self.replan.forecast.reservations
            if each.job in visible.jobs and visible.jobs[each.job].queue_name not in self._blind_spots
        ]

    def covers(self, job: Job) -> bool:
        return job.key in self._estimates

    def of(self, job: Job) -> Outlook | None:
        """None if the job has ended."""
        estimate, status = self._estimates.get(job.key), job.status
        if status.phase in FINAL:
            return None
        if status.phase in ACTIVE and job.spec.matrix:
            return self._of_matrix(job)
        if status.is_under_way:
            started = (status.admission.started_at or status.admission.at) if status.admission else status.started_at
            end = (estimate and estimate.end) or self._if_ahead(status.estimated_end)
            return Outlook(started, end, status.backfilled, _length(job, end))
        if status.awaits_a_node:
            return self._without_a_node(job)
        if not self._visible.operator_runs:
            return Outlook(depends_on="Nothing starts until an operator runs.")
        if status.reason is Reason.NO_NODE_FITS:  # the user's forecast may not know the nodes, as the operator does
            return self._own_cause(job)
        blind_spot = self._blind_spots.get(job.queue_name)
        start = self._if_ahead(status.estimated_start)
        # Without the nodes, the user's forecast cannot include the wait for a new one.
        operator_knows_more = start and self._may_get_a_new_node(job) and self._visible.nodes is None
        if estimate and estimate.start is not None and not (blind_spot or operator_knows_more):
            return _predicted(job, estimate)
        if start:
            return _as_the_operator_says(job, start)
        if blind_spot:
            return self._own_cause(job) or blind_spot
        if estimate:
            return self._unpredicted(job, estimate)
        return Outlook(depends_on=f"Job {job.name} is not in the forecast yet.")

    def of_run(self, jobs: Iterable[Job]) -> Outlook | None:
        """When the last of these jobs should end. None if all have ended."""
        outlooks = [(job, outlook) for job in jobs if (outlook := self.of(job))]
        if not outlooks:
            return None
        if unknown := [each for each in outlooks if each[1].end is None]:
            job, outlook = min(unknown, key=lambda each: (bool(each[0].spec.matrix), each[1].start is None))
            return Outlook(depends_on=outlook.depends_on, jobs=(job.key, *outlook.jobs))
        job, last = max(outlooks, key=lambda each: (each[1].end or 0, not each[0].spec.matrix))
        words = f"Job {job.name} should end last, if every job succeeds."
        return Outlook(end=last.end, depends_on=words, jobs=(job.key,))

    def _of_matrix(self, matrix: Job) -> Outlook:
        last = self.of_run(self._diagnosis.awaited(matrix)) or Outlook()
        words = f"Matrix {matrix.name} ends when its last job ends. {last.depends_on}".strip()
        return Outlook(matrix.status.started_at, last.end, depends_on=words, jobs=last.jobs)

    def _without_a_node(self, job: Job) -> Outlook:
        if job.status.reason is not Reason.NODE_COMING:
            return Outlook(depends_on=f"Job {job.name} has not started, because its Pod has no node.")
        if start := self._if_ahead(job.status.estimated_start):
            return _as_the_operator_says(job, start)
        why = "The node is late" if job.status.estimated_start else "qex does not know yet how long that takes"
        return Outlook(depends_on=f"Job {job.name} starts when its new node is ready. {why}.")

    def _own_cause(self, job: Job) -> Outlook | None:
        """Names the cause of the wait, unless that is a shortage of capacity, which other users' jobs may cause."""
        root = self._diagnosis.chain(job)[-1]
        reason = root.status.reason
        if root.status.phase in ACTIVE or reason is None or reason in FOR_THE_BUDGET | {Reason.PEER}:
            return None
        through = "" if root is job else f" job {root.name}. The start of job {root.name} depends on"
        return Outlook(depends_on=f"The start of job {job.name} depends on{through} {_unpredictable(reason)}.")

    def _if_ahead(self, moment: float | None) -> float | None:
        return moment if moment and moment > self._now else None

    def _unpredicted(self, job: Job, estimate: Estimate) -> Outlook:
        subject = f"The start of job {job.name} depends on"
        if known := tuple(key for key in estimate.unknown_jobs if key in self._visible.jobs):
            endless = tuple(key for key in known if self._visible.jobs[key].status.is_endless)
            if endless == known:
                names = listed((named(key, job.namespace) for key in endless), 3)
                return Outlook(depends_on=f"{subject} work that never ends by itself: {names}.", jobs=endless)
            known = tuple(key for key in known if key not in endless)
            if unplaced := tuple(key for key in known if self._lacks_only_a_node(self._visible.jobs[key])):
                names = listed((named(key, job.namespace) for key in unplaced), 3)
                whose = "" if unplaced == (job.key,) else f" for job{'s' * (len(unplaced) > 1)} {names}"
                words = f"{subject} a node{whose}, and qex does not know when one will be available."
                return Outlook(depends_on=words, jobs=unplaced)
            names = listed((named(key, job.namespace) for key in known), 3)
            who = f"job {names}, which has" if len(known) == 1 else f"jobs {names}, which have"
            return Outlook(depends_on=f"{subject} {who} {_NO_TIME}.", jobs=known)
        wait = estimate.unknown_wait
        what = _unpredictable(wait.reason) if wait else "work whose running time is not known"
        return Outlook(depends_on=f"{subject} {what}.")

    def _lacks_only_a_node(self, job: Job) -> bool:
        """For a job whose end the forecast does not know: True if a new node is the cause, and not its running time."""
        return self._may_get_a_new_node(job) and job.status.prediction is not None and not job.status.is_under_way

    def _may_get_a_new_node(self, job: Job) -> bool:
        queue = self._visible.queue(job.queue_name)
        return queue is not None and can_grow(queue)

    def _find_blind_spots(self) -> dict[str, Outlook]:
        """The Queues whose starts depend on something that the user cannot see, so that no forecast is possible."""
        visible, found = self._visible, {}
        for job in self.replan.could_start:
            if job.status.reason not in _SOON_MOVES_ON:
                words = f"The forecast depends on job {job.name}, whose wait cannot be predicted ({job.status.reason})."
                found[job.queue_name] = Outlook(depends_on=words)
        for job in visible.jobs.values() if visible.nodes is None else ():
            if job.status.reason in (Reason.NODE_LIMIT, Reason.SCALE_UP_FAILED):
                found[job.queue_name] = Outlook(depends_on="The forecast depends on nodes that you may not read.")
        hidden_jobs = (
            "The forecast depends on jobs that you may not read."
            f" The operator estimates only the first {EXACT_DEPTH} jobs in line."
        )
        for queue in visible.store.queues.objects.values():
            if visible.hidden_jobs(queue, {Phase.QUEUED, *ACTIVE}):
                found[queue.name] = Outlook(depends_on=hidden_jobs)
        for name in {job.queue_name for job in visible.jobs.values()} if Queue in visible.hidden else ():
            found[name] = Outlook(depends_on=f"The forecast depends on Queue {name}, which you may not read.")
        return found


def _unpredictable(reason: Reason) -> str:
    return _UNPREDICTABLE.get(reason, f"a wait whose end cannot be predicted ({reason})")


def _predicted(job: Job, estimate: Estimate) -> Outlook:
    sentences = []
    if estimate.after:
        names = listed((named(key, job.namespace) for key in estimate.after), 3)
        cause = f"job {names} ends" if len(estimate.after) == 1 else f"jobs {names} end"
        sentences.append(f"Job {job.name} should start when {cause}.")
    if estimate.backfilled:
        sentences.append("It should be backfilled into capacity that is reserved for another job.")
    sentences.append(_length(job, estimate.end))
    return Outlook(estimate.start, estimate.end, estimate.backfilled, " ".join(sentences), estimate.after)


def _as_the_operator_says(job: Job, start: float) -> Outlook:
    prediction = job.status.prediction
    end = start + prediction.likely if prediction and not job.spec.matrix else None
    return Outlook(start, end, depends_on=f"This is the operator's forecast. {_length(job, end)}")


def _length(job: Job, end: float | None) -> str:
    prediction = job.status.prediction
    if end is not None:
        is_per_job = job.spec.matrix and prediction and prediction.basis != "History"
        whose = "The running time of each of its jobs" if is_per_job else f"The running time of job {job.name}"
        return f"{whose} is predicted from {_BASES[prediction.basis]}." if prediction else ""
    if job.status.is_endless:
        return f"Job {job.name} is work that never ends by itself."
    if prediction and job.spec.matrix:
        return f"Matrix {job.name} ends when its last job ends, and that time is not known."
    if prediction and job.status.phase is Phase.STARTING:
        return f"The end of job {job.name} is not known, because its command has not started."
    if prediction:
        return f"Job {job.name} has run for longer than was predicted."
    return f"The end of job {job.name} is not known, because it has {_NO_TIME}."
