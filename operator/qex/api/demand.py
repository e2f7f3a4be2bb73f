"""What a Pool with `maxWarm` remembers of its jobs, and what it makes of that."""

from typing import Annotated, Literal

from pydantic import Field

from qex.api.base import Count, Message, Record
from qex.api.time_fields import Time

KEPT_BURSTS = 32


class Demand(Record):
    since: Time
    """When its first burst began. A burst is the jobs that take a runner within a minute."""
    last_burst_at: Time
    sizes: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1, max_length=KEPT_BURSTS)
    """Of the latest bursts."""
    recent: float = Field(ge=0)
    """A count of bursts that fades by half in an hour, as of the last."""
    hours: str = Field(max_length=1024, pattern=r"^[0-9]+( [0-9]+){167}$")
    """For each hour of the week from Thursday 00:00 UTC, a count in tenths that fades week by week."""


class WarmTarget(Record):
    runners: Count
    reason: Literal["Least", "RecentJobs", "HourOfWeek", "JobsAboutToBeFree"]
    message: Message
