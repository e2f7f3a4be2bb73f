"""The status of each run that has a job with `commitStatus`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from qex.api.commit_status import CommitRecord, CommitStatus
from qex.api.job import Job
from qex.api.matrix import described
from qex.api.names import Key
from qex.api.reasons import ACTIVE, FINAL, Phase, Reason, ended_well
from qex.api.text import one_line
from qex.client import marks
from qex.client.runs import Run, RunState, in_submission_order
from qex.commit_status import wording
from qex.commit_status.reports import STORING_TIME, Account, CommitReport, Place, SaveRecord, Status
from qex.planner.inputs.history import Past
from qex.state.store import Store

CREATION_TIME = 60
"""Seconds to wait for a run's missing jobs to be created, counted from its newest job."""
SETTLING_TIME = 5
"""Seconds to wait for more jobs before a success, if the run does not say how many jobs it has."""
_PLANNING_TIME = 3


@dataclass(eq=False)
class _Entry:
    report: CommitReport
    age: tuple[float, int] | None = None
    """When the run was submitted. None until the first review."""
    lost: set[str] = field(default_factory=set)
    """The jobs that were deleted before they succeeded, if the run does not say how many jobs it has."""
    lost_unseen: int = 0
    """How many more jobs were lost before this operator started."""


def _run_of(job: Job) -> Key | None:
    """The key of the job's run. A job without a pipeline is a run by itself, together with its matrix's jobs."""
    spec = job.spec
    if spec.pipeline:
        return job.namespace, spec.pipeline
    return (job.namespace, f"job {marks.parent_of(job) or job.name}") if spec.commit_status or spec.matrix_of else None


def _ties(job: Job) -> tuple[object, ...]:
    """The fields that tie a job to a report. They can change only if the admission policies are not installed."""
    return _run_of(job), job.spec.commit_status


def _place(wanted: CommitStatus) -> Place:
    return Place(wanted.api_url.rstrip("/"), wanted.repository.lower(), wanted.commit.lower(), wanted.context)


def _is_uncounted(job: Job) -> bool:
    """True if nothing on the run's other jobs would show that this one is missing."""
    return bool(job.spec.pipeline) and not (job.spec.matrix_of or marks.annotation(job, marks.BATCH))


