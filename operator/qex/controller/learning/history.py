"""Stores the resource usage of past attempts in a fixed number of ConfigMaps, each of a limited size."""

import logging
from collections.abc import Callable
from functools import partial

import orjson

from qex.api.base import Key
from qex.api.job import digest
from qex.controller.writes.queue import Lane, WriteQueue
from qex.controller.writes.requests import Steps, server_side_apply
from qex.kube.client import CONFIG_MAPS, Kube
from qex.planner.inputs.history import Past
from qex.planner.inputs.pasts import SHARDS, Pasts

log = logging.getLogger(__name__)

FORMAT = 1
_FILE = "history.json"


def _name(shard: int) -> str:
    return f"qex-history-{shard}"


def _decode(text: str) -> dict[Key, Past]:
    document = orjson.loads(text)
    if document["format"] != FORMAT:
        raise ValueError(f"it has format {document['format']}, but this version of qex reads format {FORMAT}")
    return {(entry["namespace"], entry["key"]): Past.model_validate(entry) for entry in document["entries"]}


class History:
    def __init__(self, kube: Kube, namespace: str, queue: WriteQueue) -> None:
        self._kept = Pasts()
        self.pasts = self._kept.by_lineage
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
                    self._kept.keep(lineage, past)
            except (ValueError, LookupError, TypeError) as error:
                await self._back_up_damaged(shard, data, error)

    def learn(self, lineage: Key, lesson: Callable[[Past], Past]) -> None:
        if (shard := self._kept.learn(lineage, lesson)) is not None:
            self._save_later(shard)

    def _save_later(self, shard: int) -> None:
        self._queue.add(_name(shard), self._namespace, Lane.HISTORY, partial(self._save, shard))

    def _save(self, shard: int) -> Steps:
        entries = [{"namespace": key[0], "key": key[1], **self.pasts[key].wire()} for key in self._kept.shards[shard]]
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": _name(shard)},
            "data": {_FILE: orjson.dumps({"format": FORMAT, "entries": entries}).decode()},
        }
        yield server_side_apply(CONFIG_MAPS.path(self._namespace, _name(shard)), body)

    async def _back_up_damaged(self, shard: int, data: dict[str, str], error: Exception) -> None:
        backup = f"{_name(shard)}-damaged-{digest(data)[:8]}"
        await self._kube.ensure(CONFIG_MAPS.path(self._namespace), {"metadata": {"name": backup}, "data": data})
        self._save_later(shard)
        cause = str(error).partition("\n")[0]
        log.warning(
            "The usage history in ConfigMap %s cannot be read (%s), so it was moved to %s", _name(shard), cause, backup
        )
