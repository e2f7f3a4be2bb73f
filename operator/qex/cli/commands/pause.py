"""`qex pause` and `qex resume`."""

import asyncio
from contextlib import aclosing, suppress

import click

from qex.api.base import find_condition
from qex.api.job import Job
from qex.api.managed import chart_value
from qex.api.names import DEFAULT_QUEUE
from qex.api.pool import Pool
from qex.api.quantities import NOTHING, Resources
from qex.api.queue import Queue
from qex.api.reasons import ACTIVE, Phase
from qex.cli import options
from qex.cli.failures import Exit, Failure, bad_input
from qex.cli.options import F
from qex.cli.output import documents, wording
from qex.cli.session import Session, connected, note
from qex.client import pausing
from qex.client.endpoints import POOLS, QUEUES, equals, list_jobs
from qex.client.errors import ActionRefused
from qex.kube.cache import key_of
from qex.kube.client import ApiError, Endpoint, Raw
from qex.kube.watch import Outage, changes
from qex.state.parsing import read

_KINDS = {"queue": (QUEUES, "Queue"), "pool": (POOLS, "Pool")}
_MODELS: dict[str, type[Queue | Pool]] = {"queue": Queue, "pool": Pool}


def _complete_name(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    kind = _KINDS.get(ctx.params.get("kind", ""))
    return options.names_of(kind[0].plural)(ctx, param, incomplete) if kind else []


def _subject(function: F) -> F:
    return options.together(
        click.argument("kind", type=click.Choice(["queue", "pool", "lock"], case_sensitive=False)),
        click.argument("name", required=False, shell_complete=_complete_name),
        options.queue("The Queue of a lock. Default: the Queue that declares or holds the lock, else `default`."),
    )(function)


@click.command()
@_subject
@click.option("--for", "duration", type=options.DurationType(), help="Resume automatically after this time.")
@click.option("--reason", metavar="TEXT", help="Text to show in the status of every job that waits.")
@click.option("--drain", is_flag=True, help="Wait until the running jobs have ended, in all namespaces.")
@click.option("--no-wait", is_flag=True, help="Do not wait for the jobs that are already starting.")
@click.option("--timeout", type=options.DurationType(), help="Stop waiting after this time. The pause stays.")
@options.output()
@connected
async def pause(
    session: Session,
    kind: str,
    name: str | None,
    queue: str | None,
    duration: float | None,
    reason: str | None,
    drain: bool,
    no_wait: bool,
    timeout: float | None,
) -> None:
    """Pause a Queue or Pool, or hold a lock so that no job gets it. Running jobs continue.

    For a Queue or Pool, the command waits until the jobs that were already starting have started. With --drain it
    waits until all jobs have ended, except for work that is not meant to end, such as a Deployment's Pods.

    \b
      qex pause queue --drain --reason "kernel upgrade"
      qex pause lock gpu0 --reason debugging
    """
    if drain and no_wait:
        raise bad_input("--drain and --no-wait cannot be used together. Remove one of them.")
    if drain and kind == "lock":
        raise bad_input("--drain is for a Queue or Pool. To wait for a lock's holder, use `qex wait JOB`.")
    if duration == 0:
        raise bad_input("--for must be more than zero. Leave it out to pause until `qex resume`.")
    if kind == "lock":
        if not name:
            raise bad_input("Name the lock: qex pause lock NAME.")
        subject = await session.require(QUEUES, "Queue", queue or await _queue_declaring(session, name))
    else:
        subject = await _pausable(session, kind, name, queue)
    _refuse_if_managed(subject, "holds" if kind == "lock" else "pause")
    terms = pausing.terms_of(reason, session.now() + duration if duration else None)
    how_long = wording.terms(terms, session.now() - 0.5)

    if kind == "lock" and name:
        subject = await pausing.hold(session.kube, subject, name, terms)
        documents.confirm(session.output, subject, f"Lock {name} on Queue {key_of(subject)[1]} is held {how_long}")
        note("A job that has the lock now can finish. No other job gets it.")
        return
    endpoint, title = _KINDS[kind]
    subject = await pausing.pause(session.kube, endpoint, key_of(subject), terms)
    if absent := (await session.operator()).absent:
        note("No operator is running. The pause is stored, and applies as soon as an operator starts.")
    if drain or not (absent or no_wait):
        try:
            async with asyncio.timeout(timeout):
                subject = await _until_paused(session, _MODELS[kind], subject, drain=drain)
        except TimeoutError as error:
            left = "some jobs may still be running" if drain else "some jobs may still be starting"
            raise Failure(Exit.WAIT_TIMED_OUT, f"--timeout has passed. The pause is stored, but {left}.") from error
        how_long = wording.terms(terms, session.now() - 0.5)
    documents.confirm(
        session.output, subject, f"{title} {key_of(subject)[1]} is {'drained, and ' * drain}paused {how_long}"
    )


@click.command()
@_subject
@options.output()
@connected
async def resume(session: Session, kind: str, name: str | None, queue: str | None) -> None:
    """Resume a paused Queue or Pool, or release a lock that `qex pause lock` holds."""
    if kind == "lock":
        await _resume_lock(session, name, queue)
        return
    endpoint, title = _KINDS[kind]
    subject = await _pausable(session, kind, name, queue)
    was_paused = pausing.is_paused(read(_MODELS[kind], subject), session.now())
    if was_paused:
        _refuse_if_managed(subject, "pause")
    subject = await pausing.resume(session.kube, endpoint, key_of(subject))
    documents.confirm(
        session.output, subject, f"{title} {key_of(subject)[1]} {'is resumed' if was_paused else 'was not paused'}"
    )


def _refuse_if_managed(subject: Raw, field: str) -> None:
    if subject["kind"] == Queue.kind and (value := chart_value(read(Queue, subject), field)):
        raise ActionRefused(f"Nothing was changed, because the operator would undo it. Change the chart value {value}.")


async def _pausable(session: Session, kind: str, name: str | None, queue: str | None) -> Raw:
    if queue and (kind == "pool" or name):
        raise bad_input(f"--queue is for a lock. Name the {kind} after the word {kind}.")
    if name is None and kind == "pool":
        raise bad_input("Name the Pool. `qex info` lists them.")
    return await session.require(*_KINDS[kind], queue or DEFAULT_QUEUE if name is None else name)


async def _until_paused(session: Session, kind: type[Queue | Pool], subject: Raw, *, drain: bool) -> Raw:
    (namespace, name), told = key_of(subject), ""
    path, params = Endpoint.of(kind).path(namespace), {"fieldSelector": equals("metadata.name", name)}
    async with aclosing(changes(session.kube, path, params, [subject], outage=Outage(note))) as watch:
        while True:
            for raw, gone in await anext(watch):
                current = read(kind, raw)
                if gone or not pausing.is_paused(current, session.now()):
                    stage = "all jobs had ended" if drain else "it had taken effect"
                    raise Failure(Exit.FAILED, f"The pause of {name} ended before {stage}.")
                if (current.status.observed_generation or 0) < subject["metadata"]["generation"]:
                    continue
                endless = await _endless_jobs(session, current) if drain else []
                awaited = _still_running(current, endless) if drain else ""
                paused = find_condition(current.status.conditions, "Paused")
                # After a drain, only work that is not meant to end can still be starting.
                if not awaited and paused and (drain or paused.status == "True"):
                    if endless:
                        names = wording.listed("job", [session.shown(*job.key) for job in endless])
                        note(f"Left running, because the work is not meant to end: {names}.")
                    return raw
                awaited = awaited or "the jobs that are already starting (see `qex list -A --phase Starting`)"
                if awaited != told:
                    note(f"Waiting for {awaited}." if told else f"No further job will start. Waiting for {awaited}.")
                    told = awaited


async def _endless_jobs(session: Session, subject: Queue | Pool) -> list[Job]:
    """Returns the Queue's admitted jobs that are not meant to end, such as a Deployment's Pods.

    A user who may not list jobs in all namespaces gets those of the current namespace.
    """
    if not (isinstance(subject, Queue) and (subject.status.starting or subject.status.running)):
        return []
    admitted = ",".join(f"status.phase!={phase}" for phase in ("", *Phase) if phase not in ACTIVE)
    for namespace in (None, session.namespace):
        with suppress(ApiError):
            jobs = await list_jobs(session.kube, namespace, fieldSelector=admitted)
            own = (job for job in jobs if job.queue_name == subject.name)
            return [job for job in own if job.status.is_endless]
    return []


def _still_running(subject: Queue | Pool, endless: list[Job]) -> str:
    """Uses the Queue's or Pool's own counts, which cover the namespaces that this user cannot see."""
    if isinstance(subject, Pool):
        jobs, has_runners = (subject.status.starting or 0) + (subject.status.busy or 0), bool(subject.status.idle)
    else:
        jobs = (subject.status.starting or 0) + (subject.status.running or 0) - len(endless)
        # A deleted job leaves these counts at once, but stays in `used` until it has stopped.
        staying = Resources.total(job.status.claim or NOTHING for job in endless)
        has_runners = any(amount > staying.get(name, 0) for name, amount in (subject.status.used or {}).items())
    if jobs > 0:
        return f"{wording.counted(jobs, 'job')} to end"
    return "the last runners to stop" if has_runners else ""


async def _queue_declaring(session: Session, lock: str) -> str:
    queues = await session.kube.items(QUEUES.path())
    names = [key_of(each)[1] for each in queues if any(one["name"] == lock for one in each["spec"].get("locks", ()))]
    if len(names) > 1:
        raise bad_input(f"Queues {', '.join(names)} each declare lock {lock}. Choose one with --queue.")
    return names[0] if names else DEFAULT_QUEUE


async def _resume_lock(session: Session, lock: str | None, queue: str | None) -> None:
    queues = [await session.require(QUEUES, "Queue", queue)] if queue else await session.kube.items(QUEUES.path())
    held = [
        (each, hold.lock)
        for each in queues
        for hold in read(Queue, each).spec.holds
        if (hold.lock == lock if lock else hold.holds_at(session.now()))
    ]
    if len(held) > 1:
        choices = ", ".join(f"{name} --queue {key_of(each)[1]}" for each, name in held[:8])
        raise bad_input(f"Several locks are held. Name the one to release: {choices}.")
    if not held:
        note(f"Nobody holds lock {lock}." if lock else "Nobody holds a lock.")
        return
    subject, name = held[0]
    _refuse_if_managed(subject, "holds")
    subject = await pausing.lift(session.kube, subject, name)
    documents.confirm(session.output, subject, f"The hold on lock {name} of Queue {key_of(subject)[1]} is lifted")
