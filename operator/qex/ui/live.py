"""Serves one browser tab. The tab sends its address, and gets that screen again whenever the cluster changes."""

import asyncio
import logging
import time
from contextlib import suppress

import orjson
from aiohttp import WSMsgType, web
from pydantic import BaseModel, ValidationError

from qex.client.presence import NO_OPERATOR
from qex.kube.client import Raw
from qex.ui.feed import Feed
from qex.ui.forecasts import Forecasts
from qex.ui.lookups import Lookups
from qex.ui.views import VIEWS
from qex.ui.views.screen import Absent, Layout, QueueNotChosen, Screen

log = logging.getLogger(__name__)

_TICK = 1
"""Seconds between frames while the cluster does not change, so that ages and estimates keep moving."""
_LEAST_REST = 0.15


class Address(BaseModel):
    view: str
    params: dict[str, str] = {}


class Tab:
    def __init__(self, socket: web.WebSocketResponse, feed: Feed, forecasts: Forecasts, *, read_only: bool) -> None:
        self._socket = socket
        self._feed = feed
        self._read_only = read_only
        self._forecasts = forecasts
        self._lookups = Lookups(feed.announce)
        self._layout = Layout()
        self._drawing: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        """An empty message says that the tab is hidden, and needs nothing."""
        try:
            async for message in self._socket:
                self._stop_drawing()
                if message.type is WSMsgType.TEXT and message.data:
                    with suppress(ValidationError):
                        self._drawing = asyncio.create_task(
                            self._keep_drawing(Address.model_validate_json(message.data))
                        )
        finally:
            self._stop_drawing()

    def _stop_drawing(self) -> None:
        if self._drawing:
            self._drawing.cancel()

    async def _keep_drawing(self, address: Address) -> None:
        feed = self._feed
        while not self._socket.closed:
            version, began = feed.version, time.monotonic()
            frame = self._frame(address)
            rest = min(max(time.monotonic() - began, _LEAST_REST), _TICK)
            with suppress(ConnectionError):
                await self._socket.send_frame(orjson.dumps(frame, option=orjson.OPT_NON_STR_KEYS), WSMsgType.TEXT)
            await asyncio.sleep(rest if feed.listed else _TICK / 2 if "data" in frame else 0.01)
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK - _LEAST_REST):
                    await feed.news(version)

    def _frame(self, address: Address) -> Raw:
        feed = self._feed
        frame = {
            "address": address.model_dump(),
            "now": feed.clock(),
            "server": feed.kube.server,
            "only": feed.namespace,
            "hidden": sorted(kind.kind for kind in feed.visible.hidden),
            "readOnly": self._read_only,
            "outage": feed.problem,
            "warning": None if feed.visible.operator_runs else NO_OPERATOR,
        }
        if not feed.listed:
            if address.view != "queue" or not (feed.jobs and feed.visible.store.queues.objects):
                return frame
            frame["warning"] = f"Still reading the cluster: these are only the first {len(feed.jobs):,} jobs."
        try:
            if address.view not in VIEWS:
                raise Absent("There is no such page.")
            screen = Screen(feed, self._forecasts, self._lookups, address.params, self._layout, self._read_only)
            return frame | {"data": VIEWS[address.view](screen)}
        except QueueNotChosen as choice:
            return frame | {"missingParams": {"queue": choice.default}}
        except Absent as error:
            return frame | {"absent": str(error)}
        except Exception:
            log.exception("The view %s failed", address.view)
            return frame | {
                "absent": "qex has a bug in this view. Please report the error that `qex ui` printed in its terminal."
            }