class RunReports:
    def __init__(
        self, store: Store, save: SaveRecord, pasts: Mapping[Key, Past], review_at: Callable[[Key, float], None]
    ) -> None:
        self._store = store
        self._save = save
        self._pasts = pasts
        self._review_at = review_at
        self._members: defaultdict[Key, set[str]] = defaultdict(set)
        self._entries: dict[Key, dict[Place, _Entry]] = {}
        self._rivals: defaultdict[Place, dict[_Entry, Key]] = defaultdict(dict)

    def index(self, old: Job | None, new: Job | None) -> None:
        """Called for every change of every job, so it must be cheap for a run that has no `commitStatus`."""
        if old and new and old.uid == new.uid and (old.spec is new.spec or _ties(old) == _ties(new)):
            if self._entries and (key := _run_of(new)) in self._entries:
                self._review_at(key, 0)
            return
        if old and (key := _run_of(old)):
            self._remove(key, old)
        if new and (key := _run_of(new)):
            self._add(key, new)

    def review(self, key: Key, now: float) -> Iterator[CommitReport]:
        """Brings the run's reports and its jobs' records up to date, and yields the reports."""
        jobs = (self._store.jobs.objects[key[0], name] for name in self._members.get(key, ()))
        run = Run(*key, in_submission_order(jobs))
        for place, entry in list(self._entries.get(key, {}).items()):
            report = entry.report
            reporters = [job for job in run.records if (to := job.spec.commit_status) and _place(to) == place]
            if entry.age is None:
                self._restore(entry, run, reporters)
            entry.lost -= set(map(marks.first_name, run.stages))
            self._rank(place, entry)
            if report.outcome != "Overtaken" and not _result_still_holds(run, report.wanted):
                report.want(self._status(entry, run, now, has_reporter=bool(reporters)), now)
            self._record(entry, run, reporters)
            if reporters:
                report.subject = reporters[-1]
                report.account = _account(report.subject)
            elif report.outcome:
                self._forget(key, place)
            yield report

    def _add(self, key: Key, job: Job) -> None:
        self._members[key].add(job.name)
        if wanted := job.spec.commit_status:
            entries, place = self._entries.setdefault(key, {}), _place(wanted)
            if place not in entries:
                entries[place] = _Entry(CommitReport(_account(job), wanted.repository, job, place))
                self._rivals[place][entries[place]] = key
        if key in self._entries:
            self._review_at(key, 0)

    def _remove(self, key: Key, job: Job) -> None:
        self._members[key].discard(job.name)
        if not self._members[key]:
            del self._members[key]
        for place, entry in list(self._entries.get(key, {}).items()):
            self._review_at(key, 0)
            if entry.report.outcome and key not in self._members:
                self._forget(key, place)  # a run that is applied again under this name is a new one
            elif _is_uncounted(job) and not ended_well(job.status.phase, job.status.reason):
                entry.lost.add(marks.first_name(job))

    def _forget(self, key: Key, place: Place) -> None:
        entry = self._entries[key].pop(place)
        del self._rivals[place][entry]
        for rival, its_run in self._rivals[place].items():
            rival.report.newer = [each for each in rival.report.newer if each is not entry.report]
            self._review_at(its_run, 0)
        if not self._entries[key]:
            del self._entries[key]
        if not self._rivals[place]:
            del self._rivals[place]

    def _restore(self, entry: _Entry, run: Run, reporters: list[Job]) -> None:
        """Restores the entry from what an earlier operator recorded on the jobs."""
        report, records = entry.report, [job.status.commit_status or CommitRecord() for job in reporters]
        entry.age = run.submitted if run.records else report.subject.submitted
        known = len(run.stages) + len(entry.lost)
        entry.lost_unseen = max([0, *(each.jobs - known for each in records)])
        if any(each.outcome == "Overtaken" for each in records):
            report.outcome = "Overtaken"
        elif records and all(each.outcome for each in records):
            report.outcome, report.wanted = records[-1].outcome, Status("error", "", end=records[-1].end)
            report.has_posted = report.outcome == "Posted"

    def _rank(self, place: Place, entry: _Entry) -> None:
        """Marks a run as Overtaken, so that it never posts again, once a newer run has posted to the same place."""
        reviewed = [(each.age, each) for each in self._rivals[place] if each.age and each.report.outcome != "Overtaken"]
        for age, each in reviewed:
            each.report.newer = [other.report for its_age, other in reviewed if its_age > age]
            if any(other.has_posted for other in each.report.newer):
                each.report.outcome = "Overtaken"
                self._review_at(self._rivals[place][each], 0)

    def _record(self, entry: _Entry, run: Run, reporters: list[Job]) -> None:
        report = entry.report
        end = report.wanted.end if report.wanted and report.outcome in ("Posted", "Abandoned") else None
        # The count is kept after the result too, or a rerun could turn green without a failed job that was deleted.
        lost = len(entry.lost) + entry.lost_unseen
        count = len(run.stages) + lost if lost or any(map(_is_uncounted, run.stages)) else 0
        record = CommitRecord(outcome=report.outcome, end=end, jobs=count)
        for job in reporters:
            if job.status.phase and (job.status.commit_status or CommitRecord()) != record:
                self._save(job, record)

    def _status(self, entry: _Entry, run: Run, now: float, *, has_reporter: bool) -> Status | None:
        """What the commit should show. None while a new run has no reason yet, or a job's ending is not stored yet."""
        key = run.namespace, run.name
        if not run.stages or (not has_reporter and (entry.lost or run.missing())):
            return Status("error", "The run was deleted before it ended", end=round(now, 3))
        if run.focus and run.focus.status.phase is None and now < run.attempted_at + _PLANNING_TIME:
            self._review_at(key, run.attempted_at + _PLANNING_TIME)
            return None
        if run.unfinished and not run.failure:
            return self._pending(run, now)
        stored = self._store.jobs.stored.objects
        if any(job.status.phase in FINAL and stored[job.key].status.phase is not job.status.phase for job in run.jobs):
            self._review_at(key, now + STORING_TIME)
            return None
        if run.failure:
            return _bad_ending(run, run.failure)
        is_whole = run.state is RunState.SUCCEEDED and not (entry.lost or entry.lost_unseen)
        is_certain = is_whole and not any(map(_is_uncounted, run.stages))
        latest = max(job.metadata.creation_timestamp for job in run.stages)
        if not is_certain and now < (whole_at := latest + (SETTLING_TIME if is_whole else CREATION_TIME)):
            self._review_at(key, whole_at)
            return Status("pending", "Waiting for the rest of the run's jobs", cause="arriving")
        if is_whole:
            took = wording.span((run.finished_at or now) - run.attempted_at)
            status = Status("success", f"Succeeded in {took}", end=run.finished_at)
        else:
            status = Status("error", "The result is unknown, because a job of the run is missing", end=run.finished_at)
        is_sure = is_certain or not run.stages[0].spec.pipeline
        return status if is_sure else replace(status, known_uids=frozenset(job.uid for job in run.records))

    def _pending(self, run: Run, now: float) -> Status:
        end, focus = self._estimated_end(run, now), run.focus
        assert focus is not None
        if focus.status.reason is Reason.APPROVAL or not any(map(_is_under_way, run.work)):
            profile = focus.status.admission.profile if focus.status.admission else focus.spec.profile
            cause = wording.awaited(self._store, focus, profile)
            text = f"Job {one_line(_title(run, focus), 40)} is waiting for {cause}"
        else:
            text = cause = "Running"
        return Status("pending", wording.with_estimate(text, "end", end, now), cause, end)

    def _estimated_end(self, run: Run, now: float) -> float | None:
        """The end of the longest chain of jobs. None if a job needs approval, or its running time is unknown."""
        jobs = {job.name: job for job in run.unfinished}
        before = {
            name: [*job.spec.depends_on, *(child.name for child in run.children(job))] for name, job in jobs.items()
        }
        ends: dict[str, float] = {}
        try:
            order = [name for name in TopologicalSorter(before).static_order() if name in jobs]
        except CycleError:
            return None
        for name in order:
            job, free_at = jobs[name], max((ends[each] for each in before[name] if each in jobs), default=None)
            if job.status.matrix:
                end = free_at or now
            elif job.status.phase is Phase.RUNNING and job.status.estimated_end:
                end = job.status.estimated_end
            else:
                start = _estimated_start(job, free_at, now)
                learned = (past := self._pasts.get(job.lineage)) and past.run_time
                length = learned.likely if learned else job.spec.expected_run_time
                if start is None or length is None or job.awaits_approval:
                    return None
                end = start + length
            ends[name] = end
        return last if (last := max(ends.values())) > now else None


