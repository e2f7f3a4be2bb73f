"""Reads and follows the logs that are open in a browser."""

import asyncio
from contextlib import aclosing

from qex.api.job import Job
from qex.api.reasons import ACTIVE
from qex.client.errors import ActionRefused, NoLog
from qex.client.logs import Attempt, attempts_of, output_of
from qex.kube.client import ApiError, Kube
from qex.ui.spool import MOST_BYTES, Spool

_KEPT_FOR = 300
"""Seconds for which a log stays open after the last request for it."""


def attempt_of(job: Job, number: int) -> Attempt:
    attempt = next((each for each in attempts_of(job) if each.number == number), None)
    if attempt is None:
        raise ActionRefused(f"Job {job.name} has no log of an attempt {number}.")
    return attempt


class Log:
    def __init__(self, kube: Kube, attempt: Attempt) -> None:
        self.spool = Spool()
        self.attempt = attempt
        self.note: str | None = None
        """Why the log is incomplete."""
        self.failed = False
        self.task = asyncio.create_task(self._fill(kube))
        self.expiry: asyncio.TimerHandle | None = None

    async def read_to_the_end(self, patience: float) -> None:
        """Waits up to this many seconds for the log of a finished attempt to be complete."""
        if not self.attempt.follow:
            await asyncio.wait([self.task], timeout=patience)

    def close(self) -> None:
        if self.expiry:
            self.expiry.cancel()
        self.task.cancel()
        self.spool.close()

    async def _fill(self, kube: Kube) -> None:
        try:
            async with aclosing(output_of(kube, self.attempt, None)) as output:
                async for chunk in output:
                    if self.spool.size > MOST_BYTES:
                        self.note = f"Only the first {MOST_BYTES >> 20} MiB are shown. The download has it all."
                        return
                    self.spool.append(chunk)
                    await asyncio.sleep(0)
        except (NoLog, ApiError, OSError) as error:
            self.note, self.failed = str(error), isinstance(error, ApiError) and error.transient
        if self.attempt.only_the_end:
            self.note = "The Pod has been deleted. These are its last lines, which the operator kept."


class Logs:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._open: dict[tuple[str, str], Log] = {}

    def of(self, job: Job, number: int) -> Log:
        attempt, admission = attempt_of(job, number), job.status.admission
        attempt.follow = job.status.phase in ACTIVE and admission is not None and attempt.runner == admission.runner
        name = job.uid, attempt.runner
        if name in self._open and self._open[name].failed:
            self._close(name)  # the cluster may be back, so try again
        if name not in self._open:
            self._open[name] = Log(self._kube, attempt)
        log = self._open[name]
        log.attempt.follow = attempt.follow
        if log.expiry:
            log.expiry.cancel()
        log.expiry = asyncio.get_running_loop().call_later(_KEPT_FOR, self._close, name)
        return log

    def close(self) -> None:
        for name in list(self._open):
            self._close(name)

    def _close(self, name: tuple[str, str]) -> None:
        self._open.pop(name).close()
