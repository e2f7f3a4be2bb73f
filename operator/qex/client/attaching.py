"""A live connection to the standard streams of a command in a job's Pod or Docker container."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Protocol

import aiohttp
import orjson

from qex.api.names import JOB_CONTAINER
from qex.api.queue import BackendName
from qex.backends.threads import in_thread
from qex.client.errors import AttachFailed
from qex.client.logs import Attempt
from qex.kube.client import PODS, Kube, Raw, exec_exit_code

if TYPE_CHECKING:
    from qex.backends.docker.engine import Engine

STDIN, STDOUT, STDERR = 0, 1, 2
_RESULT, _RESIZE, _CLOSE = 3, 4, 255
"""The other channels of Kubernetes' protocol. Each message begins with the number of its channel."""
_PROTOCOL = "v5.channel.k8s.io"
"""The first version in which a client can close the command's input."""
_EXIT_POLLS = 50

Argv = tuple[str, ...]


class Attachment(Protocol):
    """Sending raises OSError once the connection is closed."""

    def output(self) -> AsyncIterator[tuple[int, bytes]]:
        """Each piece of output with STDOUT or STDERR, until the command ends. Raises AttachFailed if it breaks off."""

    async def send(self, data: bytes) -> None: ...

    async def close_input(self) -> None: ...

    async def resize(self, size: os.terminal_size) -> None: ...

    async def exit_code(self) -> int:
        """The exit code of an executed command, once its output has ended."""


class _PodAttachment:
    def __init__(self, link: aiohttp.ClientWebSocketResponse) -> None:
        self._link = link
        self._exit_code = 0

    async def output(self) -> AsyncIterator[tuple[int, bytes]]:
        async for message in self._link:
            if message.type is aiohttp.WSMsgType.BINARY and (data := message.data[1:]):
                if message.data[0] == _RESULT:
                    self._exit_code = _exit_code_in(orjson.loads(data))
                    return
                yield message.data[0], data
        raise AttachFailed("The connection to its Pod was lost.")

    async def send(self, data: bytes) -> None:
        await self._link.send_bytes(bytes([STDIN]) + data)

    async def close_input(self) -> None:
        await self._link.send_bytes(bytes([_CLOSE, STDIN]))

    async def resize(self, size: os.terminal_size) -> None:
        await self._link.send_bytes(bytes([_RESIZE]) + orjson.dumps({"Width": size.columns, "Height": size.lines}))

    async def exit_code(self) -> int:
        return self._exit_code


def _exit_code_in(result: Raw) -> int:
    if (code := exec_exit_code(result)) is None:
        raise AttachFailed(f"Kubernetes ended the connection: {result.get('message')}")
    return code


def connect(
    kube: Kube, attempt: Attempt, *, tty: bool = False, execute: Argv = ()
) -> AbstractAsyncContextManager[Attachment]:
    """Attaches to the job's own command, or executes another one beside it, whose output is not logged."""
    if attempt.backend == BackendName.DOCKER:
        return _connect_to_container(attempt.runner, tty, execute)
    return _connect_to_pod(kube, attempt.namespace, attempt.runner, tty, execute)


@asynccontextmanager
async def _connect_to_pod(kube: Kube, namespace: str, name: str, tty: bool, execute: Argv) -> AsyncIterator[Attachment]:
    action = "exec" if execute else "attach"
    params = [("container", JOB_CONTAINER), ("stdout", "true"), ("tty" if tty else "stderr", "true")]
    params += [("command", word) for word in execute] if execute else [("stdin", "true")]
    try:
        link = await kube.websocket(PODS.path(namespace, name, action), params, _PROTOCOL)
    except aiohttp.ClientError as error:
        if isinstance(error, aiohttp.ClientResponseError) and error.status == HTTPStatus.FORBIDDEN:
            raise AttachFailed(
                f"You need permission to get and create pods/{action} in namespace {namespace}."
            ) from error
        raise AttachFailed(f"Connecting to Pod {name} failed: {error}") from error
    async with link:
        yield _PodAttachment(link)


class _ContainerAttachment:
    def __init__(self, engine: "Engine", name: str, link: Any, *, tty: bool) -> None:
        """`name` is that of the container, or the id of an executed command."""
        self._engine = engine
        self._name = name
        self._link = link
        self._tty = tty

    async def output(self) -> AsyncIterator[tuple[int, bytes]]:
        from docker.utils.socket import SocketError, frames_iter

        frames = frames_iter(self._link, self._tty)  # type: ignore[no-untyped-call]
        try:
            while frame := await in_thread(lambda: next(frames, None)):
                yield frame
        except (OSError, SocketError) as error:
            raise AttachFailed(f"The connection to its container was lost: {error}") from error

    async def send(self, data: bytes) -> None:
        await in_thread(lambda: self._link.sendall(data))

    async def close_input(self) -> None:
        self._link.shutdown(socket.SHUT_WR)

    async def resize(self, size: os.terminal_size) -> None:
        await self._engine.ask(lambda client: client.resize(self._name, size.lines, size.columns))

    async def exit_code(self) -> int:
        try:
            # The engine may record the exit a moment after it has closed the stream.
            for _ in range(_EXIT_POLLS):
                execution = await self._engine.ask(lambda client: client.exec_inspect(self._name))
                if not execution["Running"]:
                    return int(execution["ExitCode"])
                await asyncio.sleep(0.1)
        except OSError as error:
            raise AttachFailed(f"The Docker engine did not report the exit code: {error}") from error
        raise AttachFailed("The connection to its container was lost.")


@asynccontextmanager
async def _connect_to_container(name: str, tty: bool, execute: Argv) -> AsyncIterator[Attachment]:
    from qex.backends.docker.engine import ERRORS, Engine, socket_of, words

    engine = Engine(fence=lambda: None)
    try:
        await engine.connect()
        if execute:
            target = (await engine.ask(lambda client: client.exec_create(name, [*execute])))["Id"]
            stream = await engine.ask(lambda client: client.exec_start(target, socket=True))
        else:
            target, params = name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            stream = await engine.ask(lambda client: client.attach_socket(name, params))
    except ERRORS as error:
        raise AttachFailed(
            f"Connecting to container {name} on the Docker engine at {engine.address} failed: {words(error)}."
            " Set DOCKER_HOST to the operator's engine."
        ) from error
    with closing(stream), socket_of(stream) as link:
        link.settimeout(None)
        try:
            yield _ContainerAttachment(engine, target, link, tty=tty)
        finally:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)  # This wakes the threads that still use it.
