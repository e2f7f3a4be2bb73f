"""A Kubernetes client that passes plain dicts.

The typed client drops fields that it does not know, and is far slower.
"""

import asyncio
import os
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import aiohttp
import orjson

from qex.api.names import API_VERSION
from qex.api.text import one_line
from qex.kube.access import Access
from qex.kube.credentials import SignInError
from qex.kube.kubeconfig import KubeconfigError
from qex.kube.sessions import new_session

if TYPE_CHECKING:
    from qex.api.base import Resource

Raw = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
JSON = "application/json"

_TIMEOUT = 15
_THROTTLED_TRIES = 4
_FIRST_PAGE, _LONGEST_PAGE = 50, 500
_PAGE_BYTES = 4 << 20
_DEEPEST = 300  # more than any valid object has, so that one which was cut is still refused
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')


class ApiError(Exception):
    """A request failed. `status` is 0 if there was no answer, in which case a write may still have happened."""

    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__(one_line(message, 1000))
        self.status = status
        self.reason = reason

    @property
    def transient(self) -> bool:
        return self.may_have_happened or self.status in (401, 429)

    @property
    def may_have_happened(self) -> bool:
        """True if a write may have been stored despite this error."""
        return self.status in (0, 408) or self.status >= 500

    @property
    def exists(self) -> bool:
        return self.reason == "AlreadyExists"

    @property
    def contended(self) -> bool:
        """True for a conflict.

        A creation gets one too if it races others for a ResourceQuota, and has then created nothing.
        """
        return self.status == 409 and not self.exists


@dataclass(frozen=True)
class Endpoint:
    api_version: str
    plural: str

    @classmethod
    def of(cls, kind: "type[Resource]") -> Self:
        return cls(API_VERSION, kind.plural)

    def path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        steps = ["apis" if "/" in self.api_version else "api", self.api_version]
        steps += ["namespaces", quote(namespace, safe="")] if namespace else []
        return "/" + "/".join(filter(None, [*steps, self.plural, quote(name, safe=""), subresource]))


PODS = Endpoint("v1", "pods")
NODES = Endpoint("v1", "nodes")
EVENTS = Endpoint("v1", "events")
SECRETS = Endpoint("v1", "secrets")
CONFIG_MAPS = Endpoint("v1", "configmaps")
QUOTAS = Endpoint("v1", "resourcequotas")
NAMESPACES = Endpoint("v1", "namespaces")
LEASES = Endpoint("coordination.k8s.io/v1", "leases")


