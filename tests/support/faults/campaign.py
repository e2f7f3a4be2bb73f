"""Keeps jobs coming while the faults strike, then lets everything end, and looks for what was left."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

from support.faults.faults import FAULTS
from support.waiting import eventually

_SETTLE = 240


def run(stage, seed, faults, jobs=0, say=lambda _: None):
    """Strikes with each of `faults` in turn, spread over at least `jobs` jobs. Returns the history."""
    history, random, struck = stage.history, Random(seed), threading.Event()

    def feed(dice=Random(f"jobs {seed}")):  # noqa: B008
        while not struck.wait(0.05):
            if stage.has_room():
                stage.submit(dice)

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            for number, name in enumerate(faults, start=1):
                _until_submitted(stage, max(jobs * number // len(faults), len(history.jobs) + 2), feeding)
                say(f"{number}/{len(faults)} after {len(history.jobs)} jobs: {name}")
                FAULTS[name](stage, random)
        finally:
            struck.set()

    _until_none(stage, stage.unfinished)
    history.leftovers += _until_none(stage, stage.strays)
    stage.space.delete("Pool")
    stage.space.delete("QexJob")
    history.leftovers += _until_none(stage, stage.remains)
    return history


def _until_submitted(stage, count, feeding):
    jobs = stage.history.jobs
    while (before := len(jobs)) < count:
        if feeding.done():
            feeding.result()
        with suppress(AssertionError):
            eventually(lambda: stage.leader() and len(jobs) > before, _SETTLE, interval=0.5)
        stuck = {name: stage.history.statuses.get(name, {}).get("message") for name in stage.unfinished()}
        assert len(jobs) > before, f"the queue has stopped: {stuck}"


def _until_none(stage, find):
    deadline = time.monotonic() + _SETTLE
    while stage.leader() and (found := find()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return found
