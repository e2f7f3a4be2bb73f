"""The job view: why the job waits or how it ended, what the user can do, and its logs."""

import shlex
from dataclasses import asdict
from functools import partial

from qex.api.job import Job
from qex.api.names import Key
from qex.api.quantities import NOTHING
from qex.api.reasons import FAILURES, FINAL
from qex.client import cancelling, logs, marks, reordering
from qex.client.endpoints import JOBS
from qex.client.runs import Run, first_failure, in_submission_order
from qex.explain import standing
from qex.explain.outlook import Outlooks
from qex.explain.report import Report, report, with_foreign_pods
from qex.kube.client import Raw
from qex.ui.views import parts, rows, timeline
from qex.ui.views import queue as queue_view
from qex.ui.views.screen import Screen


def show(screen: Screen) -> Raw:
    visible, key = screen.visible, screen.key
    if (job := visible.jobs.get(key)) is None:
        raise screen.absent("job")
    spec, queue, is_live = job.spec, visible.queue(job.queue_name), job.status.phase not in FINAL
    jobs = queue_view.jobs_of(screen, job.queue_name) if is_live else []
    outlooks = screen.forecasts.outlooks(key, [key, *(each.key for each in queue_view.at_the_front(jobs))])
    found = report(visible, outlooks, job, screen.now) if outlooks else None
    run = _run_of(screen, job)
    members = run.children(job) if spec.matrix else []
    related = {key, *(each.key for each in members), *(_on_the_chain(found) + _in_the_way(found) if found else ())}
    failed = first_failure(each for each in members or [job] if each.status.phase in FAILURES)
    parent = visible.jobs.get((job.namespace, marks.parent_of(job) or ""))
    may_edit = is_live and screen.may("patch", JOBS, key)
    return {
        "job": rows.row(screen, job, outlooks, found.asked if found else None),
        "queue": job.queue_name,
        "command": spec.script or shlex.join((*(spec.command or ()), *(spec.args or ()))),
        "image": spec.image,
        "workload": spec.external and str(spec.external),
        "priority": spec.priority,
        "maxPriority": _priority_cap(screen, job),
        "waited": job.status.waited,
        "parent": parent and rows.named(parent) | {"label": marks.name_in_file(parent)},
        "members": _members(screen, members, outlooks) if members else None,
        "failure": failed and rows.failure(screen, failed),
        "reruns": [rows.row(screen, each) | {"number": _run_attempt(screen, each)} for each in run.attempts_at(job)],
        "outputs": job.status.outputs or {},
        "approval": parts.approval(screen, job),
        "use": _use(job),
        "attempts": _attempts(job),
        "logElsewhere": logs.kept_elsewhere(job),
        "why": _why(screen, found) if found else None,
        "timeline": timeline.draw(screen, queue, jobs, outlooks, related, must_show=key) if is_live else None,
        "can": {
            "cancel": may_edit and cancelling.can_cancel(job),
            "priority": may_edit and reordering.can_reorder(job),
        },
    }


def _run_of(screen: Screen, job: Job) -> Run:
    """The job's run. For a job that has none, the result holds just the job, or its matrix and that matrix's jobs."""
    neighbours = (each for key, each in screen.feed.jobs.items() if key[0] == job.namespace)
    if pipeline := job.spec.pipeline:
        records = [each for each in neighbours if each.spec.pipeline == pipeline]
    else:
        top = marks.parent_of(job) or job.name
        records = [each for each in neighbours if top in (each.name, marks.parent_of(each))]
    return Run(job.namespace, pipeline or job.name, in_submission_order(records))


def _run_attempt(screen: Screen, job: Job) -> int:
    """Only a matrix says which attempt of the run its jobs belong to."""
    return marks.run_attempt(screen.feed.jobs.get((job.namespace, marks.parent_of(job) or ""), job))


def _priority_cap(screen: Screen, job: Job) -> int | None:
    """If the Queue is hidden, the cap is known only where the job's status shows that it applies."""
    queue = screen.visible.queue(job.queue_name)
    return standing.max_priority(job, queue) if queue else job.status.priority


def _members(screen: Screen, members: list[Job], outlooks: Outlooks | None) -> Raw:
    """The jobs of a matrix, with the failed ones first."""
    on_page, paging = screen.page_of(sorted(members, key=lambda job: job.status.phase not in FAILURES))
    return {"rows": [rows.row(screen, job, outlooks) for job in on_page], "paging": paging}


def _on_the_chain(found: Report) -> list[Key]:
    return [job.key for job in found.chain]


def _in_the_way(found: Report) -> list[Key]:
    """The jobs that the reason names, that use what the job needs, or that its estimate depends on."""
    predicted_from = found.outlook.jobs if found.outlook else ()
    return list(dict.fromkeys((*found.stuck.named_jobs, *(job.key for job in found.holders), *predicted_from)))


def _use(job: Job) -> list[Raw]:
    """What a running job uses, or the peak of a job that has ended."""
    status = job.status
    used = (status.peak if status.phase in FINAL else status.usage) or NOTHING
    return [parts.gauge(name, used.get(name), amount) for name, amount in (status.claim or NOTHING).items()]


def _attempts(job: Job) -> list[Raw]:
    codes = {each.number: each.exit_code for each in job.status.earlier_attempts}
    return [
        {
            "number": each.number,
            "runner": each.runner,
            "machine": each.machine,
            "exitCode": codes.get(each.number, job.status.exit_code),
        }
        for each in logs.attempts_of(job)
    ]


def _why(screen: Screen, found: Report) -> Raw:
    stuck, visible = found.stuck, screen.visible
    fetch = partial(with_foreign_pods, screen.feed.kube, visible, found)
    fuller = screen.lookups.latest(stuck.job.uid, fetch) if found.waits_for_foreign_pods else None
    pods = fuller.foreign[: rows.MOST_LINKS] if fuller else ()
    chain = _on_the_chain(found)
    blockers = [job for key in _in_the_way(found) if key not in chain and (job := visible.jobs.get(key))]
    return {
        "dependsOn": found.outlook.depends_on if found.outlook else "",
        "chain": rows.links(screen, found.chain[1:]),
        "stuck": rows.row(screen, stuck.job, explanation=stuck),
        "place": found.position and found.position.data(),
        "team": parts.standing(found.team),
        "blockers": rows.links(screen, blockers),
        "hiddenBlockers": found.hidden_holders,
        "waiters": rows.links(screen, [each.job for each in found.waiters]),
        "foreignPods": [asdict(pod) | {"requests": str(pod.requests)} for pod in pods],
        "autoscaling": parts.autoscaling(found.queue) if found.autoscaling else None,
        "remedies": [{"change": each.change, "command": each.command} for each in found.remedies],
        "advisedPriority": next((each.priority for each in found.remedies if each.priority is not None), None),
        "releases": [
            {"target": each.target or each.repository, "answer": each.answer, "message": each.message}
            for each in stuck.job.status.releases
        ],
    }
