"""The objects that the operator creates for itself: its namespace, and the ConfigMap with the installation's ID."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar

from qex.kube.client import CONFIG_MAPS, NAMESPACES, ApiError, Kube

T = TypeVar("T")

log = logging.getLogger(__name__)

_IDENTITY = "qex-installation"


async def patiently(what: str, attempt: Callable[[], Awaitable[T]]) -> T:
    """Retry `attempt` once a second until it raises no ApiError. An error is logged only when it changes."""
    last_error = ""
    while True:
        try:
            return await attempt()
        except ApiError as error:
            if str(error) != last_error:
                log.warning("Cannot %s yet: %s", what, last_error := str(error))
        await asyncio.sleep(1)


async def ensure_namespace(kube: Kube, name: str) -> None:
    if await kube.find(NAMESPACES.path(name=name)) is None:
        await kube.ensure(NAMESPACES.path(), {"metadata": {"name": name}})


async def identity(kube: Kube, namespace: str) -> str:
    """The ID that distinguishes this installation's containers and GitHub runners from those of others."""
    stored = await kube.find(CONFIG_MAPS.path(namespace, _IDENTITY))
    if stored is None:
        body = {"metadata": {"name": _IDENTITY}, "immutable": True, "data": {"id": secrets.token_hex(4)}}
        stored = await kube.create(CONFIG_MAPS.path(namespace), body)
    return str((stored.get("data") or {}).get("id") or stored["metadata"]["uid"][:8])
