"""Jobs that wait for other jobs: `needs`, `after` and dedupe keys."""

from collections import defaultdict
from collections.abc import Iterator

from qex.api.base import Key
from qex.api.job import Job
from qex.api.job_status import Link
from qex.api.reasons import FINAL, WAITING, Phase, Reason
from qex.planner import endings, waits
from qex.planner.cycles import cycles_from
from qex.planner.draft import Draft
from qex.planner.waits import Wait

_SUCCEEDED = Phase.SUCCEEDED


def resolve(draft: Draft) -> None:
    """Ends the jobs that will never run, and gates those that must wait."""
    newly_bound = _bind_duplicates(draft)
    linked = {
        key: job
        for key in draft.involved
        if (job := draft.live.get(key)) and (job.spec.depends_on or job.status.duplicate_of) and _is_unstarted(job)
    }
    changed = [key for key, job in linked.items() if key in newly_bound or not _gate_if_unchanged(draft, key, job)]

    # Only a new link can close a cycle.
    suspects = [key for key in changed if key in newly_bound or _has_unbound_name(draft, linked[key])]
    for cycle in cycles_from(suspects, lambda key: filter(linked.__contains__, _awaited(draft, linked[key]))):
        outcome = endings.in_cycle(sorted(name for _, name in cycle))
        for key in cycle:
            draft.finish(linked[key], outcome)
        changed += cycle

    dependents: dict[Key, list[Key]] | None = None
    while changed:
        key = changed.pop()
        if (job := draft.live.get(key)) and (wait := _settle(draft, job)):
            draft.gates[key] = wait
            continue
        draft.gates.pop(key, None)
        if key not in draft.live:
            dependents = _dependents(linked) if dependents is None else dependents
            changed += dependents.pop(key, ())


def _is_unstarted(job: Job) -> bool:
    return job.status.phase in WAITING and job.status.admission is None


def _gate_if_unchanged(draft: Draft, key: Key, job: Job) -> bool:
    """The quick way for most jobs in most passes: all that it awaited is still there, and unfinished."""
    links, pending = job.status.dependencies, None
    if len(links) != len(job.spec.depends_on) or job.status.duplicate_of:
        return False
    for link in links:
        if link.phase is None:
            other = draft.live.get((key[0], link.name))
            if other is None or other.metadata.uid != link.uid:
                return False
            pending = pending or link.name
        elif link.phase is not _SUCCEEDED and link.name in job.spec.needs:
            return False
    if pending:
        draft.gates[key] = waits.dependency((key[0], pending), must_succeed=pending in job.spec.needs)
    return True


def _has_unbound_name(draft: Draft, job: Job) -> bool:
    bound = {link.name for link in job.status.dependencies}
    return any(name not in bound and (job.namespace, name) in draft.live for name in job.spec.depends_on)


def _awaited(draft: Draft, job: Job) -> Iterator[Key]:
    links = {link.name: link for link in job.status.dependencies}
    for name in job.spec.depends_on:
        link = links.get(name)
        if link is None or (link.phase is None and linked_job(draft, job, link)):
            yield job.namespace, name
    if job.status.duplicate_of:
        yield job.namespace, job.status.duplicate_of.name


def _dependents(linked: dict[Key, Job]) -> dict[Key, list[Key]]:
    dependents = defaultdict(list)
    for key, job in linked.items():
        twin = job.status.duplicate_of
        for name in (*job.spec.depends_on, twin.name) if twin else job.spec.depends_on:
            dependents[key[0], name].append(key)
    return dependents


def linked_job(draft: Draft, job: Job, link: Link) -> Job | None:
    other = draft.job((job.namespace, link.name))
    return other if other and other.uid == link.uid else None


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
    for name in job.spec.depends_on:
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


def _bind_duplicates(draft: Draft) -> set[Key]:
    """Finds an original for each job that is new, or has lost its own. Returns the jobs that got one."""
    originals: dict[tuple[str, str | None], Job] = {}
    unbound = []
    for job in [job for job in draft.involved_jobs() if job.spec.dedupe_key]:
        link = job.status.duplicate_of
        if link and linked_job(draft, job, link) is None:
            unbound.append(draft.note(job.with_status(duplicate_of=None)))
        elif link is None and _is_unstarted(job) and job.status.reason in (None, Reason.INVALID):
            unbound.append(job)
        elif link is None:
            originals[job.namespace, job.spec.dedupe_key] = job
    if not unbound:
        return set()

    succeeded: dict[tuple[str, str | None], Job] = {}
    for key, stored in draft.snapshot.jobs.items():
        if stored.spec.dedupe_key and (other := draft.job(key)) and other.status.phase is Phase.SUCCEEDED:
            newest = succeeded.get(scope := (other.namespace, other.spec.dedupe_key))
            if not other.status.duplicate_of and (not newest or newest.submitted < other.submitted):
                succeeded[scope] = other
    bound = set()
    for job in sorted(unbound, key=lambda job: (job.status.phase is None, job.submitted)):
        scope = job.namespace, job.spec.dedupe_key
        recent = succeeded.get(scope)
        original = recent if recent and _is_within_window(job, recent) else originals.setdefault(scope, job)
        if original is not job:
            draft.note(job.with_status(duplicate_of=Link(name=original.name, uid=original.uid)))
            bound.add(job.key)
    return bound


def _is_within_window(job: Job, original: Job) -> bool:
    window = original.spec.dedupe_window or job.spec.dedupe_window
    if window is None:
        # It was live when the job was submitted, though no pass saw both. Creation times are rounded down.
        return job.metadata.creation_timestamp + 1 <= (original.status.finished_at or 0) and job.status.phase is None
    return job.metadata.creation_timestamp <= (original.status.finished_at or 0) + window
