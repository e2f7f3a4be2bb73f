"""A card for each ReleaseTarget, and for each target that jobs wait for although it does not exist."""

from collections import defaultdict

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import ReleaseRow
from qex.api.reasons import FINAL, Answer
from qex.api.release_target import ReleaseTarget
from qex.explain import remedies
from qex.explain.diagnosis import as_stated
from qex.kube.client import Raw
from qex.ui.views import parts, rows
from qex.ui.views.screen import Screen

_Hold = tuple[Job, ReleaseRow]


def cards(screen: Screen) -> list[Raw]:
    holds: defaultdict[Key, list[_Hold]] = defaultdict(list)
    for job in screen.feed.jobs.values():
        for row in job.status.unreleased if job.status.phase not in FINAL else ():
            holds[job.namespace, row.target or row.repository].append((job, row))
    targets = screen.visible.store.targets.objects
    return [
        {"namespace": key[0], "name": key[1], "awaited": _awaited(screen, holds[key])}
        | {"target": _target(targets[key]) if key in targets else None}
        for key in sorted({*targets, *holds})
    ]


def _target(target: ReleaseTarget) -> Raw:
    spec, status = target.spec, target.status
    return {
        "repository": spec.repository,
        "style": status.style,
        "action": spec.human_step and spec.human_step.action,
        "latest": status.latest,
        "probed": status.last_probe_at,
        "problem": parts.problem(status.conditions),
    }


def _awaited(screen: Screen, holds: list[_Hold]) -> list[Raw]:
    """One entry for each version range, or each job's work, that is awaited."""
    by_release = defaultdict(list)
    for job, row in holds:
        what = f"A release with the work of job {row.dependency}" if row.dependency else f"Version {row.wanted}"
        by_release[what].append((job, row))
    visible, entries = screen.visible, []
    for what, waiting in sorted(by_release.items()):
        job, row = waiting[0]
        remedy = remedies.for_release(remedies.Case(visible, as_stated(job)), row)
        is_missing = (
            ReleaseTarget not in visible.hidden and (job.namespace, row.target) not in visible.store.targets.objects
        )
        repeats_the_remedy = remedy and (is_missing or row.answer is Answer.AWAITING_HUMAN_STEP)
        entries.append(
            {
                "what": what,
                "message": "" if repeats_the_remedy else row.message,
                "remedy": remedy and {"change": remedy.change, "command": remedy.command},
                "waiters": rows.links(screen, [job for job, _ in waiting]),
            }
        )
    return entries
