"""Jobs that wait for other jobs: `needs`, `after` and dedupe keys."""

from collections.abc import Iterator

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Link
from qex.api.reasons import FINAL, Phase, Reason
from qex.planner import endings, waits
from qex.planner.draft import Draft
from qex.planner.waits import Wait


def resolve(draft: Draft) -> None:
    """Ends the jobs that will never run, and gates those that must wait. Dependencies come first."""
    _bind_duplicates(draft)
    linked = {
        key: job
        for key in draft.involved
        if (job := draft.live.get(key)) and _is_unstarted(job)
        if job.spec.needs or job.spec.after or job.status.duplicate_of
    }
    edges = {key: [other for other in _awaited(draft, job) if other in linked] for key, job in linked.items()}
    order, cycles = _depth_first(edges)
    for cycle in cycles:
        for key in cycle:
            if job := draft.live.get(key):
                draft.finish(job, endings.in_cycle([name for _, name in cycle]))
    for key in order:
        if (job := draft.live.get(key)) and (wait := _settle(draft, job)):
            draft.gates[key] = wait


def _is_unstarted(job: Job) -> bool:
    return job.status.phase in (Phase.QUEUED, None) and job.status.admission is None


def _awaited(draft: Draft, job: Job) -> Iterator[Key]:
    links = {link.name: link for link in job.status.dependencies}
    for name in (*job.spec.needs, *job.spec.after):
        link = links.get(name)
        if link is None or (link.phase is None and linked_job(draft, job, link)):
            yield job.namespace, name
    if job.status.duplicate_of:
        yield job.namespace, job.status.duplicate_of.name


def linked_job(draft: Draft, job: Job, link: Link) -> Job | None:
    other = draft.job((job.namespace, link.name))
    return other if other and other.uid == link.uid else None


def _depth_first(edges: dict[Key, list[Key]]) -> tuple[list[Key], list[list[Key]]]:
    """Each job after those that it waits for, and the cycles. No recursion: a chain may be thousands long."""
    order: list[Key] = []
    cycles: list[list[Key]] = []
    seen: set[Key] = set()
    for root in edges:
        if root in seen:
            continue
        seen.add(root)
        path = {root: iter(edges[root])}
        while path:
            onward = next(reversed(path.values()))
            other = next(onward, None)
            if other is None:
                order.append(path.popitem()[0])
            elif other in path:
                members = list(path)
                cycles.append(members[members.index(other) :])
            elif other not in seen:
                seen.add(other)
                path[other] = iter(edges[other])
    return order, cycles


def _settle(draft: Draft, job: Job) -> Wait | None:
    twin = job.status.duplicate_of
    original = linked_job(draft, job, twin) if twin else None
    if original and (phase := original.status.phase) and phase in FINAL:
        draft.rest_on(job.key, [original.key])
        result = {"exit_code": original.status.exit_code, "outputs": original.status.outputs}
        draft.finish(job, endings.as_duplicate(original, phase), caused_by=original.name, **result)
        return None

    known = {link.name: link for link in job.status.dependencies}
    links: list[Link] = []
    missing = pending = failed = None
    for name in dict.fromkeys((*job.spec.needs, *job.spec.after)):
        key, link, needed = (job.namespace, name), known.get(name), name in job.spec.needs
        other = linked_job(draft, job, link) if link else draft.job(key)
        if other and (link is None or link.phase is None):
            ended = other.status.phase if other.status.phase in FINAL else None
            link = Link(name=name, uid=other.uid, phase=ended) if ended or link is None else link
            if ended:
                draft.rest_on(job.key, [key])
        if link is None:
            missing = missing or waits.dependency_missing(key)
            continue
        links.append(link)
        if link.phase is None and other:
            pending = pending or waits.dependency(key, must_succeed=needed)
        elif needed and link.phase is not Phase.SUCCEEDED:
            failed = failed or (link, other)

    if tuple(links) != job.status.dependencies:
        job = draft.note(job.with_status(dependencies=tuple(links)))
    if failed:
        _skip(draft, job, *failed)
        return None
    return missing or pending or (waits.duplicate((job.namespace, twin.name)) if twin else None)


def _skip(draft: Draft, job: Job, link: Link, cause: Job | None) -> None:
    status = cause.status if cause else None
    if status and status.reason is Reason.DEPENDENCY_FAILED and status.caused_by:
        root, outcome = status.caused_by, endings.Outcome(Phase.SKIPPED, Reason.DEPENDENCY_FAILED, status.message)
    else:
        root, outcome = link.name, endings.skipped(link.name, link.phase, ran=bool(status and status.started_at))
    draft.finish(job, outcome, caused_by=root)


def _bind_duplicates(draft: Draft) -> None:
    keyed = [job for key in draft.involved if (job := draft.live.get(key)) and job.spec.dedupe_key]
    unbound = []
    for job in keyed:
        link = job.status.duplicate_of
        if link and linked_job(draft, job, link) is None:
            job = draft.note(job.with_status(duplicate_of=None))
        if job.status.duplicate_of is None:
            unbound.append(job)
    if not any(map(_is_unstarted, unbound)):
        return

    succeeded: dict[tuple[str, str | None], Job] = {}
    for key, stored in draft.snapshot.jobs.items():
        if stored.spec.dedupe_key and (other := draft.job(key)) and other.status.phase is Phase.SUCCEEDED:
            newest = succeeded.get(scope := (other.namespace, other.spec.dedupe_key))
            if not other.status.duplicate_of and (not newest or newest.submitted < other.submitted):
                succeeded[scope] = other
    originals: dict[tuple[str, str | None], Job] = {}
    for job in sorted(unbound, key=lambda job: (_is_unstarted(job), job.status.phase is None, job.submitted)):
        scope = job.namespace, job.spec.dedupe_key
        recent = succeeded.get(scope)
        original = recent if recent and _is_within_window(job, recent) else originals.setdefault(scope, job)
        if original is not job and _is_unstarted(job):
            draft.note(job.with_status(duplicate_of=Link(name=original.name, uid=original.uid)))


def _is_within_window(job: Job, original: Job) -> bool:
    window = original.spec.dedupe_window or job.spec.dedupe_window
    if window is None:
        # It was live when the job was submitted, though no pass saw both. Creation times are rounded down.
        return job.metadata.creation_timestamp + 1 <= (original.status.finished_at or 0) and job.status.phase is None
    return job.metadata.creation_timestamp <= (original.status.finished_at or 0) + window
