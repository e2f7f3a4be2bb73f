"""Finds ReleaseTargets, and combines the jobs' requests into one request for each target's probe."""

from qex.api.job import Job
from qex.api.names import RELEASED_ANNOTATION
from qex.api.release_target import ReleaseTarget
from qex.planner.decisions import ProbeWish
from qex.planner.inputs.probes import Observation, Questions
from qex.planner.view import View


def _normal(repository: str | None) -> str:
    return (repository or "").lower().rpartition("://")[2].rstrip("/").removesuffix(".git")


def same_repository(one: str | None, other: str | None) -> bool:
    return _normal(one) == _normal(other)


def of_repository(view: View, job: Job) -> list[ReleaseTarget]:
    here = (each for each in view.snapshot.targets.values() if each.namespace == job.namespace and each.spec.repository)
    return [each for each in here if same_repository(each.spec.repository, job.spec.repository)]


def acknowledged(target: ReleaseTarget) -> str:
    """The version that a person has said is released, or an empty string."""
    return (target.metadata.annotations or {}).get(RELEASED_ANNOTATION, "").strip()


def observation(view: View, target: ReleaseTarget) -> Observation | None:
    return view.snapshot.observations.get(target.uid)


def probe_requests(view: View) -> dict[str, ProbeWish]:
    """Returns what each target's probe should fetch, by the target's UID.

    A `job` probe runs in the first usable Queue, so that one job with a misspelled Queue does not block the others.
    """
    found: dict[str, ProbeWish] = {}
    for ask in view.index.asks:
        if (target := view.snapshot.targets.get(ask.target)) is None:
            continue
        backend = view.snapshot.backend_of(view.queue(ask.queue))
        wish = found.setdefault(target.uid, ProbeWish(target, backend, ask.queue))
        if not _may_use(view, wish.queue, target):
            wish.backend, wish.queue = backend, ask.queue
        if ask.fresh_after is None:
            wish.awaited, asked = True, wish.questions
            wish.questions = Questions(asked.commits | {ask.commit} - {""}, asked.changes | {ask.change} - {""})
        else:
            wish.fresh_after = max(wish.fresh_after or 0, ask.fresh_after)
    return found


def _may_use(view: View, queue_name: str, target: ReleaseTarget) -> bool:
    queue = view.queue(queue_name)
    if queue is None or view.snapshot.backend_of(queue) not in view.snapshot.sites:
        return False
    return queue.spec.is_open_to(target.namespace)
