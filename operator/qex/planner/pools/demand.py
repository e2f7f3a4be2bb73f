"""How many idle runners a Pool's past calls for: each that should be taken within an hour.

Runners are replaced as they are taken, so what matters is how often a burst of jobs comes, and how large it is.
"""

from math import log
from typing import NamedTuple

from qex.api.demand import KEPT_BURSTS, Demand

BURST = 60
REVIEWED_EVERY = 300
_HOUR = 3600
_HOURS_A_WEEK = 168
_WEEK = _HOURS_A_WEEK * _HOUR
_KEPT_OF_A_WEEK = 0.75


class Outlook(NamedTuple):
    runners: int
    is_usual: bool
    """It owes more to the hour of the week than to the last hours."""


def after(demand: Demand | None, jobs: int, now: float) -> Demand:
    """These jobs have just taken a runner each."""
    now = int(now)
    if demand and now < demand.last_burst_at + BURST:
        return demand.but(sizes=(*demand.sizes[:-1], demand.sizes[-1] + jobs))
    hours = [int(count) for count in _hours(demand, now)] if demand else [0] * _HOURS_A_WEEK
    hours[_hour_of_week(now)] += 10
    return Demand(
        since=demand.since if demand else now,
        last_burst_at=now,
        sizes=(*(demand.sizes if demand else ()), jobs)[-KEPT_BURSTS:],
        recent=round(1 + (_recent(demand, now) if demand else 0), 3),
        hours=" ".join(map(str, hours)),
    )


def outlook(demand: Demand, now: float) -> Outlook:
    """It changes only with a job, or at a multiple of REVIEWED_EVERY."""
    now = max(now - now % REVIEWED_EVERY, demand.last_burst_at)
    lately, usually = _recent(demand, now) * log(2), _usual_rate(demand, now)
    bursts_an_hour = lately if usually is None else (lately + usually) / 2
    # The nth runner is taken by each burst of n jobs or more.
    largest_first = enumerate(sorted(demand.sizes, reverse=True), start=1)
    runners = next((size for rank, size in largest_first if bursts_an_hour * rank / len(demand.sizes) >= 1), 0)
    return Outlook(runners, (usually or 0) > lately)


def _recent(demand: Demand, now: float) -> float:
    return float(demand.recent * 0.5 ** ((now - demand.last_burst_at) / _HOUR))


def _hour_of_week(at: float) -> int:
    return int(at // _HOUR) % _HOURS_A_WEEK


def _weeks(demand: Demand, at: float) -> int:
    return max(int((at - demand.since) // _WEEK), 0)


def _hours(demand: Demand, now: float) -> list[float]:
    kept = _KEPT_OF_A_WEEK ** (_weeks(demand, now) - _weeks(demand, demand.last_burst_at))
    return [int(count) * kept for count in demand.hours.split()]


def _usual_rate(demand: Demand, now: float) -> float | None:
    """Bursts an hour, in this hour of the week and the next. None in the first week."""
    if not (weeks := _weeks(demand, now)):
        return None
    hours, hour = _hours(demand, now), _hour_of_week(now)
    weeks_seen = _KEPT_OF_A_WEEK * (1 - _KEPT_OF_A_WEEK**weeks) / (1 - _KEPT_OF_A_WEEK)
    return (hours[hour] + hours[(hour + 1) % _HOURS_A_WEEK]) / 2 / 10 / weeks_seen
