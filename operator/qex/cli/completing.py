"""The names that the shell offers. A cluster that is slow or away offers none."""

import asyncio
from contextlib import suppress

import click

from qex.api.names import API_VERSION
from qex.api.text import is_word
from qex.cli.session import QUEUES, Session
from qex.kube.client import NAMESPACES, ApiError, Endpoint, Kube

_PATIENCE = 3


def names(ctx: click.Context, plural: str, *, pipelines: bool = False) -> list[str]:
    found: set[str] = set()

    async def collect() -> None:
        given = ctx.params
        async with (
            asyncio.timeout(_PATIENCE),
            await Kube.connect(given.get("kubeconfig"), given.get("context")) as kube,
        ):
            endpoint = NAMESPACES if plural == NAMESPACES.plural else Endpoint(API_VERSION, plural)
            session = Session(kube, given.get("namespace"), bool(given.get("all_namespaces")))
            async for page in kube.pages(endpoint.path(None if endpoint in (NAMESPACES, QUEUES) else session.scope)):
                for each in page["items"]:
                    found.add(each["spec"].get("pipeline", "") if pipelines else each["metadata"]["name"])

    with suppress(ApiError, TimeoutError):
        asyncio.run(collect())
    return sorted(filter(is_word, found))
