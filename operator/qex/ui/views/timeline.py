"""The timeline of a Queue's budget: what ran, what runs, what is forecast, and the capacity that is reserved."""

from collections.abc import Container, Iterator, Sequence
from math import inf
from typing import Literal, NamedTuple

from qex.api.job import Job
from qex.api.names import Key
from qex.api.quantities import CPU, NOTHING, readable
from qex.api.queue import Queue
from qex.api.reasons import WAITING
from qex.explain.outlook import Outlooks
from qex.kube.client import Raw
from qex.ui.packing import Stretch, pack
from qex.ui.views import holdings, rows
from qex.ui.views.holdings import HeldPeriod
from qex.ui.views.screen import Screen

SPANS = (
    *(60 * minutes for minutes in (2, 3, 5, 7, 10, 15, 20, 30, 45)),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 18, 24, 48, 72, 7 * 24)),
)
_PAST = 0.3
"""The part of the picture that lies before now."""
_MOST_BLOCKS = 1000
_NEXT_FEW = 40
"""The span is chosen to show this many of the jobs to come."""


class _Block(NamedTuple):
    holding: HeldPeriod
    when: Literal["past", "now", "future", "idle"]
    backfilled: bool = False

    @property
    def start(self) -> float:
        return self.holding.start

    @property
    def end(self) -> float | None:
        return self.holding.end

    @property
    def key(self) -> Key:
        return self.holding.namespace, self.holding.name

    @property
    def id(self) -> str:
        return f"{'/'.join(self.key)} {self.holding.earlier_attempt or ('' if self.holding.job else 'runner')}"


def draw(
    screen: Screen,
    queue: Queue | None,
    jobs: Sequence[Job],
    outlooks: Outlooks | None,
    chosen: Container[Key],
    *,
    is_whole: bool = False,
    must_show: Key | None = None,
) -> Raw | None:
    """`jobs` are all of the Queue's jobs. Unless `is_whole`, all but the `chosen` are drawn faintly."""
    if queue is None or not queue.status.budget:
        return None
    budgets, now = queue.status.budget, screen.now
    resource = screen.text("resource") if screen.text("resource") in budgets else CPU
    budget = budgets.get(resource, 0)
    blocks = [each for each in _blocks(screen, queue, jobs, outlooks) if each.holding.request.get(resource)]
    span = _span(screen, [each for each in blocks if each.when != "idle"], must_show)
    begin, end = now - span * _PAST, now + span * (1 - _PAST)
    blocks = [each for each in blocks if each.start < end and (each.end or inf) > begin]
    shown = sorted(blocks, key=lambda each: max(each.start - now, now - (each.end or inf), 0))[:_MOST_BLOCKS]

    stretches = [Stretch(each.id, each.start, each.end or inf, each.holding.request[resource]) for each in shown]
    bands = pack(stretches, budget, screen.layout.bands)
    screen.layout.bands = {each.id: bands[each.id] for each in shown if each.when != "future"}
    coming = {each.key: each for each in shown if each.when == "future"}
    return {
        "begin": begin,
        "end": end,
        "resource": resource,
        "resources": sorted(budgets),
        "budget": budget,
        "ticks": [{"at": at, "text": readable(resource, at)} for at in _ticks(budget)],
        "leftOut": len(blocks) - len(shown),
        "blocks": [
            _block_data(screen, each, resource)
            | {"bands": bands[each.id], "faint": not (is_whole or each.key in chosen)}
            for each in sorted(shown, key=lambda each: each.start)
        ],
        "reserved": [
            {"namespace": key[0], "name": key[1], "start": since}
            | {"end": (block := coming.get(key)) and block.start, "bands": block and bands[block.id]}
            for key, since in _reserved(queue, outlooks, coming, now).items()
            if since < end
        ],
    }


def _block_data(screen: Screen, block: _Block, resource: str) -> Raw:
    holding, job = block.holding, block.holding.job
    return {
        "id": block.id,
        "namespace": holding.namespace,
        "name": holding.name,
        "uid": job and job.uid,
        "title": screen.title(job) if job else "idle runner",
        "values": rows.matrix_values(job) if job else "",
        "team": holding.team,
        "phase": (job.status.phase or "New") if job and not holding.earlier_attempt else None,
        "earlierAttempt": holding.earlier_attempt,
        "when": block.when,
        "start": block.start,
        "end": block.end,
        "backfilled": block.backfilled,
        "request": readable(resource, holding.request[resource]),
    }


def _blocks(screen: Screen, queue: Queue, jobs: Sequence[Job], outlooks: Outlooks | None) -> Iterator[_Block]:
    for each in holdings.of_queue(screen, queue.name, jobs):
        if each.job is None:
            yield _Block(each, "idle")
        elif each.end is None and each.job.status.awaits_a_node:
            continue  # it is drawn below, as a job that has yet to start
        elif each.end is None:
            outlook = rows.outlook_of(outlooks, each.job)
            yield _Block(each._replace(end=outlook.end if outlook else None), "now", each.job.status.backfilled)
        else:
            yield _Block(each, "past", each.job.status.backfilled and not each.earlier_attempt)
    for job in jobs:
        is_predicted = (job.status.phase in WAITING or job.status.awaits_a_node) and (
            job.status.estimated_start or (outlooks and outlooks.covers(job))
        )
        if is_predicted and (outlook := rows.outlook_of(outlooks, job)) and outlook.start:
            team, request = screen.visible.team_of(job), job.status.claim or NOTHING
            yield _Block(
                HeldPeriod(*job.key, team, request, outlook.start, outlook.end, job), "future", outlook.backfilled
            )


def _span(screen: Screen, blocks: Sequence[_Block], must_show: Key | None) -> float:
    """The span in the address, or else one that shows the next jobs. That one changes only when it has to."""
    if screen.number("span") in SPANS:
        return screen.number("span")
    now = screen.now
    coming = sorted((each for each in blocks if each.when != "past"), key=lambda each: each.start)
    coming = [*coming[:_NEXT_FEW], *(each for each in coming[: _MOST_BLOCKS // 2] if each.key == must_show)]
    if coming:
        needed = max(max((each.end or each.start) - now for each in coming) / (1 - _PAST), now - coming[0].start)
    else:
        needed = (now - min(sorted(each.start for each in blocks)[-_NEXT_FEW:], default=now)) / _PAST
    if not screen.layout.span / 2 < needed < screen.layout.span * 1.25:
        screen.layout.span = next((span for span in SPANS if span * 1.1 >= needed), SPANS[-1])
    return screen.layout.span


def _ticks(budget: int) -> list[int]:
    return [budget * quarter // 4 for quarter in ((1, 2, 3, 4) if budget % 4000 == 0 else (2, 4))]


def _reserved(queue: Queue, outlooks: Outlooks | None, coming: dict[Key, _Block], now: float) -> dict[Key, float]:
    """Since when capacity is reserved for each job."""
    predicted = reversed(outlooks.reservations) if outlooks else ()
    kept = {each.job: each.begin for each in predicted if each.job in coming and each.begin < coming[each.job].start}
    if (head := queue.status.protected or queue.status.head) and head.reserved:
        kept[head.namespace, head.name] = now
    return kept