class Kube:
    """One connection. `fence` runs before every write, and raises if this process may no longer act."""

    def __init__(self, access: Access, fence: Callable[[], None] = lambda: None) -> None:
        self.server = access.server
        self.namespace = access.namespace
        """The namespace of the service account, or of the kubeconfig's context."""
        self.in_cluster = access.in_cluster
        self.fence = fence
        self.last_date: tuple[str, float] | None = None
        """The Date header of the latest answer, and this machine's time when it came."""
        self._access = access

    @classmethod
    async def connect(
        cls, kubeconfig: str | None = None, context: str | None = None, *, use_proxy: bool = True
    ) -> Self:
        """Looks where kubectl does: the given file, $KUBECONFIG, ~/.kube/config, then the service account."""
        chosen = kubeconfig or os.environ.get("KUBECONFIG")
        paths = chosen or str(Path.home() / ".kube" / "config")
        try:
            access = Access.find(paths, context, may_be_a_pod=not (chosen or context))
            access.proxied &= use_proxy
            await access.authorization()
        except SignInError as error:
            raise ApiError(0, str(error), "NoCredentials") from error
        except (KubeconfigError, OSError, ValueError, TypeError, AttributeError, KeyError) as error:
            raise ApiError(0, f"no usable kubeconfig at {paths}: {error}", "NoKubeconfig") from error
        return cls(access)

    def fenced(self, fence: Callable[[], None]) -> Self:
        """Another connection with the same credentials."""
        return type(self)(self._access, fence)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if "_session" in vars(self):
            await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return self.new_session()

    def new_session(self, *middlewares: aiohttp.ClientMiddlewareType) -> aiohttp.ClientSession:
        """A session that trusts the server and signs each request with current credentials."""
        return new_session(self._access, *middlewares)

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        params: Mapping[str, str] | None = None,
        *,
        content_type: str = JSON,
        timeout: float = _TIMEOUT,
    ) -> Raw:
        data = None if body is None else orjson.dumps(body)
        return _answer(await self._ask(method, path, params, timeout, data, content_type), self.server)

    async def _ask(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None,
        timeout: float,
        data: bytes | None = None,
        content_type: str = JSON,
    ) -> bytes:
        headers = {"Content-Type": content_type, "Accept": JSON}
        limit, tries = aiohttp.ClientTimeout(total=timeout, ceil_threshold=inf), _THROTTLED_TRIES
        while True:
            if method != "GET":
                self.fence()
            async with self._exchange(method, path, params=params, timeout=limit, headers=headers, data=data) as reply:
                text = await reply.read()
            self.last_date = reply.headers.get("Date", ""), time.time()
            if reply.status < 300:
                return text
            if reply.status != HTTPStatus.TOO_MANY_REQUESTS or not (tries := tries - 1):
                raise _refusal(reply.status, text)
            retry_after = reply.headers.get("Retry-After", "")
            await asyncio.sleep(min(int(retry_after), 5) if retry_after.isdigit() else 1)

    @asynccontextmanager
    async def _exchange(self, method: str, path: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(method, self.server + path, **options) as response:
                yield response
        except SignInError as error:
            raise ApiError(0, str(error), "NoCredentials") from error
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or "timed out"
            raise ApiError(0, f"the API server at {self.server} does not answer: {cause}") from error

    async def get(self, path: str, **params: str) -> Raw:
        return await self.request("GET", path, params=params)

    async def find(self, path: str) -> Raw | None:
        try:
            return await self.get(path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def create(self, path: str, body: Raw, **params: str) -> Raw:
        return await self.request("POST", path, body, params)

    async def ensure(self, path: str, body: Raw) -> None:
        """Creates an object. It is not an error if one with its name exists."""
        try:
            await self.create(path, body)
        except ApiError as error:
            if not error.exists:
                raise

    async def patch(self, path: str, body: Raw, **params: str) -> Raw:
        return await self.request("PATCH", path, body, params, content_type=MERGE_PATCH)

    async def delete(self, path: str, **options: object) -> None:
        """Deletes an object. It is not an error if the object is already gone."""
        try:
            await self.request("DELETE", path, {"kind": "DeleteOptions", "apiVersion": "v1", **options})
        except ApiError as error:
            if error.status != 404:
                raise

    async def pages(self, path: str, **params: str) -> AsyncIterator[Raw]:
        """One consistent listing, a page at a time, so that it is never in memory whole."""
        limit = _FIRST_PAGE
        while True:
            text = await self._ask("GET", path, {"limit": str(limit)} | params, 60)
            limit = max(1, min(limit * _PAGE_BYTES // max(len(text), 1), _LONGEST_PAGE))  # large objects, short pages
            page = _answer(text, self.server)
            del text
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            params["continue"] = token

    async def items(self, path: str, **params: str) -> list[Raw]:
        return [item async for page in self.pages(path, **params) for item in page["items"]]

    async def stream(self, path: str, **params: str) -> AsyncGenerator[bytes, None]:
        """The body of a long answer, such as a watch or a log, as it arrives."""
        # A connection that is silent for longer than the server was asked to keep it open is dead.
        silence = int(params["timeoutSeconds"]) + _TIMEOUT if "timeoutSeconds" in params else None
        limit = aiohttp.ClientTimeout(sock_connect=_TIMEOUT, sock_read=silence)
        async with self._exchange("GET", path, params=params, timeout=limit) as response:
            if not response.ok:
                raise _refusal(response.status, await response.read())
            async for chunk in response.content.iter_any():
                yield chunk

    def websocket(self, path: str, params: list[tuple[str, str]], protocol: str) -> Any:
        """An async context manager for an exec or attach session."""
        self.fence()
        return self._session.ws_connect(self.server + path, params=params, protocols=[protocol])


def exec_exit_code(result: Raw) -> int | None:
    """The exit code in the last message of an exec or attach session. None if the session itself failed."""
    if result.get("status") == "Success":
        return 0
    causes = result.get("details", {}).get("causes", ())
    return next((int(cause["message"]) for cause in causes if cause.get("reason") == "ExitCode"), None)


def decode(text: bytes) -> Raw:
    """Parses the API server's JSON.

    The server stores deeper nesting than orjson reads, so the deepest parts become null.
    """
    try:
        decoded: Raw = orjson.loads(text)
    except orjson.JSONDecodeError:
        decoded = orjson.loads(_shallow(text))
    return decoded


def _shallow(text: bytes) -> bytes:
    """The same JSON, with null for what is nested too deep."""
    kept, resume, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in b"[{":
            depth += 1
            if depth == _DEEPEST:
                kept.append(text[resume : token.start()] + b"null")
        elif token[0] in b"]}":
            if depth == _DEEPEST:
                resume = token.end()
            depth -= 1
    return b"".join([*kept, text[resume:]])


def _answer(text: bytes, server: str) -> Raw:
    try:
        return decode(text)
    except orjson.JSONDecodeError as error:
        raise ApiError(0, f"{server} did not answer as a Kubernetes API server does") from error


def _refusal(status: int, text: bytes) -> ApiError:
    try:
        body = orjson.loads(text)
        return ApiError(status, body["message"], body.get("reason", ""))
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return ApiError(status, f"HTTP {status}: {text.decode(errors='replace')}")
