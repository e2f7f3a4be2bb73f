"""Keeps each job's release rows, and holds, wakes or tells the job as their answers change."""

from collections import defaultdict
from collections.abc import Iterator

from qex.api import instructions
from qex.api.base import Key
from qex.api.durations import format_duration
from qex.api.job import Job
from qex.api.job_status import Hold, ReleaseRow
from qex.api.queue import Adoption
from qex.api.reasons import Answer, Phase, Reason
from qex.api.release_target import ReleaseTarget
from qex.planner import statuses, waits
from qex.planner.decisions import Event, SetReleases
from qex.planner.dependencies import linked_job
from qex.planner.draft import Draft
from qex.planner.pauses import paused_time
from qex.planner.releases import evidence, handout, landing
from qex.planner.releases.targets import Targets, same_repository
from qex.planner.waits import Wait


def judge(draft: Draft) -> None:
    targets = Targets(draft)
    namespaces = {namespace for namespace, _ in draft.snapshot.targets}
    consumers = [
        job
        for job in draft.involved_jobs()
        if job.spec.awaits or job.spec.consumes or job.status.releases or _needs_a_producer(draft, job, namespaces)
    ]
    if namespaces:
        _record_landings(draft, targets, consumers)
    for job in consumers:
        job = _update_rows(draft, targets, job)
        if job.status.releases:
            _act(draft, job)
    targets.report()


def _needs_a_producer(draft: Draft, job: Job, namespaces: set[str]) -> bool:
    """`namespaces` are those that have ReleaseTargets."""
    if not namespaces or job.namespace not in namespaces:
        return False
    return any((other := draft.job((job.namespace, name))) and other.spec.repository for name in job.spec.needs)


def _record_landings(draft: Draft, targets: Targets, consumers: list[Job]) -> None:
    """Between sweeps, only of the jobs that have just changed, that are needed, or that lack a baseline."""
    consumed: defaultdict[Key, list[ReleaseTarget]] = defaultdict(list)
    for job in consumers:
        for name, target_name in (job.spec.consumes or {}).items():
            if target := targets.named(job.namespace, target_name):
                consumed[job.namespace, name].append(target)
    keys = {*draft.plan.updates, *draft.snapshot.carry.landing}
    keys.update((job.namespace, name) for job in consumers for name in job.spec.needs)
    if draft.sweeping:
        keys.update(key for key, job in draft.snapshot.jobs.items() if job.spec.repository)
    for key in keys:
        producer = draft.job(key)
        if producer and producer.status.phase is Phase.SUCCEEDED:
            its_targets = [*targets.of_repository(producer), *consumed.get(key, ())]
            if its_targets:
                landing.record(draft, targets, producer, its_targets)


def _choose_target(targets: Targets, job: Job, producer: Job, chosen: str) -> str:
    """Only a default replaces an earlier choice: what is left while a target is deleted may release something else."""
    if named := (job.spec.consumes or {}).get(producer.name):
        return named
    candidates = targets.of_repository(producer)
    candidates = [target for target in candidates if target.spec.default] or ([] if chosen else candidates)
    return candidates[0].name if len(candidates) == 1 else chosen


def _is_outside(targets: Targets, job: Job, producer: Job) -> bool:
    if producer.name in (job.spec.consumes or ()):
        return True
    elsewhere = not same_repository(producer.spec.repository, job.spec.repository)
    return bool(targets.of_repository(producer)) and (elsewhere or producer.spec.pipeline != job.spec.pipeline)


def _rows(draft: Draft, targets: Targets, job: Job) -> Iterator[tuple[ReleaseRow, Job | None]]:
    """Each row as stored, or a new one, with what its producer has reported."""
    stored = {(row.dependency, "" if row.dependency else row.target, row.wanted): row for row in job.status.releases}
    for link in job.status.dependencies:
        row, producer = stored.get((link.name, "", "")), linked_job(draft, job, link)
        if row is None and producer and link.name in job.spec.needs and _is_outside(targets, job, producer):
            row = ReleaseRow(dependency=link.name, answer=Answer.NO_ANSWER_YET)
        if row and producer and row.answer is not Answer.RELEASED:
            landed = producer.status.landed
            row = row.but(
                target=_choose_target(targets, job, producer, row.target),
                repository=producer.spec.repository or "",
                branch=landing.output(producer, "branch"),
                commit=(landed and landed.commit) or landing.output(producer, "commit"),
                work=landing.work_of(producer) if producer.status.phase is Phase.SUCCEEDED else None,
            )
        if row:
            yield row, producer
    for entry in dict.fromkeys((entry.target, entry.version) for entry in job.spec.awaits):
        yield (
            stored.get(("", *entry)) or ReleaseRow(target=entry[0], wanted=entry[1], answer=Answer.NO_ANSWER_YET),
            None,
        )


