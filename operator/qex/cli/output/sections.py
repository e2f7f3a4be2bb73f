"""Sections of output that several commands share."""

from collections.abc import Sequence

from qex.api.autoscaling import NodeGroup
from qex.api.job_status import ReleaseRow
from qex.api.quantities import NOTHING, readable
from qex.api.queue import Head, Queue
from qex.api.reasons import Answer
from qex.cli.output import wording
from qex.cli.output.page import Page, Part
from qex.cli.session import Session
from qex.client.pausing import is_paused

_BAR = 24
_ANSWER_STYLES = {Answer.RELEASED: "green", Answer.NOT_ANSWERED: "red", Answer.AWAITING_HUMAN_STEP: "magenta"}


def headline(page: Page, name: str, phase: str | None, reason: str | None, message: str) -> None:
    text, style = wording.phase(phase)
    page.line((name, "bold"), " is ", (text, f"bold {style}"), f" ({reason})" if reason and reason != phase else "")
    page.prose(message or "The operator has not processed this job yet.", lead="  ")


def releases(page: Page, rows: Sequence[ReleaseRow], now: float) -> None:
    for row in rows:
        what = f"the work of job {row.dependency}" if row.dependency else f"version {row.wanted}"
        waited = f" for {wording.span(now - row.since)}" if row.since and row.answer is not Answer.RELEASED else ""
        page.gap()
        page.line(
            page.label("Release"),
            (row.target or row.repository, "bold"),
            f", {what}: ",
            (row.answer, _ANSWER_STYLES.get(row.answer, "yellow")),
            f" as {row.version}" if row.version else waited,
        )
        page.fact("", row.message[:1].upper() + row.message[1:])


def queue_state(queue: Queue, now: float) -> Part:
    conditions = {each.type: each for each in queue.status.conditions}
    ready, paused = conditions.get("Ready"), conditions.get("Paused")
    if ready is None:
        return "not yet seen by the operator", "dim"
    if ready.status == "False":
        return f"not ready ({ready.reason})", "bold red"
    if is_paused(queue, now):
        return "paused" if paused and paused.status == "True" else "pausing", "bold yellow"
    return "ready", "green"


def gauges(page: Page, queue: Queue) -> None:
    """For each resource, show how much of the Queue's budget is requested."""
    for name, budget in sorted((queue.status.budget or {}).items()):
        used = (queue.status.used or NOTHING).get(name, 0)
        filled = min(round(_BAR * used / budget), _BAR) if budget else 0
        colour = "red" if used > budget else "yellow" if used == budget else "cyan"
        bar: list[Part] = [("━" * filled, colour), ("─" * (_BAR - filled), "dim"), "  "] if page.width else []
        page.line(page.label(name), *bar, f"{readable(name, used)} of {readable(name, budget)} requested")


def node_groups(page: Page, queue: Queue) -> None:
    """Show the autoscaler's node groups: their current nodes, the nodes being added, and their limits."""
    if (scaling := queue.status.autoscaling) is None:
        return
    use = (
        "This Queue can trigger scale-ups."
        if queue.spec.elastic
        else "This Queue is not elastic, so it triggers no scale-ups."
    )
    page.fact("Autoscaler", f"{' and '.join(scaling.autoscalers)}. {use}" if scaling.autoscalers else None)
    page.fact("" if scaling.autoscalers else "Autoscaler", scaling.unseen, style="yellow")
    if scaling.groups:
        page.table(map(_group_row, scaling.groups), ("GROUP", "NODES", "COMING", "LIMIT", "STATE"), page.label(""))


def _group_row(group: NodeGroup) -> list[Part]:
    state: Part = ("can grow", "green") if group.can_grow else ("at its limit", "yellow")
    if group.failure:
        state = f"failed to grow: {group.failure}", "red"
    return [group.name, str(group.nodes), str(group.coming), group.limit or "none", state]


def describe_head(session: Session, head: Head) -> str:
    parts = [f"{session.shown(head.namespace, head.name)} ({head.reason})"]
    if head.blocked_since:
        parts.append(f"blocked for {wording.span(session.now() - head.blocked_since)}")
    if head.passed_by:
        parts.append(f"bypassed {wording.counted(head.passed_by, 'time')}")
    if head.reserved:
        parts.append("capacity is reserved for it")
    return ", ".join(parts)