def _estimated_start(job: Job, free_at: float | None, now: float) -> float | None:
    """`free_at` is when the jobs that it depends on should have ended."""
    at = job.status.estimated_start
    if job.status.awaits_a_node:
        return at if at and at > now else None
    return now if job.status.phase is Phase.STARTING else at or free_at


def _account(job: Job) -> Account:
    wanted = job.spec.commit_status
    assert wanted is not None
    return Account(job.namespace, wanted.secret_ref.name, wanted.api_url)


def _is_under_way(job: Job) -> bool:
    return job.status.phase is Phase.RUNNING or (job.status.phase in ACTIVE and job.status.reason is Reason.ADMITTED)


def _result_still_holds(run: Run, last: Status | None) -> bool:
    """True if no job has been added or has ended since the final status. Deleting finished jobs changes no result."""
    if last is None or last.end is None or run.unfinished:
        return False
    if last.known_uids and not last.known_uids.issuperset(job.uid for job in run.records):
        return False
    return all(round(job.ended_at, 3) <= round(last.end, 3) for job in run.records)


def _bad_ending(run: Run, failure: Job) -> Status:
    if failure.status.reason is Reason.SUPERSEDED:
        return Status("error", "Superseded by a newer run", end=run.finished_at)
    if failure.status.phase is Phase.CANCELLED:
        return Status("error", "Cancelled", end=run.finished_at)
    ending = wording.ending(failure)
    title = one_line(_title(run, failure), wording.LONGEST - len(ending) - 5)
    return Status("failure", f"Job {title} {ending}", end=run.finished_at)


def _title(run: Run, job: Job) -> str:
    """The job's name in its run's file, and its values if it is one of a matrix."""
    stage = next((each for each in run.records if each.name == marks.parent_of(job)), job)
    name, values = marks.name_in_file(stage), marks.matrix_values(job)
    return f"{name} ({described(values)})" if values else name
