"""Keeps what past runs used, in a fixed number of ConfigMaps of a bounded size."""

import logging
import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

import orjson

from qex.api.base import Key
from qex.api.job import digest
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import Request, Steps
from qex.kube.client import APPLY_PATCH, CONFIG_MAPS, ApiError, Kube
from qex.planner.history import Past
from qex.planner.tracked import Tracked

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
    def __init__(self, kube: Kube, namespace: str, queue: WriteQueue) -> None:
        self.pasts: Tracked[Key, Past] = Tracked()
        self._shards: list[dict[Key, None]] = [{} for _ in range(SHARDS)]
        """Each in order of last use."""
        self._kube = kube
        self._namespace = namespace
        self._queue = queue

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
        self._save_later(self._keep(lineage, after))

    def _save_later(self, shard: int) -> None:
        self._queue.add(_name(shard), self._namespace, Lane.HISTORY, partial(self._save, shard))

    def _keep(self, lineage: Key, past: Past) -> int:
        keys = self._shards[shard := _shard_of(lineage)]
        keys.pop(lineage, None)
        keys[lineage] = None
        self.pasts[lineage] = past
        if len(keys) > KEYS_PER_SHARD:
            # The namespace that has the most gives way, so that its many keys push out nobody else's.
            ((largest, _),) = Counter(namespace for namespace, _ in keys).most_common(1)
            oldest = next(key for key in keys if key[0] == largest)
            del self.pasts[oldest], keys[oldest]
        return shard

    def _save(self, shard: int) -> Steps:
        entries = [{"namespace": key[0], "key": key[1], **self.pasts[key].wire()} for key in self._shards[shard]]
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": _name(shard)},
            "data": {_FILE: orjson.dumps({"format": FORMAT, "entries": entries}).decode()},
        }
        path, params = CONFIG_MAPS.path(self._namespace, _name(shard)), {"fieldManager": "qex", "force": "true"}
        yield Request("PATCH", path, body, params, APPLY_PATCH)

    async def _set_aside(self, shard: int, data: dict[str, str], error: Exception) -> None:
        aside = f"{_name(shard)}-damaged-{digest(data)[:8]}"
        try:
            await self._kube.create(CONFIG_MAPS.path(self._namespace), {"metadata": {"name": aside}, "data": data})
        except ApiError as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                raise
        self._save_later(shard)
        cause = str(error).partition("\n")[0]
        log.warning("The usage history in %s cannot be read (%s), and is set aside as %s", _name(shard), cause, aside)
