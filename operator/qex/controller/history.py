"""Keeps what past runs used, in a fixed number of ConfigMaps of a bounded size."""

import logging
import zlib
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

import orjson

from qex.api.base import Key
from qex.api.job import digest
from qex.controller.backlog import Backlog, Lane
from qex.kube.client import APPLY_PATCH, CONFIG_MAPS, ApiError, Kube
from qex.planner.history import Past

log = logging.getLogger(__name__)

FORMAT = 1
SHARDS = 8
KEYS_PER_SHARD = 512
_FILE = "history.json"


def _name(shard: int) -> str:
    return f"qex-history-{shard}"


def _shard_of(lineage: Key) -> int:
    return zlib.crc32("/".join(lineage).encode()) % SHARDS


def _decode(text: str) -> dict[Key, Past]:
    document = orjson.loads(text)
    if document["format"] != FORMAT:
        raise ValueError(f"it has format {document['format']}, and this release reads format {FORMAT}")
    return {(entry["namespace"], entry["key"]): Past.model_validate(entry) for entry in document["entries"]}


class History:
    def __init__(self, kube: Kube, namespace: str, backlog: Backlog) -> None:
        self.pasts: dict[Key, Past] = {}
        self._shards: list[dict[Key, None]] = [{} for _ in range(SHARDS)]
        """Each in order of last use."""
        self._unsaved: set[int] = set()
        self._kube = kube
        self._namespace = namespace
        self._backlog = backlog

    async def load(self) -> None:
        for shard in range(SHARDS):
            stored = await self._kube.find(CONFIG_MAPS.path(self._namespace, _name(shard)))
            if stored is None:
                continue
            data = stored.get("data") or {}
            try:
                for lineage, past in _decode(data[_FILE]).items():
                    self._keep(lineage, past)
            except (ValueError, LookupError, TypeError) as error:
                await self._set_aside(shard, data, error)

    def learn(self, lineage: Key, lesson: Callable[[Past], Past]) -> None:
        before = self.pasts.get(lineage) or Past()
        if (after := lesson(before)) == before:
            return
        shard = self._keep(lineage, after)
        self._unsaved.add(shard)
        self._backlog.add(Lane.HISTORY, _name(shard), partial(self._save, shard))

    def _keep(self, lineage: Key, past: Past) -> int:
        keys = self._shards[shard := _shard_of(lineage)]
        keys.pop(lineage, None)
        keys[lineage] = None
        self.pasts[lineage] = past
        if len(keys) > KEYS_PER_SHARD:
            del self.pasts[oldest := next(iter(keys))], keys[oldest]
        return shard

    async def _save(self, shard: int) -> Lane | None:
        self._unsaved.discard(shard)
        entries = [{"namespace": key[0], "key": key[1], **self.pasts[key].wire()} for key in self._shards[shard]]
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": _name(shard)},
            "data": {_FILE: orjson.dumps({"format": FORMAT, "entries": entries}).decode()},
        }
        path, params = CONFIG_MAPS.path(self._namespace, _name(shard)), {"fieldManager": "qex", "force": "true"}
        await self._kube.request("PATCH", path, body, params, content_type=APPLY_PATCH)
        return Lane.HISTORY if shard in self._unsaved else None

    async def _set_aside(self, shard: int, data: dict[str, str], error: Exception) -> None:
        aside = f"{_name(shard)}-damaged-{digest(data)[:8]}"
        try:
            await self._kube.create(CONFIG_MAPS.path(self._namespace), {"metadata": {"name": aside}, "data": data})
        except ApiError as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                raise
        await self._save(shard)
        cause = str(error).partition("\n")[0]
        log.warning("The usage history in %s cannot be read (%s), and is set aside as %s", _name(shard), cause, aside)
