"""Where each backend keeps an attempt's output."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal

from qex.api import log_tail
from qex.api.names import API_VERSION, GROUP, JOB_CONTAINER
from qex.client import facts
from qex.client.errors import NoLog
from qex.client.watching import Outage
from qex.kube.client import PODS, ApiError, Endpoint, Kube, Raw

_CHUNK = 2**16
_FILE_POLL = 0.1
_LOG_TAILS = Endpoint(API_VERSION, log_tail.PLURAL)

Output = AsyncGenerator[bytes, None]


@dataclass
class Attempt:
    namespace: str
    runner: str
    number: int
    backend: str
    machine: str | None
    log_file: str | None
    follow: bool
    """It is cleared when the attempt ends."""
    only_the_end: bool = False
    """It is set if the Pod turns out to be gone, and what is read is the operator's copy of its last lines."""


def latest_attempt(job: Raw, *, follow: bool) -> Attempt | None:
    status = facts.status_of(job)
    if "startedAt" not in (admission := status.get("admission", {})) or "external" in job["spec"]:
        return None
    place = admission["backend"], admission.get("machine"), status.get("logFile")
    return Attempt(job["metadata"]["namespace"], admission["runner"], status.get("attempts", 1), *place, follow)


def kept_elsewhere(job: Raw) -> str | None:
    """For a job that stands for another system's work, a sentence on where its log is."""
    namespace, name = job["metadata"]["namespace"], job["metadata"]["name"]
    if github := job["spec"].get("github"):
        return f"{name} is a GitHub job, so GitHub has its log. {github.get('url', '')}"
    if external := job["spec"].get("external"):
        kind, other = external["kind"], external["name"]
        target = {"Job": f"job/{other}", "PodGroup": f"-l {GROUP}/group={other}"}.get(kind, other)
        return f"{name} stands for {kind} {other}, which has its own logs: `kubectl logs -n {namespace} {target}`."
    return None


def attempts_of(job: Raw) -> list[Attempt]:
    """Those whose logs can still be found, the earliest first."""
    namespace, latest = job["metadata"]["namespace"], latest_attempt(job, follow=False)
    earlier = [
        Attempt(
            namespace, each["runner"], each["number"], each["backend"], each.get("machine"), each.get("logFile"), False
        )
        for each in facts.status_of(job).get("earlierAttempts", ())
    ]
    return [] if kept_elsewhere(job) else [*earlier, latest] if latest else earlier


def output_of(kube: Kube, attempt: Attempt, tail: int | None) -> Output:
    if attempt.backend == "process":
        return _file(attempt, tail)
    return _container(attempt, tail) if attempt.backend == "docker" else _pod(kube, attempt, tail)


async def _pod(kube: Kube, attempt: Attempt, tail: int | None) -> Output:
    path, outage, shown = PODS.path(attempt.namespace, attempt.runner, "log"), Outage(), 0
    while True:
        params = {"container": JOB_CONTAINER, "follow": str(attempt.follow).lower()}
        # A log that broke off is read again from its start, less what has been shown.
        params |= {} if tail is None else {"tailLines": str(0 if shown else tail)}
        skip, following = shown if tail is None else 0, attempt.follow
        try:
            async for chunk in kube.stream(path, **params):
                outage.end()
                fresh, skip = chunk[skip:], max(skip - len(chunk), 0)
                shown += len(fresh)
                yield fresh
            return
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                break
            if not following:
                raise
            await outage.sit_out(error)
    kept = None if shown else await kube.find(_LOG_TAILS.path(attempt.namespace, attempt.runner))
    if not kept:
        raise NoLog(f"Pod {attempt.runner} is gone, and its log with it.")
    attempt.only_the_end = True
    yield b"".join(deque(kept.get("text", "").encode().splitlines(keepends=True), maxlen=tail))


async def _file(attempt: Attempt, tail: int | None) -> Output:
    try:
        file = open(attempt.log_file or "", "rb")  # noqa: SIM115
    except OSError as error:
        raise NoLog(
            f"The log is the file {attempt.log_file} on {attempt.machine or 'the host of the operator'}, and cannot be"
            f" read from here ({error.strerror}). Run `qex logs` there, as the operator's user.",
        ) from error
    with file:
        if tail is not None:
            yield b"".join(deque(file, maxlen=tail))
        while True:
            more_may_come = attempt.follow
            while chunk := file.read(_CHUNK):
                yield chunk
            if not more_may_come:
                return
            await asyncio.sleep(_FILE_POLL)


async def _container(attempt: Attempt, tail: int | None) -> Output:
    from docker.errors import NotFound

    from qex.backends.docker.engine import ERRORS, Engine, in_thread, words

    engine = Engine(fence=lambda: None)
    advice = f"Set DOCKER_HOST to the engine on {attempt.machine or 'the host of the operator'}."
    try:
        await engine.connect()
        lines: Literal["all"] | int = "all" if tail is None else tail
        stream = await engine.ask(
            lambda client: client.logs(attempt.runner, stream=True, follow=attempt.follow, tail=lines)
        )
        try:
            while chunk := await in_thread(lambda: next(stream, b"")):
                yield chunk
        finally:
            with suppress(*ERRORS, AttributeError):
                stream.close()
    except NotFound as error:
        problem = f"The Docker engine at {engine.address} has no container {attempt.runner}"
        raise NoLog(f"{problem}: it was removed, or ran elsewhere. {advice}") from error
    except ERRORS as error:
        problem = f"The log is in Docker, and the engine at {engine.address} is out of reach ({words(error)})"
        raise NoLog(f"{problem}. {advice}", out_of_reach=True) from error
