"""Builds and reads Kubernetes Events."""

from qex.api.durations import format_time, parse_time
from qex.api.text import one_line
from qex.kube.client import Raw


def event_body(subject: Raw, reason: str, message: str, stamp: int, *, warning: bool) -> Raw:
    """`subject` is an object reference. `stamp` is the time in nanoseconds, and also makes the Event's name unique."""
    at = format_time(stamp / 1e9)
    return {
        "metadata": {"name": f"{subject['name'][:200].rstrip('.-')}.{stamp:x}"},
        "involvedObject": subject,
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": one_line(message, 1000),
        "source": {"component": "qex"},
        "firstTimestamp": at,
        "lastTimestamp": at,
        "count": 1,
    }


def time_of(event: Raw) -> float:
    """When the Event last happened."""
    return parse_time(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])
