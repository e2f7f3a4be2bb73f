"""The promises that no fault may break, checked over a recorded history."""

from collections import Counter, defaultdict
from itertools import pairwise

from support.space import FINAL_PHASES


def violations(history):
    checks = (_repeated_attempts, _exceeded_limits, _changed_endings, _wrong_endings, _early_starts)
    return [
        *(found for check in checks for found in check(history)),
        *(f"left behind: {each}" for each in history.leftovers),
    ]


def _runs_by_job(history):
    runs = defaultdict(list)
    for run in sorted(history.runs, key=lambda run: run.first):
        runs[run.job].append(run)
    return runs


def _repeated_attempts(history):
    for host, count in Counter(run.host for run in history.runs).items():
        if count > 1:
            yield f"{host} ran a command {count} times"
    for name, runs in _runs_by_job(history).items():
        job = history.jobs[name]
        allowed = 1 if job.never_twice or job.github else history.statuses.get(name, {}).get("attempts", 0)
        if len(runs) > allowed:
            yield f"{name} ran {len(runs)} times in {allowed} attempts: {history.phases[name]}"
        if any(later.first < earlier.last for earlier, later in pairwise(runs)):
            yield f"{name} ran twice at once"


def _exceeded_limits(history):
    limits = {("the budget of", queue): cpu for queue, cpu in history.budgets.items()}
    limits |= {("lock", lock): count for lock, count in history.lock_counts.items()}
    starts = [(run.first, False, run.job) for run in history.runs]
    used = Counter()
    for _, ends, name in sorted(starts + [(run.last, True, run.job) for run in history.runs]):
        job = history.jobs[name]
        for limit, amount in [(("the budget of", job.queue), job.cpu), *((("lock", lock), 1) for lock in job.locks)]:
            used[limit] += -amount if ends else amount
            if not ends and used[limit] > limits[limit]:
                yield f"{name} exceeded {' '.join(limit)}"


def _changed_endings(history):
    for name, phases in history.phases.items():
        if FINAL_PHASES.intersection(phases[:-1]):
            yield f"{name} changed a final phase: {phases}"


def _wrong_endings(history):
    runs = _runs_by_job(history)
    for name, job in history.jobs.items():
        status = history.statuses.get(name, {})
        phase, reason = status.get("phase"), status.get("reason")
        completed = any(run.completed for run in runs[name])
        if name in history.withdrawn:
            continue
        if job.github:
            right = completed
        elif phase == "Succeeded" or reason == "ExitCode":
            right = completed and status.get("exitCode") == job.exit_code
        elif phase == "Skipped":
            right = any(history.statuses.get(need, {}).get("phase") != "Succeeded" for need in job.needs)
        else:
            right = (phase, reason) == ("Failed", "Disrupted") and job.never_twice
        if not right:
            yield f"{name} {'ended wrongly' if phase in FINAL_PHASES else 'never ended'}: {status}"


def _early_starts(history):
    runs = _runs_by_job(history)
    for name, job in history.jobs.items():
        for need in job.needs if runs[name] else ():
            if not any(run.completed and run.last <= runs[name][0].first for run in runs[need]):
                yield f"{name} started before {need} had succeeded"