def _update_rows(draft: Draft, targets: Targets, job: Job) -> Job:
    rows, arrivals = [], []
    for row, producer in _rows(draft, targets, job):
        if row.answer is not Answer.RELEASED:
            row = _answer(draft, targets, job, row, producer)
            if row.answer is Answer.RELEASED:
                arrivals.append(Event(job, "Released", f"{row.target} {row.version} is released."))
            else:
                targets.waiting[job.namespace, row.target].add(job.key)
        rows.append(row)
    if tuple(rows) == job.status.releases:
        return job
    new_rows = len(rows) != len(job.status.releases)
    job = job.with_status(releases=tuple(rows))
    return draft.commit(job, *arrivals) if arrivals or new_rows else draft.note(job)


def _answer(draft: Draft, targets: Targets, job: Job, row: ReleaseRow, producer: Job | None) -> ReleaseRow:
    target = targets.named(job.namespace, row.target)
    if producer and row.work and (change := landing.open_change(producer)):
        for each in (*targets.of_repository(producer), *filter(None, [target])):
            if each.spec.probe and each.spec.probe.github:
                targets.ask(each, job, change=change)
    if row.dependency:
        finding = evidence.for_dependency(draft, targets, job, row, producer)
    else:
        finding = evidence.for_awaited(draft, targets, job, row)
    restarted = target and target.status.last_probe_at and targets.observation(target) is None
    if restarted and finding is evidence.PENDING and row.answer in (Answer.NOT_RELEASED, Answer.NOT_ANSWERED):
        return row  # the stored answer stands until the next one
    row = row.but(
        answer=finding.answer,
        message=finding.message,
        version=finding.version,
        repository=row.repository or (target and target.spec.repository) or "",
        probed=target.spec.probe is not None if target else row.probed,
        since=row.since or (draft.now if row.work or not row.dependency else None),
    )
    if finding.answer is not Answer.RELEASED:
        return row
    template = target.spec.instructions if target else None
    text = instructions.render(template, handout.values(row)) if template or row.dependency else ""
    return row.but(instructions=text, released_at=draft.now, work=None)


def _act(draft: Draft, job: Job) -> None:
    if job.key in draft.active:
        workload = draft.workload_of(job)
        if workload and not handout.unreleased(job) and handout.note(draft, job):
            tell = SetReleases(workload, handout.text(draft, job) or "")
            draft.note(job, tell) if job.key in draft.plan.updates else draft.do(tell)
    elif job.status.phase is Phase.AWAITING_RELEASE:
        _await_pins(draft, job)
    else:
        published = handout.adoption(draft, job) is Adoption.PUBLISHED
        rows = [row for row in handout.unreleased(job) if published or not row.dependency]
        gate = draft.gates.get(job.key)
        if rows and (gate is None or gate.reason is Reason.DUPLICATE):
            edit = "set spec.adoption to fast, or " if all(row.dependency for row in rows) else ""
            wait = draft.gates[job.key] = waits.release(rows, way_out=f"To stop waiting, {edit}cancel the job.")
            _hold(draft, job, wait)
        else:
            _lift(draft, job)


def _await_pins(draft: Draft, job: Job) -> None:
    if pins := handout.pins(job):
        wait = waits.release(pins, way_out="It then runs once more, to move its pin. To stop waiting, cancel the job.")
        _hold(draft, draft.say(job, wait.reason, wait.message), wait)
    else:
        message = "The releases that it pinned are out, so it runs once more to move the pin."
        job = statuses.moved(
            _lift(draft, job), Phase.QUEUED, Reason.RELEASE, message, draft.now, moves_pin=True, requeued_at=draft.now
        )
        draft.commit(job, Event(job, "Requeued", message))


def _hold(draft: Draft, job: Job, wait: Wait) -> None:
    hold = job.status.hold or Hold()
    if hold.since and hold.reported_at and not draft.reached(hold.reported_at + draft.policy(job).release_reminder):
        return
    # A job that no operator has looked at yet was held from the start.
    unseen = job.status.phase is None and not job.spec.needs and not job.spec.after
    since = hold.since or (job.metadata.creation_timestamp if unseen else draft.now)
    job = job.with_status(hold=hold.but(since=since, reported_at=draft.now))
    draft.reached(draft.now + draft.policy(job).release_reminder)
    draft.commit(
        job, Event(job, "ReleaseHold", f"Held for {format_duration(round(draft.now - since))}. {wait.message}")
    )


def _lift(draft: Draft, job: Job) -> Job:
    hold = job.status.hold
    if hold is None or hold.since is None:
        return job
    queue = draft.queue(job.queue_name)
    held = draft.now - hold.since - paused_time([queue.status] if queue else [], hold.since, draft.now)
    return draft.note(job.with_status(hold=Hold(earlier=round(hold.earlier + max(held, 0), 3))))
