"""The promises that no fault may break, checked over a recorded history."""

from collections import Counter, defaultdict
from itertools import pairwise

from support.space import FINAL_PHASES

_MOST_PREEMPTIONS = 3


def violations(history):
    runs = defaultdict(list)
    for run in sorted(history.runs, key=lambda run: run.first):
        runs[run.job].append(run)
    checks = (_repetitions, _exceeded_limits, _changed_endings, _wrong_endings, _early_starts, _deploys, _wrong_inputs)
    return [
        *(found for check in checks for found in check(history, runs)),
        *(f"never struck: {each}" for each in history.missed),
        *(f"untrue: {each}" for each in history.untruths),
        *(f"left behind: {each}" for each in history.leftovers),
    ]


def _repetitions(history, runs):
    for host, count in Counter(run.host for run in history.runs if not history.jobs[run.job].is_foreign).items():
        if count > 1:
            yield f"{host} ran a command {count} times"
    for name, own in runs.items():
        if len(own) > (allowed := _most_runs(history, history.jobs[name])):
            yield f"{name} ran {len(own)} times, of at most {allowed}: {history.statuses.get(name)}"
        if any(later.first < earlier.last for earlier, later in pairwise(own)):
            yield f"{name} ran twice at once"
    for name, count in Counter(name for name, _ in history.phases).items():
        if count > 1 and name in history.jobs and history.jobs[name].member_of:
            yield f"{name} was made {count} times"


def _most_runs(history, job):
    """A second run needs a cause that is known without the operator's word."""
    if job.never_twice or job.is_on_github:
        return 1
    caused = 1 + bool(job.exit_code) + _MOST_PREEMPTIONS * job.preemptible
    caused = float("inf") if _is_harmed(history, job) else caused
    return caused if job.is_foreign else min(caused, history.statuses.get(job.name, {}).get("attempts", 0))


def _is_harmed(history, job):
    return not history.harmed.isdisjoint((job.name, job.member_of, *job.members))


def _exceeded_limits(history, _):
    starts = [(run.first, False, run.job) for run in history.runs]
    used = Counter()
    for _, ends, name in sorted(starts + [(run.last, True, run.job) for run in history.runs]):
        for limit, amount in history.jobs[name].holds.items():
            used[limit] += -amount if ends else amount
            if not ends and used[limit] > history.limits[limit]:
                yield f"{name} exceeded {limit}: {used[limit]} of {history.limits[limit]}"


def _changed_endings(history, _):
    for (name, _), phases in history.phases.items():
        if FINAL_PHASES.intersection(phases[:-1]):
            yield f"{name} changed a final phase: {phases}"


def _wrong_endings(history, runs):
    newest = {job.branch: job.run for job in history.jobs.values()}
    for name, job in history.jobs.items():
        status = history.statuses.get(name, {})
        if status.get("phase") == "Succeeded":
            right = _succeeded(history, runs, name)
        elif job.is_on_github:
            right = _completed(runs, name) or _is_harmed(history, job)
        else:
            right = _is_excused(history, runs, job) or _failed_rightly(history, runs, job, status, newest)
        if not right:
            yield f"{name} {'ended wrongly' if status.get('phase') in FINAL_PHASES else 'never ended'}: {status}"


def _completed(runs, name):
    return any(run.completed for run in runs.get(name, ()))


def _succeeded(history, runs, name):
    job = history.jobs[name]
    if job.members:
        return all(_succeeded(history, runs, member) for member in job.members)
    return _completed(runs, name) and not job.exit_code


def _is_excused(history, runs, job):
    """It need not have an ending of its own."""
    if not history.withdrawn.isdisjoint((job.name, job.member_of)):
        return True
    if job.member_of is None:
        return False
    # A matrix that is stopped before it has counted its jobs does not wait for them, and they are deleted with it.
    matrix = history.statuses.get(job.member_of, {})
    return job.is_foreign or not (matrix.get("matrix", {}).get("made") or job.name in runs)


def _failed_rightly(history, runs, job, status, newest):
    def unsuccessful(names):
        return any(history.statuses.get(name, {}).get("phase") != "Succeeded" for name in names if name != job.name)

    match status.get("phase"), status.get("reason"):
        case "Cancelled", "Deleted" | "Cancelled":  # the latter if its Pod was deleted while no operator watched
            return job.is_foreign and _is_harmed(history, job)
        case "Failed", _ if job.is_foreign:
            own = [history.jobs[name] for name in job.members] or [job]
            return job.preemptible or _is_harmed(history, job) or any(each.exit_code for each in own)
        case "Failed", "ExitCode":
            return _completed(runs, job.name) and status.get("exitCode") == job.exit_code != 0
        case "Failed", "Disrupted":
            # A Pod that was being taken back is known not to have run.
            return job.never_twice and (_is_harmed(history, job) or not status.get("admission", {}).get("takenBack"))
        case "Failed", "MatrixFailed":
            return unsuccessful(job.members)
        case "Cancelled", "FailFast":
            return unsuccessful(history.jobs[job.member_of].members)
        case "Cancelled" | "Skipped", "Superseded":
            return job.branch and job.run < newest[job.branch]
        case "Skipped", "DependencyFailed":
            return unsuccessful(job.needs)
    return False


def _early_starts(history, runs):
    for name, own in runs.items():
        job = history.jobs[name]
        for need in job.needs:
            for each in history.jobs[need].members or (need,):
                done = any(run.completed and run.last <= own[0].first for run in runs.get(each, ()))
                if not done or history.jobs[each].exit_code:
                    yield f"{name} started before {each} had succeeded"


def _deploys(history, runs):
    latest = {}
    for run in sorted((run for run in history.runs if history.jobs[run.job].deploys), key=lambda run: run.first):
        job = history.jobs[run.job]
        if run.first < history.approved_at.get(job.name, float("inf")):
            yield f"{job.name} started before its approval"
        if job.run < latest.setdefault(job.branch, job).run:
            yield f"{job.name} deployed over {latest[job.branch].name}, which is newer"
        latest[job.branch] = job


def _wrong_inputs(history, _):
    for run in history.runs:
        if run.saw != (wanted := history.jobs[run.job].sees):
            yield f"{run.job} found {run.saw!r} in its workspace and outputs, for {wanted!r}"
