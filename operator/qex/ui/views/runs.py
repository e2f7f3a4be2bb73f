"""The list of runs, and the view of one run."""

from collections import Counter

from qex.api.job import Job
from qex.client import cancelling, marks, rerunning
from qex.client.endpoints import JOBS
from qex.client.errors import ActionRefused
from qex.client.runs import Run, runs_among
from qex.explain.outlook import Outlooks
from qex.kube.client import Raw
from qex.ui.views import parts, rows
from qex.ui.views.screen import Screen


def show_all(screen: Screen) -> Raw:
    runs = runs_among(screen.feed.jobs.values())
    if screen.search_words:
        runs = [run for run in runs if screen.search_finds(f"{run.namespace}/{run.name}", run.state, *_about(run))]
    on_page, paging = screen.page_of(runs)
    return {"runs": [_brief(run) for run in on_page], "paging": paging}


def show_one(screen: Screen) -> Raw:
    namespace, name = screen.key
    neighbours = [job for key, job in screen.feed.jobs.items() if key[0] == namespace]
    if not (found := runs_among(job for job in neighbours if job.spec.pipeline == name)):
        raise screen.absent("run")
    run = found[0]
    outlooks = screen.forecasts.outlooks(("run", *screen.key), [job.key for job in run.unfinished])
    outlook = outlooks.of_run(run.unfinished) if outlooks else None
    on_page, paging = screen.page_of(run.jobs)
    # After a rerun, a job that was kept still depends on the names from its own attempt.
    latest = {marks.first_name(job): job.name for job in run.stages}
    current = {job.name: latest.get(marks.first_name(job)) for job in run.records}
    may_create = screen.may("create", JOBS, (namespace, ""))
    rerun_all, rerun_failed = (_rerun(run, neighbours, failed=failed) for failed in (False, True))
    is_dead_end = not run.unfinished and isinstance(rerun_all, str) and isinstance(rerun_failed, str)
    return {
        "run": _brief(run),
        "estimatedEnd": outlook and outlook.end,
        "dependsOn": outlook.depends_on if outlook else "",
        "failure": run.failure and rows.failure(screen, run.failure),
        "stages": [
            _stage(screen, outlooks, run, job) | {"needs": list(filter(None, map(current.get, job.spec.depends_on)))}
            for job in run.stages
        ],
        "rows": [rows.row(screen, job, outlooks) for job in on_page],
        "paging": paging,
        "approvals": [each for job in run.stages if (each := parts.approval(screen, job))],
        "canCancel": any(map(cancelling.can_cancel, run.unfinished)) and screen.may("patch", JOBS, (namespace, "")),
        "rerunAll": rerun_all if may_create and not isinstance(rerun_all, str) else None,
        "rerunFailed": rerun_failed if may_create and not isinstance(rerun_failed, str) else None,
        "whyNoRerun": rerun_all if may_create and is_dead_end else None,
    }


def _rerun(run: Run, neighbours: list[Job], *, failed: bool) -> Raw | str:
    """What this rerun would do, or the reason for which `qex rerun` would refuse it even with --force."""
    try:
        again = rerunning.jobs_to_repeat(run, failed=failed)
    except ActionRefused as refusal:
        return str(refusal)
    return {
        "jobs": [marks.name_in_file(job) for job in again],
        "newerWork": rerunning.newer_work(run, again, neighbours),
    }


def _about(run: Run) -> list[str]:
    return [f"{key}={value}" for key, value in (run.params | run.labels).items()]


def _brief(run: Run) -> Raw:
    focus = run.focus
    return {
        "namespace": run.namespace,
        "name": run.name,
        "uid": run.records[0].uid,
        "state": run.state,
        "attempt": run.attempt,
        "about": _about(run),
        "submitted": run.attempted_at,
        "finished": run.finished_at,
        "ended": run.work_ended,
        "total": len(run.work),
        "gist": f"{_label_in(run, focus)}: {focus.status.message or 'New.'}" if focus else "",
    }


def _label_in(run: Run, job: Job) -> str:
    matrix = next((each for each in run.records if each.name == marks.parent_of(job)), None)
    return f"{marks.name_in_file(matrix)} {rows.matrix_values(job)}" if matrix else marks.name_in_file(job)


def _stage(screen: Screen, outlooks: Outlooks | None, run: Run, job: Job) -> Raw:
    members = run.children(job)
    return rows.row(screen, job, outlooks) | {
        "label": marks.name_in_file(job),
        "matrix": Counter(each.status.phase or "New" for each in members),
    }
