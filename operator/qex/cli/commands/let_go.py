"""`qex let-go`."""

import asyncio
from collections.abc import Iterator
from http import HTTPStatus

import click

from qex.api.base import Key
from qex.api.job import Job
from qex.api.names import QUEUE_LABEL
from qex.api.queue import Queue
from qex.api.reasons import Phase
from qex.cli import options
from qex.cli.failures import Exit, in_plain_words
from qex.cli.output import wording
from qex.cli.session import Session, at_once, connected, note
from qex.client.pausing import is_paused
from qex.integrations import KINDS, pods
from qex.integrations.adapter import Edit, Members
from qex.integrations.gated_pods import workload_key
from qex.kube.client import PODS, ApiError, Endpoint, Raw
from qex.planner.sources.external.pairing import is_given_up, key_of
from qex.state.parsing import read

_AT_ONCE = 16


@click.command("let-go")
@options.queue("Start only the Jobs and Pods that wait for this Queue.")
@click.option("--dry-run", is_flag=True, help="Say what would start, and change nothing.")
@click.option("--force", is_flag=True, help="Also start work in a paused Queue. Needed only while an operator runs.")
@options.all_namespaces
@connected
async def let_go(session: Session, queue: str | None, dry_run: bool, force: bool) -> int | None:
    """Start every batch Job and gated Pod that waits for a Queue, ignoring the budget.

    Use this in an emergency, or before you uninstall qex. It works without an operator. It does not start work that
    was cancelled, has expired or was suspended by a person.
    """
    kube, scope = session.kube, session.scope
    selector = f"{QUEUE_LABEL}={queue}" if queue else QUEUE_LABEL
    jobs = [read(Job, raw) for raw in await _if_installed(session, Endpoint.of(Job).path(scope))]
    paused = set() if force else await _paused_queues(session)
    unplaced, *owners = await at_once(
        # A gate holds a Pod even if it has no label.
        kube.items(PODS.path(scope), fieldSelector="spec.nodeName=", labelSelector=selector if queue else ""),
        *(kube.items(kind.endpoint.path(scope), labelSelector=selector) for kind in KINDS),
    )
    stopped = {key_of(job) for job in jobs if _is_stopped(job)}
    turns = asyncio.Semaphore(_AT_ONCE)

    async def start(kind: str, its_queue: str, edit: Edit, stays: bool) -> bool | None:
        """Returns False if the workload should have started and has not."""
        name = f"{kind} {session.shown(*edit.key)}"
        if stays:
            note(f"{name} stays as it is: it was cancelled, has expired or was suspended by a person.")
            return None
        if its_queue in paused:
            note(f"{name} still waits: Queue {its_queue} is paused. Resume the Queue, or pass --force.")
            return False
        try:
            async with turns:
                if not dry_run:
                    await kube.request(edit.method, edit.path, edit.body, edit.params, content_type=edit.content_type)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            note(f"{name} still waits: {in_plain_words(error)}")
            return False
        click.echo(f"{name} {'would start' if dry_run else 'let go'}")
        return True

    results = await at_once(*(start(*each) for each in _waiting(owners, unplaced, stopped)))
    done = wording.counted(results.count(True), "object")
    note(f"{'Would let' if dry_run else 'Let'} go of {done} in {'all namespaces' if scope is None else session.where}.")
    return Exit.FAILED if False in results else None


def _waiting(owners: list[list[Raw]], unplaced: list[Raw], stopped: set[Key]) -> Iterator[tuple[str, str, Edit, bool]]:
    """Yields, for each object that waits: its kind, its Queue, the edit that starts it, and whether it must stay."""
    for kind, listed in zip(KINDS, owners, strict=True):
        for adapter in filter(None, (kind.read(raw, None) for raw in listed)):
            if (workload := adapter.workload(Members())).suspended:
                stays = workload.stays_suspended or workload.key in stopped
                yield from ((kind.name, workload.terms.queue, edit, stays) for edit in adapter.resume(Members(), None))
    for pod in filter(None, (pods.read(raw, None) for raw in unplaced)):
        if pod.asking:
            stays = workload_key(pod) in stopped
            yield from (("Pod", pod.asking.terms.queue, edit, stays) for edit in pods.ungate([pod], None))


def _is_stopped(job: Job) -> bool:
    """True if the job's workload must not start, although no operator may have been there to end or mark it."""
    if not (job.spec.external and job.status.external):
        return False
    # If its workload waits although the job says that it runs, someone has suspended the workload.
    return is_given_up(job) or (job.spec.external.creates_pods and job.status.phase is Phase.RUNNING)


async def _paused_queues(session: Session) -> set[str]:
    """Returns none if no operator runs, because the end of a pause would then start nothing."""
    if (await session.operator()).absent:
        return set()
    queues = (read(Queue, raw) for raw in await _if_installed(session, Endpoint.of(Queue).path()))
    return {each.name for each in queues if is_paused(each, session.now())}


async def _if_installed(session: Session, path: str) -> list[Raw]:
    try:
        return await session.kube.items(path)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return []
